"""Columns that would mislead a model: identifiers, and those that give the label away."""

import re

import numpy as np

_IDENTIFIER = re.compile(
    r"(?i:(^|[\W_])(id|uuid|guid)$|^id[\W_]|^(index|row|key|__index_level_\d+__|unnamed:? \d+)$)"
    r"|[a-z](Id|ID)$"
)
_SAMPLE = 20_000


def named_like_identifier(name: str) -> bool:
    return bool(_IDENTIFIER.search(name))


def is_constant(values: np.ndarray) -> bool:
    """Whether all rows are alike. One value among gaps is not: its presence can tell."""
    return bool(np.isnan(values).all() or (values == values[0]).all())


def is_numeric_identifier(name: str, values: np.ndarray, positions: np.ndarray) -> bool:
    """Whole numbers that count the rows, or are nearly all different under a name like `id`."""
    if len(values) < 10 or (values[:100] != np.floor(values[:100])).any():
        return False
    steps, rows = np.diff(values), np.diff(positions)
    # A counter, perhaps of a table that has since lost some rows.
    if (steps >= rows).all() and steps.sum() <= (5 if len(values) >= 50 else 1) * rows.sum():
        return True
    return named_like_identifier(name) and len(np.unique(values)) > 0.5 * len(values)


def sample_rows(count: int) -> np.ndarray:
    """Enough rows to judge a column by, so that large tables cost no more."""
    if count <= _SAMPLE:
        return np.arange(count)
    return np.sort(np.random.default_rng(0).choice(count, _SAMPLE, replace=False))


def gives_label_away(values: np.ndarray, labels: np.ndarray, categorical: bool) -> bool:
    """Whether looking up the value, or whether there is one, all but settles the label.

    A measurement may part the classes honestly, so numbers count only if each class has its own.
    """
    sizes = np.bincount(labels)
    allowed = 0.01 * (len(labels) - sizes.max())  # errors, against always guessing the commonest
    if allowed < 0.1:
        return False
    levels, codes = np.unique(values, return_inverse=True)
    lookups = [np.isnan(values).astype(int)] if np.isnan(levels[-1]) else []
    if len(levels) <= (len(labels) / 5 if categorical else len(sizes) + 1):
        lookups.append(codes)
    for lookup in lookups:
        table = np.bincount(lookup * len(sizes) + labels, minlength=(lookup.max() + 1) * len(sizes))
        if len(labels) - table.reshape(-1, len(sizes)).max(axis=1).sum() <= allowed:
            return True
    return False


def parts_classes(values: np.ndarray, labels: np.ndarray) -> bool:
    """Whether each class has a range of the values to itself."""
    if len(labels) < 50 or np.isnan(values).any():
        return False
    low, high = np.full((2, labels.max() + 1), [[np.inf], [-np.inf]], values.dtype)
    np.minimum.at(low, labels, values)
    np.maximum.at(high, labels, values)
    order = np.argsort(low)[: np.isfinite(low).sum()]
    return len(order) > 1 and bool((high[order][:-1] < low[order][1:]).all())
