"""Labelled rows on their way into splits."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pyarrow as pa

from raydib.data import cells, columns, splits
from raydib.data.images import ImageFiles
from raydib.data.limits import check_classes
from raydib.data.pixels import Shape, image_keys
from raydib.data.repeats import copies
from raydib.data.screening import named_like_identifier
from raydib.data.source import Progress, Source, listing
from raydib.errors import InputError
from raydib.space.data import DataSpec


@dataclass(frozen=True)
class Pool:
    source: Source
    role: str  # "data", "validation" or "test": where the rows came from
    labels: np.ndarray  # indices into `names`
    names: tuple[str, ...]
    keys: np.ndarray | None = None  # of images
    ties: np.ndarray | None = None  # rows with equal values stay in one split
    times: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.labels)

    def take(self, rows: np.ndarray) -> Pool:
        keys, ties, times = (
            None if a is None else a[rows] for a in (self.keys, self.ties, self.times)
        )
        return Pool(
            self.source.take(rows), self.role, self.labels[rows], self.names, keys, ties, times
        )

    def keyed(self, shape: Shape | None, progress: Progress | None) -> Pool:
        """With its images' keys. Files are decoded for this, to `shape`."""
        images, rows = self.source.images, self.source.rows
        if isinstance(images, ImageFiles):
            assert shape
            return replace(self, keys=np.asarray(images.stored(shape, progress)["key"][rows]))
        if images is None or self.keys is not None:
            return self
        return replace(self, keys=image_keys(images[row] for row in rows))

    def split(self, key: str, count: int, rng: np.random.Generator) -> tuple[Pool, Pool]:
        """The rest, and about `count` rows held out."""
        if count >= len(self):
            raise InputError(
                f"data.{key}: {count:,} rows leave none of {len(self):,} to train on: lower it"
            )
        if self.times is None:
            held = splits.hold_out(self.labels, count, self.ties, rng)
        else:
            held = splits.latest(self.times, count)
        if not held.any():
            raise InputError(
                f"data.{key}: no row of {self.source.name} can be held out: each class needs "
                "two different rows, and a split by group or time two groups or times"
            )
        return self.take(~held), self.take(held)

    def in_classes(self, classes: tuple[str, ...], part: str, notes: list[str]) -> Pool:
        """The rows whose class was trained on, numbered as `classes`."""
        names = pa.chunked_array([self.names], pa.large_string())
        # Another file may spell them in another case, unless it tells its own classes apart by it.
        respelled = self.role != "data" and len(set(map(str.lower, self.names))) == len(names)
        find = cells.places_in_any_case if respelled else cells.places
        labels = find(names, classes).astype(np.int64)[self.labels]
        pool = replace(self, labels=labels, names=classes)
        if (known := labels >= 0).all():
            return pool
        unknown = listing([self.names[label] for label in np.unique(self.labels[~known])])
        if known.mean() < 0.5:
            raise InputError(
                f"{self.source.name}: most {part} rows have labels that no training row has "
                f"({unknown}); the classes are {listing(list(classes))}"
            )
        notes.append(
            f"Left out {(~known).sum():,} of {len(self):,} {part} rows, whose classes have no "
            f"training row and can never be predicted: {unknown}."
        )
        return pool.take(known)


def labelled(source: Source, role: str, notes: list[str]) -> Pool:
    """The rows of a source that have a label."""
    assert source.labels is not None
    notes += source.notes
    if pa.types.is_nested(source.labels.type):
        raise InputError(f"{source.name}: each row needs one label, not {source.labels.type}")
    codes, texts = cells.distinct(source.select(source.labels))
    if not len(texts):
        mend = (
            "put the images in one subfolder for each class, or give a table of paths and labels"
            if source.names == ["file"]
            else "check `data.label`"
        )
        raise InputError(f"{source.name} has no labelled rows: {mend}")
    if role == "data":
        check_classes(len(texts), int((codes >= 0).sum()), source.name)
    if (broken := cells.matches(texts, r"[\r\n]")).any():
        row = (codes == broken.argmax()).argmax()
        raise InputError(f"{source.where(row)}: the label runs over several lines: close its quote")
    names = tuple(sorted(texts.to_pylist(), key=cells.natural))
    pool = Pool(
        source, role, np.append(cells.places(texts, names), -1)[codes].astype(np.int64), names
    )
    if (missing := codes < 0).any():
        first = (
            source.column("file")[missing.argmax()]
            if source.names == ["file"]
            else source.where(missing.argmax())
        )
        notes.append(f"Left out {missing.sum():,} row(s) without a label, the first being {first}.")
        return pool.take(~missing)
    return pool


def quantity(source: Source, spec: DataSpec, key: str) -> np.ndarray:
    """The `time` or `weight` column, in which every row needs a value."""
    name = source.require(getattr(spec, key), f" (`data.{key}`)")
    _, values = columns.infer(source, name, spec)
    if values is None:
        kinds = "numbers or dates" if key == "time" else "numbers"
        raise InputError(f"{source.name}: column {name!r} (`data.{key}`) must hold {kinds}")
    wrong = ~np.isfinite(values) if key == "time" else ~((values >= 0) & (values < 1e30))
    if wrong.any():
        need = "a time" if key == "time" else "a weight of 0 or more"
        raise InputError(f"{source.where(wrong.argmax())}: column {name!r} needs {need}")
    return values


def find_ties(pools: Sequence[Pool], spec: DataSpec, features: list[str]) -> np.ndarray | None:
    """For the pools' rows end to end, a value that is shared within a group or by copies."""
    starts = np.cumsum([0, *map(len, pools)])

    def read(name: str, rows: np.ndarray, numeric: bool = True) -> np.ndarray:
        pieces = np.split(rows, np.searchsorted(rows, starts[1:-1]))
        parts = [
            pool.source.take(piece - start).column(name)
            for pool, piece, start in zip(pools, pieces, starts, strict=False)
        ]
        # Numbers are compared by value, as two files may spell them differently.
        values = [cells.plain_numbers(part) if numeric else None for part in parts]
        if all(part is not None for part in values):
            return np.concatenate([part for part in values if part is not None])
        chunks = [chunk for part in parts for chunk in cells.text(part).chunks]
        return cells.distinct(pa.chunked_array(chunks, pa.large_string()))[0]

    everything = np.arange(starts[-1])
    if spec.group:
        if not all(pool.source.find(spec.group) for pool in pools):
            return None
        groups = read(spec.group, everything, numeric=False)
        return np.where(groups < 0, starts[-1] + everything, groups)
    if spec.time or spec.repeats == "keep":
        return None
    if pools[0].keys is not None:
        keys = np.concatenate([pool.keys for pool in pools if pool.keys is not None])
        return copies(len(keys), [keys.__getitem__], by_chance=False)
    names = [n for n in features if all(pool.source.find(n) for pool in pools)]
    # A row counter would hide every copy.
    names = [name for name in names if not named_like_identifier(name)]
    head = pools[0].source.take(np.arange(min(len(pools[0]), 100)))
    prose = any(_is_prose(head, name) for name in names)
    return copies(starts[-1], [partial(read, name) for name in names], by_chance=not prose)


def _is_prose(head: Source, name: str) -> bool:
    assert head.table is not None
    if not cells.is_text(head.table[head.require(name)]):
        return False
    texts = head.column(name).to_pylist()
    return len({text for text in texts if text and len(text.split()) >= 3}) > len(texts) / 4
