"""One HDF5 file, with a checksum on all that mpt reads from it.

HDF5 checks its own structures, and with them small attributes and scalars, which lie inside. Arrays need a filter.
Nothing checks text of variable length, and one wrong bit there can hang the library, so text has a fixed length.
Nor are long attributes checked, so text also has a checksum of mpt's own.
"""

import errno
import zlib
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from pathlib import Path
from typing import Any

import h5py
import msgspec
import numpy as np

from mpt.errors import InputError, RunError
from mpt.kernels.arrays import Array
from mpt.runfile import layout

Guard = Callable[[], AbstractContextManager[None]]

_SIGNATURE = b"\x89HDF\r\n\x1a\n"
_CHECKSUMS = "text_checksums"


class ForeignError(InputError):
    """The file is not one of mpt's."""


class DamagedError(InputError):
    """The file could be read, and what it holds is wrong."""


class GoneError(InputError):
    """The file is not there, or a job has replaced it since it was opened."""


def fixed_text(texts: Any) -> Array:
    """Strings as UTF-8 of one length."""
    encoded = np.strings.encode(np.asarray(texts, str), "utf-8")
    return encoded.astype(h5py.string_dtype("utf-8", max(encoded.itemsize, 1)))


def put_texts(file: h5py.File, **texts: str) -> None:
    sums = _checksums(file) if _CHECKSUMS in file.attrs else {}
    for name, text in texts.items():
        file.attrs[name], sums[name] = fixed_text(text), zlib.crc32(text.encode())
    file.attrs[_CHECKSUMS] = fixed_text(msgspec.json.encode(sums).decode())


def _checksums(file: h5py.File) -> dict[str, int]:
    return msgspec.json.decode(bytes(file.attrs[_CHECKSUMS]), type=dict[str, int])


def text(file: h5py.File, name: str) -> str:
    value = file.attrs[name]
    if isinstance(value, str):  # as in format 1
        return value
    if zlib.crc32(value) != _checksums(file)[name]:
        raise ValueError(f"wrong checksum for the attribute {name}")
    return bytes(value).decode()


def create_array(group: h5py.Group, name: str, shape: tuple[int, ...], dtype: Any, **options: Any) -> h5py.Dataset:
    if shape:
        return group.create_dataset(name, shape, dtype, **(options | {"fletcher32": True} if all(shape) else {}))
    inside = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
    inside.set_layout(h5py.h5d.COMPACT)
    inside.set_obj_track_times(False)
    kind, space = h5py.h5t.py_create(dtype, logical=True), h5py.h5s.create(h5py.h5s.SCALAR)
    return h5py.Dataset(h5py.h5d.create(group.id, name.encode(), kind, space, inside))


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Tell a failure of the file system from damage: what HDF5 cannot read, or a missing or misshapen array."""
    try:
        yield
    except (InputError, RunError):
        raise
    except (OSError, LookupError, RuntimeError, ValueError, TypeError) as error:
        if isinstance(error, OSError) and error.errno:
            kind = GoneError if error.errno in (errno.ENOENT, errno.ESTALE) else InputError
            raise kind(f"{path}: {error.strerror}") from None
        reason = str(error).partition("\n")[0]
        raise DamagedError(f"{path}: the run file is damaged ({reason})") from None


class StoredArray:
    """Read when it is sliced, inside `guard`."""

    def __init__(self, dataset: h5py.Dataset, guard: Guard) -> None:
        self._dataset, self._guard = dataset, guard

    def __getitem__(self, key: Any) -> Any:
        with self._guard():
            values, string = self._dataset[key], h5py.check_string_dtype(self._dataset.dtype)
            return np.strings.decode(values, "utf-8") if string and string.encoding == "utf-8" else values


def arrays(group: h5py.Group, guard: Guard = nullcontext) -> dict[str, StoredArray]:
    items = {name: group[name] for name in group}  # `group.items()` would pass over a damaged one
    return {
        name: StoredArray(item, guard)
        for name, item in items.items()
        if isinstance(item, h5py.Dataset) and not item.is_scale
    }


@contextmanager
def opened(path: Path) -> Iterator[h5py.File]:
    """A run file or a side file.

    HDF5 gets an open file, not a name. So it takes no lock, which some mounts lack, and does not clash with
    h5py or xarray having the same file open.
    """
    with ExitStack() as stack:
        with reading(path):
            raw = stack.enter_context(path.open("rb"))
            if raw.read(len(_SIGNATURE)) != _SIGNATURE:
                raise ForeignError(f"{path}: not a run file: it is not in HDF5 format")
            file = stack.enter_context(h5py.File(raw, "r"))
            if _CHECKSUMS not in file.attrs and str(file.attrs.get("format")) != layout.FORMAT:
                raise ForeignError(f"{path}: not a run file: this HDF5 file was not written by mpt")
            if (version := file.attrs["format_version"]) > layout.FORMAT_VERSION:
                newest = layout.FORMAT_VERSION
                raise InputError(f"{path}: has format {version}, and this mpt reads up to {newest}; upgrade mpt")
        yield file
