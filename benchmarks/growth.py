"""Time and memory at a usual size and at ten times that, as whole commands with their start-up."""

import tempfile
from pathlib import Path

import numpy as np

from benchmarks.commands import INPUTS, cost, run
from benchmarks.timing import mpt_command

HEADERS = ("what grows", "usual size", "seconds", "MB", "tenfold: seconds", "tenfold: MB")


def lattice(sites, _):
    return run(f"model.size=[1000, {sites // 1000}]", "run.sweeps=1000", "run.warmup=0")


def ladder(rungs, _):
    return run(f"ladder.count={rungs}", "run.sweeps=200_000")


def analysis(rungs, folder, size=20):
    """Of a small system, whose rungs all overlap."""
    settings = f"model.size={size}", f"ladder.count={rungs}", "run.sweeps=64", "run.warmup=64"
    cost(run(*settings, "run.sweeps_per_round=1"), folder)
    return mpt_command("analyze", "run.h5")


def spread_analysis(rungs, folder):
    """Of a system that grows with the ladder, so that each rung overlaps a fixed number of others."""
    return analysis(rungs, folder, rungs // 16)


def campaign(samples, _):
    return run(f"model.samples={samples}", "run.sweeps=2000", "run.warmup=1000", source=INPUTS / "glass3d.toml")


def graph(edges, folder):
    generator, sites = np.random.default_rng(1), edges // 5
    first = np.arange(edges) % sites
    second = (first + 1 + np.arange(edges) // sites * 1000 + generator.integers(1000, size=edges)) % sites
    np.savetxt(Path(folder, "edges.txt"), np.c_[first, second, generator.normal(size=edges)], "%d %d %.6f")
    return run(f"model.graph='{folder}/edges.txt'", "run.sweeps=100", "run.warmup=0", source=INPUTS / "maxcut.toml")


def table(lines, folder):
    temperatures = np.linspace(1, 300, lines)
    np.savetxt(Path(folder, "table.csv"), np.c_[temperatures, np.sqrt(temperatures)], "%.6f", ",", header="T,C")
    return mpt_command("ladder", "--table=table.csv", "--t-min=2", "--t-max=290", "--count=21")


def rows():
    cases = {
        "sites": (10**6, lattice),
        "rungs": (40, ladder),
        "rungs to analyse": (400, analysis),
        "rungs to analyse, with the side": (400, spread_analysis),
        "samples": (1000, campaign),
        "edges": (10**5, graph),
        "table rows": (10**4, table),
    }
    with tempfile.TemporaryDirectory() as folder:
        for name, (size, command) in cases.items():
            yield (name, size, *cost(command(size, folder), folder, 2), *cost(command(10 * size, folder), folder))
