"""The built-in networks as plain data. The output layer is implied."""

from raydib.data.dataset import Layout
from raydib.method import Json

POOL: Json = {"type": "pool"}


def conv(width: int, kernel: int = 3, **more: object) -> Json:
    return {"type": "conv", "width": width, "kernel": kernel, **more}


def dense(width: int, dropout: float) -> Json:
    return {"type": "dense", "width": width, "dropout": dropout}


def _two_convolutions(first: int, second: int, units: int) -> list[Json]:
    lower, upper = conv(first, 5, padding="valid"), conv(second, 5, padding="valid")
    return [lower, POOL, upper, POOL, dense(units, 0.5)]


def _pair(width: int) -> list[Json]:
    return [conv(width, dropout=0.25)] * 2


def _mlpconv(width: int, *mixers: int) -> list[Json]:
    return [conv(width, 5), *(conv(mixer, 1) for mixer in mixers)]


_NIN_POOL = POOL | {"kernel": 3, "stride": 2, "dropout": 0.5}

BUILT_IN: dict[str, list[Json]] = {
    "small": _two_convolutions(16, 32, 128),
    "paper-mnist": _two_convolutions(64, 128, 1024),
    "paper-cifar": [*_pair(64), POOL, *_pair(128), POOL, *_pair(256), POOL, dense(1024, 0.5)],
    "paper-nin": [
        *_mlpconv(96, 64, 48),
        _NIN_POOL,
        *_mlpconv(128, 96, 48),
        _NIN_POOL,
        *_mlpconv(128, 96),
        {"type": "global_pool"},
    ],
    "paper-all-cnn": [
        *(layer for width in (128, 256, 512) for layer in (*_pair(width), conv(width, stride=2))),
        POOL,
        dense(1024, 0.5),
    ],
}
# Where and what the paper adds to each of its networks.
PAPER_GROWTH: dict[str, Json] = {
    "paper-mnist": {"insert_at": 4, "layer_width": 64},
    "paper-cifar": {"insert_at": 6, "layer_width": 128},
    "paper-nin": {"insert_at": 4, "layer_width": 64, "layer_kernel": 5},
}
BACKBONES = ("resnet18", "resnet34", "resnet50", "mobilenet_v3_small", "efficientnet_b0")


def automatic(layout: Layout) -> list[Json]:
    """A network that suits any data: it halves an image until its shorter side is at most 4."""
    if layout.image is None:
        return [dense(256, 0.3)] if layout.words else [dense(256, 0.0), dense(128, 0.1)]
    short, long = sorted(layout.image[:2])
    layers = []
    if short > 64:  # full resolution would take most of the time
        stride = 4 if short > 128 else 2
        layers.append(conv(32, stride + 1, stride=stride))
        short, long = short // stride, long // stride
    elif short < 10:  # too small for two poolings
        layers.append(conv(32))
    width = 32
    while short > 4:
        layers += [conv(width), POOL]
        short, long, width = short // 2, long // 2, min(2 * width, 256)
    if short * long > 64:
        layers.append({"type": "global_pool"})
    return [*layers, dense(128, 0.2)]
