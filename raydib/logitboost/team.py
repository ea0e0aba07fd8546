"""Plain threads for kernels that release the GIL.

No OpenMP or Numba thread pool is started, so nothing here can disturb PyTorch's.
"""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

# The least work, in rough CPU cycles, that repays waking a thread.
MIN_SHARE = 400_000


class Team(ThreadPoolExecutor):
    """The calling thread and up to `size - 1` more, which start when first needed."""

    def __init__(self, size: int) -> None:
        super().__init__(max(size - 1, 1))
        self.size = size

    def share(self, job: Callable[[int, int], object], items: int, cycles_each: float) -> None:
        """Run `job(start, stop)` over consecutive parts of `range(items)`."""
        parts = min(self.size, items, int(items * cycles_each / MIN_SHARE))
        if parts <= 1:
            job(0, items)
            return
        ends = [items * part // parts for part in range(parts + 1)]
        others = [self.submit(job, ends[part], ends[part + 1]) for part in range(1, parts)]
        job(0, ends[1])
        for other in others:
            other.result()


ALONE = Team(1)
