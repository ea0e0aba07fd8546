"""An exported model at work. It needs neither the run, nor the data, nor Ray."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from raydib.data.rows import Rows
from raydib.data.schema import Schema
from raydib.data.stream import stream
from raydib.errors import InputError
from raydib.method import Json
from raydib.model import folder
from raydib.model.hardware import checked_device, usable_threads
from raydib.model.trust import require_for_specs
from raydib.priors.given import RowPrior
from raydib.priors.sources import Prior, restore
from raydib.space.data import Reading
from raydib.space.options import from_options

_ONNX_ROWS = 256  # few, since words are dense there


class Model:
    """Input is a path to anything that a search reads, an array, a DataFrame or a torch Dataset.

    `prior` is needed only where the model's prior could not be stored: the function or fitted
    model again, or its probabilities for these rows as an array, a DataFrame or a file.
    """

    def __init__(
        self, contents: folder.Contents, name: str, device: str, threads: int, reading: Reading
    ) -> None:
        self._name = name
        self._schema = Schema.from_json(contents.schema).for_input(reading)
        self._predict = contents.ensemble.predictor(device, threads)
        self.classes: list[str] = list(self._schema.classes)
        self.provenance: Json = contents.provenance
        self._stored_prior = contents.prior
        self._own_prior: Prior | None = None
        if contents.prior and "supplied" not in contents.prior:
            self._own_prior = restore(contents.prior, self.classes, name=name)

    def __repr__(self) -> str:
        return f"Model({self._name!r}, {len(self.classes)} classes)"

    def predict(self, data: Any, prior: Any = None) -> np.ndarray:
        """A class name for each row, in order."""
        best = [batch.argmax(axis=1) for _, batch in self.batches(data, prior)]
        return np.array(self.classes, object)[np.concatenate([np.empty(0, int), *best])]

    def predict_proba(self, data: Any, prior: Any = None) -> np.ndarray:
        """(rows, classes) probabilities, with columns in the order of `classes`."""
        none = np.empty((0, len(self.classes)), np.float32)
        return np.concatenate([none, *(batch for _, batch in self.batches(data, prior))])

    def batches(
        self, data: Any, prior: Any = None, read: Sequence[str] = ()
    ) -> Iterator[tuple[Rows, np.ndarray]]:
        """Rows and their probabilities, a batch at a time. `Rows.table` also holds `read`."""
        return ((rows, self._predict(rows.features)) for rows in self._rows(data, prior, read))

    def onnx_inputs(self, data: Any, prior: Any = None) -> Iterator[dict[str, np.ndarray]]:
        """Batches of rows, encoded as `model.onnx` takes them."""
        for rows in self._rows(data, prior, ()):
            for start in range(0, len(rows.positions), _ONNX_ROWS):
                parts = vars(rows.features.take(slice(start, start + _ONNX_ROWS)))
                yield {
                    name: np.asarray(part.toarray() if name == "words" else part, np.float32)
                    for name, part in parts.items()
                    if part is not None and part.shape[1]
                }

    def _rows(self, data: Any, prior: Any, read: Sequence[str]) -> Iterator[Rows]:
        source = self._prior(prior)
        needed = source.read if source else ()
        count = 0
        for rows in stream(self._schema, data, read=None if needed is None else (*needed, *read)):
            known = source.probabilities(rows) if source else None
            count += len(rows.positions)
            yield replace(rows, features=replace(rows.features, prior=known))
        if isinstance(source, RowPrior):
            source.require_rows("input", count)

    def _prior(self, given: Any) -> Prior | None:
        if self._stored_prior is None:  # at weight 0 a prior has no say, given or not
            return None
        if self._own_prior and given is None:
            return self._own_prior
        return restore(self._stored_prior, self.classes, given, self._schema.named, self._name)


def load_model(
    path: str | os.PathLike[str],
    *,
    allow_module: bool = False,
    device: str = "cpu",
    threads: int | None = None,
    **reading: Any,
) -> Model:
    """Open the folder that `export` wrote. No code that it names is run without `allow_module`.

    `reading` is how its input files are spelled, in the keys of a space's `data`: `encoding`,
    `sheet`, `decimal`, `date_order` and `missing`.
    """
    spelling = from_options(Reading, reading)
    path = os.fspath(path)
    device, threads = checked_device(device), usable_threads(threads)
    try:
        contents = folder.read(path)
        specs = [stage.spec for chain in contents.ensemble.chains for stage in chain]
        require_for_specs(specs, allow_module, path, Path.cwd())
        return Model(contents, path, device, threads, spelling)
    except InputError:
        raise
    except (ValueError, LookupError, TypeError) as error:
        raise InputError(
            f"{path}: {folder.DESCRIPTION} is damaged ({type(error).__name__}: {error})"
        ) from error
