"""Time to equal test accuracy: raydib against the better of LightGBM and XGBoost.

    python benchmarks/logitboost_race.py tune --data FOLDER --tuning FILE    # about 30 minutes
    python benchmarks/logitboost_race.py race --data FOLDER --tuning FILE --threads 1 2

`tune` never sees a test row. Each library starts from the same knob positions and gets the same
number of one-knob moves, under the same time limit a run, to reach the target soonest. The target
is the rivals' lowest validation error plus one standard error. FILE keeps every run, so tuning
goes on where it stopped.

`race` trains each library's winner on all training rows. The target is the
lower of the rivals' test errors at their tuned number of rounds. For every library the time is that
of first reaching it, binning included. Small tables average errors over five seeds.
"""

import argparse
import json
import math
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from lightgbm.basic import LightGBMError
from logitboost_data import PROBLEMS, Problem, load
from logitboost_libraries import LIBRARIES
from xgboost.core import XGBoostError

RIVALS = ("lightgbm", "xgboost")
KNOBS = ("rate", "leaves", "special", "columns", "rows", "l2", "min_leaf", "clip", "bins")
# In the order in which they are tried: those that matter most come first.
MOVES = [
    *[("special", 1), ("rows", 2), ("rate", 1), ("rate", -1), ("leaves", 1), ("columns", 1)],
    *[("rows", -1), ("columns", -1), ("leaves", -1), ("rows", 1), ("special", 2), ("l2", -1)],
    *[("l2", 1), ("min_leaf", -1), ("min_leaf", 1), ("clip", -1), ("clip", 1), ("bins", -1)],
    *[("bins", 1), ("special", -1)],
]
Curve = list[tuple[int, float, float]]  # rounds, seconds, error
FAILED = [(1, 0.0, 1.0)]


@dataclass(frozen=True)
class Effort:
    trials: int
    seconds: float  # the limit of one run
    repeats: int
    start: tuple[int, ...]  # positions on the ladders of KNOBS


_SMALL = Effort(24, 0.15, 5, (3, 2, 0, 3, 4, 1, 1, 2, 2))
_MILLION = Effort(8, 20, 1, (3, 6, 0, 3, 2, 3, 3, 2, 2))
EFFORT = dict.fromkeys(PROBLEMS, _SMALL) | {
    "letter": Effort(18, 4, 1, (3, 4, 0, 3, 4, 1, 2, 1, 2)),
    "satellite": Effort(18, 0.8, 3, (3, 4, 0, 3, 4, 1, 2, 2, 2)),
    "banking77": Effort(12, 6, 1, (2, 2, 0, 3, 4, 2, 0, 2, 1)),
    "mnist": Effort(8, 20, 1, (3, 4, 0, 2, 3, 1, 2, 1, 1)),
    "million-2": _MILLION,
    "million-10": _MILLION,
}


def build(library: str, problem: Problem, config: list[int], threads: int, seed: int):
    kind = LIBRARIES[library]
    knob = {name: kind.KNOBS[name][at] for name, at in zip(KNOBS, config, strict=True)}
    return kind(problem, knob, threads, seed)


def curve(library: str, problem: Problem, config, threads, seed, seconds, goal, clock) -> Curve:
    """Train until the time is up, the error has long stood still, or `goal(curve)` holds."""
    model, points, rounds, spent = build(library, problem, config, threads, seed), [], 0, 0.0
    while spent < seconds and not (points and goal(points)):
        end = math.ceil((rounds + 1) * 1.1) - 1
        began = clock()
        try:
            model.train(rounds, end)
        except (LightGBMError, XGBoostError):  # some settings trip their internal checks
            return FAILED
        rounds, spent = end, spent + clock() - began
        points.append((rounds, spent, problem.error(model.scores())))
        if rounds > 100 + 3 * min(points, key=lambda point: point[2])[0]:
            break
    return points


def average(curves: list[Curve]) -> Curve:
    """Median time and mean error by round. A curve that ended early stays at its last error."""
    if FAILED in curves:
        return FAILED
    longest = max(curves, key=len)
    return [
        (
            rounds,
            float(np.median([c[at][1] for c in curves if at < len(c)])),
            float(np.mean([c[min(at, len(c) - 1)][2] for c in curves])),
        )
        for at, (rounds, _, _) in enumerate(longest)
    ]


def reach(points: Curve, target: float) -> tuple[int, float, float]:
    """The first point at or below the target; else the lowest, with an infinite time."""
    rounds, _, lowest = min(points, key=lambda point: point[2])
    return next((tuple(p) for p in points if p[2] <= target + 1e-12), (rounds, math.inf, lowest))


def validation_target(tuned: dict) -> float:
    lowest = min(p[2] for rival in RIVALS for _, points in tuned.get(rival, []) for p in points)
    return lowest + math.sqrt(lowest * (1 - lowest) / tuned["rows"])


def ranking(tuned: dict, library: str) -> list[tuple[list[int], Curve]]:
    """The library's runs: the soonest at the target first, then the rest by their lowest error."""
    target = validation_target(tuned)
    return sorted(tuned[library], key=lambda run: reach(run[1], target)[1:])


def next_config(tuned: dict, library: str, effort: Effort, classes: int) -> list[int] | None:
    """A one-knob move from the winner so far: the first among those that have failed least."""
    if not tuned.get(library):
        return list(effort.start)
    best, tried = ranking(tuned, library)[0][0], [config for config, _ in tuned[library]]
    moves = [(KNOBS.index(name), step) for name, step in MOVES]
    if classes == 2 and library != "lightgbm":  # their special knob is for many classes
        moves = [(k, step) for k, step in moves if KNOBS[k] != "special"]
    moves.sort(key=lambda move: sum((c[move[0]] - best[move[0]]) * move[1] > 0 for c in tried))
    for k, step in moves:
        config = [at + step * (j == k) for j, at in enumerate(best)]
        if 0 <= config[k] < len(LIBRARIES[library].KNOBS[KNOBS[k]]) and config not in tried:
            return config
    return None


def read_tuning(path: Path, name: str) -> dict:
    tuned: dict = {library: [] for library in LIBRARIES}
    for record in map(json.loads, path.read_text().splitlines() if path.exists() else []):
        if record["problem"] == name:
            tuned["rows"] = record["rows"]
            tuned[record["library"]].append((record["config"], record["curve"]))
    return tuned


def tune(name: str, args: argparse.Namespace) -> None:
    effort, problem = EFFORT[name], load(name, args.data)
    splits = [problem.for_tuning(seed) for seed in range(effort.repeats)]
    tuned = read_tuning(args.tuning, name) | {"rows": sum(len(s.test_y) for s in splits)}
    for library in args.libraries:
        # A run that fails costs the library none of its trials.
        while sum(c[0][2] < 1 for _, c in tuned[library]) < min(effort.trials, args.trials):
            if (config := next_config(tuned, library, effort, problem.classes)) is None:
                break
            # Only the rivals' curves set the target, so raydib can stop on reaching it.
            single = library not in RIVALS and effort.repeats == 1
            enough = validation_target(tuned) if single else -1
            points = average(
                [
                    curve(
                        library,
                        split,
                        config,
                        1,
                        seed,
                        effort.seconds,
                        lambda c, e=enough: c[-1][2] <= e,
                        time.process_time,
                    )
                    for seed, split in enumerate(splits)
                ]
            )
            tuned[library].append((config, points))
            with args.tuning.open("a") as file:
                record = {"problem": name, "library": library, "rows": tuned["rows"]}
                print(json.dumps(record | {"config": config, "curve": points}), file=file)
            print(name, library, config, reach(points, validation_target(tuned)), flush=True)


def race(name: str, threads: int, args: argparse.Namespace) -> dict:
    effort, problem, tuned = EFFORT[name], load(name, args.data), read_tuning(args.tuning, name)
    clock = time.process_time if args.cpu_time else time.perf_counter

    def run(library: str, target: float = -1) -> Curve:
        """The best configuration that trains without failing. A rival runs its tuned rounds."""
        for config, tuning in ranking(tuned, library):
            rounds = reach(tuning, validation_target(tuned))[0] if library in RIVALS else math.inf

            def goal(points: Curve, rounds: float = rounds) -> bool:
                return points[-1][0] >= rounds or (effort.repeats == 1 and points[-1][2] <= target)

            limit, seeds = 2 * effort.seconds, range(effort.repeats)  # tuning had fewer rows
            points = average(
                [curve(library, problem, config, threads, s, limit, goal, clock) for s in seeds]
            )
            if points != FAILED:
                configs[library] = config
                break
        return points

    def time_to(library: str, target: float) -> float:
        """Short runs are timed again in one go: stopping to score rows would distort them."""
        rounds, seconds, _ = reach(curves[library], target)
        if effort.repeats == 1 or seconds == math.inf:
            return seconds
        times = []
        for seed in [*range(effort.repeats)] * 3:
            model, began = build(library, problem, configs[library], threads, seed), clock()
            model.train(0, rounds)
            times.append(clock() - began)
        return float(np.median(times))

    configs: dict[str, list[int]] = {}
    curves = {rival: run(rival) for rival in RIVALS}
    target = min(points[-1][2] for points in curves.values())
    curves["raydib"] = run("raydib", target)
    seconds = {library: time_to(library, target) for library in curves}
    ratio = min(seconds[rival] for rival in RIVALS) / seconds["raydib"]
    print(name, threads, {library: reach(c, target) for library, c in curves.items()}, flush=True)
    return {"problem": name, "threads": threads, "target": target, "ratio": ratio} | seconds


def report(results: list[dict]) -> None:
    print("\n| Problem | Threads | Test error | LightGBM, s | XGBoost, s | raydib, s | Speed-up |")
    print("|---|---|---|---|---|---|---|")
    for threads in sorted({result["threads"] for result in results}):
        rows = [result for result in results if result["threads"] == threads]
        for row in rows:
            times = (f"{row[k]:.3g}" if row[k] < math.inf else "not reached" for k in LIBRARIES)
            head = f"| {row['problem']} | {threads} | {row['target']:.2%} |"
            print(head, " | ".join(times), f"| {row['ratio']:.1f}x |")
        mean = math.prod(row["ratio"] for row in rows) ** (1 / len(rows))
        print(f"| geometric mean | {threads} | | | | | {mean:.1f}x |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("phase", choices=["tune", "race"])
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--tuning", type=Path, required=True, help="a file of JSON lines")
    parser.add_argument("--problems", nargs="+", choices=PROBLEMS, default=PROBLEMS)
    parser.add_argument("--libraries", nargs="+", choices=list(LIBRARIES), default=list(LIBRARIES))
    parser.add_argument("--trials", type=int, default=99, help="stop tuning at this many a library")
    parser.add_argument("--threads", nargs="+", type=int, default=[1, 2])
    parser.add_argument("--cpu-time", action="store_true", help="for one thread on a busy machine")
    args = parser.parse_args()
    if args.phase == "tune":
        for name in args.problems:
            tune(name, args)
    else:
        report([race(name, threads, args) for threads in args.threads for name in args.problems])


if __name__ == "__main__":
    main()
