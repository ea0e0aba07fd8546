"""Whether several runs can be compared, and which is ahead."""

from collections.abc import Sequence

from raydib.analysis import wording
from raydib.analysis.results import Results
from raydib.analysis.statistics import LEVEL, paired_p
from raydib.analysis.verdict import Verdict


def changed_data(first: Results, second: Results) -> list[str]:
    """The parts of the data that differ. A prior belongs to the model, and so is not among them."""
    ours, theirs = (each.folder.description.fingerprints for each in (first, second))
    return [
        part for part in ours | theirs if part != "prior" and ours.get(part) != theirs.get(part)
    ]


def cautions(runs: Sequence[Results]) -> list[str]:
    first, said = runs[0], []
    for other in runs[1:]:
        pair = f"{first.folder.name} and {other.folder.name}"
        if parts := changed_data(first, other):
            said.append(
                f"{pair} used different data (changed: {', '.join(parts)}), "
                "so their scores are not directly comparable."
            )
        if first.hardware != other.hardware and first.cost != "train_flops":
            said.append(
                f"{pair} ran on different hardware ({first.hardware}; {other.hardware}), so their "
                "times are not comparable. Compare them with --cost train_flops."
            )
    return said


def leader(runs: Sequence[Results], verdicts: Sequence[Verdict]) -> str:
    metric, sign = runs[0].metric, runs[0].sign
    pairs = [(run, v.best) for run, v in zip(runs, verdicts, strict=True) if v.best is not None]
    if not pairs:
        return "None of these runs has a candidate yet."
    (run, best), *others = sorted(pairs, key=lambda pair: sign * pair[1][metric])
    said = (
        f"{run.folder.name} has the best {wording.NAMES[metric]}: "
        f"{wording.score(metric, best[metric])} for {wording.cost(run.cost, best[run.cost])}."
    )
    if not others:
        return said
    rival, second = others[0]
    ours, theirs = (
        run.predictions.row_scores(best, metric),
        rival.predictions.row_scores(second, metric),
    )
    said += f" Next is {rival.folder.name}, with {wording.score(metric, second[metric])}"
    if ours is None or theirs is None or changed_data(run, rival):
        return said + "."
    tied = paired_p(ours, theirs) >= LEVEL
    return said + (", a statistical tie." if tied else ", which is measurably worse.")
