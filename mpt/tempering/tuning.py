"""Step sizes, one for each rung, tuned in the warm-up towards accepting half the moves."""

import numpy as np

from mpt.arrays import Floats, Ints

TUNINGS = 64


def tuned(step_sizes: Floats, accepted: Ints, attempted: Ints, late: bool, largest: float) -> Floats:
    """The next step sizes. Late changes are gentle, so that the frozen sizes carry little noise."""
    ratio = np.where(attempted > 0, 2 * accepted / np.maximum(attempted, 1), 1.0)
    return np.minimum(step_sizes * (1 + (0.2 if late else 0.7) * (ratio - 1)), largest)
