"""Lining up the records of copies that were at one rung in one round, so that they can be compared."""

import numpy as np

from mpt.kernels.arrays import Floats, Ints, Words
from mpt.kernels.cache import inline
from mpt.kernels.step import Step
from mpt.tempering.plan import Plan
from mpt.tempering.tally import REPLICA, ROUND, RUNG, VALUES


class Groups:
    """Each `members` successive copies, at these rungs."""

    def __init__(self, rungs: range, plan: Plan, members: int, observables: int, words: int) -> None:
        self._copies, self._groups = plan.run.copies, plan.run.copies - members + 1
        self._joint = np.zeros((0, VALUES + 1 + observables))
        self._words = np.zeros((members, 0, words), np.uint64)
        self._line_up = Step(
            _line_up,
            records=self._joint,
            joint=self._joint,
            words=self._words,
            first=rungs.start,
            copy_of=np.arange(plan.replicas) // len(plan.ladder),
            places=np.zeros((len(rungs), self._copies), np.int64),
        )

    def of(self, records: Floats) -> tuple[Floats, Words]:
        """A record for each group, with its observables left blank, and the configurations (member, group, word).

        Both hold until the next call.
        """
        count = len(records) // self._copies * self._groups
        if count > len(self._joint):  # fresh memory in every epoch would cost more than filling it
            self._joint = np.zeros((count, self._joint.shape[1]))
            self._words = np.zeros((len(self._words), count, self._words.shape[2]), np.uint64)
        self._line_up.on(records, self._joint, self._words)()
        return self._joint[:count], self._words[:, :count]


@inline
def _line_up(_: int, records: Floats, joint: Floats, words: Words, first: int, copy_of: Ints, places: Ints) -> None:
    (rungs, copies), (members, _, length) = places.shape, words.shape
    bits, group = records.view(np.uint64), 0
    for start in range(0, len(records), max(places.size, 1)):  # a round
        for index in range(start, start + places.size):
            places[int(records[index, RUNG]) - first, copy_of[int(records[index, REPLICA])]] = index
        for rung in range(rungs):
            for copy in range(copies - members + 1):
                energy = 0.0  # the sum of theirs, as reweighting needs
                for member in range(members):
                    index = places[rung, copy + member]
                    energy = energy + records[index, VALUES] if member else records[index, VALUES]
                    for word in range(length):
                        words[member, group, word] = bits[index, np.uint64(bits.shape[1] - length + word)]
                joint[group, ROUND], joint[group, RUNG] = records[start, ROUND], first + rung
                joint[group, VALUES] = energy
                group += 1
