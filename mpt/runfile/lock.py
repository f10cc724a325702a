"""One job to a run file. The lock is the kernel's, so a killed job leaves nothing that blocks the next.

It is a POSIX lock, since on GPFS `flock` holds within one node only. Such a lock belongs to the process: it does not
keep that process out, and is lost when the process closes any descriptor of the file. So a process keeps a list of
its own locks, and never opens one of them again.
"""

import errno
import fcntl
import logging
import os
import stat
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from mpt.errors import InputError
from mpt.files.outputs import followed

_log = logging.getLogger(__name__)
_WAIT_FOR_LOCK = 2.0  # seconds; the ranks of a killed job take a moment to die
_HELD = (errno.EAGAIN, errno.EACCES)

_own: set[tuple[int, int, int]] = set()  # see `_key`
_guard = threading.RLock()  # of `_own`, and of every opening and closing of a lock


def lock_path(path: Path) -> Path:
    return Path(f"{followed(path)}.lock")


def _key(file: Path | int) -> tuple[int, int, int] | None:
    """The same under any name, and another in a forked process, which inherits no lock."""
    try:
        found = os.stat(file)  # noqa: PTH116, since it may be a descriptor
    except OSError:
        return None
    return os.getpid(), found.st_dev, found.st_ino


def _try_lock(descriptor: int, kind: int) -> bool | None:
    """Whether the lock was free; None on a file system without locks."""
    try:
        fcntl.lockf(descriptor, kind | fcntl.LOCK_NB)
    except OSError as error:
        return False if error.errno in _HELD else None
    return True


def in_use(path: Path) -> bool:
    with _guard, suppress(OSError):
        if _key(lock_path(path)) in _own:
            return True
        with lock_path(path).open("rb") as file:
            return _try_lock(file.fileno(), fcntl.LOCK_SH) is False
    return False


@contextmanager
def claimed(path: Path) -> Iterator[None]:
    """Hold the right to write `path`. Fails if it can't be written, or if another job holds it."""
    deadline = time.monotonic() + _WAIT_FOR_LOCK
    while not (held := _claim(path)):
        if time.monotonic() >= deadline:
            raise InputError(f"{path}: in use by another job; 'mpt status' shows its progress")
        time.sleep(0.05)
    try:
        yield
    finally:
        with _guard:
            held.close()


def _claim(path: Path) -> ExitStack | None:
    """What gives the lock up again; None if another job has it."""
    lock = lock_path(path).absolute()
    with _guard, ExitStack() as held:
        if _key(lock) in _own:
            return None
        try:
            descriptor = os.open(lock, os.O_RDWR | os.O_CREAT, 0o666)
        except OSError as error:
            raise InputError(f"{path}: cannot write {lock}: {error.strerror}") from None
        held.callback(os.close, descriptor)
        locked, key = _try_lock(descriptor, fcntl.LOCK_EX), _key(descriptor)
        # The job before may have removed the file between our opening and locking it.
        if locked is False or key is None or key != _key(lock):
            return None
        if locked is None:
            _log.warning("%s: this file system has no locks; start no second job on this file", path)
        _own.add(key)
        held.callback(_own.discard, key)
        held.callback(_remove, lock)
        return held.pop_all()


def _remove(lock: Path) -> None:
    """A job's lock is an empty file. Anything else by that name is a user's."""
    with suppress(OSError):
        found = lock.lstat()
        if stat.S_ISREG(found.st_mode) and not found.st_size:
            lock.unlink()
