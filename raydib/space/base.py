"""What every section of a search space, and every method's settings, have in common."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationInfo


class Section(BaseModel):
    model_config = ConfigDict(
        extra="forbid", frozen=True, allow_inf_nan=False, use_attribute_docstrings=True
    )


def _from_space_folder(path: Path, info: ValidationInfo) -> Path:
    folder = (info.context or {}).get("folder", Path.cwd())
    return (folder / path.expanduser()).absolute()


# Written relative to the space's file, held absolute.
SpacePath = Annotated[Path, AfterValidator(_from_space_folder)]


class Settings(Section):
    """One trial's settings. Every field is a scalar, so a space can give it choices or a range."""

    prior_weight: Annotated[float, Field(ge=0, le=1)] | Literal["auto"] = "auto"
    """The prior's share of the prediction; `auto` fits it on the validation split."""
    prior_use: Literal["mixture"] = "mixture"
    """How the prior enters the model."""
