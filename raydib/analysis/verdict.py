"""The answer: what to pick, whether boosting paid, and how far to trust it."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from raydib.analysis import wording
from raydib.analysis.results import Results
from raydib.analysis.selection import judge
from raydib.analysis.statistics import LEVEL, optimism, paired_p
from raydib.store import tables

NETWORK_METHODS = ("single", "dib", "adaboost")
_CONTENDERS = 200
_MAX_CELLS = 1 << 22  # contenders × validation rows


@dataclass(frozen=True)
class Duel:
    """A boosting method's best against the best single network, within a cost that both reach."""

    budget: float
    boosted: pd.Series
    single: pd.Series
    gain: float  # positive where boosting is ahead
    p_value: float | None

    @property
    def outcome(self) -> str:
        if self.gain == 0 or (self.p_value is not None and self.p_value >= LEVEL):
            return "tied with"
        return "beat" if self.gain > 0 else "lost to"


@dataclass(frozen=True, repr=False)
class Verdict:
    metric: str
    cost: str
    front: pd.DataFrame  # as from `Run.select`
    best: pd.Series | None = None
    cheapest: pd.Series | None = None  # of those tied with the best; it may be the best itself
    optimism: float | None = None  # how much of the best's score is owed to being picked
    duels: tuple[Duel, ...] = ()  # the strongest method first

    def sentences(self) -> list[str]:
        """Candidates' ids stand in backticks."""
        if self.best is None or self.cheapest is None:
            return ["No trial has produced a candidate yet."]
        best, cheapest = self.best, self.cheapest
        word = "most accurate" if self.metric == "accuracy" else "best"
        said = [f"The {word} candidate is {self._named(best)}."]
        if cheapest["candidate"] != best["candidate"]:
            said.append(f"The cheapest one statistically tied with it is {self._named(cheapest)}.")
        elif self.front.loc[self.front["hardware"] == best["hardware"], "tied"].count() > 1:
            said.append("Every cheaper one on the front is measurably worse.")
        for duel in self.duels[:1]:
            scores = (
                wording.score(self.metric, r[self.metric]) for r in (duel.boosted, duel.single)
            )
            said.append(
                f"Within {wording.cost(self.cost, duel.budget)}, {duel.boosted['method']} "
                f"{duel.outcome} the best single network: {' against '.join(scores)}."
            )
        return said

    def _named(self, row: pd.Series) -> str:
        return (
            f"`{row['candidate']}` ({kind(row)}): {wording.score(self.metric, row[self.metric])} "
            f"{wording.NAMES[self.metric]} for {wording.cost(self.cost, row[self.cost])} "
            f"of {'prediction a row' if self.cost == 'predict_seconds' else 'training'}"
        )

    def __repr__(self) -> str:
        return " ".join(self.sentences()).replace("`", "")


def kind(row: pd.Series) -> str:
    prior = f", {row['prior_weight']:.0%} prior" if row["prior_weight"] else ""
    if row["method"] in NETWORK_METHODS and row["rounds"] == 1:
        return f"one network{prior}"
    return f"{row['method']}, {wording.count(row['rounds'], 'round')}{prior}"


def one_network(candidates: pd.DataFrame) -> pd.Series:
    """Round 0 of a boosted chain is a single network too."""
    return candidates["method"].isin(NETWORK_METHODS) & (candidates["rounds"] == 1)


def decide(results: Results) -> Verdict:
    metric, cost = results.metric, results.cost
    front = judge(results, tables.front(results.candidates, metric, cost))
    own = front[front["hardware"] == results.hardware]
    if own.empty:
        return Verdict(metric, cost, front)
    best, cheapest = own.iloc[-1], own[own["tied"].fillna(False) | own["best"]].iloc[0]
    return Verdict(metric, cost, front, best, cheapest, _optimism(results), _duels(results))


def _optimism(results: Results) -> float | None:
    most = np.clip(_MAX_CELLS // results.folder.description.rows["validation"], 2, _CONTENDERS)
    scores = results.predictions.each(results.current.head(most), results.metric)
    if len(scores) < 2 or scores[0] is None:
        return None
    return optimism(results.sign * np.array([s for s in scores if s is not None], np.float32))


def _duels(results: Results) -> tuple[Duel, ...]:
    metric, cost, ranked = results.metric, results.cost, results.current
    alone = one_network(ranked)
    singles = ranked[alone]
    if singles.empty:
        return ()
    duels = []
    for _, boosted in ranked[~alone & (ranked["method"] != "combine")].groupby(
        "method", sort=False
    ):
        # Neither side may win by having been trained for longer than the other ever was.
        budget = max(min(singles[cost].max(), boosted[cost].max()), singles[cost].min())
        if budget >= boosted[cost].min():
            ours, theirs = (side[side[cost] <= budget].iloc[0] for side in (boosted, singles))
            first, second = (results.predictions.row_scores(r, metric) for r in (ours, theirs))
            p_value = None if first is None or second is None else paired_p(first, second)
            gain = results.sign * (theirs[metric] - ours[metric])
            duels.append(Duel(budget, ours, theirs, gain, p_value))
    return tuple(duels)
