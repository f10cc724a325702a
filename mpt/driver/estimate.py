"""What a run will need, from its input alone, and the refusal of one that cannot fit."""

import resource
import sys
from typing import NamedTuple

import psutil

from mpt.config import Input
from mpt.errors import InputError
from mpt.kernels.memory import machine_bytes, size_text
from mpt.models.base import System, width
from mpt.models.model import BatchModel
from mpt.parallel.team import Team
from mpt.tempering import controls
from mpt.tempering.budget import FIRST_SAMPLE, LATER_SAMPLE, PILOT, Budget
from mpt.tempering.methods import method_of

_INTERPRETER_BYTES = 200 * 2**20  # Python, numpy, numba and HDF5
_MAPPED_BYTES = 450 * 2**20  # the address space that numba and its compiler will add
_CAMPAIGN_BYTES = 100 * 2**20  # of finished samples, on their way to a side file or out of one
_METADATA_BYTES = 2**17
_SMALLER = "use a smaller model, fewer rungs or more machines"


class Needs(NamedTuple):
    usable_ranks: int
    replicas: int  # on the busiest rank
    rank_bytes: int  # its memory
    file_bytes: int = 0  # before compression


def estimate(given: Input, model: BatchModel, system: System, rungs: int, ranks: int, paired: bool) -> Needs:
    run, most = given.run, method_of(given.run).most_ranks(given.run, rungs, paired)
    tallies = system.tallies(run.copies).values()
    state, configuration = model.state_bytes, model.configuration_bytes
    orbits, ladder = model.displacements.orbits if run.structure_factor else 0, rungs

    def stored(budget: Budget, rungs: int, replicas: int) -> int:
        rung = sum(budget.bytes_per_rung(width(shapes)) for shapes in tallies) + 2 * run.snapshots * configuration
        rung += 8 * orbits * budget.blocks_of_correlations(ladder, orbits)
        return rungs * rung + replicas * (state + 10 * budget.points) + configuration

    team = min(max(ranks // given.samples, 1), most)
    replicas = -(-run.replicas(rungs) // team)
    # A checkpoint copies the states twice.
    memory = model.memory(replicas) + replicas * state + stored(FIRST_SAMPLE, -(-rungs // team), replicas)
    if controls.has_controls(model, run):
        extra = -(-len(controls.placed(model, rungs)) // team)
        memory += model.memory(extra) - model.memory(0) + 2 * extra * state
    memory += model.cluster_bytes * (run.clusters != "none")
    memory += model.displacements.working_bytes if orbits else 0
    memory += _CAMPAIGN_BYTES * (given.samples > 1)
    first, later = (stored(budget, rungs, run.replicas(rungs)) for budget in (FIRST_SAMPLE, LATER_SAMPLE))
    definition = sum(values.nbytes for values in model.definition().values())
    size = _METADATA_BYTES + definition + first + (given.samples - 1) * later + given.samples * model.disorder_bytes
    return Needs(given.samples * most, replicas, _INTERPRETER_BYTES + memory, size)


def estimate_pilot(model: BatchModel, rungs: int, ranks: int) -> Needs:
    replicas = -(-rungs // ranks)
    each = 2 * model.state_bytes + PILOT.bytes_per_rung(width(model.system.observables))
    return Needs(rungs, replicas, _INTERPRETER_BYTES + model.memory(replicas) + replicas * each)


def check_fits(team: Team, needs: Needs) -> None:
    """Collective."""
    with team.node() as node:
        check_room_for(min(node.size, needs.usable_ranks), needs.rank_bytes)
        cap = resource.getrlimit(resource.RLIMIT_AS)[0]
        mapped = psutil.Process().memory_info().vms + needs.rank_bytes - _INTERPRETER_BYTES
        mapped += 0 if "numba" in sys.modules else _MAPPED_BYTES
        if cap != resource.RLIM_INFINITY and mapped > cap:
            raise InputError(
                f"this run needs about {size_text(mapped)} of address space in each rank, and ulimit -v "
                f"allows {size_text(cap)}; raise that, or {_SMALLER}"
            )


def check_room_for(ranks: int, rank_bytes: int = _INTERPRETER_BYTES) -> None:
    """Refuse more ranks than this machine can hold: by default, even with nothing to do."""
    if ranks * rank_bytes > (available := machine_bytes()):
        raise InputError(
            f"this run needs about {size_text(ranks * rank_bytes)} of memory for {ranks:,} rank(s) on one machine, "
            f"which has {size_text(available)}; {_SMALLER if rank_bytes > _INTERPRETER_BYTES else 'use fewer'}"
        )
