"""One job to a run file. The lock is the kernel's, so a killed job leaves nothing that blocks the next."""

import errno
import fcntl
import logging
import os
import stat
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from mpt.errors import InputError
from mpt.runfile.layout import followed

_log = logging.getLogger(__name__)
_PATIENCE = 2.0  # seconds; the ranks of a killed job take a moment to die
_HELD = (errno.EAGAIN, errno.EACCES)


def _lock_path(path: Path) -> Path:
    return Path(f"{followed(path)}.lock")


def check_writable(path: Path) -> None:
    """Refuse the usual bad outputs, without writing."""
    try:
        mode = path.stat().st_mode
    except FileNotFoundError:
        mode = stat.S_IFREG
    except OSError as error:
        raise InputError(f"{path}: cannot write: {error.strerror}") from None
    if stat.S_ISDIR(mode):
        raise InputError(f"{path}: is a folder; name a file, such as {path / 'run.h5'}")
    if not stat.S_ISREG(mode):
        raise InputError(f"{path}: is a device or a pipe; name a file")
    if not os.access(path.parent, os.W_OK | os.X_OK):
        reason = "permission denied" if path.parent.is_dir() else "no such folder"
        raise InputError(f"{path}: cannot write in {path.parent.absolute()}: {reason}")


def _try_lock(file: IO[str], kind: int) -> bool | None:
    """Whether the lock was free; None on a file system without locks."""
    try:
        fcntl.flock(file, kind | fcntl.LOCK_NB)
    except OSError as error:
        return False if error.errno in _HELD else None
    return True


def in_use(path: Path) -> bool:
    with suppress(OSError), _lock_path(path).open() as file:
        return _try_lock(file, fcntl.LOCK_SH) is False
    return False


@contextmanager
def claimed(path: Path) -> Iterator[None]:
    """Hold the right to write `path`. Fails if it can't be written, or if another job holds it."""
    lock, deadline = _lock_path(path), time.monotonic() + _PATIENCE
    while True:
        try:
            file = lock.open("a")
        except OSError as error:
            raise InputError(f"{path}: cannot write in {path.parent.absolute()}: {error.strerror}") from None
        with file:
            while (locked := _try_lock(file, fcntl.LOCK_EX)) is False:
                if time.monotonic() >= deadline:
                    raise InputError(f"{path}: in use by another job; 'mpt status' shows its progress")
                time.sleep(0.05)
            if locked is None:
                _log.warning("%s: this file system has no locks; start no second job on this file", path)
            if _is_at(file, lock):  # the job before may have removed it between our opening and locking it
                try:
                    yield
                finally:
                    lock.unlink(missing_ok=True)
                return


def _is_at(file: IO[str], path: Path) -> bool:
    with suppress(FileNotFoundError):
        return os.path.samestat(path.stat(), os.fstat(file.fileno()))
    return False
