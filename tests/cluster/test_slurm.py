"""cluster/slurm.sh under a Slurm that the tests start for themselves."""

import os
import re
import shutil
import signal
import subprocess
from pathlib import Path

import pandas as pd
import psutil
import pytest

from tests.cluster.machine import FILES, SPACE, machine

PROGRAMS = "munged", "slurmctld", "slurmd", "sbatch", "ip", "unshare", "nsenter"

CONFIG = """
ClusterName=test
SlurmctldHost=localhost
SlurmUser=root
# A requeued job waits for its credential to expire.
AuthInfo=socket={folder}/munge,cred_expire=5
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool-%n
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd-%n.pid
PlugStackConfig={folder}/plugstack.conf
MailProg=/bin/true
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
SchedulerParameters=sched_interval=1,sched_min_interval=0,batch_sched_delay=0
SlurmdParameters=config_overrides
NodeName=one NodeHostname=localhost Port=7001 CPUs=1 RealMemory=8192
NodeName=two NodeHostname=localhost Port=7002 CPUs=1 RealMemory=8192
PartitionName=all Nodes=ALL Default=YES
"""
ENDLESS = """
data: {name: digits}
methods: {logitboost: {rounds: 8, leaves: 2, learning_rate: {low: 0.01, high: 0.5}}}
search: {sampler: random, trials: 100000}
"""


@pytest.fixture(scope="module")
def slurm():
    if not all(map(shutil.which, PROGRAMS)):
        pytest.skip("needs Debian's munge, slurmctld, slurmd, slurm-client and iproute2")
    if os.geteuid() or subprocess.run(["unshare", "--net", "--uts", "true"]).returncode:
        pytest.skip("needs root, and the right to make a network namespace")
    with machine() as here:
        here.isolate()  # srun listens on every interface
        folder = here.folder
        (folder / "slurm.conf").write_text(CONFIG.format(folder=folder))
        here.env["SLURM_CONF"] = str(folder / "slurm.conf")
        (folder / "munge.key").touch(0o600)
        (folder / "munge.key").write_bytes(os.urandom(128))
        files = (f"--{name}-file={folder}/munge.{name}" for name in ("key", "pid", "seed"))
        # Forced, since munged wants every user to reach its socket, and this folder is private.
        here.start("munged", "--foreground", "--force", f"--socket={folder}/munge", *files)
        here.until((folder / "munge").exists)
        here.start("slurmctld", "-D")
        for node in ("one", "two"):
            here.start("slurmd", "-D", "-N", node)
        here.until(lambda: here.run("sinfo", "--Node", check=False).stdout.count("idle") == 2)
        yield here


def submit(slurm, *arguments, nodes=1, **env):
    shape = f"--nodes={nodes}", "--cpus-per-task=1", f"--output={slurm.folder}/job%j.log"
    done = slurm.run("sbatch", "--parsable", *shape, FILES / "slurm.sh", *arguments, **env)
    return done.stdout.strip()


def ended(slurm, job):
    """The job's fields, once it is over."""
    fields = dict(re.findall(r"(\w+)=(\S*)", slurm.run("scontrol", "show", "job", job).stdout))
    return fields if fields["JobState"] in ("COMPLETED", "FAILED", "CANCELLED") else None


def trials(run):
    table = run / "trials.parquet"
    return pd.read_parquet(table) if table.exists() else pd.DataFrame({"status": []})


def test_the_warning_signal_requeues_the_job_and_the_search_goes_on(slurm, tmp_path):
    (space := tmp_path / "space.yaml").write_text(ENDLESS)
    run, daemons = tmp_path / "the run", slurm.processes()
    job = submit(slurm, space, run)
    slurm.until(lambda: "complete" in set(trials(run)["status"]) or ended(slurm, job))
    before = trials(run).query("status == 'complete'")
    commands = slurm.commands()
    head = next(each for each, line in commands.items() if "start --block" in line).environ()
    space.write_text(SPACE)  # which the second start reads, and can finish
    slurm.run("scancel", "--batch", "--signal=USR1", job)

    fields = slurm.until(lambda: ended(slurm, job))
    assert (fields["JobState"], fields["Restarts"]) == ("COMPLETED", "1"), slurm.logs()
    log = (slurm.folder / f"job{job}.log").read_text()
    assert "Stopped after" in log and "SIGTERM received" not in log  # Ray's report of a crash
    after = trials(run).query("status == 'complete'")
    assert set(after["leaves"]) == {2, 4, 8}
    assert set(before["finished_at"]) < set(after["finished_at"])

    assert head["RAY_AUTH_MODE"] == "token" and len(head["RAY_AUTH_TOKEN"]) == 64
    assert not [line for line in commands.values() if head["RAY_AUTH_TOKEN"] in line]
    assert not Path(head["RAY_TMPDIR"]).exists()
    slurm.until(lambda: slurm.processes() <= daemons, seconds=20)


# Ray lets no second node join on loopback, so these record what each node is asked to do.
STAND_IN = """#!/bin/bash
trap 'exit 143' TERM
if [[ $* == *--head* ]]; then
  mkdir "$RAY_TMPDIR/ray" && echo 127.0.0.1:1234 >"$RAY_TMPDIR/ray/ray_current_cluster"
fi
echo "$$ $RAY_AUTH_TOKEN $*" >"$0.$SLURMD_NODENAME"
while :; do sleep 0.1; done
"""


def on_two_nodes(slurm, folder, **env):
    """Returns the job, and the process id, token and arguments of its head, worker and search."""
    for name in ("ray", "raydib"):
        (folder / name).touch(0o700)
        (folder / name).write_text(STAND_IN)
    path = f"{folder}:{slurm.env['PATH']}"
    job = submit(slurm, "space.yaml", "run", "--trials", "9", nodes=2, PATH=path, **env)
    records = [folder / name for name in ("ray.one", "ray.two", "raydib.one")]
    slurm.until(lambda: all(each.exists() and each.read_text() for each in records), seconds=60)
    return job, [each.read_text().strip().split(maxsplit=2) for each in records]


def test_other_nodes_join_the_head_and_the_job_fails_without_them(slurm, tmp_path):
    job, (head, worker, search) = on_two_nodes(slurm, tmp_path)
    assert head[1] == worker[1] == search[1]
    assert worker[2].endswith("--address=127.0.0.1:1234") and "--head" not in worker[2]
    assert search[2] == "search space.yaml --out run --resume --address 127.0.0.1:1234 --trials 9"
    os.kill(int(worker[0]), signal.SIGKILL)
    fields = slurm.until(lambda: ended(slurm, job))
    assert (fields["JobState"], fields["Restarts"]) == ("FAILED", "0")


@pytest.mark.parametrize(
    ("options", "requeues", "state"),
    [((), "50", "CANCELLED"), (("--batch", "--signal=USR1"), "0", "FAILED")],
    ids=["cancelled", "out of requeues"],
)
def test_a_job_that_is_not_to_go_on_is_not_requeued(slurm, tmp_path, options, requeues, state):
    job, (head, _, _) = on_two_nodes(slurm, tmp_path, RAYDIB_REQUEUES=requeues)
    scratch = Path(psutil.Process(int(head[0])).environ()["RAY_TMPDIR"])
    slurm.run("scancel", *options, job)
    fields = slurm.until(lambda: ended(slurm, job))
    assert (fields["JobState"], fields["Restarts"]) == (state, "0")
    assert not scratch.exists()
