"""`mpt.DimodSampler`."""

from typing import Any

import numpy as np

from mpt.errors import InputError
from mpt.search.api import solve

try:
    import dimod
except ImportError:
    raise ImportError("mpt.DimodSampler needs mpt's dimod extra; or run 'pip install dimod'") from None


class DimodSampler(dimod.Sampler):
    """`mpt.solve` as a sampler for Ocean programs. Its samples are the best that it found, and are not thermal."""

    @property
    def parameters(self) -> dict[str, list[str]]:
        return {name: [] for name in ("num_reads", "seed", "target", "max_time", "finds")}

    @property
    def properties(self) -> dict[str, Any]:
        return {}

    def sample(self, bqm: Any, num_reads: int | None = None, **parameters: Any) -> Any:
        """`num_reads` samples from the best down, as distinct as those found allow. Unknown parameters only warn."""
        reads = 1 if num_reads is None else num_reads
        if not isinstance(bqm, dimod.BinaryQuadraticModel):
            raise InputError(f"the sampler needs a BinaryQuadraticModel, not a {type(bqm).__name__}")
        if reads < 1:
            raise InputError(f"num_reads must be at least 1, not {reads}")
        solution = solve(bqm, states=reads, **self.remove_unknown_kwargs(**parameters))
        if solution.stopped == "signal":  # An Ocean program would take the samples as final, and go on.
            raise KeyboardInterrupt
        states = solution.states[:1] * (reads - len(solution.states)) + solution.states
        samples = np.array([list(found.state.values()) for found in states], np.int8).reshape(reads, len(bqm.variables))
        info = {name: getattr(solution, name) for name in ("seconds", "total_seconds", "stopped", "finds", "seed")}
        energies = [float(found.value) for found in states]
        return dimod.SampleSet.from_samples((samples, list(bqm.variables)), bqm.vartype, energies, info)
