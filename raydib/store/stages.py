"""Stages and snapshots on storage, each checked against its digest when it is read."""

import json
from collections.abc import Container
from dataclasses import asdict, dataclass

import numpy as np
import safetensors.numpy

from raydib.digest import digest
from raydib.method import Arrays, Json, Snapshot, Stage
from raydib.store.files import PARTIAL, Folder

_HEAVY = ("weights", "state")


class Damaged(Exception):
    """A stored part is missing, cleaned away or not what its manifest says."""


@dataclass(frozen=True)
class Manifest:
    key: str
    # Of the content, which leaves out timings. Training again on a GPU may give another.
    version: str
    parent: str | None
    parent_version: str | None
    parts: dict[str, str]  # the digest of each part's file
    spec: Json
    seconds: float
    flops: float
    predict_seconds: float
    info: Json
    report: Json
    last: bool


_SHARED = Manifest.__dataclass_fields__.keys() & Stage.__dataclass_fields__.keys()


def pack(arrays: Arrays) -> bytes:
    # safetensors writes an array's buffer as it lies, whatever its strides.
    return safetensors.numpy.save({k: np.require(v, requirements="C") for k, v in arrays.items()})


def _seal(content: bytes) -> bytes:
    return digest(content).encode() + b"\n" + content


def _unseal(sealed: bytes) -> bytes:
    checksum, _, content = sealed.partition(b"\n")
    if checksum != digest(content).encode():
        raise Damaged
    return content


class StageStore:
    def __init__(self, folder: Folder) -> None:
        self._folder = folder

    def write(self, key: str, parent: Manifest | None, stage: Stage) -> Manifest:
        validation = {} if stage.validation is None else {"probabilities": stage.validation}
        arrays = {"weights": stage.weights, "state": stage.state, "validation": validation}
        parts = {}
        for part in arrays:
            content = pack(arrays[part])
            parts[part] = digest(content)
            self._folder.write(_part_name(key, part, parts[part]), content)
        parent_version = parent.version if parent else None
        manifest = Manifest(
            key=key,
            version=digest(parts, parent_version),
            parent=parent.key if parent else None,
            parent_version=parent_version,
            parts=parts,
            **{name: getattr(stage, name) for name in _SHARED},
        )
        # Last, so that a stage with a manifest is whole.
        body = json.loads(json.dumps(asdict(manifest)))
        self._folder.write_json(f"stages/{key}.json", {"checksum": digest(body), **body})
        return manifest

    def manifest(self, key: str) -> Manifest | None:
        try:
            body = self._folder.read_json(f"stages/{key}.json")
            return Manifest(**body) if body.pop("checksum") == digest(body) else None
        except (FileNotFoundError, ValueError, KeyError):
            return None

    def part(self, manifest: Manifest, part: str) -> Arrays:
        name = _part_name(manifest.key, part, manifest.parts[part])
        try:
            content = self._folder.read(name)
        except FileNotFoundError:
            raise Damaged(name) from None
        if digest(content) != manifest.parts[part]:
            raise Damaged(name)
        return safetensors.numpy.load(content)

    def validation(self, manifest: Manifest) -> np.ndarray | None:
        return self.part(manifest, "validation").get("probabilities")

    def read(self, manifest: Manifest, *, to_continue: bool) -> Stage:
        return Stage(
            weights=self.part(manifest, "weights"),
            state=self.part(manifest, "state") if to_continue else {},
            validation=self.validation(manifest) if to_continue else None,
            **{name: getattr(manifest, name) for name in _SHARED},
        )

    def intact(self, key: str) -> bool:
        try:
            manifest = self.manifest(key)
            return manifest is not None and all(
                self.part(manifest, part) is not None for part in manifest.parts
            )
        except Damaged:
            return False

    def with_weights(self) -> dict[str, int]:
        """The bytes in each stage that is finished and has not been cleaned."""
        sizes = self._folder.sizes("stages")
        weights = (name.split(".") for name in sizes if name.endswith(".safetensors"))
        return {
            words[0]: sizes[".".join(words)]
            for words in weights
            if words[1] == "weights" and f"{words[0]}.json" in sizes
        }

    def clean(self, keep: Container[str]) -> int:
        """Delete snapshots, and the weights of stages outside `keep`. Returns the bytes freed."""
        doomed = {f"snapshots/{n}": size for n, size in self._folder.sizes("snapshots").items()}
        for name, size in self._folder.sizes("stages").items():
            key, _, rest = name.partition(".")
            if name.endswith(PARTIAL) or (rest.startswith(_HEAVY) and key not in keep):
                doomed[f"stages/{name}"] = size
        keys = {name.removeprefix("stages/").partition(".")[0] for name in doomed}
        for name in doomed:
            self._folder.delete(name)
        # Afterwards, because the disk may have been full.
        self._folder.write_json("cleaned.json", sorted(keys | self.cleaned()))
        return sum(doomed.values())

    def cleaned(self) -> set[str]:
        """The stages whose weights were deleted on purpose."""
        known = self._folder.exists("cleaned.json")
        return set(self._folder.read_json("cleaned.json") if known else ())

    def discard(self, key: str) -> None:
        self._folder.delete(f"stages/{key}.json")

    def write_snapshot(self, name: str, snapshot: Snapshot) -> None:
        head = {"epoch": snapshot.epoch, "info": snapshot.info, "seconds": snapshot.seconds}
        content = json.dumps(head).encode() + b"\n" + pack(snapshot.arrays)
        self._folder.write(f"snapshots/{name}", _seal(content))

    def snapshot(self, name: str) -> Snapshot | None:
        try:
            head, _, arrays = _unseal(self._folder.read(f"snapshots/{name}")).partition(b"\n")
        except (FileNotFoundError, Damaged):
            return None
        return Snapshot(arrays=safetensors.numpy.load(arrays), **json.loads(head))

    def delete_snapshot(self, name: str) -> None:
        self._folder.delete(f"snapshots/{name}")


def _part_name(key: str, part: str, checksum: str) -> str:
    # Named by content, so that a new version never overwrites what a manifest points to.
    return f"stages/{key}.{part}.{checksum[:8]}.safetensors"
