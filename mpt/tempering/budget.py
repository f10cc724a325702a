"""How finely a sample is recorded, which bounds its memory and its part of the run file."""

from typing import NamedTuple

_MAX_HISTOGRAM_CELLS = 2**18  # per rung


class Budget(NamedTuple):
    """Each number is a power of two."""

    blocks: int
    histogram_blocks: int
    bins: int
    points: int  # of the thinned series
    controls: bool = False

    def for_columns(self, columns: int) -> "Budget":
        """Fewer bins, then fewer blocks, for a model with many observables."""
        budget = self
        while budget.histogram_blocks * budget.bins * columns > _MAX_HISTOGRAM_CELLS and budget.bins > 32:
            budget = budget._replace(bins=budget.bins // 2)
        if columns > 128:
            budget = budget._replace(blocks=min(self.blocks, 256), histogram_blocks=min(self.histogram_blocks, 32))
        return budget

    def bytes_per_rung(self, observables: int) -> int:
        budget = self.for_columns(observables + 3)
        return 8 * (observables + 3) * (budget.blocks + budget.histogram_blocks * budget.bins)


FIRST_SAMPLE = Budget(blocks=1024, histogram_blocks=64, bins=256, points=1024, controls=True)
LATER_SAMPLE = Budget(blocks=32, histogram_blocks=2, bins=32, points=0)
PILOT = Budget(blocks=32, histogram_blocks=2, bins=2, points=0)
