"""The `prior` section of a search space: one source of knowledge about the classes."""

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Discriminator, Field, Tag, model_validator

from raydib.space.base import Section, SpacePath

SOURCES = ("keywords", "rules", "columns", "file")


def _spelled(value: Any) -> Any:
    """YAML reads `7` and `true` as a number and a truth value; as names they are text."""
    if isinstance(value, bool):
        return str(value).lower()
    return str(value) if isinstance(value, int | float) else value


def _listed(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


def _shape(value: Any) -> str:
    return "[mapping]" if isinstance(value, dict) else "[plain]"


Name = Annotated[str, BeforeValidator(_spelled), Field(min_length=1)]
Names = Annotated[
    list[Name], BeforeValidator(_listed, json_schema_input_type=list[str | float] | str | float)
]
Values = Annotated[
    list[bool | float | str],
    Field(min_length=1),
    BeforeValidator(_listed, json_schema_input_type=Any),
]
Keywords = dict[Name, Names]


class Condition(Section):
    """Tests on one column, all of which must hold. Only `missing` holds for an empty cell."""

    equals: Values | None = None
    """A value, or a list of which one must match."""
    not_equals: Values | None = None
    above: float | None = None
    below: float | None = None
    at_least: float | None = None
    at_most: float | None = None
    contains: Name | None = None
    """A piece of text, in any case. It is not a pattern."""
    missing: bool | None = None

    @model_validator(mode="after")
    def _tests_something(self) -> Self:
        if not self.model_dump(exclude_none=True):
            raise ValueError(f"give one of {', '.join(type(self).model_fields)}")
        return self


def _condition(value: Any) -> Any:
    return value if isinstance(value, dict | Condition) else {"equals": value}


class Rule(Section):
    when: Annotated[
        dict[Name, Annotated[Condition, BeforeValidator(_condition, Any)]], Field(min_length=1)
    ]
    """Conditions by column, all of which must hold. A bare value or list means `equals`."""
    then: Annotated[Names, Field(min_length=1)]
    """The class that such a row probably has, or a list of them."""
    confidence: Annotated[float, Field(gt=0, lt=1)] = 0.9
    """The probability that these classes share; the others share the rest."""


class PriorSpec(Section):
    keywords: (
        Annotated[
            Annotated[SpacePath, Tag("[plain]")] | Annotated[Keywords, Tag("[mapping]")],
            Discriminator(_shape),
        ]
        | None
    ) = None
    """`class: [word, phrase, ...]`, or a YAML file that holds this."""
    text: Names | None = None
    """The columns in which keywords are sought; by default the data's text columns."""
    rules: Annotated[list[Rule], Field(min_length=1)] | None = None
    """Conditions on a table's columns, and the classes that they point to."""
    columns: (
        Annotated[
            Annotated[Names, Tag("[plain]")] | Annotated[dict[Name, Name], Tag("[mapping]")],
            Discriminator(_shape),
        ]
        | None
    ) = None
    """Columns of probabilities: `class: column`, or a list of columns named after the classes."""
    file: (
        Annotated[
            Annotated[SpacePath, Tag("[plain]")]
            | Annotated[dict[Literal["data", "validation", "test"], SpacePath], Tag("[mapping]")],
            Discriminator(_shape),
        ]
        | None
    ) = None
    """Probabilities with a row for each row of the data; by source where there are several."""

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        given = [name for name in SOURCES if getattr(self, name)]
        if len(given) != 1:
            found = f", not {' and '.join(given)}" if given else ""
            raise ValueError(f"give one of {', '.join(SOURCES)}{found}")
        if self.text and not self.keywords:
            raise ValueError("`text` names where keywords are sought; remove it, or give keywords")
        return self

    @property
    def reserved(self) -> tuple[str, ...]:
        """The probability columns, which must never become features."""
        columns = self.columns or ()
        return tuple(columns.values() if isinstance(columns, dict) else columns)

    @property
    def read(self) -> tuple[str, ...]:
        """The other raw columns that it needs, beside the data's text columns."""
        tested = (column for rule in self.rules or () for column in rule.when)
        return tuple(dict.fromkeys([*(self.text or ()), *tested]))
