"""Settings to chains of steps, for `dib`, `adaboost` and `single`. PyTorch is not imported."""

from dataclasses import asdict, replace

from raydib.dib import networks, shapes
from raydib.dib.recipes import defaults, insertion_point
from raydib.dib.schedule import shared_epochs
from raydib.dib.settings import AdaBoostSettings, DIBSettings, MemberSettings, SingleSettings
from raydib.errors import InputError, suggest
from raydib.method import Json, Method, Step, Task
from raydib.space.network import MAX_LAYERS, MAX_PARAMETERS

VERSION = 2  # of the training code: raise it when the same spec would give other weights
_TRAINING = (
    *("optimizer", "learning_rate", "schedule", "batch_size", "weight_decay", "label_smoothing"),
    *("shift", "flip", "keep_epoch", "patience", "precision"),
)
_BOOSTING = ("shrinkage", "round_patience")
_GROWTH = ("insert_at", "layer_type", "layer_width", "layer_kernel", "transfer", "freeze")


def plan_single(settings: MemberSettings, task: Task) -> list[Step]:
    values, common = _resolve(settings, task)
    return [_first(values | {"first_sample": "all"}, common, task)]


def plan_adaboost(settings: AdaBoostSettings, task: Task) -> list[Step]:
    values, common = _resolve(settings, task)
    steps = [_first(values, common, task)]
    spec = steps[0].spec | _pick(values, *_BOOSTING) | {"sample": values["later_sample"]}
    shown = steps[0].settings | _pick(values, *_BOOSTING, "later_sample")
    return steps + [_step(spec | {"round": t}, shown, task) for t in range(1, settings.rounds)]


def plan_dib(settings: DIBSettings, task: Task) -> list[Step]:
    values, common = _resolve(settings, task)
    steps = [_first(values, common, task)]
    layers = common["layers"]
    values = _resolve_growth(values, layers)
    later = ("later_epochs", "later_learning_rate", "later_sample")
    shown = steps[0].settings | _pick(values, *_BOOSTING, *later, *_GROWTH)
    spec = steps[0].spec | _pick(values, *_BOOSTING, "transfer")
    spec |= {name.removeprefix("later_"): values[name] for name in later}
    below = values.get("insert_at", 0)
    for t in range(1, settings.rounds):
        grown = {"round": t, "below": below, "frozen": below if values["freeze"] else 0}
        if values["layer_type"] != "none":
            layers = _grow(layers, below, f"added{t}", values)
            below += 1
        steps.append(_step(spec | grown | {"layers": layers}, shown, task))
    return steps


def _pick(values: Json, *names: str) -> Json:
    return {name: values[name] for name in names if name in values}


def _resolve(settings: MemberSettings, task: Task) -> tuple[Json, Json]:
    """Each setting that has an effect with its value, and what the specs of all rounds hold."""
    given = settings.model_dump(mode="json", exclude_none=True)
    name, image = settings.network, task.layout.image
    backbone = name in networks.BACKBONES and name not in task.networks
    growth = {} if name in task.networks else networks.PAPER_GROWTH.get(name, {})
    values = defaults(given, task, backbone) | growth | given
    values["batch_size"] = max(2, min(values["batch_size"], task.rows))
    if "patience" in values:
        values["keep_epoch"] = "best"
    if image is None:
        del values["shift"], values["flip"]
    if not backbone:
        del values["pretrained"]
    common = {"engine": "network", "version": VERSION, "seed": task.seed}
    layout = {key: list(v) if isinstance(v, tuple) else v for key, v in asdict(task.layout).items()}
    return values, common | {"layout": layout} | _base(values, task) | _pick(values, *_TRAINING)


def _base(values: Json, task: Task) -> Json:
    """The base network's fitted `layers`, and the origin of those that are not plain data."""
    name, layout = values["network"], task.layout
    known = {"auto": networks.automatic(layout), **networks.BUILT_IN, **task.networks}
    if name in known:
        if len(known[name]) > MAX_LAYERS:
            raise InputError(f"network: {name} has more than {MAX_LAYERS} layers; remove some")
        layers = shapes.complete(known[name], layout.classes, values["batch_norm"])
        return {"layers": shapes.fit_shapes(layers, shapes.input_shape(layout))}
    if name in networks.BACKBONES or ":" in name:
        from raydib.dib.foreign import survey

        return survey(name, values.get("pretrained"), layout)
    raise InputError(
        f"network: none is called {name!r}; {suggest(name, [*known, *networks.BACKBONES])}"
    )


def _resolve_growth(values: Json, base: list[Json]) -> Json:
    points = shapes.insertion_points(base)
    at = values.get("insert_at", insertion_point(values, base, points))
    if at not in points:
        raise InputError(
            f"insert_at: no layer can go above {at} layers of network {values['network']}; "
            f"choose from {', '.join(map(str, points))}"
        )
    shape = base[at]["before"]
    derived = {"layer_width": shape[0], "later_learning_rate": values["learning_rate"]}
    values = derived | values | {"insert_at": at}
    if len(shape) == 1 or values["layer_type"] == "none":
        del values["layer_kernel"]
    if values["layer_type"] == "none":
        del values["layer_width"]
        if values["transfer"] == "all" and not values["freeze"]:
            del values["insert_at"]
    elif not _can_be_plain(values, base):
        values["layer_type"] = "residual"
    return values


def _can_be_plain(values: Json, base: list[Json]) -> bool:
    at = values["insert_at"]
    if base[at]["type"] == "foreign":  # its input cannot be refitted
        return False
    if values["transfer"] == "below":
        return True
    # It has to start as the identity, which its ReLU spoils unless one came before.
    rectified = any("width" in layer for layer in base[:at]) and not base[at - 1].get("linear")
    return rectified and values["layer_width"] == base[at]["before"][0]


def _grow(layers: list[Json], below: int, name: str, values: Json) -> list[Json]:
    shape = layers[below]["before"]
    residual = values["layer_type"] == "residual"
    layer = {"name": name, "type": "dense", "width": values["layer_width"], "residual": residual}
    layer["norm"] = values["batch_norm"] and (residual or values["transfer"] == "below")
    if len(shape) == 3:
        layer |= {"type": "conv", "kernel": values["layer_kernel"], "stride": 1, "padding": "same"}
    return layers[:below] + shapes.fit_shapes([layer, *layers[below:]], shape)


def _first(values: Json, common: Json, task: Task) -> Step:
    spec = common | {"round": 0, "epochs": values["first_epochs"], "sample": values["first_sample"]}
    names = ("network", "pretrained", "recipe", "first_epochs", "first_sample", "batch_norm")
    return _step(spec, _pick(values, *names, *_TRAINING), task)


def _step(spec: Json, settings: Json, task: Task) -> Step:
    layers = spec["layers"]
    parameters = shapes.total(layers, "parameters")
    if parameters > MAX_PARAMETERS:
        raise InputError(
            f"network: round {spec['round']} would have {parameters:,} parameters, and the limit "
            f"is {MAX_PARAMETERS:,}; add a pool layer, or use narrower layers or fewer rounds"
        )
    stored = 4 * shapes.total(layers[spec.get("frozen", 0) :], "parameters")
    state = 12 * task.rows * task.layout.classes  # D and h
    # Weights, gradients, two moments and the best epoch; outputs, their ReLUs and gradients.
    memory = 20 * parameters + 12 * spec["batch_size"] * shapes.activations(layers) + 4 * state
    flops = shapes.training_flops(spec, task.rows, spec["epochs"])
    step = Step(spec, spec["round"] + 1, settings, flops, memory, stored + state)
    if fork := shared_epochs(spec):
        trunk = {key: value for key, value in spec.items() if key != "epochs"}
        return replace(step, trunk=trunk, fork=fork)
    return step


def _insertion_points(settings: MemberSettings, task: Task) -> list[int]:
    return shapes.insertion_points(_resolve(settings, task)[1]["layers"])


def describe(settings: MemberSettings, task: Task) -> list[str]:
    """The base network as the lines of a table."""
    base = _resolve(settings, task)[1]["layers"]
    points = shapes.insertion_points(base)
    rows = [("input", shapes.spelled(base[0]["before"]), "")]
    for layer in base:
        kind = "output" if layer["name"] == "output" else layer.get("label", layer["type"])
        window = f" {layer['kernel']}×{layer['kernel']}" if "kernel" in layer else ""
        rows.append((kind + window, shapes.spelled(layer["after"]), f"{layer['parameters']:,}"))
    lines = [f"{'layer':<22}{'gives':<14}{'parameters':>11}"]
    for at, (kind, shape, count) in enumerate(rows):
        mark = f"  <- insert_at: {at}" if at in points else ""
        lines.append(f"{kind:<22}{shape:<14}{count:>11}{mark}".rstrip())
    return [*lines, f"{'total':<36}{shapes.total(base, 'parameters'):>11,}"]


SINGLE = Method(
    SingleSettings, plan_single, wants_gpu=True, lengths=("first_epochs",), describe=describe
)
ADABOOST = replace(SINGLE, settings=AdaBoostSettings, plan=plan_adaboost)
DIB = replace(
    SINGLE,
    settings=DIBSettings,
    plan=plan_dib,
    lengths=("first_epochs", "later_epochs"),
    every={"insert_at": _insertion_points},
)
