"""Replica-exchange Monte Carlo over MPI.

The public names load on first use, so that `import mpt` starts neither numba nor MPI.
"""

from importlib import import_module
from typing import Any

from mpt.errors import InputError, RunError
from mpt.parallel.environment import limit_threads

__version__ = "0.1.0"

limit_threads()

_HOMES = {
    "DimodSampler": "mpt.search.sampler",
    "Model": "mpt.models.user.model",
    "Posterior": "mpt.models.posterior.public",
    "cei_ladder": "mpt.ladders",
    "lattice": "mpt.lattices.public",
    "load": "mpt.presentation.result",
    "run": "mpt.driver.api",
    "solve": "mpt.search.api",
}
# Without DimodSampler, which needs an extra.
__all__ = ["InputError", "Model", "Posterior", "RunError", "cei_ladder", "chains", "lattice", "load", "run", "solve"]


def __getattr__(name: str) -> Any:
    if name == "chains":
        return import_module("mpt.chains")
    if name in _HOMES:
        return getattr(import_module(_HOMES[name]), name)
    raise AttributeError(f"module 'mpt' has no attribute {name!r}")
