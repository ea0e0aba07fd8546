"""Training images a second: raydib's loop against a plain DataLoader loop.

    python benchmarks/dib_loop.py --data FOLDER [--device cuda]

Both train one network with Adam in batches of 128, on one thread. They take turns, and the table
gives medians. raydib's time covers a whole stage, with the scoring of its training rows.
"""

import statistics
from dataclasses import replace

import dib_common as common
import dib_plain as plain
import torch

from raydib.data.dataset import Dataset
from raydib.dib import engine, plan
from raydib.method import Task, Work

CASES = {"small": "fashion-mnist", "paper-mnist": "mnist", "paper-cifar": "cifar10"}


def plain_seconds(name: str, data: Dataset, epochs: int, device: str) -> float:
    model, batches = plain.network(name, data).to(device), plain.loader(data, device)
    optimiser = torch.optim.Adam(model.parameters(), 1e-3)
    start = plain.now(device)
    for _ in range(epochs):
        for x, y in batches:
            x, y = x.to(device, non_blocking=True), y.to(device, non_blocking=True)
            optimiser.zero_grad()
            torch.nn.functional.cross_entropy(model(x), y).backward()
            optimiser.step()
    return plain.now(device) - start


def raydib_seconds(name: str, work: Work, epochs: int, precision: str) -> float:
    settings = plan.SINGLE.settings(
        network=name, recipe="paper", first_epochs=epochs, precision=precision
    )
    (step,) = plan.SINGLE.plan(settings, Task(work.data.layout, len(work.data.train)))
    return engine.train(step.spec, [], work).seconds


def main() -> None:
    parser = common.arguments(__doc__, rows=1280)
    parser.add_argument("--networks", nargs="+", default=list(CASES), choices=CASES)
    parser.add_argument("--epochs", type=int, default=10)
    options = parser.parse_args()
    torch.set_num_threads(1)
    table = []
    for name in options.networks:
        data = replace(common.load(options.data, CASES[name], options.rows, 0)[0], validation=None)
        work, seconds = Work(data, options.device), {"plain": [], "float32": [], "mixed": []}
        plain_seconds(name, replace(data, train=data.train.take(slice(256))), 1, options.device)
        for _ in range(options.seeds):
            seconds["plain"].append(plain_seconds(name, data, options.epochs, options.device))
            for precision in ("float32", "mixed"):
                seconds[precision].append(raydib_seconds(name, work, options.epochs, precision))
        rate = {k: options.epochs * options.rows / statistics.median(v) for k, v in seconds.items()}
        cells = {k: f"{value:,.0f} ({value / rate['plain']:.2f}×)" for k, value in rate.items()}
        table.append({"network": name} | cells)
        print(table[-1], flush=True)
    common.print_table(table)


if __name__ == "__main__":
    main()
