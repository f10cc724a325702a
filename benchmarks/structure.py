"""What `run.structure_factor` adds to a run on one core: the processor time in its measurements and its saving."""

import tempfile
import time
from pathlib import Path
from unittest.mock import patch

import numpy as np

import benchmarks.timing  # noqa: F401, for its quiet log
from mpt.driver.job import Options, run_job
from mpt.runfile.write import ArrayWriter
from mpt.tempering.correlations import Correlations

HEADERS = ["Model", "Rungs", "Sweeps", "Seconds", "S(q), %", "File, MB"]
CASES = {
    "Square, L = 16": ({"lattice": "square", "size": 16}, 16, 2e7),
    "Square, L = 64": ({"lattice": "square", "size": 64}, 16, 2e6),
    "Square, L = 67": ({"lattice": "square", "size": 67}, 16, 2e6),
    "Square, L = 256": ({"lattice": "square", "size": 256}, 8, 3e5),
    "Cubic ±J, L = 16": ({"lattice": "cubic", "size": 16, "coupling": "bimodal"}, 16, 1e6),
    "Pyrochlore, L = 4": ({"lattice": "pyrochlore", "size": 4, "coupling": -1}, 16, 3e6),
}


def rows():
    """Timed from within, since two runs differ by more than this."""
    event, put, spent = Correlations.event, ArrayWriter.put, []

    def timed(function, *args):
        start = time.process_time()
        function(*args)
        spent.append(time.process_time() - start)

    def put_apart(writer, state):
        timed(put, writer, {name: state[name] for name in state if name.startswith("correlation_")})
        put(writer, {name: state[name] for name in state if not name.startswith("correlation_")})

    with (
        tempfile.TemporaryDirectory() as folder,
        patch.object(Correlations, "event", lambda *args: timed(event, *args)),
        patch.object(ArrayWriter, "put", put_apart),
    ):
        for number, (name, (model, rungs, sweeps)) in enumerate(CASES.items()):
            values = {"seed": 1, "model": model, "ladder": {"temperatures": np.linspace(2, 4, rungs)}}
            for length in 10, sweeps:  # the first compiles
                spent.clear()
                path, run = Path(folder, f"{number}-{length}.h5"), {"sweeps": length, "clusters": "none"}
                timed(run_job, values | {"run": run | {"structure_factor": True}}, Options(path))
            *parts, whole = spent
            yield name, rungs, f"{sweeps:,.0f}", whole, 100 * sum(parts) / whole, path.stat().st_size / 1e6
