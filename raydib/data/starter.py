"""A first search space that suits the data, as commented YAML."""

import json
import os
import textwrap
from pathlib import Path

import numpy as np

from raydib.data.load import Loaded, load
from raydib.data.source import Progress, listing
from raydib.space.data import DataSpec

_FEW_ROWS = 1_500  # below this, one validation split is too noisy to choose by
_MANY_ROWS = 200_000
_Line = tuple[str, str]  # YAML, and its comment


def starter(
    spec: DataSpec, folder: Path, progress: Progress | None = None
) -> tuple[str, list[str]]:
    """The text of a space to be saved in `folder`, and what was found in the data."""
    loaded = load(spec, 0, progress=progress)
    parts = [part for part in (loaded.train, loaded.validation) if part]
    counts = np.bincount(np.concatenate([p.labels for p in parts if p.labels is not None]))
    summary = [_summary(loaded, int(counts.sum())), *loaded.notes]
    sections = [
        [("data:", ""), *_indent(_data(spec, loaded, counts, folder))],
        [("methods:", "a setting takes a value, a list or a range"), *_indent(_methods(loaded))],
        [("search:", ""), *_indent(_search(counts))],
    ]
    remarks = [line for note in summary for line in textwrap.wrap(_printable(note), 96)]
    blocks = ["\n".join(f"# {line}" for line in remarks), *map(_render, sections)]
    return "\n\n".join(blocks) + "\n", summary


def _summary(loaded: Loaded, rows: int) -> str:
    schema, layout = loaded.schema, loaded.schema.layout
    classes = f"in {layout.classes} classes ({listing(list(schema.classes))})"
    if layout.image:
        return f"{rows:,} images {classes}."
    sizes = (len(layout.categories), "columns"), (layout.words, "words")
    return f"{rows:,} rows of {' and '.join(f'{n:,} {unit}' for n, unit in sizes if n)} {classes}."


def _data(spec: DataSpec, loaded: Loaded, counts: np.ndarray, folder: Path) -> list[_Line]:
    schema, rows = loaded.schema, int(counts.sum())
    given = spec.model_dump(mode="json", exclude_defaults=True)
    for key in ("path", "validation", "test"):
        if isinstance(path := getattr(spec, key), Path):
            near = path.resolve().is_relative_to(folder.resolve())
            given[key] = os.path.relpath(path.resolve(), folder.resolve()) if near else str(path)
    found = {"label": schema.label, "text": list(schema.text), "image": schema.image_column}
    given |= {key: value for key, value in found.items() if value}
    order = sorted(given, key=lambda key: key not in ("path", "name", "label"))
    lines = [
        (f"{key}: {_printable(json.dumps(given[key], ensure_ascii=False))}", "") for key in order
    ]

    if schema.image:
        lines.append((f"image_size: {list(schema.image[:2])}", "height and width"))
    elif not spec.group and not spec.time:
        lines.append(("# group: COLUMN", "if rows come in groups, such as by patient or speaker"))
        lines.append(("# time: COLUMN", "to validate on the latest rows"))
    if loaded.validation and loaded.validation.source == "data":
        if rows < _FEW_ROWS and not (schema.image or spec.time or spec.group):
            lines.append(
                (f"folds: {min(5, rows // 2)}", "few rows, so each takes its turn to validate")
            )
        else:
            lines.append(("validation: 0.2", "a share, a row count or a path"))
    if not loaded.has_test:
        off = "# " if rows < _FEW_ROWS or spec.group else ""
        lines.append((f"{off}test: 0.1", "set aside for `raydib evaluate`"))
    if rows > _MANY_ROWS:
        lines.append((f"rows: {_MANY_ROWS}", "a subset for a quick start; delete this to use all"))
    return lines


def _methods(loaded: Loaded) -> list[_Line]:
    layout, rows = loaded.schema.layout, len(loaded.train.positions)
    # A baseline that would outlast the time limit tells nothing, so large data gets few epochs.
    large = rows * (np.prod(layout.image) if layout.image else 100)
    epochs = 10 if large < 2e6 else 4 if large < 2e7 else 1
    network = [("network: auto", "sized to the data; `raydib check` shows it")]
    if layout.image and layout.image[2] == 3:
        network.append(("flip: [false, true]", "mirroring suits photos, but not signs or writing"))
    if layout.image and min(layout.image[:2]) >= 16 and epochs > 1:
        network.append(("shift: [0, 2]", "move training images by up to this many pixels"))
    dib = [
        *network,
        ("rounds: 4", "shorter ensembles are scored too"),
        (f"first_epochs: {[epochs, 2 * epochs]}", ""),
        (f"later_epochs: {[max(1, epochs // 4), max(2, epochs // 2)]}", ""),
        ("insert_at: any", "where each round adds its layer"),
    ]
    single = [
        *((text, "") for text, _ in network),
        (f"first_epochs: {[epochs, 2 * epochs, 4 * epochs]}", ""),
    ]
    trees = [
        (
            f"rounds: {200 if rows < _FEW_ROWS and not layout.words else 500}",
            "shorter ensembles are scored too",
        ),
        (f"leaves: {[2, 4, 8, 16] if rows < _FEW_ROWS else [8, 32, 128]}", ""),
        ("learning_rate: {low: 0.05, high: 0.5, log: true}", ""),
        ("column_sample: [0.3, 1.0]", ""),
    ]
    lines = [] if layout.image else [("logitboost:", "boosted trees"), *_indent(trees)]
    if layout.image or (rows >= _FEW_ROWS and not layout.words):
        lines += [("dib:", "boosted networks that grow a layer each round"), *_indent(dib)]
    return [*lines, ("single:", "the baseline: one plain network"), *_indent(single)]


def _search(counts: np.ndarray) -> list[_Line]:
    lines = [
        ("trials: 20", ""),
        ("time_limit: 5m", "whichever comes first; `raydib resume` goes on"),
    ]
    if counts.max() > 0.9 * counts.sum():
        lines.append(("metric: balanced_accuracy", "one class has over 90% of the rows"))
    return lines


def _indent(lines: list[_Line]) -> list[_Line]:
    return [(f"  {text}", comment) for text, comment in lines]


def _render(lines: list[_Line]) -> str:
    return "\n".join(f"{text:<30} # {comment}" if comment else text for text, comment in lines)


def _printable(text: str) -> str:
    """Escapes all that YAML could take for a line break, so that a user's text stays text."""
    return "".join(sign if sign.isprintable() else f"\\U{ord(sign):08x}" for sign in text)
