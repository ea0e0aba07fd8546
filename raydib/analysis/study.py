"""A run's trials as an Optuna study, and the importance of each setting."""

import warnings
from collections.abc import Iterator
from typing import Any

import optuna
import pandas as pd
from optuna.distributions import (
    BaseDistribution,
    CategoricalDistribution,
    FloatDistribution,
    IntDistribution,
)
from optuna.trial import FrozenTrial, TrialState, create_trial

from raydib.analysis.results import Results
from raydib.errors import InputError
from raydib.store.tables import TRIAL_COLUMNS

_STATES = {"complete": TrialState.COMPLETE, "pruned": TrialState.PRUNED, "failed": TrialState.FAIL}
_FEWEST_TRIALS = 10
_MOST_TRIALS = 2000


def to_study(results: Results, storage: str | None, name: str | None) -> optuna.Study:
    """Each ended trial with the score and cost of its best candidate."""
    ended = results.trials[results.trials["status"].isin(_STATES)]
    direction = "minimize" if results.sign > 0 else "maximize"
    try:
        study = _study([direction, "minimize"], storage, name or results.folder.name)
    except optuna.exceptions.DuplicatedStudyError:
        raise InputError("the storage already has a study of this name; pass name=") from None
    settings = ended[[*_varying(ended.drop(columns=list(TRIAL_COLUMNS)))]]
    if ended["method"].nunique() > 1:
        settings = settings.assign(method=ended["method"])
    outcomes = results.outcomes[[results.metric, results.cost, "candidate"]].to_dict("index")
    trials = []
    for trial, status, own in zip(ended["trial"], ended["status"], _params(settings), strict=True):
        best = outcomes.get(trial) if status != "failed" else None
        trials.append(
            create_trial(
                state=_STATES[status] if best else TrialState.FAIL,
                values=[best[results.metric], best[results.cost]] if best else None,
                user_attrs={"trial": trial, "candidate": best and best["candidate"]},
                **own,
            )
        )
    study.add_trials(trials)
    with warnings.catch_warnings(action="ignore", category=optuna.exceptions.ExperimentalWarning):
        study.set_metric_names([results.metric, results.cost])
    return study


def importances(results: Results) -> dict[str, dict[str, float]]:
    """For each method, how much each setting sets its best quarter of trials apart (PED-ANOVA)."""
    scores = results.sign * results.outcomes[results.metric]
    trials = results.trials.set_index("trial")
    trials = trials[trials["status"].isin(["complete", "pruned"]) & trials.index.isin(scores.index)]
    found = {}
    for method, rows in trials.groupby("method"):
        sample = rows.sample(min(len(rows), _MOST_TRIALS), random_state=0)
        settings = sample[[*_varying(sample.drop(columns=[*TRIAL_COLUMNS], errors="ignore"))]]
        losses = scores[sample.index]
        if len(rows) < _FEWEST_TRIALS or settings.shape[1] < 2 or losses.nunique() < 2:
            continue
        study = _study(["minimize"])
        frozen: list[FrozenTrial] = [
            create_trial(value=loss, **own)
            for loss, own in zip(losses, _params(settings), strict=True)
        ]
        study.add_trials(frozen)
        with warnings.catch_warnings(action="ignore"):  # of rare values, and of experimental APIs
            evaluator = optuna.importance.PedAnovaImportanceEvaluator(target_quantile=0.25)
            found[str(method)] = optuna.importance.get_param_importances(study, evaluator=evaluator)
    return found


def _study(
    directions: list[Any], storage: str | None = None, name: str | None = None
) -> optuna.Study:
    verbosity = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    try:
        return optuna.create_study(directions=directions, storage=storage, study_name=name)
    finally:
        optuna.logging.set_verbosity(verbosity)


def _varying(settings: pd.DataFrame) -> Iterator[str]:
    return (name for name in settings.columns if settings[name].nunique() > 1)


def _params(settings: pd.DataFrame) -> Iterator[dict[str, Any]]:
    # From the values met, not from the space: a resumed run may have had several.
    domains = {name: _distribution(settings[name].dropna()) for name in settings.columns}
    for row in settings.to_dict("index").values():
        params = {name: value for name, value in row.items() if not pd.isna(value)}
        yield {"params": params, "distributions": {name: domains[name] for name in params}}


def _distribution(values: pd.Series) -> BaseDistribution:
    if values.dtype.kind not in "if":
        return CategoricalDistribution(sorted(values.unique().tolist()))
    low, high = values.min().item(), values.max().item()
    kind = IntDistribution if values.dtype.kind == "i" else FloatDistribution
    return kind(low, high, log=low > 0 and high >= 10 * low)
