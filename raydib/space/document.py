"""Reads YAML within limits, and finds the line of a key for error messages."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML, YAMLError
from ruamel.yaml.error import MarkedYAMLError

from raydib.errors import InputError

MAX_BYTES = 1_000_000
MAX_DEPTH = 12
MAX_VALUES = 100_000


def read_yaml(path: Path) -> Any:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path}: over the limit of {MAX_BYTES:,} bytes; is this a space?")
        document = YAML(typ="safe", pure=True).load(path.read_bytes())
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise InputError(f"{path}{line}: not valid YAML: {error.problem}") from None
    except (YAMLError, ValueError, TypeError) as error:
        raise InputError(f"{path}: not YAML text in UTF-8: {str(error).splitlines()[0]}") from None
    except RecursionError:
        raise InputError(f"{path}: nested more than {MAX_DEPTH} deep") from None
    check_size(document, str(path))
    return document


def check_size(document: Any, name: str) -> None:
    """Counts an alias each time it is used: a small file can stand for a huge one."""
    level, count = [document], 0
    for _ in range(MAX_DEPTH + 1):
        below: list[Any] = []
        for value in level:
            if isinstance(value, Mapping | list | tuple):
                below.extend(value.values() if isinstance(value, Mapping) else value)
            if count + len(below) > MAX_VALUES:
                raise InputError(f"{name}: over the limit of {MAX_VALUES:,} values")
        if not below:
            return
        level, count = below, count + len(below)
    raise InputError(f"{name}: nested more than {MAX_DEPTH} deep")


def line_of(path: Path, keys: Sequence[str | int]) -> int | None:
    """The line of the deepest of `keys` that the file has."""
    node, line = YAML().load(path.read_bytes()), None
    for key in keys:
        try:
            place = node.lc.data[key]
            node, line = node[key], place[0] + 1
        except (AttributeError, KeyError, IndexError, TypeError):
            continue  # pydantic's locations also name the members of a union
    return line
