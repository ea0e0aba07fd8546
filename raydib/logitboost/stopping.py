"""What early stopping watches."""

import numpy as np

from raydib.method import Json
from raydib.metrics import row_scores

_MARGIN = 1e-5  # without one, the loss on separable data would improve for ever


def improve(best: Json, probabilities: np.ndarray, labels: np.ndarray, number: int) -> Json:
    """The best validation loss and error after round `number`, and the last round to better one.

    Both count: boosting often lowers the error long after its loss has begun to rise.
    """
    now = {
        "log_loss": float(row_scores("log_loss", probabilities, labels).mean()),
        "error": 1 - float(row_scores("accuracy", probabilities, labels).mean()),
    }
    better = {
        name: value for name, value in now.items() if not best or value < best[name] - _MARGIN
    }
    return best | better | {"round": number} if better else best
