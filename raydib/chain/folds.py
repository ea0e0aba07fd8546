"""Cross-validation inside one stage, so that nothing else need know of folds."""

from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean

import numpy as np

from raydib.data.dataset import Dataset
from raydib.method import Arrays, Json, Stage, Work
from raydib.registry import engine


class Folds:
    """Trains a stage once for each fold. Its validation rows are all rows, each held out once."""

    def __init__(self, work: Work, folds: np.ndarray) -> None:
        rows = work.data.train
        self._shape = len(rows), work.data.layout.classes
        self._held = [np.flatnonzero(folds == fold) for fold in np.unique(folds)]
        self._works = []
        for held in self._held:
            rest = np.setdiff1d(np.arange(len(rows)), held)
            data = Dataset(work.data.layout, rows.take(rest), rows.take(held))
            self._works.append(replace(work, data=data, cache={}))

    def train(self, spec: Json, chain: Sequence[Stage]) -> Stage:
        validation = np.empty(self._shape, np.float32)
        trained = {}
        for fold, work in enumerate(self._works):
            name = str(fold)
            own = [self._part(stage, fold) for stage in chain if name in stage.info]
            if own and own[-1].last:
                assert chain[-1].validation is not None
                validation[self._held[fold]] = chain[-1].validation[self._held[fold]]
            else:
                trained[name] = engine(spec).train(spec, own, work)
                validation[self._held[fold]] = trained[name].validation
        stages = list(trained.values())
        return Stage(
            spec=spec,
            weights={f"{n}/{k}": v for n, each in trained.items() for k, v in each.weights.items()},
            state={f"{n}/{k}": v for n, each in trained.items() for k, v in each.state.items()},
            validation=validation,
            # A candidate is one model, so its cost is that of one fold.
            seconds=fmean(stage.seconds for stage in stages),
            flops=fmean(stage.flops for stage in stages),
            predict_seconds=fmean(stage.predict_seconds for stage in stages),
            info={name: {"info": each.info, "last": each.last} for name, each in trained.items()},
            report={name: _mean([s.report[name] for s in stages]) for name in stages[0].report},
            last=all(stage.last for stage in stages),
        )

    def _part(self, stage: Stage, fold: int) -> Stage:
        def own(arrays: Arrays) -> Arrays:
            prefix = f"{fold}/"
            return {k.removeprefix(prefix): v for k, v in arrays.items() if k.startswith(prefix)}

        held = None if stage.validation is None else stage.validation[self._held[fold]]
        return replace(
            stage,
            weights=own(stage.weights),
            state=own(stage.state),
            validation=held,
            **stage.info[str(fold)],
        )


def _mean(values: list[object]) -> object:
    numbers = [value for value in values if isinstance(value, int | float)]
    return fmean(numbers) if numbers and values.count(values[0]) < len(values) else values[0]
