"""Sends what Ray and the workers print to the run's `ray.log`."""

import contextlib
import tempfile
from collections.abc import Iterator
from pathlib import Path

from raydib.store.files import Folder

LOG = "ray.log"


@contextlib.contextmanager
def logged(folder: Folder) -> Iterator[None]:
    with contextlib.ExitStack() as stack:
        if folder.local:
            path = folder.local / LOG
        else:  # an object cannot be appended to
            path = Path(stack.enter_context(tempfile.TemporaryDirectory())) / LOG
            stack.callback(lambda: folder.write(LOG, path.read_bytes()))
        file = stack.enter_context(path.open("a", buffering=1, encoding="utf-8"))
        stack.enter_context(contextlib.redirect_stdout(file))
        stack.enter_context(contextlib.redirect_stderr(file))
        yield
