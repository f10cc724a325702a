"""How finely a sample is recorded, which bounds its memory and its part of the run file."""

from typing import NamedTuple

from mpt.errors import InputError

_MAX_HISTOGRAM_CELLS = 2**18  # per rung
_MAX_CORRELATIONS = 2**25  # sums, for one sample


class Budget(NamedTuple):
    """Each count is a power of two."""

    blocks: int
    histogram_blocks: int
    bins: int
    points: int  # of the thinned series
    controls: bool = False
    correlation_blocks: int = 2
    correlation_seconds: float = 2e-4  # that early measurements of S(q) may take, on top of their share

    def for_columns(self, columns: int) -> "Budget":
        """Fewer bins, then fewer blocks, for a model with many observables."""
        budget = self
        while budget.histogram_blocks * budget.bins * columns > _MAX_HISTOGRAM_CELLS and budget.bins > 32:
            budget = budget._replace(bins=budget.bins // 2)
        if columns > 128:
            budget = budget._replace(blocks=min(self.blocks, 256), histogram_blocks=min(self.histogram_blocks, 32))
        return budget

    def blocks_of_correlations(self, rungs: int, orbits: int) -> int:
        """Two, which give no error bars, where more would not fit."""
        if 2 * rungs * orbits > _MAX_CORRELATIONS:
            raise InputError(
                f"run.structure_factor: {rungs} rungs times {orbits:,} distinct displacements pass the limit of "
                f"{_MAX_CORRELATIONS // 2:,}; use fewer rungs or a smaller lattice"
            )
        return self.correlation_blocks if self.correlation_blocks * rungs * orbits <= _MAX_CORRELATIONS else 2

    def bytes_per_rung(self, observables: int) -> int:
        budget = self.for_columns(observables + 3)
        return 8 * (observables + 3) * (budget.blocks + budget.histogram_blocks * budget.bins)


FIRST_SAMPLE = Budget(
    blocks=1024,
    histogram_blocks=64,
    bins=256,
    points=1024,
    controls=True,
    correlation_blocks=64,
    correlation_seconds=0.03,
)
LATER_SAMPLE = Budget(blocks=32, histogram_blocks=2, bins=32, points=0)
PILOT = Budget(blocks=32, histogram_blocks=2, bins=2, points=0)
