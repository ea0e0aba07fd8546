"""One round of Deep Incremental Boosting, of which `adaboost` and `single` are special cases."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np
import torch

from raydib.dib import boosting, shapes
from raydib.dib.device import Clock, borrowed, resolve
from raydib.dib.ensemble import predictor
from raydib.dib.learner import Learned, learn
from raydib.dib.plan import training_flops
from raydib.errors import TrainingError
from raydib.method import Json, Stage, Work

__all__ = ["predictor", "train"]


def train(spec: Json, chain: Sequence[Stage], work: Work) -> Stage:
    """The body of the loop in the paper's Algorithm 2."""
    rows, device = work.data.train, resolve(work.device)
    clock = Clock(device)
    with borrowed(device, work.threads), _explaining_memory(spec):
        with clock:
            if chain:
                parent = chain[-1].state
                _, vote, factor = boosting.judge(
                    spec["rule"], parent["log_d"], parent["h"], rows.labels
                )
                log_d = boosting.reweighted(parent["log_d"], factor, spec["shrinkage"])
                votes = [*chain[-1].info["votes"][:-1], vote]
            else:
                log_d, votes = (
                    boosting.first_distribution(
                        rows.labels, work.data.layout.classes, rows.weights
                    ),
                    [],
                )
            weights = boosting.row_weights(log_d)
        member = learn(spec, chain, work, rows.labels, weights, clock)
        with clock:
            epsilon, vote, _ = boosting.judge(
                spec.get("rule", "m2"), log_d, member.train, rows.labels
            )
    report = {
        "epsilon": epsilon,
        "vote_weight": vote,
        "effective_sample_size": float(1 / (weights @ weights)),
    }
    state = {"log_d": log_d, "h": member.train}
    return stage_of(spec, chain, work, member, [*votes, vote], report, state, clock.seconds)


def stage_of(spec, chain, work, member: Learned, votes, report, state, seconds) -> Stage:
    validation, alone, together, last = member.validation, None, None, False
    if validation is not None:
        labels = work.data.validation.labels
        alone = float(np.mean(validation.argmax(axis=1) == labels))
        if chain:
            share = np.float32(boosting.shares(votes)[-1])
            validation = (1 - share) * chain[-1].validation + share * validation
        together = float(np.mean(validation.argmax(axis=1) == labels))
    history = [*(chain[-1].info["accuracies"] if chain else []), together]
    if together is not None and "round_patience" in spec:
        last = bool(len(history) - 1 - np.argmax(history) >= spec["round_patience"])
    report = report | {
        "best_epoch": member.best_epoch,
        "parameters": shapes.total(spec["layers"], "parameters"),
        "member_accuracy": alone,
        "ensemble_accuracy": together,
    }
    flops = training_flops(spec, len(work.data.train), member.epochs)
    info = {"votes": votes, "accuracies": history}
    return Stage(
        spec,
        member.weights,
        state,
        validation,
        seconds,
        flops,
        member.predict_seconds,
        info,
        report,
        last,
    )


@contextmanager
def _explaining_memory(spec: Json) -> Iterator[None]:
    try:
        yield
    except (MemoryError, RuntimeError) as error:
        # PyTorch reports a CPU's failed allocation as a plain RuntimeError.
        if not isinstance(
            error, MemoryError | torch.OutOfMemoryError
        ) and "allocate memory" not in str(error):
            raise
        raise TrainingError(
            f"round {spec['round']} ran out of memory with a batch_size of {spec['batch_size']} and "
            f"{shapes.total(spec['layers'], 'parameters'):,} parameters; lower either"
        ) from None
