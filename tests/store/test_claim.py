import shutil
import subprocess
import sys
import threading
import time

import pytest

from raydib.errors import InputError, RunError
from raydib.store import claim
from raydib.store.claim import Claim, holder
from raydib.store.files import Folder

HOLD = """
import sys
from raydib.store.claim import Claim
from raydib.store.files import Folder
with Claim(Folder(sys.argv[1])):
    print(flush=True)
    input()
"""


def test_a_live_driver_blocks_and_a_killed_one_does_not(tmp_path):
    run, pipe = tmp_path / "run", subprocess.PIPE
    with subprocess.Popen([sys.executable, "-c", HOLD, run], stdin=pipe, stdout=pipe) as driver:
        driver.stdout.readline()
        with pytest.raises(InputError, match=f"process {driver.pid}"), Claim(Folder(run)):
            pass
        assert holder(Folder(shutil.copytree(run, tmp_path / "copy"))) is None
        driver.kill()
    assert holder(Folder(run)) is None


def elsewhere(folder):
    folder.write_json("driver.json", {"id": "x", "host": "other", "pid": 1, "beat": time.time()})


def test_a_driver_elsewhere_is_known_by_its_heartbeat(tmp_path, monkeypatch):
    monkeypatch.setattr(claim, "STALE_SECONDS", 1.5)
    folder = Folder(tmp_path)
    elsewhere(folder)
    threading.Timer(0.2, elsewhere, [folder]).start()
    with pytest.raises(InputError, match="on other"), Claim(folder):
        pass
    with Claim(folder):  # the heartbeat has stopped
        assert holder(folder)["host"] != "other"


def test_a_driver_that_is_displaced_stops(tmp_path):
    with Claim(Folder(tmp_path)) as mine:
        elsewhere(Folder(tmp_path))
        with pytest.raises(RunError, match="taken over"):
            mine.confirm()
    assert holder(Folder(tmp_path))["host"] == "other"
