"""A folder on a disk, a shared mount or an object store, in which every write is atomic."""

import contextlib
import json
import os
import uuid
from pathlib import Path
from typing import Any

import pyarrow as pa
from pyarrow import fs

from raydib.errors import InputError

Location = str | os.PathLike[str]
PARTIAL = ".partial"


class Folder:
    def __init__(self, location: Location) -> None:
        self.name = str(location)  # as the user wrote it
        self._fs: fs.FileSystem
        if "://" in self.name:
            if "@" in self.name.partition("?")[0] and ":" in self.name.split("/")[2]:
                # The name is printed, and written into reports.
                raise InputError("the run's URI holds a secret; put it in AWS_* variables instead")
            try:
                self._fs, root = fs.FileSystem.from_uri(self.name)
            except (pa.ArrowException, OSError) as error:
                raise InputError(f"{self.name}: {error}") from None
            self.location = self.name
        else:
            self._fs = fs.LocalFileSystem()
            root = self.location = str(Path(location).expanduser().resolve())
        self._root = root.rstrip("/")
        self.local = Path(root) if isinstance(self._fs, fs.LocalFileSystem) else None

    def __reduce__(self) -> tuple[type, tuple[str]]:
        # Each node connects with its own credentials; the driver's never travel.
        return Folder, (self.location,)

    def _path(self, name: str) -> str:
        return f"{self._root}/{name}".rstrip("/")

    def exists(self, name: str = "") -> bool:
        return self._fs.get_file_info(self._path(name)).type != fs.FileType.NotFound

    def read(self, name: str) -> bytes:
        with self._fs.open_input_file(self._path(name)) as file:
            return file.read()

    def write(self, name: str, content: bytes) -> None:
        path = self._path(name)
        if self.local is None:  # an object appears whole or not at all
            return self._put(path, content)
        self._fs.create_dir(path.rpartition("/")[0])
        partial = f"{path}.{uuid.uuid4().hex[:8]}{PARTIAL}"
        try:
            self._put(partial, content)
            return self._fs.move(partial, path)
        except BaseException:
            Path(partial).unlink(missing_ok=True)
            raise

    def _put(self, path: str, content: bytes) -> None:
        with self._fs.open_output_stream(path, compression=None) as file:
            file.write(content)

    def read_json(self, name: str) -> Any:
        return json.loads(self.read(name))

    def write_json(self, name: str, value: Any) -> None:
        self.write(name, json.dumps(value).encode())

    def delete(self, name: str) -> None:
        with contextlib.suppress(FileNotFoundError):
            self._fs.delete_file(self._path(name))

    def sizes(self, folder: str = "") -> dict[str, int]:
        """The bytes in each file directly under `folder`, by base name."""
        found = self._fs.get_file_info(fs.FileSelector(self._path(folder), allow_not_found=True))
        return {info.base_name: info.size for info in found if info.is_file}
