"""A Slurm of two nodes on loopback, for the length of the tests. tests/cluster/run.sh prepares for it."""

import os
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import pytest

CONFIGURATION = """\
ClusterName=test
SlurmctldHost=localhost
SlurmUser=root
AuthInfo=socket={home}/munge.socket,cred_expire=10
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SchedulerParameters=sched_interval=1,batch_sched_delay=0
SlurmdParameters=config_overrides
MailProg=/bin/true
ReturnToService=2
StateSaveLocation={home}/state
SlurmctldPidFile={home}/slurmctld.pid
SlurmdSpoolDir={home}/spool-%n
TmpFS={home}/spool-%n
SlurmdPidFile={home}/%n.pid
NodeName=one NodeHostname=localhost NodeAddr=127.0.0.1 Port=17001 CPUs=2 RealMemory=4000
NodeName=two NodeHostname=localhost NodeAddr=127.0.0.1 Port=17002 CPUs=2 RealMemory=4000
PartitionName=all Nodes=one,two Default=YES State=UP
"""


class Slurm:
    def __init__(self, configuration):
        path = f"{Path(sys.executable).parent}:{os.environ['PATH']}:/usr/sbin"
        self.environment = os.environ | {"SLURM_CONF": str(configuration), "PATH": path}

    def __call__(self, *command, cwd=None, check=True):
        options = {"env": self.environment, "capture_output": True, "text": True, "timeout": 120}
        done = subprocess.run(list(map(str, command)), cwd=cwd, **options)
        assert not (check and done.returncode), done.stderr
        return done.stdout.strip()

    def wait_for(self, condition, seconds):
        deadline = time.monotonic() + seconds
        while not condition():
            assert time.monotonic() < deadline, self("squeue", check=False)
            time.sleep(0.5)

    def drain(self, seconds):
        self.wait_for(lambda: not self("squeue", "--noheader"), seconds)


def pytest_runtest_setup():
    if "MPT_TEST_CLUSTER" not in os.environ:
        pytest.skip("run by 'make test-cluster'")


@pytest.fixture
def slurm(cluster):
    yield cluster
    cluster("scancel", "--partition=all")  # a test that fails leaves no job for the next to wait for


@pytest.fixture(scope="session")
def cluster():
    with ExitStack() as stack:
        home = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="mpt-slurm-")))
        home.chmod(0o755)  # munged insists
        (home / "slurm.conf").write_text(CONFIGURATION.format(home=home))
        slurm = Slurm(home / "slurm.conf")

        def daemon(*command):
            process = subprocess.Popen(command, env=slurm.environment)
            stack.callback(process.wait, 30)
            stack.callback(process.terminate)

        slurm("mungekey", "--create", "--keyfile", home / "munge.key-file")
        files = [f"--{name}={home}/munge.{name}" for name in ("socket", "key-file", "pid-file", "seed-file")]
        daemon("munged", "--foreground", *files)
        slurm.wait_for((home / "munge.socket").exists, 30)
        daemon("slurmctld", "-D")
        for node in "one", "two":
            daemon("slurmd", "-D", "-N", node)
        slurm.wait_for(lambda: slurm("sinfo", "-h", "-o", "%D %T", check=False) == "2 idle", 60)
        yield slurm
