"""Jobs to interrupt: in this process, and as the commands that users type."""

import json
import os
import random
import signal
import subprocess
import time
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

import h5py
import psutil

from mpt.driver.job import Options, run_job
from mpt.runfile.status import read_status
from mpt.tempering.simulation import Simulation
from tests.support import assert_same_run, command, ising

ENDLESS = {"sweeps": 10**12}


def toy(**options):
    return ising(**options) | {"model": {"kind": f"{Path(__file__).with_name('toy.py')}:Toy"}}


def glass(samples, **run):
    return ising(coupling="bimodal", samples=samples, run={"copies": 2} | run)


def run(values, path, **options):
    """A watched job has short epochs, so that the watcher can act near the sweep that it wants."""

    def short_epoch(simulation, epoch=Simulation.epoch):
        simulation._epoch_sweeps = min(simulation._epoch_sweeps, 197)
        epoch(simulation)

    with patch.object(Simulation, "epoch", short_epoch) if "watch" in options else nullcontext():
        return run_job(values, Options(path, **options))


def files():
    return sorted(path.name for path in Path().iterdir())


class Killed(BaseException):
    """Leaves a job with no last checkpoint."""


def at(stage, sweeps, action=lambda: signal.raise_signal(signal.SIGUSR1)):
    """A watcher that acts once a stage has done this many sweeps."""
    return lambda progress: action() if progress.stage == stage and progress.done >= sweeps else None


def kill():
    raise Killed


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.002)


class Job:
    """A command that is running."""

    def __init__(self, process):
        self.process, self.family = process, []

    def wait_for(self, condition):
        def ready():
            assert self.process.poll() is None, self.process.communicate()
            return condition()

        wait_until(ready)
        self.family = psutil.Process(self.process.pid).children(recursive=True)

    def rank(self, number):
        for child in self.family:
            if str(number) in map(child.environ().get, ("PMI_RANK", "OMPI_COMM_WORLD_RANK")):
                return child
        raise LookupError(number)

    def survivors(self):
        found = []
        for child in self.family:
            with suppress(psutil.NoSuchProcess):
                found += [child] * (child.is_running() and child.status() != psutil.STATUS_ZOMBIE)
        return found

    def finish(self, seconds=20):
        """The exit status, standard output and standard error of a job that must leave no process."""
        output, errors = self.process.communicate(timeout=seconds)
        wait_until(lambda: not self.survivors(), 10)
        return self.process.returncode, output, errors


@contextmanager
def started(*arguments, env=None):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    options = {"env": os.environ | (env or {}), "start_new_session": True}
    with subprocess.Popen(command(*arguments), **pipes, **options) as process:
        job = Job(process)
        try:
            yield job
        finally:
            process.kill()
            for child in job.survivors():
                child.kill()


class Toll(NamedTuple):
    kills: int
    in_writes: int


def kill_repeatedly(source, path, rank_counts, longest=0.3):
    """Start a job on each number of ranks, and SIGKILL it up to `longest` seconds after its first checkpoint.

    In turn the kill hits the command, one rank, and all ranks.
    """
    chance, kills, in_writes = random.Random(1), 0, 0

    def written(pattern):
        with suppress(FileNotFoundError):
            return any(file.stat().st_mtime > began for file in path.parent.rglob(pattern))

    for turn, ranks in enumerate(rank_counts):
        began = time.time()
        with started("run", source, "-o", path, "-n", ranks, "--checkpoint-every", "0.01s") as job:
            job.wait_for(lambda: written("*.h5"))
            victims = [job.process]
            if ranks > 1 and turn % 3:
                victims = list(map(job.rank, [chance.randrange(ranks)] if turn % 3 == 1 else range(ranks)))
            time.sleep(chance.uniform(0, longest))
            for victim in victims:
                with suppress(psutil.NoSuchProcess):
                    victim.kill()
            kills += job.finish()[0] != 0
        in_writes += written("*.writing")
        wait_until(lambda: not read_status(path).running, 10)
    return Toll(kills, in_writes)


def ended_soon(values, path):
    """Give an endless run an end just ahead, in its file too."""
    values = values | {"run": values["run"] | {"sweeps": read_status(path).sweeps_done + 1000}}
    with h5py.File(path, "r+") as file:
        stored = json.loads(file.attrs["input"])
        stored["run"]["sweeps"] = values["run"]["sweeps"]
        file.attrs["input"] = json.dumps(stored)
    return values


def assert_as_unbroken(values, path):
    """Finish the run in `path`, and compare it with one made in one go on one rank."""
    unbroken = path.with_name("unbroken.hdf")
    assert run(values, path).complete and run(values, unbroken, overwrite=True).complete
    assert_same_run(path, unbroken)
