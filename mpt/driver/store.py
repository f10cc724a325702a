"""Saving a job's progress.

A single sample goes straight into the run file. In a campaign each team writes side files of its own,
so that a checkpoint never rewrites finished samples, and the root merges them at the end.
"""

from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from mpt.driver.pace import Pace, Running
from mpt.errors import RunError
from mpt.parallel.team import Team
from mpt.runfile import Header, RunFile, layout, open_run
from mpt.runfile.hdf import reading
from mpt.runfile.read import identity_of
from mpt.runfile.run import Run
from mpt.runfile.sides import SideFolder, missing_text
from mpt.runfile.write import ArrayWriter, replacing, write_header, writing
from mpt.tempering.saved import State, whole

if TYPE_CHECKING:  # a job that is refused never loads numba
    from mpt.tempering.simulation import Simulation

_WAITING_BYTES = 2**24  # of finished samples that a team holds before it writes them


def save_header(path: Path, header: Header, timing: dict[str, float], old: RunFile | None) -> None:
    """Replace the run file by one with this header, and the latest state of each sample in `old`."""
    with replacing(path, timing) as file:
        write_header(file, header)
        if not old:
            return
        writer = ArrayWriter(file)
        for name, values in (old.saved(0) or {}).items():
            if name not in file:
                writer.put(whole({name: values[...]}))
        if later := sorted(old.places.keys() - {0}):
            writer, row = ArrayWriter(file.create_group(layout.SAMPLES), np.array(later)), 0
            with reading(path):
                for samples, stack in old.stacks():
                    for name, values in stack.items():
                        writer.put_stack(name, values, row)
                    row += len(samples)


def merge(path: Path, header: Header, timing: dict[str, float]) -> None:
    """Move a finished campaign's samples into the run file."""
    with open_run(path) as run:
        if run.missing and not run.complete:
            raise RunError(missing_text(run.missing))
        _check_complete(run)
        save_header(path, header, timing, run)
    clear_merged(path)


def clear_merged(path: Path) -> None:
    """Delete the side files, once every sample has been read back from the run file itself."""
    with open_run(path) as run:
        _check_complete(run)
        if run.merged:
            for _ in chain((values[...] for values in (run.saved(0) or {}).values()), run.stacks()):
                pass  # reading checks the checksums
            run.sides.clear()


def _check_complete(run: RunFile) -> None:
    if lost := run.unfinished(run.header.input.samples, run.header.input.run.total_sweeps):
        raise RunError(
            f"{run.sides.path}: lacks {len(lost)} finished sample(s), from sample {lost[0]} on; "
            "continuing the run redoes them"
        )


@dataclass
class Store:
    """Where a job's samples go: here, the one sample of a run file. Saving, `open` and `close` are collective."""

    world: Team
    path: Path
    header: Header
    stored: RunFile | None  # what the job continues
    pace: Pace
    overwritten: str | None  # for the root: the identity of the run that it replaces

    def timing(self) -> dict[str, float]:
        return self.pace.timing(self.world.size)

    def restore_pilot(self, simulation: Running) -> None:
        """Only the pilot that follows the stored ones can have been cut short."""
        if self.stored and simulation.plan.phase == len(self.stored.header.pilots) + 1:
            with reading(self.path):
                if saved := self.stored.pilot():
                    simulation.restore(saved)

    def checkpoint_pilot(self, simulation: Running) -> None:
        self._write(self.path, simulation, layout.PILOT_GROUP)

    def open(self) -> None: ...

    def checkpoint(self, sample: int, simulation: "Simulation") -> None:
        self._write(self.path, simulation)

    def leave(self, sample: int, simulation: "Simulation") -> None:
        """The sample is finished, or the job is stopping."""
        self.checkpoint(sample, simulation)

    def flush(self) -> None: ...

    def close(self, complete: bool) -> None: ...

    def kept(self, complete: bool) -> Run | None:
        """The run, if no file has it."""
        return None

    def clear_overwritten(self) -> None:
        """Delete the side files of the run that this one has replaced."""
        if self.overwritten and identity_of(self.path) == self.header.identity:
            SideFolder(self.path, self.overwritten).clear()

    def _write(self, path: Path, simulation: Running, group: str = "/", sample: int = 0) -> None:
        team = simulation.team
        with team.together(), team.stream(simulation.save()) as shares:
            if team.root:
                with replacing(path, self.timing()) as file:
                    if path == self.path:  # side files have no header
                        write_header(file, self.header)
                    writer = ArrayWriter(file.require_group(group), np.array([sample]) if sample else None)
                    for share in shares:
                        writer.put(share)


class CampaignStore(Store):
    def open(self) -> None:
        """Side files mean nothing without the run file's header, so that is written first."""
        self._folder = folder = SideFolder(self.path, self.header.identity)
        self._homes: dict[int, Path] = {}  # the file that each sample went to last
        self._waiting: dict[int, State] = {}
        old = self.stored and self.stored.header
        current = old and old.ladder is not None and old.kernels == self.header.kernels
        current = current and old and old.input.to_dict() == self.header.input.to_dict()
        with self.world.together():
            if self.world.root:
                with writing(folder.path):
                    folder.path.mkdir(exist_ok=True)
                    if not current:
                        save_header(self.path, self.header, self.timing(), self.stored)
                    folder.tidy()
                    folder.write_list([])  # or clearing the overwritten run would take the empty folder too
                self.clear_overwritten()
        if self.stored and not current:
            self.stored.refresh()
            self.stored.places = self.world.broadcast(self.stored.places)  # ranks may see different listings

    def close(self, complete: bool) -> None:
        written = self.world.gather(self._homes)
        if self.world.root:
            homes = {sample: place.path for sample, place in (self.stored.places if self.stored else {}).items()}
            homes |= {sample: path for theirs in written for sample, path in theirs.items()}
            self._folder.tidy()
            with writing(self._folder.path):
                self._folder.write_list(set(homes.values()) - {self.path})
            if complete:
                merge(self.path, self.header, self.timing())

    def leave(self, sample: int, simulation: "Simulation") -> None:
        """A finished sample may wait for the next few."""
        if sample == 0 or simulation.team.size > 1 or not simulation.finished:
            self.checkpoint(sample, simulation)
            return
        state = self._waiting[sample] = simulation.save()
        if len(self._waiting) * sum(share.values.nbytes for share in state.values()) > _WAITING_BYTES:
            self.flush()

    def checkpoint(self, sample: int, simulation: "Simulation") -> None:
        self.flush()
        self._homes[sample] = self._folder.of_sample(sample)
        self._write(self._homes[sample], simulation, layout.SAMPLES if sample else "/", sample)

    def flush(self) -> None:
        if not self._waiting:
            return
        samples, states = list(self._waiting), list(self._waiting.values())
        path = self._folder.of_finished(samples[0], int(states[0]["sweeps"].values))
        with replacing(path, self.timing()) as file:
            writer = ArrayWriter(file.create_group(layout.SAMPLES), np.array(samples))
            for name in states[0]:
                writer.put_stack(name, np.stack([state[name].values for state in states]), 0)
        with writing(self._folder.path):
            for sample in samples:
                self._homes[sample] = path
                self._folder.of_sample(sample).unlink(missing_ok=True)
        self._waiting = {}
