"""Carries the user's own modules to workers, which need not share the driver's disk."""

import sys
import tempfile
from pathlib import Path


def gather(folder: Path) -> dict[str, bytes]:
    """The source files under `folder` that planning has imported, by relative path."""
    files = {}
    for name, module in list(sys.modules.items()):
        file = vars(module).get("__file__") if hasattr(module, "__dict__") else None
        if not isinstance(file, str) or name.partition(".")[0] in ("raydib", "__main__"):
            continue
        stem = folder.joinpath(*name.split("."))
        # Found through `folder` itself, and not through an environment that lies inside it.
        if Path(file) in (stem.with_suffix(".py"), stem / "__init__.py"):
            files[str(Path(file).relative_to(folder))] = Path(file).read_bytes()
    return files


def install(files: dict[str, bytes], scratch: str) -> tempfile.TemporaryDirectory[str]:
    """Make the modules importable for as long as the result is kept."""
    folder = tempfile.TemporaryDirectory(prefix="modules-", dir=scratch)
    for name, source in files.items():
        path = Path(folder.name, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(source)
    sys.path.insert(0, folder.name)
    return folder
