"""A real Slurm cluster of one node, from Debian's packages, without accounting.

Its daemons listen on every address, so they live in a network namespace that has only loopback. Its clients are
scripts in `bin/` that enter that namespace, and note each call.
"""

import getpass
import os
import shutil
import socket
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from tests.harness import require, wait_until

CLIENTS = ("sbatch", "squeue", "scancel", "scontrol", "sinfo")
_CONFIGURATION = """ClusterName=test
SlurmctldHost={host}(127.0.0.1)
SlurmUser={user}
SlurmdUser={user}
AuthInfo=socket={folder}/munge
StateSaveLocation={folder}/controller
SlurmdSpoolDir={folder}/node
SlurmctldPidFile={folder}/controller.pid
SlurmdPidFile={folder}/node.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
JobAcctGatherType=jobacct_gather/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0
ReturnToService=2
NodeName={host} NodeAddr=127.0.0.1 CPUs=4 RealMemory=16000
PartitionName=main Nodes=ALL Default=YES State=UP
"""


class SlurmCluster:
    def __enter__(self):
        require("unshare", "nsenter", "ip", "munged", "slurmctld", "slurmd", *CLIENTS)
        if os.geteuid():
            pytest.skip("Slurm's node daemon needs root")
        self.folder, self.host = Path(tempfile.mkdtemp(prefix="slurm-")), socket.gethostname().partition(".")[0]
        # The daemons do not come up while 127.0.0.1 is the only address.
        hold = "ip link set lo up && ip addr add 127.0.0.2/8 dev lo && echo up && exec cat"
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        self._processes = [holder := subprocess.Popen(["unshare", "--net", "sh", "-c", hold], **pipes)]
        if holder.stdout.readline() != b"up\n":
            pytest.skip("a network namespace cannot be made")
        self._enter = ["nsenter", f"--target={holder.pid}", "--net", "env", f"SLURM_CONF={self.folder}/slurm.conf"]
        self._lay_out()
        munge = {"key-file": "key", "socket": "munge", "seed-file": "seed", "pid-file": "munge.pid"}
        self._start("munged", "-F", "--force", *(f"--{flag}={self.folder / name}" for flag, name in munge.items()))
        wait_until((self.folder / "munge").exists)
        self._start("slurmctld", "-D")
        self._start("slurmd", "-D")
        wait_until(lambda: self.call("sinfo", "-h", "-o", "%t") == "idle")
        return self

    def __exit__(self, *_):
        self.call("scancel", "--me", "--signal=KILL", "--full")
        for process in reversed(self._processes):
            with suppress(psutil.Error), process:
                process.kill()
        shutil.rmtree(self.folder, ignore_errors=True)

    @property
    def path(self):
        """The `PATH` on which the clients reach this cluster."""
        return f"{self.folder}/bin:{os.environ['PATH']}"

    def call(self, client, *words):
        return subprocess.run([self.folder / "bin" / client, *words], capture_output=True, text=True).stdout.strip()

    def jobs(self, states="PENDING,RUNNING,COMPLETING"):
        return self.call("squeue", "-h", "-r", "-t", states, "-o", "%i").split()

    def calls(self, client):
        """The arguments of each call so far, those that only ask whether a job would be taken aside."""
        lines = (self.folder / "calls").read_text().splitlines()
        return [line for line in lines if line.startswith(f"{client} ") and "--test-only" not in line]

    def reset(self):
        self.call("scancel", "--me")
        wait_until(lambda: not self.jobs())
        (self.folder / "calls").write_text("")

    def _lay_out(self):
        for name in ("bin", "controller", "node"):
            (self.folder / name).mkdir()
        (self.folder / "key").write_bytes(os.urandom(256))
        (self.folder / "key").chmod(0o600)
        values = {"host": self.host, "user": getpass.getuser(), "folder": self.folder}
        (self.folder / "slurm.conf").write_text(_CONFIGURATION.format(**values))
        for client in CLIENTS:
            enter = " ".join([*self._enter, shutil.which(client)])
            script = self.folder / "bin" / client
            script.write_text(f'#!/bin/sh\necho "{client} $*" >> {self.folder}/calls\nexec {enter} "$@"\n')
            script.chmod(0o755)

    def _start(self, *argv):
        with (self.folder / f"{argv[0]}.log").open("wb") as log:
            env = {"PATH": os.environ["PATH"]}
            self._processes.append(subprocess.Popen([*self._enter, *argv], env=env, stdout=log, stderr=log))
