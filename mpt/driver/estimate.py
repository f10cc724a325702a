"""What a run will need, from its input alone, and the refusal of one that cannot fit."""

import resource
from contextlib import suppress
from pathlib import Path

import psutil

from mpt.errors import InputError
from mpt.models.base import BatchModel, width
from mpt.parallel.team import Team
from mpt.runfile import Header
from mpt.tempering.budget import FIRST_SAMPLE, LATER_SAMPLE, PILOT, Budget

_INTERPRETER_BYTES = 200 * 2**20  # Python, numpy, numba and HDF5
_MAPPED_BYTES = 450 * 2**20  # the address space that numba and its compiler will add


def size_text(size: float) -> str:
    return f"{size / 2**30:,.1f} GiB" if size >= 2**30 else f"{size / 2**20:,.0f} MiB"


def _rung_bytes(header: Header, model: BatchModel, budget: Budget) -> int:
    run, system = header.input.run, header.system
    tallies = [system.observables, *[system.overlaps] * (run.copies > 1 and bool(system.overlaps))]
    snapshots = 2 * run.snapshots * model.configuration_bytes()
    return sum(budget.bytes_per_rung(width(shapes)) for shapes in tallies) + snapshots


def file_bytes(header: Header, model: BatchModel, rungs: int) -> int:
    """The run file's size before compression."""

    def sample(budget: Budget) -> int:
        replicas = header.input.run.replicas(rungs) * (model.state_bytes() + 10 * budget.points)
        return rungs * _rung_bytes(header, model, budget) + replicas + model.configuration_bytes()

    return sample(FIRST_SAMPLE) + (header.input.samples - 1) * sample(LATER_SAMPLE)


def rank_bytes(header: Header, model: BatchModel, rungs: int, ranks: int, pilot: bool = False) -> int:
    """The memory of the busiest rank."""
    run, budget = header.input.run, PILOT if pilot else FIRST_SAMPLE
    team = (
        min(ranks, rungs)
        if pilot
        else min(max(ranks // header.input.samples, 1), run.ranks_per_sample(rungs))
    )
    replicas = -(-(rungs if pilot else run.replicas(rungs)) // team)
    saving = replicas * (2 * model.state_bytes() + 10 * budget.points)
    return (
        _INTERPRETER_BYTES
        + model.memory(replicas)
        + saving
        + -(-rungs // team) * _rung_bytes(header, model, budget)
    )


def _machine_bytes() -> int:
    """The machine's memory, or less if a control group, such as Slurm's, says so."""
    limits = [psutil.virtual_memory().total]
    with suppress(OSError):
        for line in Path("/proc/self/cgroup").read_text().splitlines():
            _, controllers, group = line.split(":", 2)
            name = {"": "memory.max", "memory": "memory.limit_in_bytes"}.get(controllers)
            for folder in (Path(group), *Path(group).parents) if name else ():
                with suppress(OSError, ValueError):
                    limits.append(int(Path(f"/sys/fs/cgroup/{controllers}{folder}/{name}").read_text()))
    return int(min(limits))


def check_fits(team: Team, header: Header, model: BatchModel, rungs: int, pilot: bool = False) -> None:
    need = rank_bytes(header, model, rungs, team.size, pilot)
    working = rungs if pilot else header.input.samples * header.input.run.ranks_per_sample(rungs)
    with team.node() as node, team.together():
        ranks, advice = min(node.size, working), "use a smaller model, fewer rungs or more machines"
        if need * ranks > (available := _machine_bytes()):
            raise InputError(
                f"this run needs about {size_text(need * ranks)} on a machine with {ranks} rank(s), "
                f"which has {size_text(available)}; {advice}"
            )
        cap = resource.getrlimit(resource.RLIMIT_AS)[0]
        mapped = psutil.Process().memory_info().vms + _MAPPED_BYTES + need - _INTERPRETER_BYTES
        if cap != resource.RLIM_INFINITY and mapped > cap:
            raise InputError(
                f"this run needs about {size_text(mapped)} of address space in each rank, and ulimit -v allows "
                f"{size_text(cap)}; raise that, or {advice}"
            )
