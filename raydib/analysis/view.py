"""What the page says about one run, as plain text and numbers."""

import json
from collections.abc import Callable
from functools import cached_property, partial
from typing import Any, cast

import numpy as np
import pandas as pd

from raydib.analysis import anatomy, progress, wording
from raydib.analysis.figures.front import cloud
from raydib.analysis.results import Results
from raydib.analysis.statistics import widest_gap
from raydib.analysis.verdict import decide, kind, one_network
from raydib.method import Json
from raydib.metrics import COSTS, METRICS
from raydib.store.claim import holder

_BEST_ROWS = 500


class View:
    def __init__(self, results: Results) -> None:
        self.results = results
        self.name = results.folder.name
        self.description = results.folder.description
        self.verdict = decide(results)
        self.running = holder(results.folder.files) is not None
        self.statuses = results.trials["status"].value_counts().to_dict()
        self.failures = progress.failures(results.trials).to_dict("records")
        self._tested = results.evaluation.set_index("candidate").to_dict("index")

    def score(self, value: float) -> str:
        return wording.score(self.results.metric, value)

    def cost(self, value: float) -> str:
        return wording.cost(self.results.cost, value)

    def interval(self, row: Any) -> str:
        return (
            ""
            if pd.isna(row.get("low"))
            else f"{self.score(row['low'])} to {self.score(row['high'])}"
        )

    def test(self, candidate: str) -> str:
        row = self._tested.get(candidate)
        if row is None:
            return ""
        ends = [row.get(f"test_accuracy_{end}") for end in ("low", "high")]
        bounds = "" if pd.isna(ends).any() else " ({:.2%} to {:.2%})".format(*ends)
        return f"{row['test_accuracy']:.2%}{bounds}"

    def members(self) -> list[anatomy.Member]:
        best = self.verdict.best
        return [] if best is None else anatomy.members(self.results, best)

    def trust(self) -> list[str]:
        """How far the best score can be believed."""
        verdict, best, metric = self.verdict, self.verdict.best, self.results.metric
        assert best is not None
        rows = wording.count(self.description.rows["validation"], "validation row")
        if not self.interval(best):
            return ["The stored predictions are missing, so there are no intervals and no ties."]
        said = [f"On {rows}, the best score's 95% interval is {self.interval(best)}."]
        if verdict.optimism is not None and verdict.optimism >= 1e-4:  # else it would print as 0
            expected = best[metric] + self.results.sign * verdict.optimism
            said.append(
                f"It won among {len(self.results.current):,} candidates on those same rows, which "
                f"flatters it by about {wording.gap(metric, verdict.optimism)}: "
                f"expect nearer {self.score(expected)} on new data."
            )
        if verdict.cheapest is not None and verdict.cheapest["candidate"] != best["candidate"]:
            pair = pd.DataFrame([best, verdict.cheapest])
            gap = widest_gap(*cast(list[np.ndarray], self.results.predictions.each(pair, metric)))
            said.append(
                "A tie means only that these rows cannot tell the two apart: "
                f"the cheaper one may be up to {wording.gap(metric, gap)} worse."
            )
        if test := self.test(best["candidate"]):
            said.append(
                f"Its accuracy on the test split, which had no say in the choice, is {test}."
            )
        else:
            said.append("It has no test score yet; `raydib evaluate` gives one on unseen rows.")
        return said

    def duel_caveat(self) -> str:
        rows = self.results.current
        alone = one_network(rows)
        if not alone.any():
            return (
                "No single network was tried. Add the method `single` to see whether boosting pays."
            )
        if alone.all():
            return "There is no boosted ensemble yet to compare the single networks with."
        if not self.verdict.duels:
            return (
                "No single network was given as long as an ensemble. "
                "Add the method `single` with more `first_epochs`."
            )
        if not (rows["method"] == "single").any():
            return (
                "The single networks here are first rounds only. Add `single` for a stronger rival."
            )
        if rows.loc[alone, self.results.cost].max() < rows[self.results.cost].iloc[0]:
            return "No single network was given as long as the best candidate."
        return ""

    def sharing(self) -> str:
        spent, saved = (self.results.trials[f"{name}_seconds"].sum() for name in ("spent", "saved"))
        if not saved > 0:
            return f"Training took {wording.seconds(spent)}. No trial has reused another's stage."
        return (
            f"Training took {wording.seconds(spent)}. Reusing stages saved another "
            f"{wording.seconds(saved)}, or {saved / (spent + saved):.0%} of the work."
        )

    @cached_property
    def listed(self) -> pd.DataFrame:
        """The front from its best down, then the best of the rest and all that are drawn."""
        parts = [self.results.current.head(_BEST_ROWS), cloud(self.results, self.verdict)]
        rest = self.results.ranked(pd.concat(parts))
        return pd.concat([self.verdict.front[::-1], rest]).drop_duplicates("candidate")

    def table(self) -> Json:
        """For the sortable table and the details of a point, column by column."""
        rows, metric, cost = self.listed, self.results.metric, self.results.cost
        records = rows[
            ["candidate", "method", "rounds", "prior_weight", "low", "high", "best", "tied"]
        ].to_dict("records")
        measured = {
            name: _column(wording.NAMES[name], rows[name], partial(spell, name))
            for names, spell in ((METRICS, wording.score), (COSTS, wording.cost))
            for name in names
        }
        # The page's script knows the first six by their place.
        columns = [
            _column("candidate", rows["candidate"]),
            measured.pop(metric),
            measured.pop(cost),
            _column("front", pd.Series([_standing(row) for row in records])),
            _column("method", rows["method"]),
            _column("rounds", rows["rounds"]),
        ]
        if self._tested:
            scores = rows["candidate"].map({k: v["test_accuracy"] for k, v in self._tested.items()})
            columns.append(_column("test accuracy", scores, partial(wording.score, "accuracy")))
        settings = [
            _column(name, rows[name]) | {"setting": True, "fixed": rows[name].nunique() < 2}
            for name in wording.setting_columns(rows)
        ]
        columns += [*settings, *measured.values(), _column("trial", rows["trial"])]
        if rows["hardware"].nunique() > 1:
            columns.append(_column("hardware", rows["hardware"]))
        return {
            "columns": columns,
            "kinds": [kind(row) for row in records],
            "intervals": [self.interval(row) for row in records],
            "commands": [wording.export_command(self.name, name) for name in rows["candidate"]],
            "best": None if self.verdict.best is None else self.verdict.best["candidate"],
        }


def _standing(row: Json) -> str | None:
    if pd.isna(row["best"]):
        return None
    return "best" if row["best"] else "tied" if row["tied"] is True else "front"


def _column(name: str, values: pd.Series, spell: Callable[[float], str] | None = None) -> Json:
    plain = json.loads(values.to_json(orient="values", double_precision=12))
    texts = spell and [None if pd.isna(value) else spell(value) for value in values]
    return {"name": name, "numeric": values.dtype.kind in "if", "values": plain, "texts": texts}
