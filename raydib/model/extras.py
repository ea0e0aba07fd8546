"""What an export can do with the run's data at hand: check itself, distil, write ONNX."""

import statistics
import time
from importlib.util import find_spec
from pathlib import Path

from raydib.chain.recall import Recall
from raydib.data.dataset import Features
from raydib.errors import InputError
from raydib.method import Json, Predictor
from raydib.metrics import score
from raydib.model.ensemble import Ensemble
from raydib.model.hardware import usable_threads
from raydib.registry import best_device

ONNX_FILE = "model.onnx"
SAMPLE_ROWS = 256


def accuracy(ensemble: Ensemble, recall: Recall) -> float:
    """On the validation rows; after folds there are none, and it is on the training rows."""
    rows = recall.problem.scored
    device = best_device("network" if ensemble.networks else "trees")
    predict = ensemble.predictor(device, usable_threads())
    return score(predict(rows.features), rows.labels)["accuracy"]


def distilled(ensemble: Ensemble, recall: Recall) -> tuple[Ensemble, Json]:
    """One network that stands for the chains, and how both do. The prior is mixed in as before."""
    from raydib.model.distill import distill

    problem, work = recall.problem, recall.work("single")
    teacher = Ensemble(ensemble.chains, ensemble.shares, 0.0).predictor(work.device, work.threads)
    model = max(ensemble.networks, key=lambda each: each[1])[0] if ensemble.networks else None
    chain = distill(teacher, model, work, problem.task.seed)
    student = Ensemble([chain], [1.0], ensemble.prior_weight)

    report: Json = {"split": "validation" if problem.dataset.validation else "training"}
    batch = problem.scored.features.take(slice(SAMPLE_ROWS))
    for name, each in ("ensemble", ensemble), ("network", student):
        predict = each.predictor("cpu", 1)
        report[name] = {
            "accuracy": accuracy(each, recall),
            "seconds_alone": _latency(predict, batch.take(slice(1))),
            "seconds_in_batch": _latency(predict, batch) / len(batch),
        }
    return student, report


def _latency(predict: Predictor, features: Features) -> float:
    seconds = []
    for _ in range(7):  # the median passes over the first call, which may compile
        start = time.perf_counter()
        predict(features)
        seconds.append(time.perf_counter() - start)
    return statistics.median(seconds)


def require_onnx() -> None:
    if missing := [name for name in ("onnx", "onnxruntime", "onnxscript") if not find_spec(name)]:
        raise InputError(f"--onnx needs {', '.join(missing)}: pip install 'raydib[onnx]'")


def write_onnx(ensemble: Ensemble, recall: Recall, folder: Path) -> float:
    """Returns the largest difference between ONNX Runtime's probabilities and raydib's."""
    from raydib.model import onnx

    problem = recall.problem
    sample = problem.scored.features.take(slice(SAMPLE_ROWS))
    path = folder / ONNX_FILE
    difference = onnx.write_onnx(ensemble.networks, problem.dataset.layout, sample, path)
    if ensemble.prior_weight:
        _mix_in_prior(path, ensemble.prior_weight)
    return difference


def _mix_in_prior(path: Path, weight: float) -> None:
    """Without the input `prior`, the file would silently be another model than its folder."""
    import onnx
    from onnx import helper

    model = onnx.load(path, load_external_data=False)
    graph, (output,) = model.graph, model.graph.output
    for node in graph.node:
        node.output[:] = ["unmixed" if name == output.name else name for name in node.output]
    graph.input.append(helper.make_value_info("prior", output.type))
    for name, share in ("unmixed", 1 - weight), ("prior", weight):
        graph.node.append(helper.make_node("Constant", [], [f"{name}_share"], value_float=share))
        graph.node.append(helper.make_node("Mul", [name, f"{name}_share"], [f"{name}_part"]))
    graph.node.append(helper.make_node("Add", ["unmixed_part", "prior_part"], [output.name]))
    onnx.save(model, path)
