"""A posterior's pilot: a cloud of points is annealed from the prior, as in sequential Monte Carlo.

Each *stage* picks the next β, fits a mixture to the reweighted cloud, resamples the cloud, and moves it until it has
forgotten where it was. The few points that the mixture misses then get many short steps, since they may be all that has
found a narrow mode. The stages become the rungs. Nothing found here enters an average: it only guides the run.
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
_LEAST_RISE = 1e-80  # in β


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
        self._rows, self._counts = np.zeros((count, PARAMETERS + 2 * self._parameters)), np.zeros((count, COUNTS))
        self._streams = np.random.PCG64(seed).random_raw((count, 4))
        self._clock = np.zeros(3, np.int64)  # the points moved in this pass; the stage's passes; whether all is done
        self._floor = np.array([-np.inf])  # of `move.sweep`
        self.stages = Stages.at_the_prior(target.prior)
        self._step = self._bind()

    @property
    def finished(self) -> bool:
        return bool(self._clock[2])

    @property
    def share_done(self) -> float:
        """Roughly, since the stages are about even in ln β."""
        betas = self.stages.betas
        return 0.0 if len(betas) < 3 else math.log(betas[-1] / betas[1]) / math.log(1 / betas[1])

    def arrays(self) -> Arrays:
        """All that `restore` needs."""
        own = {"rows": self._rows, "counts": self._counts, "streams": self._streams, "clock": self._clock}
        return own | {"floor": self._floor} | self.stages.arrays()

    def restore(self, arrays: Arrays) -> None:
        self._rows, self._counts, self._streams, self._clock = (
            arrays[n] for n in ("rows", "counts", "streams", "clock")
        )
        self._floor, self.stages = arrays["floor"], Stages.from_arrays(arrays)
        self._step = self._bind()
        if self.finished:
            self._learn(self.stages)

    def _bind(self) -> Step:
        """The step that moves some of the points, which `epoch` gives it."""
        guides: Guides = self.stages.guides(self.stages.betas[-1:])
        data = {"rows": self._rows, "streams": self._streams, "room": Room.for_(guides)} | self._bound
        if len(self.stages.betas) == 1:
            return Step(move.scatter, **data)
        self._steps, rungs, floor = guides.steps, np.zeros(len(self._rows), np.int64), float(self._floor[0])
        moves = 2 if floor == -np.inf else _RESCUE_MOVES * self._parameters
        return Step(move.sweep, rungs=rungs, counts=self._counts, moves=moves, floor=floor, guides=guides, **data)

    def epoch(self) -> None:
        """Collective."""
        began, first = time.perf_counter(), int(self._clock[0])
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
        self._clock[0] = last % len(self._rows)
        if last == len(self._rows):
            self._end_pass()

    def _end_pass(self) -> None:
        stages, rows = self.stages, self._rows
        stages.calls += int(rows[:, CALLS].sum())
        self._clock[1] += 1
        if len(stages.betas) > 1 and self._floor[0] == -np.inf:
            accepted, tried = self._counts[:, [ACCEPTED, STEPS]].sum(axis=0)
            self._counts[:, [ACCEPTED, STEPS]] = 0
            factor = 0.4 + 0.6 * accepted / tried / _STEP_ACCEPTANCE
            stages.steps[-1] = self._steps[0] = min(float(stages.steps[-1] * factor), 1.0)
            if self._counts[:, MEMORY].mean() > _FORGOTTEN and self._clock[1] < 20 + 5 * self._parameters:
                return
            missed = np.sort(self._counts[:, MISSED])
            floor = max(missed[len(missed) // 2] + _MISSED, missed[-int(_MISSED_SHARE * len(missed))])
            if missed[-1] > floor and stages.betas[-1] < 1:
                self._floor[0] = floor
                self._step = self._bind()
                return
        self._floor[0] = -np.inf
        stages.starts[-1] = rows[:: len(rows) // STARTS][:STARTS]
        if stages.betas[-1] == 1:
            self._clock[2] = 1
            self._learn(stages)
            return
        with one_thread():
            found: Any = self._next_stage() if self._team.root else None
            self.stages, chosen = self._team.broadcast(found)
            self._rows, self._counts[:, MEMORY], self._clock[1] = rows[chosen], 1, 0
            self._step = self._bind()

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
