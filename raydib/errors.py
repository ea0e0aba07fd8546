"""The failures that raydib explains to its user instead of showing a traceback."""

import difflib
from collections.abc import Iterable


class InputError(ValueError):
    """Bad input: the message names the file, the key or row, and the mend. Exit status 2."""


class TrainingError(RuntimeError):
    """A stage cannot be trained (divergence, out of memory), and a retry would fail alike."""


class RunError(RuntimeError):
    """The input was fine but the work could not be done. Exit status 1."""


class Interrupted(KeyboardInterrupt):
    """A signal stopped the work, and what was finished is kept. Exit status 128 + the signal."""

    def __init__(self, signal: int) -> None:
        super().__init__(signal)
        self.signal = signal


def suggest(word: str, known: Iterable[object]) -> str:
    """The mend for an unknown name: the nearest known one, or else the first few."""
    names = [str(name) for name in known]
    folded = {name.casefold(): name for name in names}
    if nearest := difflib.get_close_matches(word.casefold(), folded, n=1):
        return f"did you mean {folded[nearest[0]]!r}?"
    return f"choose from {', '.join(names[:12])}{', ...' if len(names) > 12 else ''}"
