"""One job to a run file. The lock is the kernel's, so a killed job leaves nothing that blocks the next."""

import errno
import fcntl
import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from mpt.errors import InputError

_log = logging.getLogger(__name__)


def _lock_path(path: Path) -> Path:
    return path.with_name(f"{path.name}.lock")


@contextmanager
def claimed(path: Path) -> Iterator[None]:
    """Hold the right to write `path`. Fails at once if it can't be written, or if another job holds it."""
    if path.is_dir():
        raise InputError(f"{path}: is a folder; name a file, such as {path / 'run.h5'}")
    lock = _lock_path(path)
    while True:
        try:
            file = lock.open("a")
        except OSError as error:
            raise InputError(f"{path}: cannot write in {path.parent.absolute()}: {error.strerror}") from None
        with file:
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except OSError as error:
                if error.errno in (errno.EAGAIN, errno.EACCES):
                    raise InputError(f"{path}: in use by another job") from None
                _log.warning("%s: this file system has no locks; start no second job on this file", path)
            # The job before may have removed the file between our opening and locking it.
            if lock.exists() and os.path.samestat(lock.stat(), os.fstat(file.fileno())):
                try:
                    yield
                finally:
                    lock.unlink(missing_ok=True)
                return
