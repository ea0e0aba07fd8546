"""One round of Deep Incremental Boosting, of which `adaboost` and `single` are special cases."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from raydib.data.dataset import Split
from raydib.dib import boosting
from raydib.dib.ensemble import predictor, staged
from raydib.dib.learner import accuracy, learn, using
from raydib.method import Json, Stage, Work

__all__ = ["predictor", "staged", "train"]


def train(spec: Json, chain: Sequence[Stage], work: Work) -> Stage:
    """The body of the loop in the paper's Algorithm 2."""
    labels = work.data.train.labels
    with using(work, spec) as clock:
        with clock:
            log_d = _distribution(spec, chain, work)
            weights = boosting.row_weights(log_d)
        member, h = learn(spec, chain, work, labels, weights, clock)
        with clock:
            epsilon, alpha, _ = boosting.m2(log_d, h, labels)
    report = {"epsilon": epsilon, "vote_weight": alpha}
    report["effective_sample_size"] = float(1 / (weights @ weights))
    votes = chain[-1].info["votes"] if chain else []
    stage = replace(
        member,
        state={"log_d": log_d, "h": h},
        seconds=clock.seconds,
        info={"votes": [*votes, alpha]},
        report=report | member.report,
    )
    return stage if work.data.validation is None else _joined(stage, chain, work.data.validation)


def _distribution(spec: Json, chain: Sequence[Stage], work: Work) -> np.ndarray:
    """This round's log D. Updating it here and not in the parent frees round 0 of `shrinkage`."""
    rows = work.data.train
    if not chain:
        return boosting.first_distribution(rows.labels, work.data.layout.classes, rows.weights)
    log_d, h = chain[-1].state["log_d"], chain[-1].state["h"]
    _, _, log_factor = boosting.m2(log_d, h, rows.labels)
    return boosting.reweighted(log_d, log_factor, spec["shrinkage"])


def _joined(stage: Stage, chain: Sequence[Stage], validation: Split) -> Stage:
    """The stage with the ensemble's validation probabilities in place of the member's."""
    assert stage.validation is not None
    together, history = stage.validation, []
    if chain:
        share = np.float32(boosting.shares(stage.info["votes"])[-1])
        together = share * together + (1 - share) * np.asarray(chain[-1].validation)
        history = chain[-1].info["accuracies"]
    history = [*history, accuracy(together, validation)]
    stale = len(history) - 1 - history.index(max(history))
    return replace(
        stage,
        validation=together,
        info=stage.info | {"accuracies": history},
        report=stage.report | {"ensemble_accuracy": history[-1]},
        last=stale >= stage.spec.get("round_patience", np.inf),
    )
