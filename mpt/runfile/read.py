"""Reading run files, finished or not, with a campaign's side files. Needs neither MPI nor the model."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

import h5py
import msgspec
import numpy as np
from msgspec.structs import replace

from mpt.arrays import Array
from mpt.config import parse_input
from mpt.errors import InputError, RunError
from mpt.ladders import PilotResult
from mpt.models.base import Arrays, System
from mpt.runfile import layout
from mpt.runfile.records import Header, Sample, to_sample
from mpt.tempering.state import Saved

_STACK_BYTES = 2**24  # of samples read at once
_HDF5_SIGNATURE = b"\x89HDF\r\n\x1a\n"
_HISTOGRAMS = ("measured_histogram", "overlap_histogram", "connected_histogram")


class Place(NamedTuple):
    """Where a sample's latest state is."""

    sweeps: int
    reached_target: bool
    path: Path
    row: int  # in the stack of later samples


class RunFile:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._files: dict[Path, h5py.File] = {}
        self.refresh()

    def close(self) -> None:
        while self._files:
            self._files.popitem()[1].close()

    def refresh(self) -> None:
        """Find every sample. A running job may replace or merge side files meanwhile: then look again."""
        while True:
            self.close()
            before = self._listing()
            main = self._files[self.path] = _open(self.path)
            self.header = _header(main)
            self.places: dict[int, Place] = {}
            self._clocks: list[dict[str, float]] = []
            self._index(self.path, main)
            try:
                for part in before:
                    if part.name.startswith(self.header.identity):
                        with _open(part) as file:
                            self._index(part, file)
            except InputError:
                if part.exists():
                    raise
            else:
                if set(before) <= set(self._listing()):
                    return

    def _listing(self) -> list[Path]:
        return sorted(layout.side_folder(self.path).glob("*.h5"))

    def _index(self, path: Path, file: h5py.File) -> None:
        self._clocks.append(msgspec.json.decode(file.attrs["timing"]))
        found = [(0, file["sweeps"][()], file["reached_target"][()], 0)] if "sweeps" in file else []
        if layout.SAMPLES in file:
            columns = [file[layout.SAMPLES][name][()] for name in ("sample", "sweeps", "reached_target")]
            found += zip(*columns, range(len(columns[0])), strict=True)
        for sample, sweeps, reached, row in found:
            if sample not in self.places or sweeps > self.places[sample].sweeps:
                self.places[int(sample)] = Place(int(sweeps), bool(reached), path, row)

    @property
    def sweeps_done(self) -> int:
        """Summed over the samples, with their warm-ups."""
        return sum(place.sweeps for place in self.places.values())

    def unfinished(self, samples: int, total_sweeps: int) -> list[int]:
        """Which of the first `samples` have yet to reach the target energy or this many sweeps."""
        done = {index for index, place in self.places.items() if place.reached_target or place.sweeps >= total_sweeps}
        return [index for index in range(samples) if index not in done]

    @property
    def complete(self) -> bool:
        return not self.unfinished(self.header.input.samples, self.header.input.run.total_sweeps)

    @property
    def timing(self) -> dict[str, float]:
        """The seconds spent sampling by all jobs, and the pace of the latest."""
        clock = max(self._clocks, key=lambda clock: clock["saved_at"])
        seconds = clock["saved_at"] - clock["started_at"]
        rate = (self.sweeps_done - clock["sweeps_before"]) / seconds if seconds > 0 else 0.0
        temperatures = self.header.temperatures
        replicas = 0 if temperatures is None else self.header.input.run.replicas(len(temperatures))
        return {
            "seconds": clock["seconds_before"] + seconds,
            "sweeps_per_second": rate,
            "updates_per_second": rate * replicas * self.header.system.sites,
            **{key: clock[key] for key in ("ranks", "waiting_share", "checkpoint_seconds", "saved_at")},
        }

    def pilot(self) -> Saved | None:
        """The state of the pilot in progress."""
        main = self._files[self.path]
        return _arrays(main[layout.PILOT]) if layout.PILOT in main else None

    def saved(self, sample: int) -> Saved | None:
        """A sample's arrays, which can be read until another sample's are asked for."""
        if sample not in self.places:
            return None
        if sample == 0:
            return _arrays(self._file(self.places[0].path))
        return {name: values[0] for name, values in self._stack([sample], ()).items()}

    def _file(self, path: Path) -> h5py.File:
        if path not in self._files:
            for other in self._files.keys() - {self.path}:
                self._files.pop(other).close()
            self._files[path] = _open(path)
        return self._files[path]

    def _stack(self, samples: list[int], skipped: tuple[str, ...]) -> dict[str, Array]:
        """The arrays of later samples in one file, in ascending rows."""
        group = self._file(self.places[samples[0]].path)[layout.SAMPLES]
        rows = [self.places[sample].row for sample in samples]
        return {name: values[rows] for name, values in _arrays(group).items() if name not in skipped}

    def stacks(self, first: int = 1, skipped: tuple[str, ...] = ()) -> Iterator[tuple[list[int], Arrays]]:
        """The samples from `first` on, in order, a few megabytes at a time."""
        later = sorted(sample for sample in self.places if sample >= first)
        if not later:
            return
        size = sum(values.nbytes for values in self._stack(later[:1], skipped).values())
        step = max(1, _STACK_BYTES // size)
        for start in range(0, len(later), step):
            samples = later[start : start + step]
            by_file = sorted(samples, key=lambda sample: self.places[sample][2:])
            parts = [self._stack(list(run), skipped) for _, run in groupby(by_file, lambda s: self.places[s].path)]
            order = np.argsort(by_file)
            yield samples, {name: np.concatenate([part[name] for part in parts])[order] for name in parts[0]}

    def samples(self, histograms: bool = True) -> Iterator[Sample]:
        """The samples started so far, in order. Without `histograms`, those are left empty."""
        first = 0
        while True:
            try:
                with reading(self.path):
                    for sample in self._samples(first, () if histograms else _HISTOGRAMS):
                        yield sample
                        first = sample.index + 1
                return
            except InputError:
                if all(place.path.exists() for place in self.places.values()):
                    raise
                self.refresh()

    def _samples(self, first: int, skipped: tuple[str, ...]) -> Iterator[Sample]:
        run = self.header.input.run
        if first == 0 and (saved := self.saved(0)):
            yield to_sample(0, {name: saved[name][...] for name in saved if _wanted(name, skipped)}, run)
        for samples, stack in self.stacks(max(first, 1), skipped):
            for row, sample in enumerate(samples):
                yield to_sample(sample, {name: values[row] for name, values in stack.items()}, run)


def _wanted(name: str, skipped: tuple[str, ...]) -> bool:
    return name not in skipped and not name.startswith("state_")


def _arrays(group: h5py.Group) -> dict[str, h5py.Dataset]:
    items = group.items()
    return {name: item for name, item in items if isinstance(item, h5py.Dataset) and not item.is_scale}


@contextmanager
def open_run(path: str | os.PathLike[str]) -> Iterator[RunFile]:
    path = Path(path)
    with reading(path):
        run = RunFile(path)
    try:
        yield run
    finally:
        run.close()


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Report what HDF5 cannot read, or a missing or misshapen array, as damage."""
    try:
        yield
    except (InputError, RunError):
        raise
    except (OSError, KeyError, RuntimeError, ValueError, TypeError) as error:
        raise InputError(f"{path}: the run file is damaged ({str(error).splitlines()[0]})") from None


def _open(path: Path) -> h5py.File:
    try:
        with path.open("rb") as raw:
            signature = raw.read(len(_HDF5_SIGNATURE))
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    if signature != _HDF5_SIGNATURE:
        raise InputError(f"{path}: not a run file: it is not in HDF5 format")
    try:
        file = h5py.File(path, "r", locking=False)  # files are replaced whole, and some mounts cannot lock
    except OSError as error:
        raise InputError(f"{path}: the run file is truncated or damaged ({error})") from None
    kind, version = file.attrs.get("format"), file.attrs.get("format_version", 0)
    if not isinstance(kind, str) or kind != layout.FORMAT:
        file.close()
        raise InputError(f"{path}: not a run file: this HDF5 file was not written by mpt")
    if version > layout.FORMAT_VERSION:
        file.close()
        raise InputError(f"{path}: has format {version}, and this mpt reads up to {layout.FORMAT_VERSION}; upgrade mpt")
    return file


def _header(file: h5py.File) -> Header:
    def attribute(name: str, kind: Any) -> Any:
        return msgspec.json.decode(file.attrs[name], type=kind)

    def array(name: str) -> Any:
        return file[name][...] if name in file else None

    model = _arrays(file[layout.MODEL]) if layout.MODEL in file else {}
    return Header(
        input=replace(parse_input(attribute("input", dict)), text=file.attrs["input_text"]),
        system=attribute("system", System),
        definition={name: values[...] for name, values in model.items()},
        temperatures=array("temperature"),
        log_weights=array("tuning_log_weight"),
        pilots=attribute("pilots", list[PilotResult]),
        versions=attribute("versions", dict[str, str]),
        identity=file.attrs["identity"],
        kernels=attribute("kernels", dict[str, int]) if file.attrs["format_version"] > 1 else layout.FORMAT_1_KERNELS,
    )
