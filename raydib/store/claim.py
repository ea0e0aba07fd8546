"""One driver at a time: a claim on the run folder that ends with its process."""

import socket
import threading
import time
import uuid
from types import TracebackType

import psutil

from raydib.digest import digest
from raydib.errors import InputError, RunError
from raydib.method import Json
from raydib.store.files import Folder

_FILE = "driver.json"
BEAT_SECONDS = 3.0
STALE_SECONDS = 30.0


def _read(folder: Folder) -> Json | None:
    try:
        return folder.read_json(_FILE)
    except (FileNotFoundError, ValueError):
        return None


def holder(folder: Folder) -> Json | None:
    """The claim of the driver that seems to be at work here, if any."""
    claim = _read(folder)
    if claim is None:
        return None
    if claim["host"] != socket.gethostname():
        return claim if time.time() - claim["beat"] < STALE_SECONDS else None
    try:
        process = psutil.Process(claim["pid"])
        # A recycled process id has another start time, and a copied folder another place.
        same = abs(process.create_time() - claim["started"]) < 2
        alive = same and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return None
    return claim if alive and claim["place"] == digest(folder.location) else None


class Claim:
    def __init__(self, folder: Folder) -> None:
        self._folder = folder
        process = psutil.Process()
        self._mine = {
            "id": uuid.uuid4().hex,
            "host": socket.gethostname(),
            "pid": process.pid,
            "started": process.create_time(),
            "place": digest(folder.location),
        }
        self._ended = threading.Event()
        self._heart = threading.Thread(target=self._beat, daemon=True)
        self.lost = False

    def require_free(self) -> None:
        first = holder(self._folder)
        # Only a change of heartbeat shows that a driver on another machine still lives.
        while other := holder(self._folder):
            if other["host"] == self._mine["host"] or other != first:
                raise InputError(
                    f"{self._folder.name}: a search is running here "
                    f"(process {other['pid']} on {other['host']}); stop it first"
                )
            time.sleep(0.5)

    def __enter__(self) -> "Claim":
        self.require_free()
        self._write()
        self._heart.start()
        return self

    def __exit__(self, kind: type | None, error: object, trace: TracebackType | None) -> None:
        self._ended.set()
        self._heart.join()
        if not self._taken():
            self._folder.delete(_FILE)

    def confirm(self) -> None:
        """Object stores have no locks: of two drivers that began together, the later one stays."""
        if self.lost or self._taken():
            self.lost = True
            raise RunError(f"{self._folder.name}: another search has taken over this run")

    def _taken(self) -> bool:
        claim = _read(self._folder)
        return claim is not None and claim["id"] != self._mine["id"]

    def _write(self) -> None:
        self._folder.write_json(_FILE, {**self._mine, "beat": time.time()})

    def _beat(self) -> None:
        while not self._ended.wait(BEAT_SECONDS):
            try:
                self.confirm()
                self._write()
            except RunError:
                return
            except OSError:
                continue  # the search meets the same fault, and reports it
