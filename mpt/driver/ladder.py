"""The ladder for an input. The root plans it, and all ranks run the pilots that the plan asks for."""

import logging
import secrets
from functools import cached_property
from typing import Any

from mpt.config import Input
from mpt.driver.estimate import check_fits, estimate_pilot
from mpt.driver.pace import Pace, Watcher
from mpt.driver.stopping import Stop
from mpt.driver.store import Store
from mpt.ladders import Ladder, LadderSystem, PilotRequest, PilotResult, plan_ladder
from mpt.models.model import BatchModel
from mpt.parallel.team import Team, world
from mpt.tempering.methods import method_of


def draw_seed() -> int:
    return secrets.randbits(48)  # exact as a double, for JSON readers


def build_ladder(given: Input, on_progress: Watcher | None = None) -> Ladder | None:
    """The ladder that a run of this input would use; None on ranks other than the root."""
    team = world()
    with team.together():
        given = given.resolved(team.broadcast(draw_seed()))
        model = given.model.build()
        for note in (*given.notes, *model.notes) if team.root else ():
            logging.getLogger(__name__).info("%s", note)
        ladder = LadderSearch(team, given, model, []).run(Pace(Stop(), on_progress if team.root else None))
    return ladder if team.root else None


class LadderSearch:
    def __init__(self, team: Team, given: Input, model: BatchModel, history: list[PilotResult]) -> None:
        self._team, self._input, self._model = team, given, model
        self.history = history

    @cached_property
    def _small_model(self) -> BatchModel:
        size = self._input.ladder.piloted_size
        return self._model if size is None else self._input.model.resized(size).build()

    def next_step(self) -> Ladder | PilotRequest:
        step: Any = None
        if self._team.root:
            spec, small, run = self._input.model, self._small_model, self._input.run
            sites = self._model.system.sites
            exact = spec.exact(), spec.exact(infinite=True)
            system = LadderSystem(sites, *exact, small.system.sites, small.fast, spec.path)
            step = plan_ladder(self._input.ladder, system, self.history, weights=method_of(run).weighted)
        return self._team.broadcast(step)

    def run(self, pace: Pace, store: Store | None = None) -> Ladder | None:
        """The ladder, or None if stopped first."""
        while isinstance(step := self.next_step(), PilotRequest):
            model = self._model if step.full_size else self._small_model
            check_fits(self._team, estimate_pilot(model, len(step.values), self._team.size))
            from mpt.driver.pilot import pilot_plan, run_pilot  # loads numba, after all that can be refused

            plan = pilot_plan(self._input, model, step, phase=len(self.history) + 1)
            result = run_pilot(self._team, plan, pace, store, self._input.ladder)
            if result is None:
                return None
            self.history.append(result)
        return step
