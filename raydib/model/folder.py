"""An exported model on storage: `model.json` and `weights.safetensors`."""

import contextlib
import json
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import safetensors.numpy

from raydib.digest import digest
from raydib.errors import InputError
from raydib.method import Arrays, Json, Stage
from raydib.model.ensemble import Ensemble
from raydib.store.files import PARTIAL, Folder, Location
from raydib.store.stages import pack

FORMAT = 1
DESCRIPTION = "model.json"
WEIGHTS = "weights.safetensors"


@dataclass(frozen=True)
class Contents:
    ensemble: Ensemble
    schema: Json  # the preprocessing and the class names
    prior: Json | None
    provenance: Json


def write(contents: Contents, folder: Path) -> None:
    # The members of a combination often begin alike: each distinct stage is stored once.
    stages: dict[str, Stage] = {}
    chains = []
    for chain in contents.ensemble.chains:
        names = [digest(s.spec, s.info, pack(s.weights))[:12] for s in chain]
        stages.update(zip(names, chain, strict=True))
        chains.append(names)
    weights = pack({f"{name}/{k}": v for name, s in stages.items() for k, v in s.weights.items()})
    description = {
        "format": FORMAT,
        "provenance": contents.provenance,
        "chains": chains,
        "shares": contents.ensemble.shares,
        "prior_weight": contents.ensemble.prior_weight,
        "prior": contents.prior,
        "schema": contents.schema,
        "stages": {name: {"spec": s.spec, "info": s.info} for name, s in stages.items()},
        "weights": digest(weights),
    }
    (folder / WEIGHTS).write_bytes(weights)
    (folder / DESCRIPTION).write_text(json.dumps(description, indent=1))


def read(location: Location) -> Contents:
    folder = Folder(location)
    body = _description(folder)
    weights = folder.read(WEIGHTS) if folder.exists(WEIGHTS) else b""
    if digest(weights) != body["weights"]:
        raise InputError(f"{folder.name}: {WEIGHTS} is missing or damaged; copy the model again")
    arrays: dict[str, Arrays] = {name: {} for name in body["stages"]}
    for path, array in safetensors.numpy.load(weights).items():
        name, _, key = path.partition("/")
        arrays[name][key] = array
    stages = {
        name: Stage(each["spec"], arrays[name], {}, None, 0.0, 0.0, info=each["info"])
        for name, each in body["stages"].items()
    }
    chains = [[stages[name] for name in chain] for chain in body["chains"]]
    ensemble = Ensemble(chains, body["shares"], body["prior_weight"])
    return Contents(ensemble, body["schema"], body["prior"], body["provenance"])


def _description(folder: Folder) -> Json:
    if not folder.exists(DESCRIPTION):
        cause = "this is a run" if folder.exists("run.json") else "no model here"
        raise InputError(f"{folder.name}: {cause}; name the --out of a `raydib export`")
    body = folder.read_json(DESCRIPTION)
    if body["format"] > FORMAT:
        raise InputError(
            f"{folder.name}: this model has format {body['format']} and this raydib reads up to "
            f"{FORMAT}; upgrade raydib"
        )
    return body


@contextlib.contextmanager
def drafted(location: Location) -> Iterator[Path]:
    """A folder to fill. It appears at `location` whole or not at all, and replaces nothing."""
    out = Folder(location)
    taken = InputError(f"{out.name}: this exists already; name a new folder, or remove it")
    if _occupied(out):
        raise taken
    try:
        if out.local:
            out.local.parent.mkdir(parents=True, exist_ok=True)
        scratch = tempfile.TemporaryDirectory(PARTIAL, ".", out.local and out.local.parent)
    except OSError as error:
        raise InputError(f"{out.name}: cannot write here: {error.strerror}") from None
    with scratch as parent:
        draft = Path(parent, "model")  # unlike its parent, it has the usual permissions
        draft.mkdir()
        yield draft
        if _occupied(out):
            raise taken
        if out.local:
            draft.rename(out.local)
        else:  # an object store cannot rename, but without its description a folder is no model
            for file in sorted(draft.iterdir(), key=lambda file: file.name == DESCRIPTION):
                out.write(file.name, file.read_bytes())


def _occupied(out: Folder) -> bool:
    if out.local is None:
        return bool(out.sizes())
    return out.local.exists() and (not out.local.is_dir() or any(out.local.iterdir()))
