"""Which ranks work on what, and compiling once on each machine."""

from dataclasses import replace

from msgspec import structs

from mpt.parallel.team import Team
from mpt.tempering.budget import PILOT
from mpt.tempering.plan import Plan
from mpt.tempering.rates import trial_rounds
from mpt.tempering.simulation import Simulation


def team_of(rank: int, ranks: int, samples: int, most: int) -> tuple[int | None, int]:
    """A rank's team, or None if it is idle, and the number of teams. A team has at most `most` ranks."""
    teams = min(ranks, samples)
    return (rank % teams if rank // teams < most else None), teams


def compile_once(world: Team, plan: Plan) -> None:
    """Let one rank on each machine fill the cache, with a few small rounds, while the others wait."""
    if world.size == 1:
        return
    with world.node() as node:
        if node.root:
            copies = min(plan.run.copies, 2)
            run = structs.replace(plan.run, sweeps=1, sweeps_per_round=1, copies=copies, walkers=None, snapshots=0)
            run = structs.replace(run, warmup=trial_rounds(plan.model, plan.run))
            weights = None if plan.log_weights is None else plan.log_weights[:2]  # or walkers would leave the ladder
            small = replace(plan, run=run, ladder=plan.ladder[:2], log_weights=weights)
            simulation = Simulation(small, Team(), 0, plan.model.disorder(0), PILOT)
            while not simulation.finished:
                simulation.epoch()
