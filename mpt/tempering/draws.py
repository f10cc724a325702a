"""A posterior's draws: the last rung's measurements, at evenly spaced rounds."""

import numpy as np

from mpt.kernels.arrays import Floats
from mpt.parallel.team import Team
from mpt.tempering.plan import Plan
from mpt.tempering.saved import Group, Held, Spread
from mpt.tempering.tally import REPLICA, ROUND, RUNG, VALUES

DRAWS = Group("", Spread.ROWS, {"draws": "last_rung draw copy column_of_draws"})
_MOST_DRAWS, _MOST_NUMBERS = 2**15, 2**22


def slots(copies: int, columns: int) -> int:
    """For each copy."""
    return min(_MOST_DRAWS, 1 << (_MOST_NUMBERS // (copies * columns)).bit_length() - 1)


def stride(rounds: int, slots: int) -> int:
    """Draw i is from measured round i × stride. When the slots are full every other draw goes, and it doubles."""
    return 1 << (max(rounds - 1, 0) // slots).bit_length()


class Draws:
    """Each is -ln L and the parameters, which are the last observable. The rank that adds up the last rung has them."""

    def __init__(self, team: Team, plan: Plan) -> None:
        self._rungs, (self._parameters,) = len(plan.ladder), plan.system.observables["parameters"]
        copies, columns = plan.run.copies, 1 + self._parameters
        self._kept = np.zeros((len(team.share(1)), slots(copies, columns), copies, columns))
        self.held = Held(DRAWS, {"draws": self._kept}, 1)

    def add(self, records: Floats, rounds: int) -> None:
        """As `Adder.add`."""
        records = records[records[:, RUNG] == self._rungs - 1]
        if not len(records):
            return
        kept, now = self._kept[0], records[:, ROUND].astype(np.int64)
        before, after = stride(int(now[0]), len(kept)), stride(rounds, len(kept))
        if after > before:
            thinned = kept[:: after // before].copy()
            kept[: len(thinned)], kept[len(thinned) :] = thinned, 0
        due = records[now % after == 0]
        places = due[:, ROUND].astype(np.int64) // after, due[:, REPLICA].astype(np.int64) // self._rungs
        kept[places] = np.c_[due[:, VALUES], due[:, -self._parameters :]]
