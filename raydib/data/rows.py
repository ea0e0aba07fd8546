"""Rows as they were read: encoded for a model, and raw for a prior."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from raydib.data.dataset import Features

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Rows:
    features: Features  # without a prior
    labels: np.ndarray | None  # class indices; None at prediction
    weights: np.ndarray | None
    # A table's columns by name, less the label: numbers as floats, all else as text.
    table: pd.DataFrame | None
    # Each row's place in its source, from 0, counting rows that were dropped for want of a label.
    positions: np.ndarray
    source: str  # "data" for the main source, else "validation", "test" or "input"
    source_rows: int | None  # None while the source is streamed
    # The training rows' spellings, for those of `table`'s columns that are categorical features.
    categories: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
