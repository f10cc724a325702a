"""Passing on what the ranks print, without the launcher's accounts of failures that mpt has explained."""

import os
import selectors
import subprocess
import sys
from typing import TextIO

_HYDRA_OBITUARY = b"=" * 83 + b"\n"  # starts its report of a dead rank, on standard output
_OPEN_MPI_RULE = b"-" * 74 + b"\n"  # above and below each of its notices, on standard error
_OPEN_MPI_EARLY_EXIT = b"improperly"  # in its notice of a rank that left without MPI_Finalize
_ERROR = b"mpt: error: "
_BY_SIGNAL = range(129, 193)  # Open MPI's exit status after a rank died


class Relay:
    def __init__(self) -> None:
        self.rank_died = self._explained = self._in_notice = False
        self._blank = self._notices = b""

    def copy(self, launcher: subprocess.Popen[bytes]) -> None:
        """Until the launcher ends."""
        assert launcher.stdout and launcher.stderr
        with selectors.DefaultSelector() as streams:
            streams.register(launcher.stdout, selectors.EVENT_READ, (self._output, sys.stdout))
            streams.register(launcher.stderr, selectors.EVENT_READ, (self._error, sys.stderr))
            unfinished = dict.fromkeys(streams.get_map(), b"")  # a line may come in pieces
            while streams.get_map():
                for key, _ in streams.select():
                    keep, target = key.data
                    if not (chunk := os.read(key.fd, 2**16)):
                        streams.unregister(key.fileobj)
                    lines = (unfinished[key.fd] + chunk).splitlines(keepends=True)
                    unfinished[key.fd] = lines.pop() if chunk and self._needs_rest(lines[-1], target) else b""
                    target.buffer.write(b"".join(map(keep, lines)))
                    target.flush()
        if not (self._explained or self.rank_died or launcher.wait() in _BY_SIGNAL):
            sys.stderr.buffer.write(self._notices)
            sys.stderr.flush()

    def _needs_rest(self, line: bytes, target: TextIO) -> bool:
        """Most of standard error passes on in pieces, as a progress bar must."""
        is_marked = self._in_notice or _OPEN_MPI_RULE.startswith(line) or _ERROR.startswith(line)
        return not line.endswith(b"\n") and (is_marked or target is sys.stdout)

    def _output(self, line: bytes) -> bytes:
        self.rank_died |= line == _HYDRA_OBITUARY
        if line == b"\n" or self.rank_died:  # a blank line comes before the obituary
            self._blank += line
            return b""
        line, self._blank = self._blank + line, b""
        return line

    def _error(self, line: bytes) -> bytes:
        if _ERROR in line:
            self._explained = True
        elif self._in_notice or line == _OPEN_MPI_RULE:
            self._in_notice ^= line == _OPEN_MPI_RULE
            self._notices += line
            self.rank_died |= _OPEN_MPI_EARLY_EXIT in line
            return b""
        return line
