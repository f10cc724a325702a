"""How rates are measured. Other work on a machine only adds time, so each figure is the best of a few."""

import logging
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from unittest.mock import patch

import numpy as np

from mpt.driver.job import Options, run_job
from mpt.runfile import open_run

SECONDS = 0.4  # the least that a timed run takes
TURNS = 3

logging.getLogger("mpt").setLevel(logging.ERROR)


def seconds(function, *args, **options):
    start = time.perf_counter()
    function(*args, **options)
    return time.perf_counter() - start


def sampling_seconds(values, **run):
    """The time from a run's first sweep to its last, with measurements, exchanges and checkpoints.

    Control replicas end with the warm-up, and so belong to the start-up. They are left out.
    """
    with tempfile.TemporaryDirectory() as folder, patch("mpt.tempering.simulation.has_controls", return_value=False):
        path = Path(folder, "run.h5")
        run_job(values | {"run": values.get("run", {}) | run}, Options(path))
        with open_run(path) as file:
            return file.timing["seconds"]


def timed(function):
    return lambda sweeps: seconds(function, sweeps)


def sweep_rates(*timers):
    """Sweeps a second for each function from sweeps to seconds.

    The difference between a long run and one of ten sweeps leaves out the start-up. The functions take
    turns, so that they meet the same noise.
    """
    lengths = []
    for timer in timers:
        short, sweeps = min(timer(10), timer(10)), 20
        # A start-up that fills memory varies widely, so the sweeps must outlast it well.
        while (extra := timer(sweeps) - short) < max(SECONDS, 1.5 * short):
            sweeps = int(sweeps * np.clip(1.3 * max(SECONDS, 1.5 * short) / max(extra, short / 4), 1.5, 30))
        lengths.append(sweeps)

    def turn(timer, sweeps):
        """A run is slower if another program had the memory before it, so the long one stands between short ones."""
        before, long = timer(10), timer(sweeps)
        return min(before, timer(10)), long

    turns = [list(map(turn, timers, lengths)) for _ in range(TURNS)]
    short, long = np.min(turns, axis=0).T
    return (np.array(lengths) - 10) / (long - short)


def mpt_command(*args):
    return [sys.executable, "-m", "mpt", *map(str, args)]


def run_command(command, **options):
    return subprocess.run(command, check=True, capture_output=True, text=True, **options).stdout
