"""The front on the test split. Nothing else reads test labels, and nothing here moves the front."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from raydib.analysis.results import Results, read_table
from raydib.analysis.statistics import interval
from raydib.chain.recall import Recall
from raydib.data.dataset import Split
from raydib.digest import digest
from raydib.errors import InputError, RunError
from raydib.method import Json, Stage
from raydib.metrics import METRICS, row_scores, score
from raydib.model.choose import require_candidates
from raydib.model.ensemble import pooled
from raydib.model.prefixes import Recipe, predictions
from raydib.model.recalled import folder_of, trusted_recall
from raydib.space.data import Reading
from raydib.space.options import from_options, naming_options
from raydib.store.files import Location
from raydib.store.records import now
from raydib.store.run import RunFolder

if TYPE_CHECKING:
    from raydib.analysis.run import Run

# Trains single chains on some fresh seeds; answers with each one's last stages, by candidate.
Retrain = Callable[[Recall, list[pd.Series], int], Mapping[str, Sequence[str]]]

MAX_SEEDS = 1000
_SPREADS = ("seed_accuracy", "seed_seconds")
COLUMNS = {
    "candidate": "string",
    **{f"test_{name}{end}": "float64" for name in METRICS for end in ("", "_low", "_high")},
    "test_rows": "int64",
    "seeds": "Int64",
    **{f"{name}_{part}": "float64" for name in _SPREADS for part in ("mean", "std")},
    "evaluated_at": "datetime64[ms, UTC]",
    "test_data": "string",
}


def evaluate(
    run: Location | RunFolder | Run,
    candidates: Sequence[str] | str = (),
    *,
    seeds: int = 0,
    retrain: Retrain | None = None,
    test: Location | None = None,
    encoding: str | None = None,
    data: Any = None,
    prior: Any = None,
    allow_module: bool = False,
) -> pd.DataFrame:
    """Score the front, or the candidates named; add the rows to `evaluation.parquet`; return them.

    `data` and `prior` are what the search was given from Python, or `data` is where its files are
    now. `test` is the path of labelled rows, for a search that held none back, and `encoding`
    is that file's. With `seeds`, `retrain` trains every member again on that many fresh seeds.
    """
    if not 0 <= seeds <= MAX_SEEDS:
        raise InputError(f"seeds: {seeds} is out of range; give 1 to {MAX_SEEDS}")
    if seeds and retrain is None:
        raise TypeError("seeds need `retrain`; raydib.evaluate provides it")
    run = folder_of(run)
    if test is not None:
        run = _with_test(run, test)
        encoding = from_options(Reading, {"encoding": encoding}).encoding
    elif encoding:
        raise InputError("--encoding is that of a --test file; give one, or leave it out")
    require_candidates(Results(run))
    names = [candidates] if isinstance(candidates, str) else candidates
    rows = [run.candidate(name) for name in names]
    rows = rows or [row for _, row in read_table(run, "pareto").iterrows()]
    members = {row["candidate"]: run.members(row) for row in rows}
    singles = {member["stage"]: member for each in members.values() for member, _ in each}
    recall = trusted_recall(run, singles.values(), data, prior, allow_module)
    split, notes = _test_split(recall, encoding)

    recipes = [Recipe([m["stage"] for m, _ in each], *pooled(each)) for each in members.values()]
    found = predictions(run, recipes, lambda tip: recall.chain(singles[tip]), split.features)
    scores = {index: _scores(probabilities, split.labels) for index, probabilities in found}
    table = pd.DataFrame(scores).T.sort_index().assign(candidate=list(members))
    table = table.assign(test_rows=len(split), evaluated_at=now(), test_data=_fingerprint(split))
    if seeds and retrain:
        _store(run, table)  # already, in case the training is interrupted
        tips = retrain(recall, list(singles.values()), seeds)
        by_stage = {stage: tips[member["candidate"]] for stage, member in singles.items()}
        table = table.join(_over_seeds(recall, recipes, by_stage, seeds, split))
    table = _store(run, table)
    table.attrs["notes"] = notes
    return table


def _with_test(run: RunFolder, test: Location) -> RunFolder:
    """The same run, described in memory as if its space had named this test file."""
    space = run.description.space
    section = space.get("data", {})
    if section.get("test") and not isinstance(section["test"], str):
        raise InputError(f"{run.name}: it has held back its own test rows; leave --test out")
    section = {**section, "test": str(Path(test).expanduser().absolute())}
    again = RunFolder(run.name)
    again.description = replace(run.description, space={**space, "data": section})
    return again


def _test_split(recall: Recall, encoding: str | None) -> tuple[Split, list[str]]:
    """The test rows, and what was done about their flaws."""
    loaded = recall.problem.loaded
    earlier = len(loaded.notes)
    with naming_options(["encoding"] if encoding else []):
        rows = loaded.test(encoding)
    if rows is None:
        raise InputError(
            f"{recall.run.name}: the data has no test split; give labelled rows with --test PATH, "
            "or set data.test before a new search"
        )
    return recall.problem.split(rows), loaded.notes[earlier:]


def _fingerprint(test: Split) -> str:
    features = test.features
    words = () if features.words is None else (features.words.indices, features.words.indptr)
    return digest(test.labels, features.images, features.columns, features.prior, *words)


def _scores(probabilities: np.ndarray, labels: np.ndarray) -> Json:
    scores = {}
    for metric in METRICS:
        each = row_scores(metric, probabilities, labels)
        name = f"test_{metric}"
        scores[name] = each.mean()
        scores[f"{name}_low"], scores[f"{name}_high"] = interval(metric, each, labels)
    return scores


def _over_seeds(
    recall: Recall,
    recipes: Sequence[Recipe],
    tips: Mapping[str, Sequence[str]],
    seeds: int,
    test: Split,
) -> pd.DataFrame:
    """The mean and the spread of each recipe, with its members' shares and weights as they were."""

    def chain_of(tip: str) -> list[Stage]:
        if (chain := recall.stored(tip)) is None:
            raise RunError(f"{recall.run.name}: stage {tip} is damaged; evaluate again")
        return chain

    again = [
        replace(recipe, tips=[tips[tip][seed] for tip in recipe.tips])
        for recipe in recipes
        for seed in range(seeds)
    ]
    measured = pd.DataFrame(np.nan, range(len(again)), _SPREADS)
    for index, probabilities in predictions(recall.run, again, chain_of, test.features):
        stages = {m.key: m.seconds for tip in again[index].tips for m in recall.run.lineage(tip)}
        measured.loc[index] = score(probabilities, test.labels)["accuracy"], sum(stages.values())
    spread = measured.groupby(measured.index // seeds).agg(["mean", "std"])
    return spread.set_axis(list(map("_".join, spread.columns)), axis=1).assign(seeds=seeds)


def _store(run: RunFolder, table: pd.DataFrame) -> pd.DataFrame:
    """Earlier rows stay, and so do earlier seeds, as long as the test split is the same."""

    def typed(rows: pd.DataFrame) -> pd.DataFrame:
        rows = rows.reindex(columns=list(COLUMNS))
        return rows.assign(evaluated_at=pd.to_datetime(rows["evaluated_at"], utc=True)).astype(
            COLUMNS
        )

    table = typed(table).set_index("candidate")
    names = table.index
    with contextlib.suppress(OSError, ValueError):  # none yet, or unreadable and now replaced
        earlier = typed(run.table("evaluation")).set_index("candidate")
        earlier = earlier[earlier["test_data"] == table["test_data"].iloc[0]]
        renewed = earlier.index.intersection(names[table["seeds"].notna()])
        table = table.combine_first(earlier.drop(renewed))
    run.write_table("evaluation", typed(table.reset_index()))
    return typed(table.loc[names].reset_index())
