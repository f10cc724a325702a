"""Control replicas: started in other ways beside the warm-up, to see whether a rung forgets its start.

Replicas that all begin in one state can agree on a wrong answer, and no statistic of theirs shows it.
Controls stay at their rungs and enter no average. They stop once they agree with a control that began
in the usual way, or when the warm-up ends. The analysis then compares them with the run.
"""

from collections.abc import Callable

import numpy as np
from numpy.random import SeedSequence

from mpt.arrays import Array, Floats
from mpt.models.base import Arrays, Batch, BatchModel, Replicas, Start, System, width
from mpt.parallel.team import Team
from mpt.tempering.state import Saved, State, prefixed, rows, under, whole

MIN_WARMUP = 32  # sweeps
POINTS = 64  # measurements, over the later half of the time to each check
_HOTTEST = 12  # controls at the hottest rung, which all miss a second trap once in a thousand runs
_FACTORS = {Start.HEATED: 100.0, Start.COOLED: 0.75}  # of the temperature
_HEATING_SWEEPS = 64
_NEGLIGIBLE = 10.0  # in the logarithm of a weight


def placed(model: BatchModel, rungs: int) -> list[tuple[int, Start]]:
    """Each control's rung and start. The first `rungs` of them begin in the usual way."""
    starts = model.other_starts()
    each = [(rung, start) for start in (Start.USUAL, *starts) for rung in range(rungs)]
    first = next(iter(starts))
    return each + [(rungs - 1, first)] * (_HOTTEST - len(starts) - 1 if starts[first] else 0)


def may_matter(excess_energy: Floats, temperatures: Floats, entropy: Floats) -> Array:
    """Whether states this far above the usual ones can have any weight. A domain wall in the cold can't."""
    return excess_energy / temperatures < _NEGLIGIBLE + entropy


def differ(series: Floats, usual: Floats, deviations: float) -> Array:
    """Whether the means of two series (control, point, column) lie this many of their deviations apart."""
    spread = np.sqrt((series.var(axis=1) + usual.var(axis=1)) / 2)
    mean = usual.mean(axis=1)
    return abs(series.mean(axis=1) - mean) > deviations * spread + 1e-13 * abs(mean)


class Controls:
    def __init__(
        self,
        team: Team,
        model: BatchModel,
        system: System,
        main: Replicas,
        warmup: int,
        seed: Callable[[int], SeedSequence],
    ) -> None:
        self._team, self._model, self._main = team, model, main
        rungs, starts = zip(*placed(model, len(main.betas)), strict=True)
        self._rungs, self._own = np.array(rungs), team.share(len(rungs))
        self._entropy = np.array([model.other_starts().get(start, np.inf) for start in starts])
        # Cooling needs time to grow the other phase, if there is one.
        halvings = 3 if Start.COOLED in starts else 6
        self._checks = [warmup >> shift for shift in range(halvings, -1, -1) if warmup >> shift >= MIN_WARMUP]
        quarter = self._checks[0] // 4
        self._detours = {Start.HEATED: min(quarter, _HEATING_SWEEPS), Start.COOLED: quarter}
        self._starts = np.array(starts)[self._own]
        self._replicas = Replicas(
            seeds=[seed(control) for control in self._own],
            disorder=main.disorder,
            betas=np.concatenate([main.betas / factor for factor in (1, *_FACTORS.values())]),
            rungs=self._rungs[self._own],
            values=np.zeros((len(self._own), 1 + width(system.observables))),
            step_sizes=np.tile(main.step_sizes, 1 + len(_FACTORS)),
            accepted=np.tile(main.accepted, 1 + len(_FACTORS)),
            compared=False,
            single_moves=False,
            starts=starts[self._own.start : self._own.stop],
        )
        self._batch: Batch | None = model.batch(self._replicas) if self._own else None
        self._series = np.zeros((len(self._own), POINTS, self._replicas.values.shape[1] + model.landmark_count))
        self._ended = np.array(0)  # the sweep at which they stopped

    def next_check(self, sweeps: int) -> int | None:
        return None if self._ended else next(check for check in self._checks if check > sweeps)

    def advance(self, sweeps: int, until: int) -> None:
        """`until` is no later than the next check."""
        if not (self._batch and (check := self.next_check(sweeps))):
            return
        points = check - np.arange(POINTS) * (check // 2) // POINTS
        stops = {*points.tolist(), *self._detours.values(), until}
        self._replicas.step_sizes[:] = np.tile(self._main.step_sizes, 1 + len(_FACTORS))
        for stop in sorted(stop for stop in stops if sweeps < stop <= until):
            self._replicas.rungs[:] = self._rungs[self._own]
            for place, start in enumerate(_FACTORS, 1):
                if sweeps < self._detours[start]:
                    self._replicas.rungs[self._starts == start] += place * len(self._main.betas)
            self._batch.sweep(stop - sweeps)
            if (points == stop).any():
                self._series[:, points == stop] = self._measure(self._batch)[:, None]
            sweeps = stop

    def _measure(self, batch: Batch) -> Floats:
        batch.measure(True)
        if not self._model.landmark_count:
            return self._replicas.values
        landmarks = [self._model.landmarks(batch.configuration(control)) for control in range(len(self._own))]
        return np.hstack([self._replicas.values, landmarks])

    def check(self, sweeps: int) -> None:
        """Collective."""
        series = np.concatenate(self._team.gather(self._series))
        usual = series[self._rungs]
        with np.errstate(all="ignore"):
            excess = (series - usual)[..., 0].mean(axis=1)
            apart = differ(series, usual, 1).any(axis=1)
            apart &= may_matter(excess, 1 / self._main.betas[self._rungs], self._entropy)
        if sweeps == self._checks[-1] or not apart.any():
            self._ended[...], self._batch = sweeps, None

    def save(self) -> State:
        own: Arrays = {"series": self._series}
        if self._batch:
            own |= prefixed("state", self._batch.states(len(self._own)))
        common = {"rung": self._rungs, "entropy": self._entropy, "sweeps": self._ended} if self._team.root else {}
        return rows(prefixed("control", own), self._own, len(self._rungs)) | whole(prefixed("control", common))

    def restore(self, saved: Saved) -> None:
        own = slice(self._own.start, self._own.stop)
        self._ended[...], self._series[...] = saved["control_sweeps"][...], saved["control_series"][own]
        if self._ended:
            self._batch = None
        elif self._batch:
            self._batch.restore_all({name: values[own] for name, values in under("control_state", saved).items()})
