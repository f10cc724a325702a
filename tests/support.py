"""What many tests share: inputs, launching, and comparing run files."""

import os
import subprocess
import sys
from pathlib import Path

import h5py
import numpy as np


def ising(*, seed=1, ladder=None, run=None, **model):
    """A small input as a dict. `ladder` may be a list of temperatures."""
    ladder = [1.5, 2.0, 2.5, 3.2] if ladder is None else ladder
    return {
        "seed": seed,
        "model": model if "graph" in model else {"lattice": "square", "size": 4} | model,
        "ladder": ladder if isinstance(ladder, dict) else {"temperatures": list(ladder)},
        "run": {"sweeps": 2000, "warmup": 200} | (run or {}),
    }


def write_input(path, values):
    def line(key, value):
        return f"{key} = {str(value).lower() if isinstance(value, bool) else repr(value)}\n"

    tables = {name: table for name, table in values.items() if isinstance(table, dict)}
    text = "".join(line(key, value) for key, value in values.items() if key not in tables and value is not None)
    for name, table in tables.items():
        text += f"[{name}]\n" + "".join(line(*item) for item in table.items())
    path.write_text(text)
    return path


def command(*args):
    return [sys.executable, "-m", "mpt", *map(str, args)]


def mpt_command(*args, cwd=None, env=None, timeout=180):
    """Run the command as a user would. Pass `-n` for several ranks."""
    environment = os.environ | (env or {})
    return subprocess.run(command(*args), cwd=cwd, env=environment, timeout=timeout, capture_output=True, text=True)


def arrays(path):
    """Every array in a run file."""
    found = {}

    def collect(name, item):
        if isinstance(item, h5py.Dataset) and (
            not item.is_scale or Path(name).name in ("temperature", "field", "centre", "beta", "sample")
        ):
            found[name] = item[...]

    with h5py.File(path) as file:
        file.visititems(collect)
    return found


def assert_same_run(first, second):
    """Results and restart state agree bit for bit."""
    a, b = arrays(first), arrays(second)
    assert a.keys() == b.keys()
    assert "measured_sums" in a
    assert [name for name in a if a[name].shape != b[name].shape or not np.array_equal(a[name], b[name])] == []


def assert_agrees(estimate, exact):
    """Within four errors, which are small enough to mean something."""
    assert np.all(np.abs(estimate.mean - exact) < 4 * estimate.error)
    assert np.all(estimate.error < 0.1 * np.abs(exact))
