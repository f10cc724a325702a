"""A round's moves in order."""

from mpt.kernels.arrays import Ints
from mpt.kernels.cache import inline
from mpt.kernels.step import Handle, call


@inline
def follow(count: int, clock: Ints, sweeps_per_round: int, local: Handle, others: Ints) -> None:
    """Make `count` sweeps from sweep `clock[0]` on, and each other move where a round's sweeps end."""
    sweeps = clock[0]
    while sweeps < clock[0] + count:
        now = sweeps // sweeps_per_round
        end = min(clock[0] + count, (now + 1) * sweeps_per_round)
        call(local, end - sweeps)
        for other in range(len(others) if end % sweeps_per_round == 0 else 0):
            call((others[other, 0], others[other, 1]), now)
        sweeps = end
