"""`run.target_error`: stopping once the answer is good enough, at a sweep that the input and seed decide."""

import numpy as np

from mpt.analysis.jackknife import BLOCKS, merged
from mpt.analysis.loading import analyse
from mpt.analysis.target import may_reach
from mpt.driver.in_memory import joined
from mpt.runfile import Header
from mpt.runfile.records import to_sample
from mpt.runfile.run import IN_MEMORY, Run
from mpt.tempering.saved import Part
from mpt.tempering.simulation import Simulation
from mpt.tempering.tally import COUNT

_FIRST_CHECK = 256  # rounds. Later checks come four to a doubling, whatever was found before


class ErrorWatch(Part):
    def __init__(self, header: Header, simulation: Simulation) -> None:
        self._header, self._run, self._simulation = header, header.input.run, simulation

    def next_event(self, sweeps: int) -> int:
        rounds = max(self._run.measured_rounds(sweeps), _FIRST_CHECK - 1)
        step = 1 << rounds.bit_length() - 3
        return self._run.warmup_sweeps + (rounds // step + 1) * step * self._run.sweeps_per_round

    def resume(self) -> None:
        """Repeat a check that the run stands at, since an unbroken run would have made it with this target."""
        if self.next_event(self._simulation.sweeps - 1) == self._simulation.sweeps:
            self.event(self._simulation.sweeps)

    def event(self, sweeps: int) -> None:
        team = self._simulation.team
        if self._is_near(self._run.measured_rounds(sweeps)):
            with team.together(), team.stream(self._simulation.save()) as shares:
                reached = team.root and self._is_reached(joined(list(shares)))
            if team.broadcast(reached):
                self._simulation.finish_early()

    def _is_near(self, rounds: int) -> bool:
        tally = self._simulation.measurements.tallies["measured"]
        blocks = merged(tally.arrays.sums[:, : -(-rounds >> tally.shifts[0])].swapaxes(0, 1), BLOCKS)
        sums = np.concatenate(self._simulation.team.gather(blocks), axis=1)
        assert self._run.target_error
        with np.errstate(all="ignore"):
            is_sampled = bool(sums[..., COUNT].any(axis=0).all())
            return is_sampled and may_reach(self._header, sums, self._run.target_error)

    def _is_reached(self, arrays: dict[str, np.ndarray]) -> bool:
        sample = to_sample(0, arrays, self._run)
        return not analyse([Run(IN_MEMORY, self._header, True, {}, sample, [], [sample])]).warnings
