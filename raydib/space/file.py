"""The whole search space: where it comes from, and what is wrong with it."""

from __future__ import annotations

import os
import typing
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from pydantic import BaseModel, Field, PrivateAttr, ValidationError, field_validator

from raydib.errors import InputError, suggest
from raydib.space.base import Section, Settings
from raydib.space.data import DataSpec
from raydib.space.document import check_size, line_of, read_yaml
from raydib.space.domain import Domain, parse
from raydib.space.network import Layer
from raydib.space.prior import PriorSpec
from raydib.space.search import Resources, SearchSpec

Keys = Sequence[str | int]


class Space(Section):
    data: DataSpec = Field(default_factory=DataSpec)
    """The labelled rows, and how they are split."""
    networks: dict[str, list[Layer]] = Field(default_factory=dict)
    """Networks by name, from the input up. The output layer is implied."""
    prior: PriorSpec | None = None
    """Prior knowledge of the classes."""
    methods: dict[str, dict[str, Any]] = Field(min_length=1)
    """Each method's settings: a value, a list of choices or a range."""
    search: SearchSpec = SearchSpec()
    resources: Resources = Resources()

    _file: Path | None = PrivateAttr(None)
    _folder: Path = PrivateAttr(default_factory=Path.cwd)

    @field_validator("networks", "search", "resources", mode="before")
    @classmethod
    def _empty_section(cls, section: Any) -> Any:
        return {} if section is None else section

    @field_validator("methods", mode="before")
    @classmethod
    def _empty_methods(cls, methods: Any) -> Any:
        if not isinstance(methods, dict):
            return methods
        return {name: {} if given is None else given for name, given in methods.items()}

    @classmethod
    def load(cls, source: str | os.PathLike[str] | Mapping[str, Any]) -> Space:
        """From a file, the name of a space that ships, or a mapping."""
        if isinstance(source, Mapping):
            check_size(source, "the space")
            return cls._parse(dict(source), None, Path.cwd())
        file = _locate(source)
        return cls._parse(read_yaml(file), file, file.absolute().parent)

    @classmethod
    def stored(cls, body: Mapping[str, Any]) -> Space:
        """The inverse of `to_json`."""
        sections = {key: value for key, value in body.items() if key != "folder"}
        return cls._parse(sections, None, Path(body["folder"]))

    @classmethod
    def _parse(cls, document: Any, file: Path | None, folder: Path) -> Space:
        if not isinstance(document, dict):
            raise _refusal(file, (), "expected the sections `data:` and `methods:`")
        try:
            space = cls.model_validate(document, context={"folder": folder})
        except ValidationError as error:
            raise _refusal(file, *explain(error, cls)) from None
        space._file, space._folder = file, folder
        return space

    def to_json(self) -> dict[str, Any]:
        return {**self.model_dump(mode="json", exclude_unset=True), "folder": str(self._folder)}

    @property
    def folder(self) -> Path:
        return self._folder

    def with_data(self, data: Any) -> tuple[Space, Any]:
        """This space pointed at `data` if that is a path; else `data` stays a Python object."""
        if not isinstance(data, str | os.PathLike):
            return self, data
        before, path = self.data.path, Path(data).expanduser().absolute()
        moved = {"path": path, "name": None}
        for split in ("validation", "test"):  # files that lay beside the data have moved with it
            file = getattr(self.data, split)
            if before and isinstance(file, Path) and file.is_relative_to(before.parent):
                inside = file.is_relative_to(before)
                old, new = (before, path) if inside else (before.parent, path.parent)
                if (new / file.relative_to(old)).exists():
                    moved[split] = new / file.relative_to(old)
        return self.model_copy(update={"data": self.data.model_copy(update=moved)}), None

    @property
    def has_user_code(self) -> bool:
        """Whether a network is given as module:function."""
        return any(":" in str(given.get("network")) for given in self.methods.values())

    def domains(self, known: Mapping[str, type[Settings]]) -> dict[str, dict[str, Domain | None]]:
        """What each method searches. None stands for `any`, which depends on the data."""
        for section, names in ("methods", self.methods), ("resources", self.resources.model_extra):
            for name in names or ():
                if name not in known:
                    raise self.refusal((section, name), f"unknown method; {suggest(name, known)}")
        return {
            method: {name: self._domain(method, name, known[method]) for name in given}
            for method, given in self.methods.items()
        }

    def _domain(self, method: str, name: str, settings: type[Settings]) -> Domain | None:
        raw = self.methods[method][name]
        try:
            if name not in settings.model_fields:
                raise InputError(f"unknown key; {suggest(name, settings.model_fields)}")
            return None if raw == "any" else parse(raw, settings, name, self._folder)
        except InputError as error:
            raise self.refusal(("methods", method, name), str(error)) from None

    def refusal(self, keys: Keys, cause: str) -> InputError:
        return _refusal(self._file, keys, cause)


def _refusal(file: Path | None, keys: Keys, cause: str) -> InputError:
    line = line_of(file, keys) if file and keys else None
    place = f"{file or 'the space'}{f', line {line}' if line else ''}"
    return InputError(": ".join(filter(None, (place, ".".join(map(str, keys)), cause))))


def explain(error: ValidationError, model: type[BaseModel]) -> tuple[Keys, str]:
    """The place and the cause of a model's first fault."""
    # A misspelled key also leaves the right one missing: name the misspelling.
    fault = min(error.errors(), key=lambda each: each["type"] != "extra_forbidden")
    keys = [key for key in fault["loc"] if isinstance(key, int) or "[" not in key]
    if fault["type"] == "extra_forbidden":
        return keys, f"unknown key; {suggest(str(keys[-1]), _keys_beside(model, keys))}"
    if fault["type"] == "missing":
        return keys, "this is required"
    if fault["type"] == "value_error":
        return keys, fault["msg"].removeprefix("Value error, ")
    return keys, fault["msg"].replace("Input", repr(fault["input"])[:60], 1)


def _keys_beside(model: type[BaseModel], keys: Keys) -> list[str]:
    models = [model]
    for key in keys[:-1]:
        fields = [each.model_fields[key] for each in models if key in each.model_fields]
        models = [inner for field in fields for inner in _models(field.annotation)] or models
    return list(dict.fromkeys(name for each in models for name in each.model_fields))


def _models(annotation: Any) -> list[type[BaseModel]]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return [annotation]
    return [model for inner in typing.get_args(annotation) for model in _models(inner)]


def shipped() -> dict[str, Path]:
    """The spaces that come with raydib: inside the package once installed, else beside it."""
    package = Path(__file__).parents[1]
    inside = package / "search_spaces"
    folder = inside if inside.is_dir() else package.parent / "search_spaces"
    return {file.stem: file for file in sorted(folder.glob("*.yaml"))}


def _locate(source: str | os.PathLike[str]) -> Path:
    file = Path(source).expanduser()
    if file.is_file():
        return file
    if str(source) in shipped():
        return shipped()[str(source)]
    mend = f"for a space that ships, {suggest(file.name, shipped())}"
    raise InputError(f"{source}: {'not a' if file.exists() else 'no such'} file; {mend}")
