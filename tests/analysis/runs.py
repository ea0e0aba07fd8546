"""Run folders whose predictions a test chooses, written by the store's own writers."""

import numpy as np

from raydib.digest import digest
from raydib.method import Stage
from raydib.metrics import score
from raydib.store.records import Description, TrialRecord, Visit, now
from raydib.store.run import RunFolder
from raydib.store.tables import publish

CPU = "CPU, 1 thread"


class Builder:
    def __init__(self, path, labels=None, classes=("a", "b", "c"), data="same", hardware=CPU):
        self.path = path
        self.labels = np.arange(300) % len(classes) if labels is None else labels
        self.classes = len(classes)
        self.hardware = hardware
        self.folder = RunFolder(path)
        self.trials = 0
        rows = {"train": 1000, "validation": len(self.labels)}
        about = {"validation": data}, hardware, [], list(classes), rows
        self.folder.describe(Description({}, {}, None, *about, "accuracy", "train_seconds", "0"))
        self.folder.write_truth(self.labels, None)

    def wrong_on(self, rows):
        """Predictions that err on just these rows, and less surely than they are right."""
        q = 0.8 * np.eye(self.classes)[self.labels]
        q[list(rows)] = np.roll(q[list(rows)], 1, axis=1) / 2
        return np.float32(q + (1 - q.sum(axis=1, keepdims=True)) / self.classes)

    def trial(self, method, *stages, hardware=None, **settings):
        """A chain of (probabilities, seconds). Returns its candidates' ids."""
        hardware = hardware or self.hardware
        record = TrialRecord(self.trials, method, settings, hardware, "", "complete")
        parent = None
        for rounds, (q, seconds) in enumerate(stages, 1):
            key = digest(q, seconds, hardware, parent and parent.key)
            shared = self.folder.stages.manifest(key) is not None
            parent = self.folder.stages.write(
                key, parent, Stage({}, {}, {}, q, seconds, 1e6 / seconds)
            )
            chain = self.folder.lineage(key)
            row = settings | score(q, self.labels)
            row |= {
                "candidate": f"c{key[:11]}",
                "rounds": rounds,
                "prior_weight": 0.0,
                "train_seconds": sum(stage.seconds for stage in chain),
                "train_flops": sum(stage.flops for stage in chain),
                "predict_seconds": 1e-6 * rounds,
                "hardware": hardware,
                "found_at": now(),
                "search_seconds": self.trials + rounds / 100,
                "stage": key,
            }
            spent = 0 if shared else seconds
            record.visits.append(Visit(key, parent.version, seconds, spent, rounds, {}, [row]))
            record.spent_seconds += spent
        self._add(record)
        return [visit.candidates[0]["candidate"] for visit in record.visits]

    def failure(self, error):
        self._add(TrialRecord(self.trials, "dib", {}, self.hardware, "", "failed", error))

    def _add(self, record):
        self.folder.write_record(record)
        self.trials += 1

    def open(self):
        from raydib.analysis.run import open_run

        publish(self.folder)
        return open_run(self.path)
