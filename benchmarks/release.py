"""Whole runs of local moves on one core, beside release 0.1.0 from the git history, in updates a nanosecond."""

import os
import pickle
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

import numpy as np

from benchmarks.rates import built, fresh, graph, lattice
from benchmarks.timing import sweep_rates

RELEASE, ROOT = "412a42b", Path(__file__).resolve().parents[1]
HEADERS = ("case", "now", "0.1.0", "ratio", "target")
FERROMAGNET, GLASS = np.linspace(1.5, 3.5, 21), np.geomspace(0.8, 2.0, 16)
# Each tree answers in a process of its own, with the seconds that its own benchmark gives.
WORKER = """
import pickle, sys
from benchmarks.timing import sampling_seconds
while sys.stdin.buffer.peek():
    print(sampling_seconds(pickle.load(sys.stdin.buffer)), flush=True)
"""


def cases():
    for size in 64, 65, 128, 130, 256, 1000, fresh(64, 700):
        yield *lattice("square", size), FERROMAGNET, {}, 1.5
    for size in 4, 20:
        yield *lattice("square", size), FERROMAGNET, {}, 0.95
    yield *lattice("square", 20), FERROMAGNET, {"sweeps_per_round": 1}, 0.95
    yield *lattice("square", 64, field=0.3), FERROMAGNET, {}, 0.95
    for name, size in ("chain", 1001), ("triangular", 64), ("honeycomb", 38), ("cubic", 7), ("cubic", 16):
        yield *lattice(name, size), FERROMAGNET, {}, 0.95
    yield *lattice("hypercubic", [6] * 4), FERROMAGNET, {}, 0.95
    for size in 4, 8, 16:
        yield *lattice("cubic", size, coupling="bimodal"), GLASS, {"copies": 2}, 0.95
    for name, size in ("square", 10), ("square", 17), ("cubic", 7), ("cubic", 10), ("cubic", 40):
        yield *lattice(name, size, coupling="gaussian"), GLASS, {"copies": 2}, 0.95
    for sites, degree in (800, 4), (9000, 6), (800, 48), (1000, 999):
        yield *graph(sites, degree), GLASS * np.sqrt(degree) / 2, {}, 0.95


def timer(worker, table, ladder, run):
    def seconds(sweeps):
        values = {"seed": 1, "model": table, "ladder": {"temperatures": ladder}, "run": run | {"sweeps": sweeps}}
        pickle.dump(values, worker.stdin)
        worker.stdin.flush()
        return float(worker.stdout.readline())

    return seconds


def rows(only=""):
    with ExitStack() as stack:
        old, found = stack.enter_context(tempfile.TemporaryDirectory()), []
        subprocess.run(["tar", "-x"], input=subprocess.check_output(["git", "archive", RELEASE], cwd=ROOT), cwd=old)
        pipes, command = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}, [sys.executable, "-c", WORKER]
        workers = [
            stack.enter_context(subprocess.Popen(command, cwd=tree, env=os.environ | {"PYTHONPATH": ""}, **pipes))
            for tree in (ROOT, old)
        ]
        for name, table, ladder, run, target in (case for case in cases() if only in case[0]):
            runs = run | {"warmup": 0, "clusters": "none"}, run | {"warmup": 0}  # the release has no clusters
            rates = sweep_rates(*map(timer, workers, [table] * 2, [ladder] * 2, runs))
            now, then = rates * built(table).sites * len(ladder) * run.get("copies", 1) / 1e9
            found.append((f"{name} {run or ''}".strip(), now, then, now / then, target))
        return sorted(found, key=lambda row: row[3] / row[4])
