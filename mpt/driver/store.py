"""Saving a job's progress.

A single sample goes straight into the run file. In a campaign each team writes side files of its own,
so that a checkpoint never rewrites finished samples, and the root merges them at the end.
"""

import shutil
from collections.abc import Callable, Iterable
from pathlib import Path

import numpy as np

from mpt.errors import RunError
from mpt.runfile import Header, layout, open_run
from mpt.runfile.read import reading
from mpt.runfile.write import ArrayWriter, replacing, write_header
from mpt.tempering.simulation import Simulation
from mpt.tempering.state import State, whole

_WAITING_BYTES = 2**24  # of finished samples that a team holds before it writes them

Timing = Callable[[], dict[str, float]]


def _write_collectively(simulation: Simulation, write: Callable[[Iterable[State]], None]) -> None:
    team, state = simulation.team, simulation.save()
    with team.together(), team.stream(state) as shares:
        if team.root:
            write(shares)


def save_run(path: Path, header: Header, timing: Timing, simulation: Simulation, group: str = "/") -> None:
    """Replace the run file by one with this simulation in `group`."""

    def write(shares: Iterable[State]) -> None:
        with replacing(path, timing()) as file:
            write_header(file, header)
            writer = ArrayWriter(file.require_group(group))
            for share in shares:
                writer.put(share)

    _write_collectively(simulation, write)


def save_header(path: Path, header: Header, timing: Timing, keep_samples: bool) -> None:
    """Replace the run file by one with this header, and the latest state of each sample, or of none."""
    with replacing(path, timing()) as file:
        write_header(file, header)
        if not keep_samples:
            return
        with open_run(path) as run, reading(path):
            writer = ArrayWriter(file)
            for name, values in (run.saved(0) or {}).items():
                if name not in file:
                    writer.put(whole({name: values[...]}))
            if later := sorted(run.places.keys() - {0}):
                writer, row = ArrayWriter(file.create_group(layout.SAMPLES), np.array(later)), 0
                for samples, stack in run.stacks():
                    for name, values in stack.items():
                        writer.put_stack(name, values, row)
                    row += len(samples)


def create(path: Path) -> None:
    """Make an empty file, and its folder."""
    try:
        path.parent.mkdir(exist_ok=True)
        path.touch()
    except OSError as error:
        raise RunError(f"{path.parent}: cannot write: {error.strerror}") from None


def clear_side_files(path: Path) -> None:
    shutil.rmtree(layout.side_folder(path), ignore_errors=True)


class SideFiles:
    """One team's part of a campaign."""

    def __init__(self, path: Path, header: Header, timing: Timing) -> None:
        self._folder, self._identity, self._timing = layout.side_folder(path), header.identity, timing
        self._waiting: dict[int, State] = {}
        self._waiting_bytes = 0

    def finish(self, sample: int, simulation: Simulation) -> None:
        """Save a finished sample, now or with the next few."""
        if sample == 0 or simulation.team.size > 1:
            self.checkpoint(sample, simulation)
            return
        state = self._waiting[sample] = simulation.save()
        self._waiting_bytes += sum(share.values.nbytes for share in state.values())
        if self._waiting_bytes > _WAITING_BYTES:
            self.flush()

    def checkpoint(self, sample: int, simulation: Simulation) -> None:
        self.flush()

        def write(shares: Iterable[State]) -> None:
            with replacing(self._own_file(sample), self._timing()) as file:
                group = file.create_group(layout.SAMPLES) if sample else file
                writer = ArrayWriter(group, np.array([sample]) if sample else None)
                for share in shares:
                    writer.put(share, 0 if sample else None)

        _write_collectively(simulation, write)

    def flush(self) -> None:
        if not self._waiting:
            return
        samples, states = list(self._waiting), list(self._waiting.values())
        path = self._folder / f"{self._identity}-from-{samples[0]}-at-{states[0]['sweeps'].values}.h5"
        with replacing(path, self._timing()) as file:
            writer = ArrayWriter(file.create_group(layout.SAMPLES), np.array(samples))
            for name in states[0]:
                writer.put_stack(name, np.stack([state[name].values for state in states]), 0)
        for sample in samples:
            self._own_file(sample).unlink(missing_ok=True)
        self._waiting, self._waiting_bytes = {}, 0

    def _own_file(self, sample: int) -> Path:
        return self._folder / f"{self._identity}-{sample}.h5"
