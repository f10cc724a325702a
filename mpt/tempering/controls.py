"""Control replicas: started in other ways beside the warm-up, to see whether a rung forgets its start.

Replicas that all begin in one state can agree on a wrong answer, and no statistic of theirs shows it.
Controls stay at their rungs and enter no average. They stop once they agree with a control that began
in the usual way, or when the warm-up ends; a very short one they outlast. The analysis compares them with the run.
"""

from dataclasses import replace

import numpy as np

from mpt.kernels.arrays import Array, Floats
from mpt.kernels.seeds import Purpose, seed_for
from mpt.ladders.path import Path, potential
from mpt.models.base import Batch, Replicas, Start, System, column_names
from mpt.models.model import BatchModel
from mpt.parallel.team import Team
from mpt.tempering.plan import Plan
from mpt.tempering.saved import ANY, Group, Held, Part, Saved, Spread, State
from mpt.tempering.spec import RunSpec
from mpt.tempering.states import States

CONTROLS = Group("control_", Spread.COPY, {"rung": "control", "entropy": "control", "sweeps": ""})
CONTROL_SERIES = Group("control_", Spread.ROWS, {"series": "control"})
_ENDED = Group("control_", Spread.COPY, {"ended": ""})
_STATES = (
    Group("control_state_", Spread.ROWS, {ANY: "control"}),
    Group("control_streams_", Spread.ROWS, {ANY: "control"}),
)

_LEAST_SWEEPS = 32  # to the first check
_LEAST_ROUNDS = 128  # to the last; fewer would miss traps, and take slow moves for traps
POINTS = 64  # measurements, over the later half of the time to each check
_HOTTEST = 12  # controls at the hottest rung, which all miss a second trap once in a thousand runs
_FACTORS = {Start.HEATED: 100.0, Start.COOLED: 0.75}  # of the temperature
_HEATING_SWEEPS = 64
_NEGLIGIBLE = 10.0  # in the logarithm of a weight


def has_controls(model: BatchModel, run: RunSpec) -> bool:
    """A search has none. Nor has a run that asks for no warm-up, of a model whose only traps are defects."""
    starts = model.other_starts
    return bool(starts) and run.target_energy is None and (run.warmup > 0 or starts != {Start.SCATTERED: 0})


def placed(model: BatchModel, rungs: int, hottest: int | None = None) -> list[tuple[int, Start]]:
    """Each control's rung and start. The first `rungs` of them begin in the usual way."""
    starts = model.other_starts
    each = [(rung, start) for start in (Start.USUAL, *starts) for rung in range(rungs)]
    first = next(iter(starts))
    return each + [(rungs - 1 if hottest is None else hottest, first)] * (
        _HOTTEST - len(starts) - 1 if starts[first] else 0
    )


def energies(path: Path, system: System, values: Floats, series: Floats) -> Floats:
    """(control, point): the whole energy in a series of measurements, for controls at these values of the parameter."""
    if not path.recorded:
        return series[..., 0]
    own = system.sites * series[..., 1 + column_names(system.observables).index(path.recorded[0])]
    return own + path.temperatures(values)[:, None] * potential(path.at(values[:, None]), ..., series[..., 0])


def may_matter(excess_energy: Floats, energy: Floats, temperatures: Floats, entropy: Floats) -> Array:
    """Whether states this far above the usual ones can have any weight. A domain wall in the cold can't.

    On a large system the noise in that excess is many times the temperature, so the energy's deviation is taken off.
    """
    return (excess_energy - energy.std(axis=1)) / temperatures < _NEGLIGIBLE + entropy


def differ(series: Floats, usual: Floats, deviations: float) -> Array:
    """Whether the means of two series (control, point, column) lie this many of their deviations apart."""
    spread = np.sqrt((series.var(axis=1) + usual.var(axis=1)) / 2)
    mean = usual.mean(axis=1)
    return abs(series.mean(axis=1) - mean) > deviations * spread + 1e-13 * abs(mean)


class Controls(Part):
    def __init__(self, team: Team, plan: Plan, main: Replicas, main_batch: Batch) -> None:
        model, last = plan.model, max(plan.run.warmup_rounds, _LEAST_ROUNDS) * plan.run.sweeps_per_round
        self._team, self._model, self._main, self._plan = team, model, main, plan
        rungs, starts = zip(*placed(model, len(plan.ladder), plan.path.hottest(plan.ladder)), strict=True)
        self._rungs, self._own = np.array(rungs), team.share(len(rungs))
        self._entropy = np.array([model.other_starts.get(start, np.inf) for start in starts])
        # Cooling needs time to grow the other phase, if there is one.
        halvings = 3 if Start.COOLED in starts else 6
        self._checks = [last >> shift for shift in range(halvings, -1, -1) if last >> shift >= _LEAST_SWEEPS]
        quarter = self._checks[0] // 4
        self._detours = {Start.HEATED: min(quarter, _HEATING_SWEEPS), Start.COOLED: quarter}
        self._starts, self._clock = np.array(starts)[self._own], np.zeros(1, np.int64)
        seeds = [seed_for(plan.seed, Purpose.CONTROL, plan.system.sites, control) for control in self._own]
        factors = (1, *_FACTORS.values()) if _FACTORS.keys() & starts else (1,)
        ladder, own = np.tile(plan.ladder, len(factors)), slice(self._own.start, self._own.stop)
        replicas = model.replicas(seeds, main.disorder, ladder, self._rungs[self._own])
        betas = np.concatenate([main.betas / factor for factor in factors])
        self._replicas = replace(replicas, betas=betas, starts=starts[own], mix=main.mix)
        self._batch = model.batch(self._replicas) if self._own else None
        # They move as the run does, whatever its warm-up tunes.
        self._followed = []
        self._widening = np.repeat(np.sqrt(factors), len(main.betas))  # of the steps, with the temperature
        for name, move in self._batch.moves.items() if self._batch else ():
            if move.rates and (rates := main_batch.moves[name].rates):
                followed = rates.per_round if rates.for_controls is None else rates.for_controls
                self._followed.append((move.rates.per_round, followed))
        self._sweep = self._batch and self._batch.schedule(self._clock, plan.run.sweeps_per_round)
        self._series = np.zeros((len(self._own), POINTS, replicas.values.shape[1] + model.landmark_count))
        self._checked, self._ended = np.array(0), np.array(False)
        self.holds = [
            Held(CONTROLS, {"rung": self._rungs, "entropy": self._entropy, "sweeps": self._checked}),
            Held(CONTROL_SERIES, {"series": self._series}, len(rungs)),
            Held(_ENDED, {"ended": self._ended}),
        ]

    def next_event(self, sweeps: int) -> int | None:
        return None if self._ended else next(check for check in self._checks if check > sweeps)

    def advance(self, sweeps: int, until: int) -> None:
        """`until` is no later than the next event."""
        if not (self._batch and self._sweep and (check := self.next_event(sweeps))):
            return
        points = check - np.arange(POINTS) * (check // 2) // POINTS
        stops = {*points.tolist(), *self._detours.values(), until}
        for own, main in self._followed:
            own[:] = np.resize(main, own.shape)
        steps = np.resize(self._main.step_sizes, self._widening.shape) * self._widening
        self._replicas.step_sizes[:] = np.minimum(steps, self._model.max_step_size)
        for stop in sorted(stop for stop in stops if sweeps < stop <= until):
            self._replicas.rungs[:] = self._rungs[self._own]
            for place, start in enumerate(_FACTORS, 1):
                if sweeps < self._detours[start]:
                    self._replicas.rungs[self._starts == start] += place * len(self._main.betas)
            self._clock[0] = sweeps
            self._sweep(stop - sweeps)
            if (points == stop).any():
                self._series[:, points == stop] = self._measure(self._batch)[:, None]
            sweeps = stop

    def _measure(self, batch: Batch) -> Floats:
        batch.measure(True)
        if not self._model.landmark_count:
            return self._replicas.values
        landmarks = [self._model.landmarks(batch.configuration(control)) for control in range(len(self._own))]
        return np.hstack([self._replicas.values, landmarks])

    def event(self, sweeps: int) -> None:
        series = np.concatenate(self._team.gather(self._series))
        plan, usual = self._plan, self._rungs
        with np.errstate(all="ignore"):
            energy = energies(plan.path, plan.system, plan.ladder[self._rungs], series)
            excess = (energy - energy[usual]).mean(axis=1)
            apart = differ(series, series[usual], 1).any(axis=1)
            apart &= may_matter(excess, energy, plan.temperatures[self._rungs], self._entropy)
        self._checked[...] = sweeps
        if sweeps == self._checks[-1] or not apart.any():
            self._ended[...], self._batch, self._sweep = True, None, None

    def save(self, team: Team) -> State:
        running = States(self._batch, self._own, len(self._rungs), _STATES) if self._batch else Part()
        return super().save(team) | running.save(team)

    def restore(self, team: Team, saved: Saved) -> None:
        super().restore(team, saved)
        if self._ended:
            self._batch = self._sweep = None
        elif self._batch:
            States(self._batch, self._own, len(self._rungs), _STATES).restore(team, saved)
