"""What to tell the user about a prior before a search: a misspelled rule fails in silence."""

import numpy as np

from raydib.data.rows import Rows
from raydib.priors.base import Prior
from raydib.priors.rules import RulePrior


def notes(prior: Prior, rows: Rows, probabilities: np.ndarray) -> list[str]:
    """`rows` are the training rows, and `probabilities` the prior's for them."""
    assert rows.labels is not None
    speaks = np.ptp(probabilities, axis=1) > 1e-4
    if not speaks.any():
        return ["The prior says nothing about any training row: check its words or conditions."]
    right = np.mean(probabilities[speaks].argmax(axis=1) == rows.labels[speaks])
    lines = [
        f"The prior has a view on {speaks.mean():.0%} of the training rows, "
        f"and is right on {right:.0%} of those."
    ]
    if isinstance(prior, RulePrior) and (idle := prior.idle(rows)):
        lines.append(f"No training row meets {', '.join(idle[:5])}: check the values' spelling.")
    return lines
