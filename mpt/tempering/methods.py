"""Methods: how replicas change rung. Their steps are imported late, so that reading an input needs no numba."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from mpt.errors import InputError, suggestion
from mpt.models.base import SINGLE_SITE, SWEEP, Batch
from mpt.parallel.team import Team
from mpt.tempering.journeys import Walk
from mpt.tempering.plan import Plan
from mpt.tempering.saved import Group, Held, Part, Spread
from mpt.tempering.spec import RunSpec

if TYPE_CHECKING:
    from mpt.kernels.step import Step


class Engine(NamedTuple):
    """What a method works on."""

    team: Team
    plan: Plan
    batch: Batch
    walk: Walk
    clock: Any  # its first entry is the sweeps done


class Method(Part):
    """One is made for each simulation. It sets either step, or both."""

    local_move = SWEEP  # that it asks of the model
    weighted = False  # whether walkers go alone, and so need a weight for each rung
    one_rank = False
    sweep: Step | None = None  # (count): in place of the batch's own schedule of moves
    exchange: Step | None = None  # (round): after each round's measurement
    waited = 0.0  # seconds, in exchanges with other ranks

    def __init__(self, engine: Engine) -> None: ...

    @staticmethod
    def check(run: RunSpec, samples: int, rungs: int | None) -> None:
        """Refuse an input that the method cannot run."""
        if run.walkers is not None:
            raise InputError("run.walkers needs run.method = 'simulated-tempering'")
        if run.clusters == "houdayer" and run.copies < 2:
            raise InputError("run.clusters = 'houdayer' swaps clusters between two copies; set run.copies = 2 or more")

    @classmethod
    def most_ranks(cls, run: RunSpec, rungs: int, paired: bool) -> int:
        """That one sample can use. `paired` is as in `Plan`."""
        return 1 if cls.one_rank or paired else run.replicas(rungs)


class ParallelTempering(Method):
    """Neighbouring rungs swap replicas."""

    ARRAYS = Group("replica_", Spread.ROWS, {"neighbours": "replica"})

    def __init__(self, engine: Engine) -> None:
        from mpt.kernels.step import Step
        from mpt.parallel.post import open_post
        from mpt.tempering.neighbours import Neighbours, exchange

        team, plan = engine.team, engine.plan
        self.post, deliver = open_post(team, plan.replicas)
        neighbours = Neighbours.starting_with(team.share(plan.replicas), len(plan.temperatures))
        self.exchange = Step(exchange, walk=engine.walk, neighbours=neighbours, post=self.post, deliver=deliver)
        self.holds = [Held(self.ARRAYS, {"neighbours": neighbours.holders}, plan.replicas)]

    @property
    def waited(self) -> float:  # type: ignore[override]
        return self.post.waited_seconds()


class SimulatedTempering(Method):
    """Each walker changes rung on its own."""

    ARRAYS = Group("replica_", Spread.ROWS, {"direction": "replica"})
    weighted = True

    def __init__(self, engine: Engine) -> None:
        from mpt.kernels.step import Step
        from mpt.tempering.walkers import change_rungs

        plan, walk = engine.plan, engine.walk
        directions = np.ones(len(walk.values), np.int64)
        self.exchange = Step(change_rungs, walk=walk, log_weights=plan.log_weights, directions=directions)
        self.holds = [Held(self.ARRAYS, {"direction": directions}, plan.replicas)]

    @staticmethod
    def check(run: RunSpec, samples: int, rungs: int | None) -> None:
        if run.clusters == "houdayer":
            raise InputError("run.clusters = 'houdayer' needs parallel tempering, which has two copies at every rung")
        if run.copies > 1:
            raise InputError("run.copies needs parallel tempering; simulated tempering has run.walkers")
        if run.exchange == "random-pair":
            raise InputError("run.exchange must be 'lifted' or 'reversible' in simulated tempering")
        if samples > 1:
            raise InputError("model.samples needs parallel tempering, since each sample would need its own weights")


class SaboProtocol(Method):
    """Parallel tempering in which exchanges and single moves alternate."""

    local_move = SINGLE_SITE
    one_rank = True  # a move takes a fraction of a message's latency

    def __init__(self, engine: Engine) -> None:
        from mpt.kernels.step import Step
        from mpt.tempering.single_moves import sweep_by_moves

        self.sweep = Step(
            sweep_by_moves,
            walk=engine.walk,
            clock=engine.clock,
            sweeps_per_round=engine.plan.run.sweeps_per_round,
            sites=engine.plan.system.sites,
            move=engine.batch.local,
            measure=engine.batch.measure,
            holder=np.zeros(engine.plan.replicas, np.int64),
            started=np.zeros(1, np.int64),
        )

    @staticmethod
    def check(run: RunSpec, samples: int, rungs: int | None) -> None:
        if run.clusters not in ("auto", "none"):
            raise InputError("run.protocol = 'sabo2008' makes single moves only; leave out run.clusters")
        Method.check(run, samples, rungs)
        if (run.method, run.exchange, run.copies) != ("parallel-tempering", "random-pair", 1):
            raise InputError(
                "run.protocol = 'sabo2008' needs parallel tempering, run.exchange = 'random-pair' and one copy"
            )
        if rungs == 1:
            raise InputError("run.protocol = 'sabo2008' needs at least two temperatures")


METHODS: dict[str, type[Method]] = {"parallel-tempering": ParallelTempering, "simulated-tempering": SimulatedTempering}


def method_of(run: RunSpec) -> type[Method]:
    if run.method not in METHODS:
        raise InputError(f"run.method = {run.method!r} is unknown; {suggestion(run.method, METHODS)}")
    return SaboProtocol if run.protocol == "sabo2008" else METHODS[run.method]
