"""Keys of the `data:` section that are given as a command's options, where there is no space."""

import re
from collections.abc import Container, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from raydib.errors import InputError
from raydib.space.file import explain

_Model = TypeVar("_Model", bound=BaseModel)


def from_options(model: type[_Model], options: Mapping[str, Any]) -> _Model:
    """An option that is None was not given."""
    try:
        return model.model_validate({k: v for k, v in options.items() if v is not None})
    except ValidationError as error:
        keys, cause = explain(error, model)
        raise InputError(f"{_option(str(keys[0]))}: {cause}" if keys else cause) from None


@contextmanager
def naming_options(keys: Container[str]) -> Iterator[None]:
    """A refusal names the option that stands for `data.KEY`."""

    def named(key: re.Match[str]) -> str:
        return _option(key[1]) if key[1] in keys else key[0]

    try:
        yield
    except InputError as error:
        raise InputError(re.sub(r"`data\.(\w+)`", named, str(error))) from None


def _option(key: str) -> str:
    return f"--{key.replace('_', '-')}"
