"""A posterior's pilot: a cloud of points is annealed from the prior, as in sequential Monte Carlo.

Each *stage* picks the next β, fits a mixture to the reweighted cloud, resamples the cloud, and moves it until it has
forgotten where it was. The few points that the mixture misses then get many short steps, since they may be all that has
found a narrow mode. If the cloud has outrun its mixture, it is fitted and moved again.

The stages become the rungs. Nothing found here enters an average: it only guides the run.
"""

import math
import time
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.random import SeedSequence

from mpt.errors import InputError
from mpt.kernels.arrays import Floats
from mpt.kernels.step import Step
from mpt.kernels.threads import one_thread
from mpt.ladders import PilotResult
from mpt.ladders.balancing import ACCEPTANCE
from mpt.ladders.other_paths import PowerSpec
from mpt.ladders.spec import MAX_RUNGS
from mpt.models.base import Arrays
from mpt.models.posterior import move
from mpt.models.posterior.mixture import fit
from mpt.models.posterior.move import (
    ACCEPTED,
    CALLS,
    COUNTS,
    ENERGY,
    MEMORY,
    MISSED,
    PARAMETERS,
    STEPS,
    Guides,
    Room,
    Target,
)
from mpt.models.posterior.stages import STARTS, Stages
from mpt.parallel.team import Team

_EPOCH_SECONDS = 0.1
_FORGOTTEN = 0.25  # the points' mean correlation with where the stage began
_STEP_ACCEPTANCE = 0.3
_MISSED, _MISSED_SHARE, _RESCUE_MOVES = 2.5, 0.02, 12  # in ln(target / q), over the median; for each parameter
_PRESSING, _DRIFTING = 0.7, 4  # in ln(target / q); in standard errors
_MOST_REFITS = 8, 40  # of a stage; of the last
_LEAST_RISE = 1e-80  # in β
_MOVED, _PASSES, _REFITS, _CALM_NEEDED, _FINISHED = range(5)  # the clock; the first counts points, in this pass
_FLOOR, _ENERGY = range(2)  # the marks: the floor of `move.sweep`, and the cloud's mean energy before it moved
_LEAST_POINTS = 32  # for each parameter; with far fewer, the fits flatten the cloud


def _cloud_size(parameters: int) -> int:
    """With more parameters a narrow mode has less of the volume; and with many, an ellipsoid needs many points."""
    return max(1024 * min(max(parameters, 2), 4), 64 * parameters)


class Annealing:
    """Every rank holds the whole cloud, and moves a share of it. No result depends on the shares or on the clock."""

    def __init__(
        self,
        team: Team,
        seed: SeedSequence,
        stops: Floats,
        spec: PowerSpec,
        target: Target,
        likelihood: Step,
        learn: Callable[[Stages], None],
    ) -> None:
        """It makes a stage at each of `stops`, and between them as many as keep up the acceptance of swaps."""
        self._team, self._seed, self._stops, self._learn = team, seed, stops, learn
        self._acceptance = spec.acceptance or ACCEPTANCE
        self._bound, self._parameters = {"target": target, "likelihood": likelihood}, len(target.slot.point)
        count, self._chunk = spec.pilot_points or _cloud_size(self._parameters), team.size
        if count < (least := _LEAST_POINTS * self._parameters):
            raise InputError(f"{self._parameters} parameters need ladder.pilot_points of {least} or more, not {count}")
        self._rows, self._counts = np.zeros((count, PARAMETERS + 2 * self._parameters)), np.zeros((count, COUNTS))
        self._streams = np.random.PCG64(seed).random_raw((count, 4))
        self._clock, self._marks = np.zeros(5, np.int64), np.array([-np.inf, 0.0])
        self.stages = Stages.at_the_prior(target.prior)
        self._step = self._bind()

    @property
    def finished(self) -> bool:
        return bool(self._clock[_FINISHED])

    @property
    def share_done(self) -> float:
        """Roughly, since the stages are about even in ln β."""
        betas = self.stages.betas
        return 0.0 if len(betas) < 3 else math.log(betas[-1] / betas[1]) / math.log(1 / betas[1])

    def arrays(self) -> Arrays:
        """All that `restore` needs."""
        own = {"rows": self._rows, "counts": self._counts, "streams": self._streams, "clock": self._clock}
        return own | {"marks": self._marks} | self.stages.arrays()

    def restore(self, arrays: Arrays) -> None:
        self._rows, self._counts, self._streams, self._clock = (
            arrays[n] for n in ("rows", "counts", "streams", "clock")
        )
        self._marks, self.stages = arrays["marks"], Stages.from_arrays(arrays)
        self._step = self._bind()
        if self.finished:
            self._learn(self.stages)

    def _bind(self) -> Step:
        """The step that moves some of the points, which `epoch` gives it."""
        guides: Guides = self.stages.guides(self.stages.betas[-1:])
        data = {"rows": self._rows, "streams": self._streams, "room": Room.for_(guides)} | self._bound
        if len(self.stages.betas) == 1:
            return Step(move.scatter, **data)
        self._steps, rungs, floor = guides.steps, np.zeros(len(self._rows), np.int64), float(self._marks[_FLOOR])
        moves = 2 if floor == -np.inf else _RESCUE_MOVES * self._parameters
        return Step(move.sweep, rungs=rungs, counts=self._counts, moves=moves, floor=floor, guides=guides, **data)

    def epoch(self) -> None:
        """Collective."""
        began, first = time.perf_counter(), int(self._clock[_MOVED])
        last = min(first + self._chunk, len(self._rows))
        share, arrays = self._team.share(last - first), (self._rows, self._streams, self._counts)
        own = [array[first + share.start : first + share.stop] for array in arrays]
        moving = [np.zeros(len(share), np.int64), own[2]] * (len(self.stages.betas) > 1)
        self._step.on(*own[:2], *moving)(1)
        *parts, seconds = zip(*self._team.gather((*own, time.perf_counter() - began)), strict=True)
        for array, pieces in zip(arrays, parts, strict=True):
            array[first:last] = np.concatenate(pieces)
        each = int((last - first) * _EPOCH_SECONDS / max(seconds)) // self._team.size
        self._chunk = self._team.size * max(1, min(each, 32 * self._chunk))
        self._clock[_MOVED] = last % len(self._rows)
        if last == len(self._rows):
            self._end_pass()

    def _end_pass(self) -> None:
        """Choose the next pass."""
        self.stages.calls += int(self._rows[:, CALLS].sum())
        self._clock[_PASSES] += 1
        moving, rescued, self._marks[_FLOOR] = len(self.stages.betas) > 1, self._marks[_FLOOR] > -np.inf, -np.inf
        if moving and not rescued and not self._has_forgotten():
            return
        missed = self._counts[:, MISSED] - (middle := np.median(self._counts[:, MISSED]))
        with one_thread():
            if moving and not rescued and missed.max() > _MISSED:
                self._marks[_FLOOR] = middle + max(_MISSED, np.quantile(missed, 1 - _MISSED_SHARE))
            elif moving and self._needs_refit(missed):
                # Points that the mixture misses count for more, so that it reaches out past them.
                weights, latent = np.exp(missed.clip(0, 3)), self._rows[:, PARAMETERS + self._parameters :]
                self.stages.mixtures[-1] = self._on_root(lambda: fit(latent, weights))
                self._start_moving()
            else:
                self._end_stage()
            self._step = self._bind()

    def _has_forgotten(self) -> bool:
        """It also tunes the size of the steps."""
        accepted, tried = self._counts[:, [ACCEPTED, STEPS]].sum(axis=0)
        self._counts[:, [ACCEPTED, STEPS]] = 0
        factor = 0.4 + 0.6 * accepted / tried / _STEP_ACCEPTANCE
        self.stages.steps[-1] = self._steps[0] = min(float(self.stages.steps[-1] * factor), 1.0)
        return bool(self._counts[:, MEMORY].mean() < _FORGOTTEN or self._clock[_PASSES] >= 20 + 5 * self._parameters)

    def _needs_refit(self, missed: Floats) -> bool:
        """While the cloud drifts, or its likeliest points press on the mixture's edge, as in the neck of a funnel."""
        energies, count = self._rows[:, ENERGY], len(self._rows)
        ranked = missed[np.argsort(energies, kind="stable")]
        presses = ranked[: max(count // 200, 10)].mean() - min(ranked[count // 50 : count // 10].mean(), 1) > _PRESSING
        drifts = abs(energies.mean() - self._marks[_ENERGY]) > _DRIFTING * energies.std() / math.sqrt(count) + 1e-9
        self._clock[_CALM_NEEDED] = 2 if presses or drifts else max(self._clock[_CALM_NEEDED] - 1, 0)
        self._clock[_REFITS] += 1
        return bool(self._clock[_CALM_NEEDED] and self._clock[_REFITS] <= _MOST_REFITS[self.stages.betas[-1] == 1])

    def _start_moving(self) -> None:
        self._counts[:, MEMORY], self._clock[_PASSES], self._marks[_ENERGY] = 1, 0, self._rows[:, ENERGY].mean()

    def _end_stage(self) -> None:
        self.stages.starts[-1] = self._rows[:: len(self._rows) // STARTS][:STARTS].copy()
        if self.stages.betas[-1] == 1:
            self._clock[_FINISHED], self.stages.settled = 1, not self._clock[_CALM_NEEDED]
            self._learn(self.stages)
            return
        self.stages, chosen = self._on_root(self._next_stage)
        self._rows, self._clock[[_REFITS, _CALM_NEEDED]] = self._rows[chosen], 0
        self._start_moving()

    def _on_root(self, function: Callable[[], Any]) -> Any:
        """Other ranks may have other processors."""
        return self._team.broadcast(function() if self._team.root else None)

    def _next_stage(self) -> tuple[Stages, np.ndarray]:
        """The stages with one more, and the points that it begins with."""
        stages, energies = self.stages, self._rows[:, ENERGY]
        if len(stages.betas) == MAX_RUNGS:
            raise InputError(f"the posterior is so much narrower than its prior that {MAX_RUNGS} rungs don't reach it")
        # The first cloud leaves out where the likelihood is zero, so it stands for only this share of the prior.
        share = len(energies) / float(self._rows[:, CALLS].sum()) if len(stages.betas) == 1 else 1.0
        excess = energies - energies.min()
        beta = self._next_beta(ranked := np.sort(excess))
        rise = beta - stages.betas[-1]
        weights = np.exp(-rise * excess)
        log_z = stages.log_z[-1] + math.log(share * weights.mean()) - rise * float(energies.min())
        mixture = fit(self._rows[:, PARAMETERS + self._parameters :], weights)
        stages.add(beta, log_z, share * _acceptance(ranked, rise), mixture)
        random = np.random.default_rng(
            SeedSequence(self._seed.entropy, spawn_key=(*self._seed.spawn_key, len(stages.betas)))
        )
        teeth = (np.arange(len(weights)) + random.random()) / len(weights)  # systematic resampling
        return stages, np.searchsorted(weights.cumsum() / weights.sum(), teeth).clip(max=len(weights) - 1)

    def _next_beta(self, excess: Floats) -> float:
        beta = self.stages.betas[-1]
        stop = self._stops[self._stops > beta][0]
        low, high = math.log(max(_LEAST_RISE, 1e-8 * beta)), math.log(4 * (stop - beta))
        while high - low > 0.02:
            middle = (low + high) / 2
            low, high = (middle, high) if _acceptance(excess, math.exp(middle)) > self._acceptance else (low, middle)
        rise = math.exp(low)
        # No short last step; and an even number of rungs, which two ranks can share.
        left = math.ceil((stop - beta) / rise - 0.2)
        if left > 2:
            return float(f"{beta + rise:.10g}")
        if left <= 1 and (len(self.stages.betas) % 2 or len(self._stops) > 2):
            return float(stop)
        return float(f"{min(beta + rise, math.sqrt(beta * stop) or stop / 4):.10g}")

    def result(self) -> PilotResult:
        stages = self.stages
        return PilotResult(stages.betas, 0, self._parameters, [], [], [], stages.acceptance[1:], [], 0)


def _acceptance(excess: Floats, rise: float) -> float:
    """Of swaps with a β that is higher by `rise`: twice the chance that its point has the higher energy.

    `excess` holds the cloud's energies, ascending.
    """
    weights = np.exp(-np.minimum(rise * excess, 700))
    return float(weights @ np.arange(1.0, 2 * len(excess), 2) / weights.sum() / len(excess))
