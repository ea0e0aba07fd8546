"""LogitBoost written the slow, obvious way: float64, raw values, every threshold tried."""

import numpy as np
from scipy.special import softmax

from raydib.logitboost.codes import balanced_columns
from raydib.logitboost.compiled import random_key


def candidate_sides(column, categorical):
    known = np.unique(column[~np.isnan(column)])
    if categorical:  # every subset
        for bits in range(1, 2 ** len(known)):
            yield np.isin(column, known[(bits >> np.arange(len(known))) & 1 == 1])
        return
    for value in known:
        yield column >= value
        yield column <= value


def grow(x, categories, gradients, curvature, leaves, l2, min_leaf):
    """Best-first; returns each leaf's rows."""

    def worth(rows):
        return np.square(gradients[rows].sum(axis=0)).sum() / (curvature[rows].sum() + l2)

    def best_split(rows):
        best = (0.0, None, None)
        for feature in range(x.shape[1]):
            for side in candidate_sides(x[rows, feature], categories[feature]):
                one, other = rows[side], rows[~side]
                if min(curvature[one].sum(), curvature[other].sum()) >= min_leaf:
                    gain = worth(one) + worth(other) - worth(rows)
                    best = max(best, (gain, one, other), key=lambda split: split[0])
        return best

    root = np.arange(len(x))
    tree = [(root, best_split(root))]
    while len(tree) < leaves:
        tree.sort(key=lambda leaf: leaf[1][0])
        if tree[-1][1][0] <= 0:
            break
        tree += [(rows, best_split(rows)) for rows in tree.pop()[1][1:]]
    return [rows for rows, _ in tree]


def code_of(spec, classes, number):
    """For each tree: (columns to grow on, columns to step along, share of the step)."""
    code, key, unit = (
        spec.get("code", "shared"),
        random_key(spec["seed"], number, 0, 0),
        np.eye(classes),
    )
    if code == "one-vs-rest":
        return [(c[None], c[None], (classes - 1) / classes) for c in unit]
    if code == "shared":
        columns = balanced_columns(classes, 1 if classes == 2 else 3, key)[:, :classes]
        return [(columns, unit, (classes - 1) / classes)]
    columns = balanced_columns(classes, min(4, classes - 1), key)[:, :classes]
    shares = 1 / np.square(np.corrcoef(columns)).sum(axis=1)
    return [(c[None], c[None], share) for c, share in zip(columns, shares, strict=True)]


def logitboost(spec, x, categories, y, classes, weights=None, prior=None):
    """The training rows' probabilities after `spec["end"]` rounds."""
    weights = np.ones((len(y), 1)) if weights is None else weights[:, None].astype(float)
    rows, target = weights.sum(), np.eye(classes)[y]
    f = np.log(prior) if "prior" in spec else np.log((weights * target).sum(axis=0)) + 0 * target
    if "prior" in spec:
        target = (1 - spec["prior_weight"]) * target + spec["prior_weight"] * prior
    for number in range(1, spec["end"] + 1):
        p = softmax(f, axis=1)

        def derivatives(c, p=p):
            return weights * (target - p) @ c.T, weights * (p @ (c**2).T - (p @ c.T) ** 2)

        for grown_on, stepped_along, share in code_of(spec, classes, number):
            g, h = derivatives(grown_on)
            mean = h.mean(axis=1).sum() / rows
            l2 = spec["l2"] * mean + spec["l2_floor"] * np.ptp(grown_on) ** 2
            tree = grow(
                x, categories, g, h.mean(axis=1), spec["leaves"], l2, spec["min_leaf"] * mean
            )
            g, h = derivatives(stepped_along)
            if len(stepped_along) > 1:
                l2 = spec["l2"] * h.sum() / 2 / rows + spec["l2_floor"]
            for leaf in tree:
                newton = g[leaf].sum(axis=0) / (h[leaf].sum(axis=0) + l2)
                step = np.clip(newton, -spec["max_step"], spec["max_step"])
                f[leaf] += spec["learning_rate"] * share * step @ stepped_along
    return softmax(f, axis=1)
