"""One layer of a network in the space's `networks` section."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from raydib.space.base import Section

MAX_LAYERS = 200
MAX_PARAMETERS = 1_000_000_000
Width = Annotated[int, Field(ge=1, le=16_384)]
Kernel = Annotated[int, Field(ge=1, le=15)]

_KEYS = {
    "conv": {"width", "kernel", "stride", "padding", "dropout"},
    "pool": {"kernel", "stride", "dropout"},
    "global_pool": {"dropout"},
    "dense": {"width", "dropout"},
}


class Layer(Section):
    """A hidden layer. The output layer is implied."""

    type: Literal["conv", "pool", "global_pool", "dense"]
    """`conv` and `dense` end in a ReLU; `pool` takes maxima; `global_pool` averages each map."""
    width: Width | None = None
    """The channels of a `conv`, or the units of a `dense`."""
    kernel: Kernel | None = None
    """The side of the window: by default 3 for `conv`, 2 for `pool`."""
    stride: Kernel | None = None
    """By default 1 for `conv`, and the kernel for `pool`."""
    padding: Literal["same", "valid"] = "same"
    """`same` pads a `conv` with zeros to keep the size; `valid` does not pad."""
    dropout: Annotated[float, Field(ge=0, lt=1)] = 0.0
    """The share of this layer's outputs that training drops."""

    @model_validator(mode="after")
    def _keys_suit_the_type(self) -> Self:
        keys = _KEYS[self.type]
        for key in sorted(self.model_fields_set - keys - {"type"}):
            raise ValueError(
                f"a {self.type} layer has no {key}; it takes {', '.join(sorted(keys))}"
            )
        if "width" in keys and self.width is None:
            raise ValueError(f"a {self.type} layer needs a width, such as width: 64")
        return self
