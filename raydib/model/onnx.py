"""An ensemble of networks as one ONNX file, checked against ONNX Runtime."""

import logging
import warnings
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from raydib.data.dataset import Features, Layout
from raydib.dib.ensemble import Ensemble, predictor
from raydib.dib.feed import parts_of
from raydib.errors import InputError, RunError
from raydib.method import Stage

Chains = list[tuple[Sequence[Stage], float]]
TOLERANCE = 1e-3
_ROWS_CHECKED = 64


class _Mixture(nn.Module):
    def __init__(self, chains: Chains, inputs: list[str]) -> None:
        super().__init__()
        self.ensembles = nn.ModuleList(Ensemble(chain) for chain, _ in chains)
        self.weights, self.inputs = [float(weight) for _, weight in chains], inputs

    def forward(self, parts: list[Tensor]) -> Tensor:
        named = dict(zip(self.inputs, parts, strict=True))
        terms = [
            w * ensemble(**named) for w, ensemble in zip(self.weights, self.ensembles, strict=True)
        ]
        return sum(terms[1:], start=terms[0])


def write_onnx(chains: Chains, layout: Layout, sample: Features, path: str | Path) -> float:
    """Write the weighted sum of the chains' probabilities, before any prior.

    The inputs are float32 and named as the parts of `Features`: `images` (n, height, width,
    channels), or `columns` and dense `words`. The output is `probabilities` (n, classes). Returns
    the largest difference on the sample between ONNX Runtime's probabilities and raydib's.
    """
    if any(chain[0].spec["engine"] != "network" for chain, _ in chains):
        raise InputError("--onnx takes networks only; add --distill to turn this model into one")
    import onnxruntime

    # At least two rows: the exporter takes a size of one to be fixed.
    sample = sample.take(np.arange(min(max(len(sample), 2), _ROWS_CHECKED)) % len(sample))
    inputs = {
        name: np.array(part.toarray() if name == "words" else part, np.float32)
        for name, part in parts_of(sample).items()
    }
    _export(_Mixture(chains, list(inputs)).eval(), inputs, Path(path))
    session = onnxruntime.InferenceSession(str(path), providers=["CPUExecutionProvider"])
    (theirs,) = session.run(None, inputs)
    ours = sum(weight * predictor(chain, "cpu", 1)(sample) for chain, weight in chains)
    difference = float(np.abs(theirs - ours).max())
    if theirs.shape != (len(sample), layout.classes) or not difference <= TOLERANCE:
        Path(path).unlink()
        raise RunError(
            f"ONNX Runtime's probabilities are off by {difference:.2g}; export without --onnx"
        )
    return difference


def _export(model: nn.Module, inputs: dict[str, np.ndarray], path: Path) -> None:
    rows = torch.export.Dim("rows")
    logger = logging.getLogger("torch.onnx")
    level = logger.level
    logger.setLevel(logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore"):  # about the exporter's own insides
            program = torch.onnx.export(
                model,
                ([torch.from_numpy(part) for part in inputs.values()],),
                input_names=list(inputs),
                output_names=["probabilities"],
                dynamic_shapes=([{0: rows}] * len(inputs),),
                dynamo=True,
                verbose=False,
            )
    except torch.onnx.OnnxExporterError as error:
        cause = str(error.__cause__ or error).partition("\n")[0]
        raise InputError(f"--onnx: PyTorch cannot export this network: {cause}") from error
    finally:
        logger.setLevel(level)
    assert program is not None
    for node in program.model.graph:  # the exporter notes the local path of each line it traced
        node.metadata_props.clear()
    program.save(path)
