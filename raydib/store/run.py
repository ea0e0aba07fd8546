"""The layout of a run folder."""

from __future__ import annotations

import io
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
import safetensors.numpy

from raydib.errors import InputError
from raydib.store.files import Folder, Location
from raydib.store.records import Budget, Combination, Description, TrialRecord
from raydib.store.stages import Damaged, Manifest, StageStore, pack

if TYPE_CHECKING:
    import pandas as pd

FORMAT = 1
_TABLES = [f"{name}.parquet" for name in ("trials", "candidates", "pareto", "rounds")]
T = TypeVar("T")


class RunFolder:
    def __init__(self, location: Location) -> None:
        self.files = Folder(location)
        self.name = self.files.name
        self.stages = StageStore(self.files)

    @classmethod
    def open(cls, location: Location) -> RunFolder:
        run = cls(location)
        run.description  # noqa: B018  (refuses at once what is not a run)
        return run

    def holds_run(self) -> bool:
        return self.files.exists("run.json")

    def require_vacant(self) -> None:
        if self.holds_run():
            raise InputError(
                f"{self.name} already holds a run; `raydib resume` continues it, "
                "or give another --out"
            )
        if self.files.local and self.files.local.is_file():
            raise InputError(f"{self.name} is a file; --out names a folder")
        if taken := sorted(self.files.sizes().keys() & _TABLES):
            raise InputError(f"{self.name} already holds {taken[0]}; give another --out")

    def remove_unstarted(self) -> None:
        for name in (*_TABLES, "run.json", "budget.json", "validation.safetensors", "ray.log"):
            self.files.delete(name)

    @cached_property
    def description(self) -> Description:
        if not self.holds_run():
            raise InputError(f"{self.name}: no run here; name the --out of a `raydib search`")
        try:
            body = self.files.read_json("run.json")
            if (version := body.pop("format")) <= FORMAT:
                return Description(**body)
        except (ValueError, KeyError, TypeError) as error:
            raise InputError(f"{self.name}: run.json is damaged ({error})") from None
        raise InputError(
            f"{self.name}: this run has format {version} and this raydib reads up to {FORMAT}; "
            "upgrade raydib"
        )

    def describe(self, description: Description) -> None:
        self.files.write_json("run.json", {"format": FORMAT, **vars(description)})
        self.description = description

    def budget(self) -> Budget:
        return self._document("budget.json", lambda body: Budget(**body)) or Budget()

    def write_budget(self, budget: Budget) -> None:
        self.files.write_json("budget.json", vars(budget))

    def write_truth(self, labels: np.ndarray, prior: np.ndarray | None) -> None:
        arrays = {"labels": labels} if prior is None else {"labels": labels, "prior": prior}
        self.files.write("validation.safetensors", pack(arrays))

    @cached_property
    def truth(self) -> tuple[np.ndarray, np.ndarray | None]:
        """The validation rows' labels, and their prior."""
        arrays = safetensors.numpy.load(self.files.read("validation.safetensors"))
        return arrays["labels"], arrays.get("prior")

    def record(self, trial: int) -> TrialRecord | None:
        return self._document(f"trials/{trial:06d}.json", TrialRecord.from_json)

    def records(self) -> list[TrialRecord]:
        return self._documents("trials", TrialRecord.from_json)

    def write_record(self, record: TrialRecord) -> None:
        self.files.write_json(f"trials/{record.trial:06d}.json", record.to_json())

    def combinations(self) -> list[Combination]:
        return self._documents("combinations", lambda body: Combination(**body))

    def write_combination(self, combination: Combination) -> None:
        name = f"combinations/{combination.row['candidate']}.json"
        self.files.write_json(name, vars(combination))

    def _document(self, name: str, parse: Callable[[Any], T]) -> T | None:
        try:
            return parse(self.files.read_json(name))
        except (FileNotFoundError, ValueError):  # a power cut can leave a file empty
            return None

    def _documents(self, folder: str, parse: Callable[[Any], T]) -> list[T]:
        names = sorted(name for name in self.files.sizes(folder) if name.endswith(".json"))
        with ThreadPoolExecutor(1 if self.files.local else 32) as pool:
            found = pool.map(lambda name: self._document(f"{folder}/{name}", parse), names)
            return [document for document in found if document is not None]

    def lineage(self, key: str) -> list[Manifest]:
        """The manifests of the chain that ends at stage `key`, root first."""
        chain: list[Manifest] = []
        parent: str | None = key
        while parent:
            manifest = self.stages.manifest(parent)
            if manifest is None or (chain and chain[-1].parent_version != manifest.version):
                raise Damaged(f"stages/{parent}.json")
            chain.append(manifest)
            parent = manifest.parent
        return chain[::-1]

    def table(self, name: str, columns: Sequence[str] | None = None) -> pd.DataFrame:
        """One of trials, candidates, pareto, rounds and evaluation."""
        import pyarrow.parquet as pq

        content = io.BytesIO(self.files.read(f"{name}.parquet"))
        return pq.ParquetFile(content).read(columns).to_pandas()

    def write_table(self, name: str, table: pd.DataFrame) -> None:
        self.files.write(f"{name}.parquet", table.to_parquet(index=False))

    def candidate(self, name: str) -> pd.Series:
        """A candidate's row, by its id or by the start of it."""
        table = self.table("candidates")
        found = table[table["candidate"].str.startswith(name)]
        if len(found) != 1:
            cause = "no candidate is called" if found.empty else "several candidates start with"
            raise InputError(f"{self.name}: {cause} {name!r}; `raydib front` lists the best")
        return found.iloc[0]

    def members(self, candidate: pd.Series) -> list[tuple[pd.Series, float]]:
        """The rows of the single chains in a candidate, with their shares."""
        if candidate["method"] != "combine":
            return [(candidate, 1.0)]
        shares = self.files.read_json(f"combinations/{candidate['candidate']}.json")["members"]
        table = self.table("candidates").set_index("candidate", drop=False)
        return [(table.loc[name], share) for name, share in shares.items()]
