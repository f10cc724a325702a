"""One pilot: a short tempering run on the first sample, boiled down to what the ladder needs."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from msgspec.structs import replace

from mpt.config import Input
from mpt.driver.pace import Pace, Progress, Running
from mpt.driver.store import Store
from mpt.driver.teams import compile_once
from mpt.kernels.seeds import Purpose, seed_for
from mpt.ladders import PilotRequest, PilotResult
from mpt.ladders.spec import LadderTable
from mpt.models.model import BatchModel, OwnPilot
from mpt.parallel.team import Team
from mpt.tempering.budget import PILOT
from mpt.tempering.plan import Plan
from mpt.tempering.saved import Saved, State, whole
from mpt.tempering.simulation import Simulation
from mpt.tempering.spec import RunSpec
from mpt.tempering.tally import COUNT, ENERGY, ENERGY_SQUARED, OBSERVABLES

_MAX_SWEEPS_PER_ROUND = 10
_ANNEALING_STEPS = 1000  # of its progress


def pilot_plan(given: Input, model: BatchModel, request: PilotRequest, phase: int) -> Plan:
    assert given.seed is not None
    run = RunSpec(request.sweeps, request.warmup, min(given.run.sweeps_per_round, _MAX_SWEEPS_PER_ROUND))
    alike = given.run.protocol == "sweeps" and given.run.clusters != "houdayer"  # a pilot has one copy
    run = replace(run, clusters=given.run.clusters if alike else "none")
    run = replace(run, overrelaxation=given.run.overrelaxation)
    return Plan(model, model.system, run, request.values, None, given.seed, phase)


def run_pilot(world: Team, plan: Plan, pace: Pace, store: Store | None, spec: LadderTable) -> PilotResult | None:
    """The pilot's result on every rank, or None if it was stopped and saved."""
    compile_once(world, plan)
    if own := plan.model.annealing(world, seed_for(plan.seed, Purpose.ANNEALING, plan.phase), plan.ladder, spec):
        return own.result() if _drive(_Annealing(plan, world, own), _ANNEALING_STEPS, pace, store) else None
    result = None
    with world.split(0 if world.rank < plan.replicas else None) as team:
        if team:
            simulation = Simulation(plan, team, 0, plan.model.disorder(0), PILOT)
            result = _summary(simulation) if _drive(simulation, plan.run.total_sweeps, pace, store) else None
    return world.broadcast(result)


def _drive(pilot: Running, sweeps: int, pace: Pace, store: Store | None) -> bool:
    """Whether it has finished. If not, it has been saved."""
    if store:
        store.restore_pilot(pilot)
    checkpoint = partial(store.checkpoint_pilot, pilot) if store else lambda: None
    pace.drive(pilot, checkpoint, Progress(f"pilot {pilot.plan.phase}", 0, sweeps))
    if pace.stopped:
        checkpoint()
    return not pace.stopped


@dataclass
class _Annealing:
    """A model's own pilot, made to look like a simulation."""

    plan: Plan
    team: Team
    own: OwnPilot
    waited = 0.0

    @property
    def sweeps(self) -> int:
        return int(_ANNEALING_STEPS * self.own.share_done)

    @property
    def finished(self) -> bool:
        return self.own.finished

    def epoch(self) -> None:
        with self.plan.model.blame():
            self.own.epoch()

    def save(self) -> State:
        return whole(self.own.arrays() if self.team.root else {})

    def restore(self, saved: Saved) -> None:
        self.own.restore({name: values[...] for name, values in saved.items()})


def _summary(simulation: Simulation) -> PilotResult:
    team, plan, counts = simulation.team, simulation.plan, simulation.counts
    tally = simulation.measurements.tallies["measured"].arrays
    centre = np.concatenate(team.gather(tally.centre))
    sums = np.concatenate(team.gather(tally.sums[..., :OBSERVABLES]))
    sums = sums[:, sums[0, :, COUNT] > 0]
    count, totals = sums[..., COUNT], sums.sum(1)
    mean = totals[:, ENERGY] / totals[:, COUNT]
    variance = np.maximum(totals[:, ENERGY_SQUARED] / totals[:, COUNT] - mean**2, 0)
    scatter = ((sums[..., ENERGY] - count * mean[:, None]) ** 2).sum(1)
    attempts, accepts, rising, falling = map(team.total, counts[:4])
    return PilotResult(
        values=plan.ladder.tolist(),
        sweeps=plan.run.sweeps,
        sites=plan.system.sites,
        energy=(centre + mean).tolist(),
        energy_error=(np.sqrt(scatter) / totals[:, COUNT]).tolist(),
        variance=variance.tolist(),
        acceptance=(accepts / np.maximum(attempts, 1)).tolist(),
        up_fraction=np.where(rising + falling, rising / np.maximum(rising + falling, 1), -1.0).tolist(),
        round_trips=int(team.total(counts.trip_lengths).sum()),
    )
