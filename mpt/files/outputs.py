"""Writing any output safely: never over a file that is read, and whole or not at all."""

from __future__ import annotations

import hashlib
import io
import os
import secrets
import stat
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mpt.errors import InputError

if TYPE_CHECKING:
    from matplotlib.figure import Figure

PathName = str | os.PathLike[str]

PLOT_SUFFIXES = (".png", ".pdf", ".svg", ".eps", ".jpg", ".jpeg")
REPORT_SUFFIXES = (".html", ".htm")
_LONGEST_STEM = 200  # bytes; file systems allow 255 for a name


def followed(path: Path) -> Path:
    """The file that a link names: an output replaces that, and its lock and side files lie beside it."""
    return Path(os.path.realpath(path)) if os.path.islink(path) else path  # noqa: PTH114, since pathlib can raise


def check_writable(path: Path) -> None:
    """Refuse the usual bad outputs, without writing."""
    try:
        mode = path.stat().st_mode
    except FileNotFoundError:
        mode = stat.S_IFREG
    except OSError as error:
        raise InputError(f"{path}: cannot write: {error.strerror}") from None
    if stat.S_ISDIR(mode):
        raise InputError(f"{path}: is a folder; name a file")
    if not stat.S_ISREG(mode):
        raise InputError(f"{path}: is a device or a pipe; name a file")
    if not os.access(path.parent, os.W_OK | os.X_OK):
        reason = "permission denied" if path.parent.is_dir() else "no such folder"
        raise InputError(f"{path}: cannot write in {path.parent.absolute()}: {reason}")


def check_not_read(path: Path, reads: Iterable[PathName]) -> None:
    """Refuse an output that is one of `reads`, under any name or link."""
    for other in reads if os.path.exists(path) else ():  # noqa: PTH110, since pathlib can raise
        same = False
        with suppress(OSError, ValueError):  # it names no file
            same = path.samefile(other)
        if same:
            raise InputError(f"{path}: is the input file {other}; choose another output")


def _digest(text: str) -> str:
    return hashlib.sha256(os.fsencode(text)).hexdigest()[:8]


def _stem(path: Path) -> str:
    return path.name if len(os.fsencode(path.name)) <= _LONGEST_STEM else _digest(path.name)


def _temporary_name(stem: str, token: str) -> str:
    """It ends in a hash of its start, so that no file of a user's is taken for one."""
    return f"{stem}.{token}{_digest(stem + token)}.writing"


def meant_to_be(name: str) -> str | None:
    """The name that one of `aside`'s temporary files was to take; None for any other file."""
    stem, _, mark = name.removesuffix(".writing").rpartition(".")
    return stem if name == _temporary_name(stem, mark[:8]) else None


def remove_leftovers(path: Path) -> None:
    """Delete what killed jobs were writing in place of `path`. Only for the holder of its lock."""
    with suppress(OSError):
        for other in path.parent.glob("*.writing"):
            if meant_to_be(other.name) == _stem(path):
                other.unlink()


@contextmanager
def aside(path: Path, kind: type[io.FileIO] = io.FileIO) -> Iterator[Any]:
    """A new file, open as `kind`, that takes the place of `path` if, and only if, the block completes."""
    temporary = path.with_name(_temporary_name(_stem(path), secrets.token_hex(4)))
    file = kind(temporary, "x+")
    try:
        with file:
            with suppress(OSError):  # there may be no file yet
                os.fchmod(file.fileno(), path.stat().st_mode | stat.S_IWUSR)
            yield file
            os.fsync(file.fileno())
        temporary.replace(path)
    finally:
        with suppress(OSError):
            temporary.unlink(missing_ok=True)
    with suppress(OSError):  # some network file systems cannot sync a folder, and need not
        folder = os.open(path.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)


def write_whole(path: Path, data: bytes) -> None:
    with aside(path) as file:
        while data:
            data = data[file.write(data) :]


def write_output(path: Path, data: bytes, suffixes: tuple[str, ...], reads: Iterable[PathName]) -> None:
    """Write a report or a figure. It replaces only a file of its kind, by name or else by its first bytes."""
    check_not_read(path, reads)
    check_writable(target := followed(path))
    try:
        if target.suffix.lower() not in suffixes and target.exists():
            with target.open("rb") as old:
                if not data.startswith(old.read(16)):
                    raise InputError(f"{path}: would replace {target}, another kind of file; choose another output")
        write_whole(target, data)
    except OSError as error:
        raise InputError(f"{path}: cannot write: {error.strerror}") from None


def save_figure(figure: Figure, path: Path, reads: Iterable[PathName], **options: Any) -> None:
    image = io.BytesIO()
    figure.savefig(image, format=path.suffix[1:].lower(), **options)
    write_output(path, image.getvalue(), PLOT_SUFFIXES, reads)
