"""The ladder for an input. The root plans it, and all ranks run the pilots that the plan asks for."""

from __future__ import annotations

import dataclasses
import secrets
from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING

from msgspec.structs import replace

from mpt.config import Input, IsingSpec, ModelSpec
from mpt.driver.estimate import check_fits, estimate_pilot
from mpt.driver.pace import Pace, Watcher
from mpt.driver.stopping import Stop
from mpt.errors import InputError
from mpt.ladders import Ladder, LadderSystem, PilotRequest, PilotResult, plan_ladder
from mpt.models.base import BatchModel, System
from mpt.models.build import build_model
from mpt.models.ising.exact import exact_thermo, onsager_thermo
from mpt.parallel.team import Team, world

if TYPE_CHECKING:
    from mpt.tempering.simulation import Simulation


def draw_seed() -> int:
    return secrets.randbits(48)  # exact as a double, for JSON readers


def build_ladder(given: Input, on_progress: Watcher | None = None) -> Ladder | None:
    """The ladder that a run of this input would use; None on ranks other than the root."""
    team = world()
    with team.together():
        given = given.resolved(team.broadcast(draw_seed()))
        model = build_model(given.model)
        ladder = LadderSearch(team, given, model, model.system(), []).run(Pace(Stop()), on_progress)
    return ladder if team.root else None


class LadderSearch:
    def __init__(self, team: Team, given: Input, model: BatchModel, system: System, history: list[PilotResult]) -> None:
        self._team, self._input, self._model, self._system = team, given, model, system
        self.history = history

    @cached_property
    def _small_model(self) -> BatchModel:
        size = self._input.ladder.pilot_size
        return self._model if size is None else build_model(_resized(self._input.model, size))

    def next_step(self) -> Ladder | PilotRequest:
        step = None
        if self._team.root:
            spec, small = self._input.model, self._small_model
            pilot_sites = self._system.sites if small is self._model else small.system().sites
            system = LadderSystem(
                self._system.sites, exact_thermo(spec), onsager_thermo(spec), pilot_sites, isinstance(spec, IsingSpec)
            )
            step = plan_ladder(self._input.ladder, system, self.history, weights=self._input.run.simulated)
        # The root keeps its own, whose curve need not survive pickling.
        sent = self._team.broadcast(dataclasses.replace(step, curve=None) if isinstance(step, Ladder) else step)
        found = step or sent
        assert found
        return found

    def run(
        self,
        pace: Pace,
        watch: Watcher | None,
        restore: Callable[[Simulation], None] | None = None,
        checkpoint: Callable[[Simulation], None] = lambda _: None,
    ) -> Ladder | None:
        """The ladder, or None if stopped first. `restore` is for the pilot that follows `history`."""
        while isinstance(step := self.next_step(), PilotRequest):
            model = self._model if step.full_size else self._small_model
            check_fits(self._team, estimate_pilot(model, len(step.temperatures), self._team.size))
            from mpt.driver.pilot import pilot_plan, run_pilot  # loads numba, after all that can be refused

            plan = pilot_plan(self._input, model, step, phase=len(self.history) + 1)
            result = run_pilot(self._team, plan, pace, watch, restore, checkpoint)
            if result is None:
                return None
            self.history.append(result)
            restore = None
        return step


def _resized(spec: ModelSpec, size: int | tuple[int, ...]) -> IsingSpec:
    if not isinstance(spec, IsingSpec) or spec.lattice is None:
        raise InputError("ladder.pilot_size needs a model on a lattice")
    if isinstance(size, int):
        size = (size,) * len(spec.lengths)
    try:
        return replace(spec, size=size)
    except InputError as error:
        raise InputError(str(error).replace("model.size", "ladder.pilot_size")) from None
