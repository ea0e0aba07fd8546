"""A stored network may name the user's own module. It is imported only with their leave."""

import os
import sys
from collections.abc import Iterable

from raydib.errors import InputError
from raydib.method import Json
from raydib.store.run import RunFolder


def require_for_run(run: RunFolder, allowed: bool) -> None:
    space = run.description.space
    require_for_settings(space["methods"].values(), allowed, run.name, space["folder"])


def require_for_specs(
    specs: Iterable[Json], allowed: bool, name: str, folder: str | os.PathLike[str]
) -> None:
    """If allowed, the module is also sought in `folder`."""
    _require([spec["module"] for spec in specs if "module" in spec], allowed, name, folder)


def require_for_settings(
    settings: Iterable[Json], allowed: bool, name: str, folder: str | os.PathLike[str]
) -> None:
    """The same for a method's or a trial's settings, from which specs would be planned."""
    choices = [each.get("network") for each in settings]
    names = [n for each in choices for n in (each if isinstance(each, list) else [each])]
    _require([str(n) for n in names if ":" in str(n)], allowed, name, folder)


def _require(modules: list[str], allowed: bool, name: str, folder: str | os.PathLike[str]) -> None:
    if modules and not allowed:
        raise InputError(
            f"{name}: its network is built by Python code, {modules[0]!r}; if you trust that, "
            "pass --allow-module (in Python, allow_module=True)"
        )
    if modules and str(folder) not in sys.path:
        sys.path.append(str(folder))
