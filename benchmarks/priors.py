"""What a prior is worth on CLINC150, with keywords taken from the class names alone.

    python benchmarks/priors.py --data FOLDER curves                 # the banking subset
    python benchmarks/priors.py --data FOLDER curves --domains all   # all ten
    python benchmarks/priors.py --data FOLDER weights                # the cost of 11 weights

FOLDER holds text/clinc150.csv and text/clinc150_domains.json (Larson et al. 2019, CC BY 3.0).
Every weight is chosen on validation rows, and every accuracy is on the test rows. One thread.
`mixture` and the wrong priors use `auto`; `best of 11` and `loss` pick among 0, 0.1, ..., 1.
"""

import argparse
import json
import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd

from raydib.chain.candidates import Judge
from raydib.chain.fit import fit
from raydib.chain.links import link
from raydib.chain.problem import Problem, prepare, settings_of
from raydib.chain.walk import Walker
from raydib.method import Json, Stage, Work
from raydib.metrics import score
from raydib.priors.keywords import KeywordPrior
from raydib.priors.mixture import fit_weight, mix
from raydib.registry import engine
from raydib.space.file import Space
from raydib.store.run import RunFolder

WEIGHTS = [step / 10 for step in range(11)]
TREES: dict[str, Json] = {"stumps": {"leaves": 2}, "default": {}}
SPLITS = {"path": slice(15_000), "validation": slice(15_000, 18_000), "test": slice(18_000, None)}


def keywords(names: list[str], sources: list[str] | None = None) -> dict[str, list[str]]:
    return {name: own.split("_") for name, own in zip(names, sources or names, strict=True)}


def wrong_keywords(names: list[str], share: float, seed: int) -> dict[str, list[str]]:
    """This share of the classes get the keywords of another."""
    moved = np.random.default_rng(seed).permutation(len(names))[: round(share * len(names))]
    sources = np.array(names)
    sources[moved] = sources[np.roll(moved, 1)]
    return keywords(names, sources.tolist())


def draw(
    table: pd.DataFrame,
    names: list[str],
    sizes: dict[str, int],
    seed: int,
    folder: Path,
) -> Problem:
    """A subset with `sizes` rows of each class in a split, read as any user's files are."""
    data: Json = {"label": "label", "text": ["text"]}
    for key, rows in SPLITS.items():
        part = table[rows][table[rows]["label"].isin(names)]
        if key in sizes:
            part = part.groupby("label").sample(sizes[key], random_state=seed)
        data[key] = str(folder / f"{key}.csv")
        part.to_csv(data[key], index=False)
    space = {
        "data": data,
        "prior": {"keywords": keywords(names)},
        "methods": {"logitboost": {}},
    }
    return prepare(Space.load(space | {"search": {"seed": seed}}))


def train(problem: Problem, settings: Json, work: Work | None = None) -> list[Stage]:
    steps = problem.steps("logitboost", settings)
    return fit([step.spec for step in steps], work or Work(problem.dataset))


def accuracies(problem: Problem, settings: Json, with_loss: bool) -> dict[str, float]:
    loaded, held = problem.loaded, problem.scored
    test_rows = loaded.test()
    test = problem.split(test_rows)
    work = Work(problem.dataset)

    def tested(chain: list[Stage]) -> np.ndarray:
        return engine(chain[0].spec).predictor(chain, "cpu", 1)(test.features)

    def accuracy(probabilities: np.ndarray) -> float:
        return 100 * score(probabilities, test.labels)["accuracy"]

    chain = train(problem, settings, work)
    q = tested(chain)
    found = {"data alone": accuracy(q), "prior alone": accuracy(test.features.prior)}
    names, seed = list(loaded.schema.classes), problem.task.seed
    for title, share in {"mixture": 0.0, "half wrong": 0.5, "all wrong": 1.0}.items():
        prior = KeywordPrior(wrong_keywords(names, share, seed), ["text"], names)
        known = prior.probabilities(loaded.validation)
        weight = fit_weight(chain[-1].validation, known, held.labels).weight
        found[title] = accuracy(mix(q, prior.probabilities(test_rows), weight))
        found.setdefault("weight", weight)
    mixtures = (mix(chain[-1].validation, held.features.prior, w) for w in WEIGHTS)
    searched = WEIGHTS[np.argmax([score(each, held.labels)["accuracy"] for each in mixtures])]
    found["best of 11"] = accuracy(mix(q, test.features.prior, searched))
    if with_loss:
        each = ({**settings, "prior_use": "loss", "prior_weight": w} for w in WEIGHTS)
        chains = (train(problem, values, work) for values in each)
        best = max(chains, key=lambda one: score(one[-1].validation, held.labels)["accuracy"])
        found["loss"] = accuracy(tested(best))
    return found


def curves(table: pd.DataFrame, domains: dict[str, list[str]], options: argparse.Namespace) -> None:
    results = []
    for domain in domains if options.domains == ["all"] else options.domains:
        for rows in options.rows:
            sizes = {"path": rows, "validation": options.validation_rows}
            for seed in range(options.draws):
                with tempfile.TemporaryDirectory() as folder:
                    problem = draw(table, domains[domain], sizes, seed, Path(folder))
                    found = accuracies(problem, options.settings, not options.no_loss)
                results.append({"domain": domain, "rows a class": rows, **found})
        print(domain, "done", flush=True)
    draws = pd.DataFrame(results)
    cells = draws.groupby(["domain", "rows a class"]).mean()
    for title, frame in ("mean of the draws", cells), ("single draw", draws):
        change = frame[["mixture", "half wrong", "all wrong"]].sub(frame["data alone"], axis=0)
        worst = ", ".join(f"{name} {value:+.2f}" for name, value in change.min().items())
        print(f"Worst change of `auto` against data alone, {title}: {worst}")
    means = cells.groupby("rows a class").mean()
    means.insert(3, "gain", means["mixture"] - means["data alone"])
    means.insert(
        means.columns.get_loc("best of 11") + 1,
        "its gain",
        means["best of 11"] - means["data alone"],
    )
    markdown(means.round(1).assign(weight=means["weight"].round(2)).reset_index())


def median_seconds(action: Callable[[], object], repeats: int) -> float:
    seconds = []
    for _ in range(repeats):
        start = time.perf_counter()
        action()
        seconds.append(time.perf_counter() - start)
    return statistics.median(seconds)


def costs(problem: Problem, settings: Json, repeats: int) -> dict[str, float]:
    """Seconds for one fit, and for 11 weights in units of that."""
    held = problem.scored

    def mixture() -> None:
        q = train(problem, settings)[-1].validation
        for weight in WEIGHTS:
            score(mix(q, held.features.prior, weight), held.labels)

    def trials(use: str, weights: list[float]) -> None:
        """What a search does for them: store the stages, and score every rung of the ladder."""
        with tempfile.TemporaryDirectory() as folder:
            judge = Judge(held.labels, held.features.prior, "accuracy")
            walker = Walker(RunFolder(folder).stages, Work(problem.dataset))
            for weight in weights:
                values = {**settings, "prior_use": use, "prior_weight": weight}
                links = link(problem.steps("logitboost", values), "", "")
                for each, reached in zip(links, walker.walk(links), strict=False):
                    judge.candidates(each, reached, settings_of("logitboost", values))

    train(problem, {**settings, "rounds": 1})  # compiles
    one = median_seconds(lambda: train(problem, settings), repeats)
    trial = median_seconds(lambda: trials("mixture", [0.0]), repeats)
    return {
        "one fit, s": one,
        "11 mixing weights, fits": median_seconds(mixture, repeats) / one,
        "one trial, s": trial,
        "11 mixture trials": median_seconds(lambda: trials("mixture", WEIGHTS), repeats) / trial,
        "11 loss trials": median_seconds(lambda: trials("loss", WEIGHTS), 1) / trial,
    }


def weights(
    table: pd.DataFrame, domains: dict[str, list[str]], options: argparse.Namespace
) -> None:
    results = []
    for domain in options.domains:
        names = sorted(set(table["label"])) if domain == "all" else domains[domain]
        with tempfile.TemporaryDirectory() as folder:
            problem = draw(table, names, {}, 0, Path(folder))
            results.append({"classes": domain, **costs(problem, options.settings, options.draws)})
        print(results[-1], flush=True)
    markdown(pd.DataFrame(results).round(3))


def markdown(table: pd.DataFrame) -> None:
    for row in [table.columns, ["---"] * table.shape[1], *table.itertuples(index=False)]:
        print("| " + " | ".join(map(str, row)) + " |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("what", choices=["curves", "weights"])
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--domains", nargs="+", default=["banking"], help="names, or all")
    parser.add_argument("--rows", nargs="+", type=int, default=[1, 3, 10, 30, 100], help="a class")
    parser.add_argument("--validation-rows", type=int, default=20, help="a class, up to 20")
    parser.add_argument("--draws", type=int, default=5, help="or repeats of a timing")
    parser.add_argument("--trees", nargs="+", choices=list(TREES), default=list(TREES))
    parser.add_argument("--no-loss", action="store_true", help="skip the 11 fits of `loss`")
    options = parser.parse_args()
    table = pd.read_csv(options.data / "text/clinc150.csv", keep_default_na=False)
    domains = json.loads((options.data / "text/clinc150_domains.json").read_text())
    for trees in options.trees:
        print(f"\nLogitBoost's trees: {trees}", flush=True)
        options.settings = TREES[trees]
        {"curves": curves, "weights": weights}[options.what](table, domains, options)


if __name__ == "__main__":
    main()
