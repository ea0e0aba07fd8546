"""A network's shapes, parameters and operations, by arithmetic alone.

A *fitted* layer is a layer's data plus its `name`, the shapes of a row `before` and `after` it
(channels first), and its counts of `parameters` and `macs` (multiply-adds a row).
"""

from math import prod

from raydib.data.dataset import Layout
from raydib.errors import InputError
from raydib.method import Json

_DEFAULTS: dict[str, Json] = {
    "conv": {"kernel": 3, "stride": 1, "padding": "same", "dropout": 0.0, "norm": False},
    "pool": {"kernel": 2, "dropout": 0.0, "norm": False},
    "global_pool": {"dropout": 0.0},
    "dense": {"dropout": 0.0, "norm": False},
}


def input_shape(layout: Layout) -> list[int]:
    if layout.image:
        height, width, channels = layout.image
        return [channels, height, width]
    return [sum(max(count, 1) for count in layout.categories) + layout.words]


def spelled(shape: list[int]) -> str:
    return "×".join(map(str, shape))


def complete(layers: list[Json], classes: int, batch_norm: bool) -> list[Json]:
    """The layers with their names and defaults, and the output layer."""
    whole: list[Json] = []
    for index, written in enumerate(layers):
        given = {key: value for key, value in written.items() if value is not None}
        layer = {"name": f"base{index}"} | _DEFAULTS[given["type"]] | given
        if layer["type"] == "pool":
            layer.setdefault("stride", layer["kernel"])
        if batch_norm and "width" in layer:
            layer["norm"] = True
        elif batch_norm and layer["type"] == "pool" and whole and whole[-1]["type"] == "conv":
            # After the pooling there are a quarter as many values to normalise.
            below = whole[-1]
            layer |= {"norm": True, "dropout": max(layer["dropout"], below["dropout"])}
            below |= {"norm": False, "dropout": 0.0, "linear": True}
        whole.append(layer)
    return [*whole, {"name": "output", "type": "dense", "width": classes, "linear": True}]


def fit_shapes(layers: list[Json], shape: list[int]) -> list[Json]:
    fitted = []
    for layer in layers:
        if layer["type"] != "foreign":  # those were measured, and growth keeps their input
            layer = layer | _measure(layer, shape)
        fitted.append(layer)
        shape = layer["after"]
    return fitted


def _measure(layer: Json, shape: list[int]) -> Json:
    kind = layer["type"]
    if kind != "dense" and len(shape) != 3:
        raise InputError(
            f"network: layer {_place(layer)} is a {kind}, but its input is a flat row of "
            f"{shape[0]} values; use dense layers there"
        )
    size: list[int]
    if kind == "dense":
        size, fan_in = [], prod(shape)
    elif kind == "global_pool":
        size, fan_in = [], 0
    else:
        size = [_side(layer, side, shape) for side in shape[1:]]
        fan_in = shape[0] * layer["kernel"] ** 2 if kind == "conv" else 0
    width = layer.get("width", shape[0])
    weights = fan_in * width
    vectors = width * (2 if layer.get("norm") else bool(fan_in))
    after = [width, *size]
    if layer.get("residual"):  # projected back onto its input
        weights, vectors, after = weights + width * shape[0], vectors + shape[0], shape
    counts = {"parameters": weights + vectors, "macs": weights * prod(size)}
    return {"before": shape, "after": after, **counts}


def _side(layer: Json, side: int, shape: list[int]) -> int:
    window = 1 if layer.get("padding") == "same" else layer["kernel"]
    if side < window:
        raise InputError(
            f"network: layer {_place(layer)} has a kernel of {window}, but its input is only "
            f"{spelled(shape[1:])}; use fewer poolings, padding: same, or network: auto"
        )
    return (side - window) // layer["stride"] + 1


def _place(layer: Json) -> int:
    return int(layer["name"].removeprefix("base")) + 1


def total(layers: list[Json], count: str) -> int:
    return sum(layer[count] for layer in layers)


def activations(layers: list[Json]) -> int:
    """The values that one row leaves behind on its way through."""
    return prod(layers[0]["before"]) + sum(prod(layer["after"]) for layer in layers)


def insertion_points(base: list[Json]) -> list[int]:
    """A layer can go above any hidden layer that gives maps or a flat row."""
    points = [at for at in range(1, len(base)) if len(base[at]["before"]) in (1, 3)]
    return points or [0]


def augments(spec: Json) -> bool:
    return bool(spec.get("shift") or spec.get("flip"))


def training_flops(spec: Json, rows: int, epochs: int) -> float:
    """A forward and two backward products a row and epoch, and the pass that measures ε."""
    frozen = spec.get("frozen", 0)
    lower, upper = (total(p, "macs") for p in (spec["layers"][:frozen], spec["layers"][frozen:]))
    return 2.0 * rows * (upper * (3 * epochs + 1) + lower * (epochs * augments(spec) + 1))
