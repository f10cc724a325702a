"""Whole commands, start-up included: wall seconds, and the peak memory of the largest process."""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.timing import mpt_command
from mpt.parallel.launch import find_launcher
from mpt.parallel.library import find_library
from mpt.runfile import open_run

HEADERS = ("command", "seconds", "MB", "target")
INPUTS = Path(__file__).resolve().parents[1] / "inputs"
DEMO = INPUTS / "ising20.toml"


def cost(command, folder, turns=1, **variables):
    """The least seconds of a few turns, and the peak memory."""
    found = []
    for _ in range(turns):
        began, quiet = time.perf_counter(), subprocess.DEVNULL
        process = subprocess.Popen(command, cwd=folder, env=os.environ | variables, stdout=quiet, stderr=quiet)
        _, status, usage = os.wait4(process.pid, 0)
        assert status == 0, command
        found.append((time.perf_counter() - began, usage.ru_maxrss * 1024 / 1e6))
    return min(found)


def run(*settings, source=DEMO, more=("--overwrite",)):
    return mpt_command("run", source, "-o", "run.h5", *more, *(f"--set={setting}" for setting in settings))


def rows():
    tiny = run("model.size=4", "ladder.count=4", "run.sweeps=1000")
    with tempfile.TemporaryDirectory() as folder:
        yield "mpt --help", *cost(mpt_command("--help"), folder, 5), "0.3 s"
        yield (
            "mpt ladder, exact, L = 4096",
            *cost(mpt_command("ladder", DEMO, "--set=model.size=4096"), folder, 3),
            "1.5 s",
        )
        yield "tiny run, cold cache", *cost(tiny, folder, MPT_CACHE_DIR=f"{folder}/cache"), "20 s"
        yield "tiny run, warm cache", *cost(tiny, folder, 3), "2.5 s"
        yield (
            "mpt ladder, pilot on cubic 8",
            *cost(mpt_command("ladder", DEMO, "--set=model.lattice=cubic", "--set=model.size=8"), folder, 2),
            None,
        )
        yield (
            "21 replicas of 4096×4096, 200 sweeps",
            *cost(run("model.size=4096", "run.sweeps=200", "run.warmup=0"), folder),
            "1 GB",
        )
        yield "the paper's protocol, 1.2e8 moves", *cost(run(source=INPUTS / "sabo2008.toml"), folder), "30 s"
        with open_run(Path(folder, "run.h5")) as file:
            yield "one checkpoint of that", file.timing["checkpoint_seconds"], None, None
        script = f"import mpt; mpt.run({str(DEMO)!r}, 'run.h5', overwrite=True)"
        yield "demo from Python", *cost([sys.executable, "-c", script], folder, 2), None
        launcher = [find_launcher(find_library()), "-n", "2"]
        yield "demo under mpiexec -n 2", *cost([*launcher, *run()], folder, 2), "300 MB"
        yield "demo with -n 2", *cost([*run(), "-n", "2"], folder, 2), "300 MB"
        yield "the same, cold cache", *cost([*run(), "-n", "2"], folder, MPT_CACHE_DIR=f"{folder}/other"), None
        yield "demo on one rank", *cost(run(), folder, 2), "300 MB"
        long = mpt_command("run", DEMO, "--set=run.sweeps=1e7", "-o", "long.h5")
        yield "demo, 10 times longer", *cost(long, folder), None
        yield "its analysis", *cost(mpt_command("analyze", "long.h5"), folder, 2), "2 s"
        yield "its report", *cost(mpt_command("analyze", "long.h5", "--report=long.html"), folder, 2), "6 s"
        shutil.copy(Path(folder, "run.h5"), Path(folder, "demo.h5"))
        yield "resume the demo for one round", *cost(run("run.sweeps=1000010", more=()), folder), None
        yield "mpt status", *cost(mpt_command("status", "demo.h5"), folder, 3), None
        yield "mpt analyze", *cost(mpt_command("analyze", "demo.h5"), folder, 3), "2 s"
        yield ("mpt analyze --report", *cost(mpt_command("analyze", "demo.h5", "--report=demo.html"), folder, 2), "6 s")
