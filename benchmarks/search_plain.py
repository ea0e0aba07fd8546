"""The plain baseline: the paper's DIB under Ray Tune, as a competent user would write it.

Actors are reused, the data is converted once, and every trial trains from scratch in a DataLoader
loop. `search_grid.py` and `search_race.py` run it:

    python benchmarks/search_plain.py SPACE.json OUT
"""

import copy
import json
import logging
import sys
import time
from pathlib import Path

import numpy as np
import torch
from ray import tune
from ray.tune.search.optuna import OptunaSearch
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

from raydib.search.cluster import connected


def tensors(file: str, mean: float, deviation: float) -> TensorDataset:
    with np.load(file) as arrays:
        x, y = torch.tensor(arrays["x"]), torch.tensor(arrays["y"])
    return TensorDataset((x.permute(0, 3, 1, 2).contiguous().float() - mean) / deviation, y)


def read(data: dict, *parts: str) -> list[TensorDataset]:
    with np.load(data["path"]) as arrays:
        mean, deviation = float(arrays["x"].mean()), float(arrays["x"].std())
    return [tensors(data[part], mean, deviation) for part in parts]


def member(config: dict, added: int, parent: nn.Sequential | None, x: torch.Tensor) -> nn.Module:
    """The `small` network with `added` layers; those below the newest come from `parent`."""
    blocks = [
        nn.Sequential(nn.LazyConv2d(16, 5), nn.ReLU()),
        nn.MaxPool2d(2),
        nn.Sequential(nn.LazyConv2d(32, 5), nn.ReLU()),
        nn.MaxPool2d(2),
        nn.Sequential(nn.Flatten(), nn.LazyLinear(128), nn.ReLU(), nn.Dropout(0.5)),
        nn.LazyLinear(10),
    ]
    if parent is not None:
        at, kernel = config["insert_at"], config["layer_kernel"]
        new = nn.LazyConv2d(config["layer_width"], kernel, padding=kernel // 2)
        below = copy.deepcopy(list(parent)[: at + added - 1])
        blocks = [*below, nn.Sequential(new, nn.ReLU()), *blocks[at:]]
    model = nn.Sequential(*blocks)
    model(x[:1])
    return model


@torch.no_grad()
def predict(model: nn.Module, x: torch.Tensor) -> torch.Tensor:
    model.eval()
    return torch.cat([model(batch).softmax(1) for batch in x.split(256)])


def accuracy(scores: torch.Tensor, y: torch.Tensor) -> float:
    return (scores.argmax(1) == y).float().mean().item()


def fit(model: nn.Module, sample: TensorDataset, validation: TensorDataset, epochs: int):
    """Keeps the best epoch, and returns its validation probabilities."""
    optimiser, best = torch.optim.Adam(model.parameters(), 1e-3), (-1.0, None, None)
    for _ in range(epochs):
        model.train()
        for x, y in DataLoader(sample, 128, shuffle=True):
            optimiser.zero_grad()
            nn.functional.cross_entropy(model(x), y).backward()
            optimiser.step()
        scores = predict(model, validation.tensors[0])
        if (right := accuracy(scores, validation.tensors[1])) > best[0]:
            best = right, copy.deepcopy(model.state_dict()), scores
    model.load_state_dict(best[1])
    return best[2]


def trial(config: dict, train: TensorDataset, validation: TensorDataset, out: Path, seed: int):
    torch.manual_seed(seed)
    torch.optim.Adam([torch.zeros(1, requires_grad=True)])  # its imports are not training
    (x, y), name = train.tensors, tune.get_context().get_trial_id()
    weights = 1 - nn.functional.one_hot(y, 10).double()
    model, votes, seconds = None, 0, 0.0
    for t in range(config["rounds"]):
        began = time.perf_counter()
        weights /= weights.sum()
        rows = torch.multinomial(weights.sum(1), len(y), replacement=True)
        model = member(config, t, model, x)
        epochs = config["later_epochs" if t else "first_epochs"]
        scores = fit(model, TensorDataset(x[rows], y[rows]), validation, epochs)
        h = predict(model, x).double()
        margin = h.gather(1, y[:, None]) - h
        epsilon = (weights * (1 - margin)).sum().item() / 2
        beta = min(max(epsilon, 1e-10) / (1 - epsilon), 1.0)
        weights *= beta ** ((1 + margin) / 2)
        votes = votes - np.log(beta) * scores
        seconds += time.perf_counter() - began
        torch.save((model, -float(np.log(beta))), out / f"{name}.{t}.pt")
        result = {"accuracy": accuracy(votes, validation.tensors[1]), "train_seconds": seconds}
        with (out / f"{name}.jsonl").open("a") as file:
            print(
                json.dumps({**result, "name": name, "rounds": t + 1, "at": time.time()}), file=file
            )
        tune.report(result)


def test_scores(data: dict, out: Path, name: str, rounds: int) -> float:
    """The test accuracy of one finished ensemble, for use after the search."""
    ((x, y),) = (part.tensors for part in read(data, "test"))
    members = (torch.load(out / f"{name}.{t}.pt", weights_only=False) for t in range(rounds))
    return accuracy(sum(vote * predict(model, x) for model, vote in members), y)


def domain(given, grid: bool):
    if isinstance(given, dict):
        return tune.randint(given["low"], given["high"] + 1)
    if isinstance(given, list):
        return tune.grid_search(given) if grid else tune.choice(given)
    return given


def main(file: Path, out: Path) -> None:
    space = json.loads(file.read_text())
    search, grid = space["search"], space["search"].get("sampler") == "grid"
    train, validation = read(space["data"], "path", "validation")
    out.mkdir()
    config = tune.TuneConfig(reuse_actors=True)
    if not grid:
        objectives = {"metric": ["accuracy", "train_seconds"], "mode": ["max", "min"]}
        config.search_alg = OptunaSearch(**objectives, seed=search["seed"])
        config.num_samples, config.max_concurrent_trials = -1, 2
        config.time_budget_s = search["time_limit"]
    # Started as raydib starts it, which is quicker than Ray's default and stays off the network.
    with connected(None):
        tune.Tuner(
            tune.with_parameters(
                trial, train=train, validation=validation, out=out, seed=search["seed"]
            ),
            param_space={name: domain(v, grid) for name, v in space["methods"]["dib"].items()},
            tune_config=config,
            run_config=tune.RunConfig(storage_path=str(out), verbose=0),
        ).fit()


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    main(Path(sys.argv[1]), Path(sys.argv[2]).absolute())
