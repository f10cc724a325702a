"""One job: start or continue a run, and take it to its end or to a clean stop."""

import logging
import secrets
import sys
import time
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any, Literal, NamedTuple

from msgspec import structs

from mpt import __version__
from mpt.config import Input, Source, load_input
from mpt.driver.estimate import check_fits, estimate
from mpt.driver.in_memory import MemoryStore
from mpt.driver.ladder import LadderSearch, draw_seed
from mpt.driver.pace import Pace, Watcher
from mpt.driver.resume import asks_more, changed_kernels, check_continues, settings
from mpt.driver.stopping import Stop, slurm_seconds_left
from mpt.driver.store import CampaignStore, Store, clear_merged
from mpt.errors import InputError
from mpt.files.outputs import check_not_read, check_writable, followed, remove_leftovers
from mpt.parallel.library import find_library
from mpt.parallel.signals import on_stop_signals
from mpt.parallel.team import Team, world
from mpt.runfile import Header, RunFile, open_run
from mpt.runfile.hdf import DamagedError, ForeignError
from mpt.runfile.lock import claimed, lock_path
from mpt.runfile.read import identity_of
from mpt.runfile.run import IN_MEMORY, Run
from mpt.runfile.sides import missing_text
from mpt.tempering.methods import method_of
from mpt.tempering.pairs import is_paired
from mpt.tempering.plan import Plan

_log, _version = logging.getLogger(__name__), cache(version)


@dataclass(frozen=True)
class Options:
    output: Path | Literal[False] | None = None  # False keeps the run in memory
    overrides: Sequence[str] = ()
    overwrite: bool = False
    max_time: float | None = None  # seconds
    model_edit_is_harmless: bool = False
    checkpoint_interval: float | None = None  # seconds
    watch: Watcher | None = None

    def path_for(self, source: Source) -> Path | None:
        if self.output is False:
            return None
        path = self.output or Path("run.h5" if isinstance(source, Mapping) else f"{Path(source).stem}.h5")
        return followed(path)


class Outcome(NamedTuple):
    path: Path
    complete: bool
    signal: int | None  # that this rank received
    kept: Run | None  # a run in memory


def run_job(source: Source, options: Options) -> Outcome:
    """Collective. Only the root logs, and `InputError` and `RunError` are raised on every rank."""
    began, team, stop = time.monotonic(), world(), Stop()
    with on_stop_signals(stop.note), ExitStack() as held, team.together():
        given, path = read_job(team, source, options)
        if team.root and path:
            held.enter_context(claimed(path))
            remove_leftovers(path)
        stop.within(options.max_time, began)
        stop.within(team.broadcast(slurm_seconds_left() if team.root else None), time.monotonic())
        job = Job(team, given, path, options, held)
        pace = Pace(stop, options.watch if team.root else None, options.checkpoint_interval)
        kind = MemoryStore if not path else CampaignStore if job.header.input.samples > 1 else Store
        store = kind(team, job.path, job.header, job.stored, pace, job.overwritten)
        complete = job.run(pace, store)
        store.clear_overwritten()
        kept = store.kept(complete)
    return Outcome(job.path, complete, stop.signal, kept)


def read_job(team: Team, source: Source, options: Options) -> tuple[Input, Path | None]:
    """The input and the run file's path, which must be the same on every rank."""
    given, path = load_input(source, options.overrides), options.path_for(source)
    if path:
        check_writable(path)
    for output in (path, lock_path(path)) if team.root and path else ():
        check_not_read(output, [*([] if isinstance(source, Mapping) else [source]), *given.files()])
    _check_shared(team, settings(given) | {"the output": str(path)})
    return given, path


def _check_shared(team: Team, mine: dict[str, Any]) -> None:
    roots = team.broadcast(mine)
    with team.together():
        for key in mine | roots:
            if mine.get(key) != roots.get(key):
                raise InputError(
                    f"{key} differs between rank 0 and rank {team.rank}. The ranks of one launch share "
                    "one run; start separate runs with a job array"
                )


class Job:
    """An input, checked against the file that it may continue. Making one writes nothing."""

    def __init__(self, team: Team, given: Input, path: Path | None, options: Options, held: ExitStack) -> None:
        self.team, self.path = team, path or IN_MEMORY
        self._has_file, exists = bool(path), bool(path and path.exists())
        self.stored: RunFile | None = None
        continues, seed = team.broadcast((exists and not options.overwrite, draw_seed()))
        if continues:
            self.stored = _open_existing(self.path, held)
            seed = self.stored.header.input.seed or 0
            if (given.run.clusters, self.stored.header.input.run.clusters) == ("auto", "none"):
                given = structs.replace(given, run=structs.replace(given.run, clusters="none"))  # as it began
        resolved = given.resolved(seed)
        self.model = resolved.model.build(self.stored.header.definition if self.stored else None)
        system = self.model.system
        if (local := method_of(resolved.run).local_move) not in self.model.local_moves:
            raise InputError(f"run.protocol = {resolved.run.protocol!r} needs {local} moves, which this model lacks")
        began_with = self.stored.header.kernels if self.stored else None
        self.paired = is_paired(self.model, resolved.run, resolved.ladder, began_with)
        self.model.check_moves(resolved.run.clusters, resolved.run.overrelaxation)
        if self.stored:
            check_continues(self.path, self.stored.header, resolved, system, options.model_edit_is_harmless)
            system = structs.replace(system, connected=self.stored.header.system.connected)  # format 1 has none
        self.overwritten = _replaceable(self.path, given) if team.root and not continues and exists else None
        if self.stored:
            self.stored.places = team.broadcast(self.stored.places)  # ranks may see different listings
        # A script may have drawn its couplings on each rank, without a seed.
        _check_shared(team, {"the model's graph, code or data": system.fingerprint})
        for note in (*given.notes, *self.model.notes):
            self.say(note)
        self.draws_seed = given.seed is None and not continues
        identity = team.broadcast(secrets.token_hex(8))
        kernels = self.model.kernel_versions(local)
        kernels |= dict(self.model.cluster_kernels if resolved.run.clusters != "none" else ())
        kernels |= dict(self.model.pair_kernels if self.paired else ())
        fresh = Header(resolved, system, self.model.definition(), None, None, [], _versions(team), identity, kernels)
        begun = self.stored.header if self.stored else fresh
        begun = replace(begun, definition=fresh.definition)  # a list of graphs may have grown
        self.header = replace(begun, input=resolved, system=system, kernels=kernels, pilots=list(begun.pilots))
        self.search = LadderSearch(team, resolved, self.model, self.header.pilots)

    def say(self, message: str, level: int = logging.INFO) -> None:
        if self.team.root:
            _log.log(level, "%s", message)

    @property
    def hamiltonian(self) -> str:
        return self.header.input.model.hamiltonian_text(self.header.definition)

    @property
    def pending(self) -> list[int]:
        """The samples that have sweeps left."""
        samples, sweeps = self.header.input.samples, self.header.input.run.total_sweeps
        if not self.stored:
            return list(range(samples))
        return self.stored.unfinished(
            samples, sweeps, not asks_more(self.stored.header.input.run, self.header.input.run)
        )

    def run(self, pace: Pace, store: Store) -> bool:
        """Whether the run is complete afterwards."""
        if self.stored and not self.pending and self.stored.merged:
            if self.team.root and self.stored.sides.holds_files():  # a job was killed just after its merge
                clear_merged(self.path)
            reached = all(place.reached_target for place in self.stored.places.values())
            target = "target_error" if self.header.input.run.target_error else "target_energy"
            remark = f"it has reached run.{target}" if reached else "raise run.sweeps to extend it"
            self.say(f"{self.path} is already complete; {remark}")
            return True
        if self.stored:
            self.say(f"continuing {self.path}")
            if self.stored.missing:
                self.say(missing_text(self.stored.missing), logging.WARNING)
            if change := changed_kernels(self.stored.header, self.header):
                self.say(f"{self.path}: {change}", logging.WARNING)
        for line in self.hamiltonian.splitlines():
            self.say(line)
        if self.draws_seed:
            self.say(f"drew seed = {self.header.input.seed}")
        before = self.stored.timing["seconds"] if self.stored else 0.0
        pace.begin(0, before)
        if self.header.ladder is None:
            self._check_fits(self.header.input.ladder.rungs or 2)  # before the ladder, which may take long
            if not (ladder := self.search.run(pace, store)):
                return False
            for warning in ladder.warnings:
                self.say(warning, logging.WARNING)
            learnt = self.model.definition()
            store.header = replace(self.header, ladder=ladder.values, log_weights=ladder.log_weights, definition=learnt)
        return self._sample(pace, store)

    def _sample(self, pace: Pace, store: Store) -> bool:
        header, given, ladder, pending = store.header, store.header.input, store.header.ladder, self.pending
        assert ladder is not None
        self._check_fits(len(ladder))
        from mpt.driver.sampling import run_samples  # loads numba, after all that can be refused

        pace.begin(self.stored.sweeps_done if self.stored else 0, pace.seconds)
        used = method_of(given.run).most_ranks(given.run, len(ladder), self.paired) * len(pending)
        if 0 < used < self.team.size:
            idle = f"this run can use {used} of the {self.team.size} ranks; the others stay idle"
            self.say(idle + ", since Houdayer moves keep each sample on one rank" * self.paired, logging.WARNING)
        plan = Plan(
            self.model, header.system, given.run, ladder, header.log_weights, given.seed or 0, paired=self.paired
        )
        return run_samples(self.team, plan, pending, store, pace)

    def _check_fits(self, rungs: int) -> None:
        needs = estimate(self.header.input, self.model, self.header.system, rungs, self.team.size, self.paired)
        kept = 0 if self._has_file else needs.file_bytes
        check_fits(self.team, needs._replace(rank_bytes=needs.rank_bytes + kept))


def _open_existing(path: Path, held: ExitStack) -> RunFile:
    try:
        return held.enter_context(open_run(path))
    except (DamagedError, ForeignError) as error:
        raise InputError(f"{error}. It was left as it is; choose another output, or use --overwrite") from None


def _replaceable(path: Path, given: Input) -> str | None:
    """Check a file that the job will overwrite, and return its identity if it has one."""
    check_not_read(path, given.files())  # again, since the model has now imported its modules
    try:
        return identity_of(path)
    except ForeignError as error:
        if not given.model.closed and path.stat().st_size:
            raise InputError(
                f"{error}. Your model may read it, so --overwrite leaves it alone; choose another output, or delete it"
            ) from None
        return None


def _versions(team: Team) -> dict[str, str]:
    versions = {"mpt": __version__, "python": sys.version.split()[0]}
    versions |= {name: _version(name) for name in ("numpy", "scipy", "numba", "llvmlite", "h5py", "mpi4py")}
    if team.size > 1:
        versions["mpi"] = find_library().name
    return versions
