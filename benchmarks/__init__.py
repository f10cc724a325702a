"""Speed and memory, measured beside peers in the same run. `python -m benchmarks --help` lists the parts."""

import os

# One core for everybody. These must be set before the libraries load.
for library in "RAYON", "OMP", "OPENBLAS", "NUMBA":
    os.environ[f"{library}_NUM_THREADS"] = "1"
