"""The settings of the network methods. A recipe fills in those left out."""

from typing import Annotated, Literal

from pydantic import Field

from raydib.space.base import Settings, SpacePath
from raydib.space.network import Kernel, Width

Epochs = Annotated[int, Field(ge=1, le=100_000)]
Rate = Annotated[float, Field(gt=0)]
Sample = Literal["bootstrap", "all"]


class MemberSettings(Settings):
    """How one network is trained."""

    network: str = "auto"
    """One of the space's `networks`, a built-in one, a torchvision one, or `module:function`."""
    pretrained: Literal["imagenet", "none"] | SpacePath = "imagenet"
    """The first weights of a torchvision network: `imagenet`, `none`, or a file that holds them."""
    recipe: Literal["fast", "paper"] = "fast"
    """Sets the defaults of the other settings."""
    first_epochs: Epochs | None = None
    """N: the epochs of a network that starts from scratch."""
    optimizer: Literal["adam", "muon"] | None = None
    """`muon` orthogonalises the updates of hidden layers, and leaves the rest to Adam."""
    learning_rate: Rate | None = None
    """The highest learning rate of a network that starts from scratch."""
    schedule: Literal["constant", "decay", "one-cycle"] | None = None
    """`decay` warms up, stays flat and then falls to zero; only the flat part is shared."""
    batch_size: Annotated[int, Field(ge=2, le=65_536)] | None = None
    """Rows in a step."""
    weight_decay: Annotated[float, Field(ge=0)] | None = None
    """Decoupled, as in AdamW; biases and normalisation are exempt."""
    label_smoothing: Annotated[float, Field(ge=0, lt=1)] | None = None
    """The share of a row's target that is spread over all classes."""
    batch_norm: bool | None = None
    """Normalise the outputs of each `conv` and `dense` layer, added ones too."""
    shift: Annotated[int, Field(ge=0, le=256)] | None = None
    """Move each training image at random by up to this many pixels."""
    flip: bool | None = None
    """Mirror half the training images. Good for photos, bad for digits and signs."""
    keep_epoch: Literal["best", "last"] | None = None
    """`best` scores every epoch on the validation split, and keeps the most accurate."""
    patience: Epochs | None = None
    """End a member after this many epochs without a better one. Implies `keep_epoch: best`."""
    precision: Literal["float32", "mixed"] | None = None
    """`mixed` trains in bfloat16 where the hardware has it. Prediction is always float32."""


class SingleSettings(MemberSettings):
    rounds: Literal[1] = 1
    """A single network is one round."""


class AdaBoostSettings(MemberSettings):
    rounds: Annotated[int, Field(ge=1, le=100)] = 10
    """The number of members, round 0 among them."""
    shrinkage: Annotated[float, Field(ge=0, le=1)] | None = None
    """Scales the reweighting: 1 is AdaBoost's, and 0 leaves all rows equal."""
    first_sample: Sample | None = None
    """Round 0 trains on one `bootstrap` sample, or on `all` rows."""
    later_sample: Sample | None = None
    """Later rounds draw one weighted `bootstrap` sample, or draw from `all` rows every epoch."""
    round_patience: Annotated[int, Field(ge=1)] | None = None
    """End the ensemble after this many rounds without a better validation accuracy."""


class DIBSettings(AdaBoostSettings):
    later_epochs: Epochs | None = None
    """M: the epochs of each round after the first."""
    later_learning_rate: Rate | None = None
    """The highest learning rate of each round after the first."""
    insert_at: Annotated[int, Field(ge=0)] | None = None
    """How many layers of the base network lie below the added ones."""
    layer_type: Literal["plain", "residual", "none"] | None = None
    """What a round adds: a convolution among feature maps, and a dense layer elsewhere."""
    layer_width: Width | None = None
    """The channels or units of an added layer; by default those of its input."""
    layer_kernel: Kernel | None = None
    """The side of an added convolution's window."""
    transfer: Literal["below", "all"] | None = None
    """Copy the layers `below` the new one, or `all`, so that a round starts as its parent ended."""
    freeze: bool | None = None
    """Train only the new layer and those above it."""
