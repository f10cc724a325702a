"""Writing run files. A file is written aside, synced and renamed, so that no kill can tear it."""

import io
import math
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import h5py
import msgspec
import numpy as np

from mpt.errors import RunError
from mpt.files.outputs import aside
from mpt.kernels.arrays import Array
from mpt.models.base import Shapes
from mpt.runfile import layout
from mpt.runfile.hdf import create_array, fixed_text, put_texts
from mpt.runfile.records import WEIGHTS, Header
from mpt.tempering.saved import Share, State, axes_of, whole

_CHUNK_BYTES = 2**19
_SMALL_BYTES = 2**10  # not worth compressing
_SHARED_BYTES = 2**15  # of a chunk that the small arrays of many samples share
# netCDF's mark for an axis without coordinates. With it, xarray opens the file.
_BARE_DIMENSION = "This is a netCDF dimension but not a netCDF variable.{:10d}"


class _Sink(io.FileIO):
    """Holds back a failed write until HDF5 has closed the file, which it cannot do cleanly after one."""

    error: OSError | None = None

    def write(self, data: Any) -> int:
        rest = memoryview(data).cast("B")
        size = len(rest)
        try:
            while rest and not self.error:
                rest = rest[super().write(rest) :]
        except OSError as error:
            self.error = error
        return size

    def truncate(self, size: int | None = None) -> int:
        try:
            return super().truncate(size)
        except OSError as error:
            self.error = self.error or error
            return size or 0


@contextmanager
def writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        reason = error.strerror or error
        raise RunError(f"{path}: cannot write: {reason}. What was saved before is intact") from None


@contextmanager
def replacing(path: Path, timing: Mapping[str, float]) -> Iterator[h5py.File]:
    """A new file that takes the place of `path` if, and only if, the block completes."""
    with writing(path), aside(path, _Sink) as sink:
        try:
            with h5py.File(sink, "w", libver=("v110", "v110")) as file:
                # `format` is for other programs and earlier releases, which expect a plain string.
                file.attrs.update(format=layout.FORMAT, format_version=layout.FORMAT_VERSION)
                put_texts(file, timing=_json(timing))
                yield file
        finally:
            if sink.error:
                raise sink.error


def _json(value: Any) -> str:
    return msgspec.json.encode(value).decode()


def write_header(file: h5py.File, header: Header) -> None:
    coordinate = "energy" if header.input.model.path.coordinate == "energy" else "coordinate"
    put_texts(
        file,
        identity=header.identity,
        seed=str(header.input.seed),
        input=_json(header.input.to_dict()),
        input_text=header.input.text.replace("\0", ""),
        system=_json(header.system),
        columns=_json(_columns(header.system.observables, coordinate)),
        overlap_columns=_json(_columns(header.system.overlaps, coordinate)),
        pilots=_json(header.pilots),
        versions=_json(header.versions),
        kernels=_json(header.kernels),
    )
    file.attrs["rung_axis"] = axis = header.input.model.path.name
    if header.ladder is not None:
        _coordinates(file, axis, header.ladder)
    if header.log_weights is not None:
        ArrayWriter(file).put(whole(WEIGHTS.named({"log_weight": header.log_weights})))
    if header.definition:
        model = {name: fixed_text(a) if a.dtype.kind in "UO" else a for name, a in header.definition.items()}
        ArrayWriter(file.create_group(layout.MODEL)).put(whole(model))


def _coordinates(group: h5py.Group, name: str, values: Array) -> None:
    dataset = create_array(group, name, values.shape, values.dtype, chunks=_chunks(values.shape, values.itemsize))
    dataset[...] = values
    dataset.make_scale(name)


def _columns(observables: Shapes, coordinate: str) -> list[str]:
    names = [f"{name}{list(index) or ''}" for name, shape in observables.items() for index in np.ndindex(shape)]
    return ["count", f"centred_{coordinate}", f"centred_{coordinate}_squared", *names]


class ArrayWriter:
    """Fills a group with arrays that come in shares. With `samples`, each array gains that first axis."""

    def __init__(self, group: h5py.Group, samples: Array | None = None) -> None:
        self._group, self._stacked = group, () if samples is None else (len(samples),)
        self._datasets: dict[str, h5py.Dataset] = {}
        self._rung_axis = group.file.attrs.get("rung_axis", "temperature")  # named after the ladder's parameter
        if samples is not None:
            _coordinates(group, "sample", samples)

    def put(self, state: State) -> None:
        """Write one rank's share of the group's one sample."""
        for name, share in state.items():
            dataset = self._dataset(name, share)
            if share.values.size:
                place = [slice(share.start, share.start + len(share.values))] if share.shape else []
                dataset[(*[0] * len(self._stacked), *place)] = share.values

    def put_stack(self, name: str, values: Array, row: int) -> None:
        """Write whole arrays for the samples from `row` on."""
        dataset = self._dataset(name, Share(values, 0, values.shape[1:]))
        if values.size:
            dataset[row : row + len(values)] = values

    def _dataset(self, name: str, share: Share) -> h5py.Dataset:
        if name not in self._datasets:
            dtype, shape = share.values.dtype, self._stacked + share.shape
            options = self._storage(share.shape, dtype.itemsize) if all(shape) else {}
            # Small whole numbers are mostly zero bytes, which pack quicker side by side.
            options |= {"shuffle": True} if dtype == np.int64 and "compression" in options else {}
            dataset = self._datasets[name] = create_array(self._group, name, shape, dtype, **options)
            names = ["sample"] * len(self._stacked) + axes_of(name, len(share.shape))
            for axis, dimension, length in zip(dataset.dims, names, shape, strict=True):
                axis.attach_scale(self._scale(self._rung_axis if dimension == "temperature" else dimension, length))
        return self._datasets[name]

    def _storage(self, shape: tuple[int, ...], itemsize: int) -> dict[str, Any]:
        size = math.prod(shape) * itemsize
        samples = tuple(min(count, _SHARED_BYTES // size) if size <= _SMALL_BYTES else 1 for count in self._stacked)
        chunks = samples + _chunks(shape, itemsize)
        packed = {"compression": "gzip", "compression_opts": 1} if math.prod(samples) * size > _SMALL_BYTES else {}
        return {"chunks": chunks} | packed

    def _scale(self, name: str, length: int) -> h5py.Dataset:
        if name not in self._group:
            self._group.create_dataset(name, (length,), "f4").make_scale(_BARE_DIMENSION.format(length))
        return self._group[name]


def _chunks(shape: tuple[int, ...], itemsize: int) -> tuple[int, ...]:
    """Whole trailing axes, and as much of the one before as fits."""
    chunks, room = [], _CHUNK_BYTES // itemsize
    for length in reversed(shape):
        chunks.append(max(1, min(length, room)))
        room //= length
    return tuple(reversed(chunks))
