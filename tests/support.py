"""Whole searches in this process, for tests that are not about Ray."""

import contextlib

from raydib.search.hardware import Node
from raydib.search.launch import Launch
from raydib.search.worker import Worker


class InlineRunner:
    """Runs each job to its end with the real worker, one at a time."""

    def __init__(self, nodes=None):
        self.nodes = nodes or [Node(cpu=2)]
        self.trained = []  # the key of every stage that was trained, in order

    def open(self, folder, space):
        return contextlib.nullcontext(self.nodes)

    def run(self, dispatcher, supplies, space, tick):
        worker = Worker(supplies)
        while not dispatcher.finished and not dispatcher.fault:
            job = dispatcher.next(dispatcher.left())
            for report in worker.run(job) if job else ():
                self.trained += [visit["key"] for visit in report["visits"] if visit["trained"]]
                goes_on = dispatcher.hear(job.trial, report)
                if not tick():
                    return
                if not goes_on:
                    break


def run_inline(space, out, data=None, prior=None, **options):
    options.setdefault("runner", InlineRunner())
    return Launch(data=data, prior=prior, **options).search(space, out)


def resume_inline(run, space=None, retry_failed=False, **options):
    options.setdefault("runner", InlineRunner())
    return Launch(**options).resume(run, space, retry_failed)
