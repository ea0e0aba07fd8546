"""The `data:` section: where the rows come from, how to read them and how to split them."""

import codecs
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, field_validator, model_validator

from raydib.space.base import Section, SpacePath

MAX_IMAGE_SIDE = 512


def _as_text(value: Any) -> Any:
    """YAML reads a column called 2024 as a number."""
    return str(value) if type(value) in (int, float) else value


def _as_list(value: Any) -> Any:
    return [value] if isinstance(value, str | int | float) else value


Name = Annotated[str, BeforeValidator(_as_text)]
Names = Annotated[
    tuple[Name, ...], BeforeValidator(_as_list, json_schema_input_type=Name | list[Name])
]
Side = Annotated[int, Field(ge=1, le=MAX_IMAGE_SIDE)]
Part = int | float | SpacePath | None


class Reading(Section):
    """How a table is spelled. A model keeps these for new files, all but the encoding."""

    encoding: str = "utf-8"
    """The encoding of a text table, such as `cp1252` or `utf-16`."""
    sheet: Name | None = None
    """The sheet of a workbook; by default the largest."""
    decimal: Literal[".", ","] | None = None
    """The decimal mark, for a file whose numbers (1,234) leave it open."""
    date_order: Literal["day-first", "month-first"] | None = None
    """The order of day and month, for a file whose dates (01/02/2024) leave it open."""
    missing: Names = ()
    """Further spellings of a gap in a feature, such as `unknown` or `-999`."""

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, name: str) -> str:
        try:
            "".encode(name)
            return codecs.lookup(name).name
        except LookupError:
            raise ValueError(f"unknown encoding {name!r}: try cp1252 or utf-16") from None


class DataSpec(Reading):
    """Labelled data. With neither `path` nor `name`, the data is given from Python."""

    path: SpacePath | None = None
    """An image folder, an IDX folder, an .npz file, or a CSV, TSV, Parquet or Excel table."""
    name: Literal["digits", "mnist", "fashion-mnist", "cifar10", "cifar100"] | None = None
    """A public data set. All but `digits` are downloaded once."""
    label: Name | None = None
    """A table's label column; by default the one called label, class or target."""
    text: Names = ()
    """Free-text columns, read as words."""
    validation: Part = None
    """A share, a row count or a path; 0 for none. By default the data's own part, else 0.2."""
    test: Part = None
    """A share, a row count or a path; 0 for none. By default the data's own part, if any."""
    rows: Annotated[int, Field(ge=2)] | None = None
    """Use a seeded, stratified subset of this many rows, from which the splits are then cut."""
    folds: Annotated[int, Field(ge=2, le=20)] | None = None
    """Cross-validate in this many folds, in place of one validation split."""
    group: Name | None = None
    """A column (patient, speaker) whose rows must stay together in one split."""
    time: Name | None = None
    """A column of dates or numbers: validate on later rows, and test on the latest."""
    repeats: Literal["separate", "keep"] = "separate"
    """`separate` keeps copies of a row from lying on both sides of a split."""
    weight: Name | None = None
    """A column of row weights."""
    ignore: Names = ()
    """Columns that are not features."""
    keep: Names = ()
    """Columns that are features even if they look like an identifier or a copy of the label."""
    categorical: Names = ()
    """Columns whose numbers are categories."""
    vocabulary: Annotated[int, Field(ge=1, le=1_000_000)] = 20_000
    """The most words to keep of each text column, commonest first."""
    word_pairs: bool = False
    """Whether neighbouring words also count as a feature."""
    image: Name | None = None
    """A table's column of image paths or embedded images; found by itself if there is one."""
    image_size: Side | tuple[Side, Side] | None = None
    """The side, or [height, width], that images are resized to; by default theirs, up to 64."""
    channels: Literal[1, 3] | None = None
    """1 reads image files as grey and 3 as colour; by default as they are."""

    @field_validator("validation", "test", mode="before")
    @classmethod
    def _share_count_or_path(cls, part: Any) -> Any:
        share = isinstance(part, float) and 0 <= part < 1
        count = type(part) is int and part >= 0
        if share or count or part is None or isinstance(part, str | Path):
            return part
        raise ValueError(f"{part!r} is not a share below 1, a whole number of rows or a path")

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        for one, other in [
            ("path", "name"),
            ("group", "time"),
            ("folds", "time"),
            ("folds", "validation"),
        ]:
            if getattr(self, one) and getattr(self, other):
                raise ValueError(f"give `{one}` or `{other}`, not both")
        if sum(part for part in (self.validation, self.test) if isinstance(part, float)) >= 1:
            raise ValueError("`validation` and `test` leave no rows to train on: lower them")
        features = {*self.text, *self.keep, *self.categorical}
        if both := features & {*self.ignore, self.label}:
            raise ValueError(f"{both.pop()!r} is named as a feature and as the label or ignored")
        return self
