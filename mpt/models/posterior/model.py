"""A posterior as the round loop sees it."""

from contextlib import AbstractContextManager
from functools import partial

import numpy as np
from numpy.random import SeedSequence

from mpt.kernels.arrays import Floats
from mpt.kernels.cache import inline
from mpt.kernels.seeds import ReplicaPart, part_of
from mpt.kernels.step import Step
from mpt.ladders.other_paths import PowerSpec
from mpt.ladders.spec import LadderTable
from mpt.models.base import LOCAL, Arrays, Batch, Move, Replicas, System
from mpt.models.model import BatchModel, ModelSpec
from mpt.models.posterior import move
from mpt.models.posterior.annealing import Annealing
from mpt.models.posterior.likelihood import Likelihood
from mpt.models.posterior.move import PARAMETERS, Room, Target
from mpt.models.posterior.prior import prior_of, quantile, unit_cube
from mpt.models.posterior.public import Posterior
from mpt.models.posterior.stages import STARTS, Stages
from mpt.models.user.survey import Survey
from mpt.parallel.team import Team


class Tempered(BatchModel):
    other_starts = {}  # noqa: RUF012, since every round trip brings a fresh draw from the prior
    keeps_draws = True

    def __init__(self, spec: ModelSpec, posterior: Posterior, source: bytes, kept: Arrays | None) -> None:
        self.spec, self._posterior, count = spec, posterior, len(posterior.names)
        distributions, transform = posterior.distributions, posterior.transform
        prior, left = (unit_cube(count), []) if transform else prior_of(distributions, posterior.names)
        if left:
            transform = partial(_with_quantiles, {index: distributions[index] for index in left})
        self._likelihood = Likelihood(posterior.log_likelihood, transform, posterior.names)
        self._target = Target(prior, self._likelihood.slot)
        self._stages = Stages.from_arrays(kept) if kept else Stages.at_the_prior(prior)
        survey, probes = Survey(places=False), [0.01, 0.3, 0.5, 0.9]
        survey.add((source, posterior.log_likelihood, posterior.transform, tuple(posterior.names)))
        survey.note([[f"{x:.9g}" for x in quantile(each, probes)] for each in distributions])
        observables = {"bridge_up": (), "bridge_down": (), "likelihood_calls": (), "parameters": (count,)}
        self.system = System(max(count, 2), observables, fingerprint=survey.digest())
        self.state_bytes = self.configuration_bytes = 8 * (PARAMETERS + 2 * count)

    def annealing(self, team: Team, seed: SeedSequence, stops: Floats, spec: LadderTable) -> Annealing:
        assert isinstance(spec, PowerSpec)
        return Annealing(team, seed, stops, spec, self._target, self._likelihood.step, self._learn)

    def _learn(self, stages: Stages) -> None:
        self._stages = stages

    def batch(self, replicas: Replicas) -> Batch:
        return _Points(replicas, self._stages, self._target, self._likelihood.step, self.system.sites)

    def definition(self) -> Arrays:
        return {"parameter_names": np.array(self._posterior.names)} | self._stages.arrays()

    def kernel_versions(self, local: str) -> dict[str, int]:
        return {"posterior": 1}

    def blame(self) -> AbstractContextManager[None]:
        return self._likelihood.blame()


def _with_quantiles(distributions: dict[int, object], point: Floats) -> Floats:
    for index, distribution in distributions.items():
        point[index] = quantile(distribution, point[index])
    return point


class _Points(Batch):
    def __init__(self, replicas: Replicas, stages: Stages, target: Target, likelihood: Step, moves: int) -> None:
        count, own = len(replicas.seeds), stages.nearest(replicas.ladder)[replicas.rungs]
        picks = [part_of(seed, ReplicaPart.START).generate_state(1)[0] % STARTS for seed in replicas.seeds]
        self._rows = np.array(stages.starts)[own, picks]
        self._kept, streams = np.zeros(self._rows.shape[1]), np.zeros((count, 4), np.uint64)
        self._parameters = slice(PARAMETERS, PARAMETERS + len(target.slot.point))
        guides, points = (
            stages.guides(replicas.ladder),
            {"rows": self._rows, "streams": streams, "rungs": replicas.rungs},
        )
        given = {"guides": guides, "target": target, "likelihood": likelihood, "room": Room.for_(guides)}
        sweep = Step(move.sweep, counts=np.zeros((count, move.COUNTS)), moves=moves, floor=-np.inf, **points, **given)
        self.moves = {LOCAL: Move(sweep, lambda replica: [streams[replica]])}
        self.seed_streams(replicas.seeds)
        self.measure = Step(_measure, rows=self._rows, values=replicas.values)
        self.keep = Step(_keep, rows=self._rows, kept=self._kept)

    def configuration(self, replica: int) -> Arrays:
        return {"parameters": self._rows[replica, self._parameters].copy()}

    def kept(self) -> Arrays:
        return {"parameters": self._kept[self._parameters].copy()}

    def packed(self, replica: int) -> Arrays:
        return {"point": self._rows[replica].copy()}

    def unpack(self, replica: int, packed: Arrays) -> None:
        self._rows[replica] = packed["point"]


@inline
def _measure(_: int, rows: Floats, values: Floats) -> None:
    for replica in range(len(values)):
        for column in range(values.shape[1]):
            values[replica, column] = rows[replica, column]


@inline
def _keep(replica: int, rows: Floats, kept: Floats) -> None:
    for column in range(len(kept)):
        kept[column] = rows[replica, column]
