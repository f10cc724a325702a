"""Checks of a machine or an allocation before a long job, each with its cure."""

import os
import platform
import secrets
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack
from datetime import timedelta
from pathlib import Path
from typing import NamedTuple

from mpt import __version__
from mpt.driver.stopping import slurm_seconds_left
from mpt.errors import InputError, RunError
from mpt.parallel.environment import launched, launcher_rank, launcher_task
from mpt.parallel.launch import find_launcher
from mpt.parallel.library import find_library
from mpt.parallel.probe import Probe, probe, probe_new_ranks
from mpt.parallel.team import Team, world
from mpt.runfile.lock import claimed, in_use

_SLOW_EXCHANGE = 50e-6  # seconds


class Diagnosis(NamedTuple):
    topic: str
    text: str
    cure: str = ""
    fatal: bool = False


def diagnose(folder: Path, ranks: int) -> list[Diagnosis]:
    """Collective under a launcher, where only the root gets diagnoses. Without one, try `ranks` new ranks."""
    diagnoses = [Diagnosis("mpt", f"{__version__}, on Python {platform.python_version()}")]
    team, topic = Team(), "MPI library"
    try:
        library = find_library()
        diagnoses.append(Diagnosis(topic, f"{library.name}, {library.path}"))
        topic = "launcher"
        team = world()
        task = launcher_task()
        diagnoses.append(Diagnosis(topic, task.launcher if task and launched() else str(find_launcher(library))))
        topic = "ranks"
        diagnoses += _ranks(probe(team) if launched() or ranks == 1 else probe_new_ranks(ranks))
    except RunError as error:
        text, _, cure = str(error).rpartition("; ")
        if not text:
            text, cure = cure, "set MPI4PY_LIBMPI to another MPI library, or install mpt's mpich extra"
        # One rank needs no MPI, so that only a broken one is a problem.
        diagnoses.append(Diagnosis(topic, text, cure, fatal=launched() or topic == "ranks"))
        if launcher_rank():
            return []
    diagnoses += [_vectors(team), _cache(team), _output(team, folder)]
    if team.root and "SLURM_JOB_ID" in os.environ:
        diagnoses.append(_time_limit())
    return diagnoses if team.root else []


def _ranks(found: Probe) -> Iterator[Diagnosis]:
    ranks = sum(found.hosts.values())
    hosts = ", ".join(f"{host} ({count})" for host, count in found.hosts.items())
    crowded = f"{', '.join(found.crowded)}: more ranks than cores, so they take turns; use one rank a core"
    yield Diagnosis("ranks", f"{ranks} on {len(found.hosts)} host(s): {hosts}", crowded * bool(found.crowded))
    if ranks > 1:
        slow = "use an MPI library built for this network, or raise run.sweeps_per_round"
        cure = slow * (found.latency > _SLOW_EXCHANGE and not found.crowded)
        yield Diagnosis("latency", f"{found.latency * 1e6:,.1f} µs an exchange between neighbours", cure)


def _vectors(team: Team) -> Diagnosis:
    import llvmlite.binding

    features = llvmlite.binding.get_host_cpu_features()
    bits = 512 if features.get("avx512f") else 256 if features.get("avx2") else 128
    kinds = sorted(set(team.gather(f"{bits} bits ({llvmlite.binding.get_host_cpu_name()})")))
    mixed = "the slowest processor sets the pace; ask for nodes of one kind, as with sbatch --constraint"
    return Diagnosis("vector width", ", ".join(kinds), mixed * (len(kinds) > 1))


def _cache(team: Team) -> Diagnosis:
    from mpt.kernels.cache import cache_root

    reason = None
    try:
        cache_root().mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=cache_root()).close()
    except OSError as error:
        reason = error.strerror
    if reason := next(filter(None, team.gather(reason)), None):
        cure = "every rank of every run compiles afresh; set MPT_CACHE_DIR to a folder that you can write"
        return Diagnosis("compile cache", f"{cache_root()}: cannot write: {reason}", cure)
    return Diagnosis("compile cache", f"{cache_root()}, writable")


def _output(team: Team, folder: Path) -> Diagnosis:
    """Claim a file as a run would, and see whether every rank finds it claimed."""
    topic, folder = "output folder", folder.absolute()
    path = folder / team.broadcast(f"mpt-doctor-{secrets.token_hex(4)}")
    with ExitStack() as held:
        try:
            with team.together():
                if team.root:
                    held.enter_context(claimed(path))
        except InputError as error:
            text = f"{folder}: cannot write: {str(error).rpartition(': ')[2]}"
            return Diagnosis(topic, text, "work in a folder that you can write, or name one with -o", fatal=True)
        seen = team.gather((any(folder.glob(f"{path.name}*")), in_use(path)))
    if not all(exists for exists, _ in seen):
        return Diagnosis(topic, f"{folder}: not seen by every rank", "use a shared file system", fatal=True)
    if not all(locked for _, locked in seen):
        cure = "mpt cannot refuse a second job on the same file here, so take care not to start one"
        return Diagnosis(topic, f"{folder}, writable, but its locks do not reach every rank", cure)
    return Diagnosis(topic, f"{folder}, writable")


def _time_limit() -> Diagnosis:
    left = slurm_seconds_left()
    if left is None:
        return Diagnosis("time limit", "none that mpt can see", "if this job has one, give mpt run --max-time")
    return Diagnosis("time limit", f"a run would stop with a checkpoint in {timedelta(seconds=round(left))}")
