"""Reading run files, finished or not, with a campaign's side files. Needs neither MPI nor the model."""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from itertools import groupby, product
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import h5py
import msgspec
import numpy as np
from msgspec.structs import replace

from mpt.config import parse_input
from mpt.errors import InputError
from mpt.files.outputs import PathName
from mpt.kernels.arrays import Array
from mpt.ladders import PilotResult
from mpt.models.base import Arrays, System
from mpt.runfile import layout
from mpt.runfile.hdf import ForeignError, GoneError, StoredArray, arrays, opened, reading, text
from mpt.runfile.records import WEIGHTS, Header, Sample, to_sample
from mpt.runfile.sides import SideFolder
from mpt.tempering.saved import Saved
from mpt.tempering.states import CONFIGURATIONS, STREAMS
from mpt.tempering.tally import TALLIES

T = TypeVar("T")

_STACK_BYTES = 2**24  # of samples read at once
_HISTOGRAMS = tuple(f"{sums.prefix}histogram" for sums, _ in TALLIES.values())
_PAUSES = (0, 0, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1)  # seconds before each new look at a file that was replaced


class Place(NamedTuple):
    """Where a sample's latest state is."""

    sweeps: int
    reached_target: bool
    path: Path
    row: int  # in the stack of later samples


class RunFile:
    header: Header
    places: dict[int, Place]
    missing: list[Path]  # side files, or their folder, whose samples must be run again

    def __init__(self, path: Path) -> None:
        self.path, self._identity = path, ""
        self._main_open, self._side_open = ExitStack(), ExitStack()

    def close(self) -> None:
        self._side_open.close()
        self._main_open.close()

    def refresh(self) -> None:
        self._retrying(lambda: None, stale=True)

    def _retrying(self, read: Callable[[], T], stale: bool = False) -> T:
        """A running job replaces and merges files, and on NFS even those that are open. Then look again."""
        pauses = list(_PAUSES)
        while True:
            try:
                with reading(self.path):
                    if stale:
                        self._find_samples()
                    return read()
            except GoneError:
                if not pauses or _absent(self.path):
                    raise
            time.sleep(pauses.pop(0))
            stale = True

    def _find_samples(self) -> None:
        self.close()
        before = self.path.stat()
        self._files = {self.path: self._main_open.enter_context(opened(self.path))}
        self.header, self.places, self.missing = _header(self._files[self.path]), {}, []
        if self._identity not in ("", self.header.identity):
            raise InputError(f"{self.path}: another run took its place while it was being read")
        self._identity = self.header.identity
        self._clocks: list[dict[str, float]] = []
        self._index(self.path, self._files[self.path])
        if self.header.input.samples > 1 and self.header.ladder is not None and not self.complete:
            self._find_side_files()
            if not os.path.samestat(before, self.path.stat()):  # by the merge, which empties the folder
                raise GoneError(f"{self.path}: is being replaced faster than it can be read")

    @property
    def sides(self) -> SideFolder:
        return SideFolder(self.path, self.header.identity)

    def _find_side_files(self) -> None:
        # A listing may be out of date on a network file system, so the last job's list counts too.
        sides, seen = self.sides, set[Path]()
        while new := {*sides.sample_files(), *sides.listed()} - seen:
            seen |= new
            gone = {path for path in sorted(new) if not self._index_side_file(path)}
            self.missing += sorted(gone & set(sides.listed()))
            if not gone:  # or else their samples have moved to a newer file
                break
        if not sides.path.exists():
            self.missing = [sides.path]

    def _index_side_file(self, path: Path) -> bool:
        """Whether it was there."""
        with self._reading(path):
            try:
                with opened(path) as file, reading(path):
                    self._index(path, file)
            except GoneError:
                if not _absent(path):
                    raise
                if path.is_symlink():
                    raise InputError(f"{path}: is a link that leads nowhere") from None
                return False
        return True

    @contextmanager
    def _reading(self, path: Path) -> Iterator[None]:
        """Trouble with a side file costs only its samples, and must not be taken for the run file's."""
        try:
            with reading(path):
                yield
        except InputError as error:
            if path == self.path or isinstance(error, GoneError):
                raise
            raise InputError(f"{error}. Restore this side file, or delete it to have its samples run again") from None

    def _index(self, path: Path, file: h5py.File) -> None:
        self._clocks.append(msgspec.json.decode(text(file, "timing")))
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

    def unfinished(self, samples: int, total_sweeps: int, targets_count: bool = True) -> list[int]:
        """Which of the first `samples` have yet to reach their target or this many sweeps."""
        done = {
            index
            for index, place in self.places.items()
            if (targets_count and place.reached_target) or place.sweeps >= total_sweeps
        }
        return [index for index in range(samples) if index not in done]

    @property
    def complete(self) -> bool:
        return not self.unfinished(self.header.input.samples, self.header.input.run.total_sweeps)

    @property
    def merged(self) -> bool:
        """Whether no sample's latest state is in a side file."""
        return all(place.path == self.path for place in self.places.values())

    @property
    def timing(self) -> dict[str, float]:
        """The seconds spent sampling by all jobs, and the pace of the latest."""
        return self.header.timing(max(self._clocks, key=lambda clock: clock["saved_at"]), self.sweeps_done)

    def pilot(self) -> Saved | None:
        """The state of the pilot in progress."""
        with reading(self.path):
            running = layout.PILOT_GROUP in self._files[self.path]
            return self._arrays(self.path, layout.PILOT_GROUP) if running else None

    def saved(self, sample: int) -> Saved | None:
        """A sample's arrays, which can be read until another sample's are asked for."""
        if sample not in self.places:
            return None
        if sample:
            return {name: values[0] for name, values in self._stack([sample], ()).items()}
        return self._arrays(self.places[0].path, "/")

    def _arrays(self, path: Path, group: str) -> dict[str, StoredArray]:
        with self._reading(path):
            if path not in self._files:  # one side file is open at a time
                self._side_open.close()
                self._files = {self.path: self._files[self.path]}
                self._files[path] = self._side_open.enter_context(opened(path))
            return layout.migrated(arrays(self._files[path][group], lambda: self._reading(path)))

    def _stack(self, samples: list[int], skipped: tuple[str, ...]) -> dict[str, Array]:
        """The arrays of later samples in one file, in ascending rows."""
        stored = self._arrays(self.places[samples[0]].path, layout.SAMPLES)
        rows = [self.places[sample].row for sample in samples]
        return {name: values[rows] for name, values in stored.items() if not name.startswith(skipped)}

    def stacks(self, first: int = 1, skipped: tuple[str, ...] = ()) -> Iterator[tuple[list[int], Arrays]]:
        """The samples from `first` on, in order, a few megabytes at a time. `skipped` has the starts of names."""
        later = sorted(sample for sample in self.places if sample >= first)
        if not later:
            return
        size = sum(values.nbytes for values in self._stack(later[:1], skipped).values())
        step = max(1, _STACK_BYTES // size)
        streams = {} if STREAMS.prefix in skipped else self._most_streams(later)
        for start in range(0, len(later), step):
            samples = later[start : start + step]
            by_file = sorted(samples, key=lambda sample: self.places[sample][2:])
            parts = [self._stack(list(run), skipped) for _, run in groupby(by_file, lambda s: self.places[s].path)]
            for part, name in product(parts, streams):
                part[name] = np.pad(part[name], [(0, 0), (0, 0), (0, streams[name] - part[name].shape[2]), (0, 0)])
            order = np.argsort(by_file)
            yield samples, {name: np.concatenate([part[name] for part in parts])[order] for name in parts[0]}

    def _most_streams(self, samples: list[int]) -> dict[str, int]:
        """For each move. A sample from an earlier kernel may have fewer, and is filled up with zeros."""
        most: dict[str, int] = {}
        for path in {self.places[sample].path for sample in samples}:
            for name, values in self._arrays(path, layout.SAMPLES).items():
                if STREAMS.field(name):
                    most[name] = max(most.get(name, 0), values[:0].shape[2])
        return most

    def sample(self, index: int) -> Sample | None:
        """None if it has not started."""
        return self._retrying(lambda: self._sample(index, ()))

    def _sample(self, index: int, skipped: tuple[str, ...]) -> Sample | None:
        saved = self.saved(index) or {}
        found = {name: saved[name] for name in saved if name not in skipped}
        in_pieces = {*_HISTOGRAMS, *filter(CONFIGURATIONS.field, found)}
        found |= {name: found[name][...] for name in found if name not in in_pieces}
        return to_sample(index, found, self.header.input.run) if found else None

    def samples(self, histograms: bool = True) -> Iterator[Sample]:
        """The samples started so far, in order. Without `histograms`, those are left empty."""
        first, skipped = 0, () if histograms else _HISTOGRAMS
        coming: Iterator[Sample] | None = None

        def read_next() -> Sample | None:
            nonlocal coming
            reader, coming = coming or self._samples(first, skipped), None  # a failed one cannot go on
            sample, coming = next(reader, None), reader
            return sample

        while sample := self._retrying(read_next):
            yield sample
            first = sample.index + 1

    def _samples(self, first: int, skipped: tuple[str, ...]) -> Iterator[Sample]:
        if first == 0 and (found := self._sample(0, skipped)):
            yield found
        run = self.header.input.run
        for samples, stack in self.stacks(max(first, 1), (*skipped, STREAMS.prefix)):
            for row, sample in enumerate(samples):
                yield to_sample(sample, {name: values[row] for name, values in stack.items()}, run)


def _absent(path: Path) -> bool:
    """For certain, and not by a stale lookup."""
    try:
        path.stat()
    except OSError as error:
        return isinstance(error, FileNotFoundError)
    return False


@contextmanager
def open_run(path: PathName) -> Iterator[RunFile]:
    with closing(RunFile(Path(path))) as run:
        run.refresh()
        yield run


def identity_of(path: Path) -> str | None:
    """None if it cannot be read. Raises `ForeignError` if the file is not one of mpt's."""
    try:
        with opened(path) as file, reading(path):
            return text(file, "identity")
    except ForeignError:
        raise
    except InputError:
        return None


def _header(file: h5py.File) -> Header:
    def attribute(name: str, kind: Any) -> Any:
        return msgspec.json.decode(text(file, name), type=kind)

    def array(name: str) -> Any:
        return file[name][...] if name in file else None

    model = arrays(file[layout.MODEL]) if layout.MODEL in file else {}
    given = attribute("input", dict)
    given["run"].setdefault("clusters", "none")  # format 1 had none
    parsed = parse_input(given)
    return Header(
        input=replace(parsed, text=text(file, "input_text")),
        system=attribute("system", System),
        definition={name: values[...] for name, values in model.items()},
        ladder=array(parsed.model.path.name),
        log_weights=array(f"{WEIGHTS.prefix}log_weight"),
        pilots=attribute("pilots", list[PilotResult]),
        versions=attribute("versions", dict[str, str]),
        identity=text(file, "identity"),
        kernels=attribute("kernels", dict[str, int]) if file.attrs["format_version"] > 1 else layout.FORMAT_1_KERNELS,
    )
