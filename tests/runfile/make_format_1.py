"""How format-1.tar.xz was made. It needs release 0.1.0 on PYTHONPATH, and an empty folder such as /tmp/run to run in.

Each kind of run gets a folder with its input, its run file as a signal left it, and what the release said of that file.
"""

import hashlib
import json
import math
import tarfile
from pathlib import Path

import numpy as np

import mpt
from mpt.runfile.status import read_status
from tests.driver.jobs import at, run
from tests.support import arrays, ising, write_input

GRAPH = "5 7\n1 2 0.7\n2 3 -1.3\n3 4 0.4\n4 5 1.1\n1 5 -0.6\n2 4 0.9\n3 3 0.25\n"
STIFF = "1 2 -100\n1 1 1\n2 3 -1\n3 4 1\n"
WELLS = """\
from numba import njit

import mpt


class Wells(mpt.Model):
    step_size = 1.0
    observables = {"square": (), "place": (2,)}

    def __init__(self, depth: float):
        self.sites, self.depth = 2, depth

    def initial(self, rng):
        return {"x": rng.uniform(-1, 1, self.sites)}

    @njit
    def energy(self, state):
        return self.depth * ((state.x[0] ** 2 - 1) ** 2 + (state.x[1] ** 2 - 1) ** 2)

    @njit
    def sweep(self, state, beta, rng, step):
        change, accepted = 0.0, 0
        for i in range(self.sites):
            new = state.x[i] + rng.uniform(-step, step)
            cost = self.depth * ((new**2 - 1) ** 2 - (state.x[i] ** 2 - 1) ** 2)
            if beta * cost <= rng.exponential():
                state.x[i] = new
                change += cost
                accepted += 1
        return change, accepted

    def square(self, state):
        return state.x[0] * state.x[0]

    def place(self, state):
        return state.x
"""
LADDER = [1.8, 2.4, 3.2]


def small(ladder=LADDER, run=(), **model):
    values = ising(ladder=ladder, run={"sweeps": 1000, "warmup": 200} | dict(run), **model)
    return values | ({"model": model} if "kind" in model else {})


MEASURING = ("sampling", 600)
KINDS = {
    "packed": (small(run={"snapshots": 2}), MEASURING),
    "general": (small(coupling="gaussian"), MEASURING),
    "graph": (small(graph="edges.txt", sign=1), MEASURING),
    "lennard-jones": (small([0.2, 0.25, 0.3], kind="lennard-jones", atoms=4, radius=2.0), MEASURING),
    "own-model": (small(kind="wells.py:Wells", depth=2.0), MEASURING),
    "simulated": (small({"temperatures": LADDER, "pilot_sweeps": 2000}, {"method": "simulated-tempering"}), MEASURING),
    "sabo2008": (small(run={"protocol": "sabo2008", "exchange": "random-pair"}), MEASURING),
    "warm-up": (small([0.2, 0.25, 0.3], {"warmup": 600}, kind="lennard-jones", atoms=4, radius=2.0), ("sampling", 150)),
    "pilot": (
        small({"t_min": 1.8, "t_max": 3.2, "count": 3, "heat_capacity": "pilot", "pilot_sweeps": 2000}),
        ("pilot 2", 300),
    ),
    "campaign": (small(run={"copies": 2}, coupling="bimodal", samples=5), ("sampling", 3 * 1200 + 600)),
    "field": (small(run={"copies": 4}, coupling="gaussian", field=0.5), MEASURING),
    # New runs of these would make cluster moves.
    "stiff": (small(graph="stiff.txt", sign=1), MEASURING),
    "critical": (small([2.27], {"warmup": 400}, size=48), ("sampling", 150)),
}


def rounding():
    """A hash of results whose last bit depends on the processor and its libraries."""
    x = np.arange(1, 4097) / 401
    found = [function(x) for function in (np.exp, np.log, np.cos, np.sin)]
    found += [np.vectorize(function)(x) for function in (math.exp, math.log, math.log1p)]
    return hashlib.sha256(np.array([*found, (x.reshape(64, 64) @ x.reshape(64, 64)).ravel()]).tobytes()).hexdigest()


def make(folder, values, stop):
    folder.mkdir()
    for name, text in ("edges.txt", GRAPH), ("stiff.txt", STIFF), ("wells.py", WELLS):
        if name in str(values):
            (folder / name).write_text(text)
    source, path, whole = write_input(folder / "input.toml", values), folder / "run.h5", Path("whole.h5")
    assert not run(source, path, watch=at(*stop)).complete
    assert run(source, whole, overwrite=True).complete
    result, status = mpt.load(path, discard=0), read_status(path)
    said = {
        "status": {name: getattr(status, name) for name in ("stage", "sweeps_done", "sweeps_total", "samples_done")},
        "result": result.to_dict(per_sample=True),
        "between": result.at(result.temperatures[:2].mean()).to_dict() if result.sweeps else None,
        "snapshots": {name: kept.tolist() for name, kept in result.snapshots.items()},
        "lowest_state": {name: kept.tolist() for name, kept in result.lowest_state.items()},
        "arrays": sorted(arrays(whole)),
        "rounding": rounding(),
    }
    (folder / "said.json").write_text(json.dumps(said))


def anonymous(member):
    member.uid, member.gid, member.uname, member.gname, member.mtime = 0, 0, "", "", 0
    return None if "__pycache__" in member.name else member


if __name__ == "__main__":
    with tarfile.open("format-1.tar.xz", "w:xz") as archive:
        for kind, (values, stop) in KINDS.items():
            make(Path(kind), values, stop)
            archive.add(kind, filter=anonymous)
