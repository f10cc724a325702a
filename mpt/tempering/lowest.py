"""The lowest energy, or other coordinate, measured, its configuration, and the target that it may reach."""

import math

import numpy as np

from mpt.errors import InputError
from mpt.models.base import Arrays, Batch
from mpt.parallel.team import Team
from mpt.tempering.plan import Plan
from mpt.tempering.saved import ANY, Group, Held, Part, Saved, Spread, State, whole

LOWEST = Group("", Spread.COPY, {"lowest": "", "reached_target": ""})
LOWEST_STATE = Group("lowest_", Spread.COPY, {ANY: ""})
ROUNDED, EXACT, WHEN, HOLDER = range(4)  # the entries of `lowest`: its energy twice, and when and where it was
_UPDATES_PER_TARGET_CHECK = 2**24


class Lowest(Part):
    def __init__(self, team: Team, plan: Plan, batch: Batch) -> None:
        self._team, self._plan, self._batch = team, plan, batch
        self.entries, self.reached_target = np.array([np.inf, np.inf, 0, 0]), np.array(False)
        self.holds = [Held(LOWEST, {"lowest": self.entries, "reached_target": self.reached_target})]
        self._restored: tuple[list[float], Arrays] = [], {}

    def next_event(self, sweeps: int) -> int | None:
        plan, length = self._plan, self._plan.run.sweeps_per_round
        rounds = np.clip(_UPDATES_PER_TARGET_CHECK // (plan.system.sites * plan.replicas * length), 1, 1000)
        return None if plan.run.target_energy is None else (sweeps // int(rounds * length) + 1) * int(rounds * length)

    def event(self, sweeps: int) -> None:
        target = (self._plan.run.target_energy or 0.0) / self._plan.model.spec.energy_unit
        reached = self.entries[EXACT] <= target + min(1e-12 * abs(target), self._plan.resolution)
        self.reached_target |= self._team.largest(np.array([float(reached)]))[0] > 0

    def check_resolution(self) -> None:
        is_energy = self._plan.path.coordinate == "energy"
        if is_energy and (step := math.ulp(self.entries[EXACT])) > self._plan.resolution:
            energy, step = (each * self._plan.model.spec.energy_unit for each in (self.entries[EXACT], step))
            raise InputError(
                f"the model's energy is about {energy:.3g}, where double precision moves in steps of "
                f"{step:.3g}: too coarse for T = {self._plan.temperatures[0]:.4g}. Take the constant "
                "term out of the energy, or make the largest weights smaller"
            )

    def save(self, team: Team) -> State:
        # Of equal energies the earliest counts, then the first replica's: what a single rank would keep.
        if min(team.gather((*self.entries[[ROUNDED, WHEN, HOLDER]], team.rank)))[-1] != team.rank:
            return {}
        entries, configuration = self._restored
        if entries != self.entries.tolist():
            configuration = self._batch.kept() if np.isfinite(self.entries[EXACT]) else self._batch.configuration(0)
        return whole(LOWEST.named(self.holds[0].arrays) | LOWEST_STATE.named(configuration))

    def restore(self, team: Team, saved: Saved) -> None:
        super().restore(team, saved)
        if team.root:
            self._restored = self.entries.tolist(), {name: a[...] for name, a in LOWEST_STATE.read(saved).items()}
