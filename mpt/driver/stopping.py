"""When to stop early. Signals and deadlines only set a flag, which the ranks agree on between epochs."""

import os
import re
import shutil
import signal
import subprocess
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from mpt.errors import InputError

_SIGNALS = (signal.SIGUSR1, signal.SIGTERM, signal.SIGINT)
_SLURM_MARGIN = 60.0  # the most seconds left for the last checkpoint, and for the rest of the job script


def parse_duration(text: str) -> float:
    """Seconds, from H:MM:SS or D-H:MM:SS, MM:SS as squeue prints it, or a number with s, m, h or d."""
    if match := re.fullmatch(r"(?:(?:(\d+)-)?(\d+):)?(\d+):(\d+(?:\.\d*)?)", text.strip()):
        return sum(
            float(part or 0) * unit for part, unit in zip(match.groups(), (86400, 3600, 60, 1), strict=True)
        )
    if match := re.fullmatch(r"(\d+(?:\.\d*)?)\s*([smhd])", text.strip().lower()):
        return float(match[1]) * {"s": 1, "m": 60, "h": 3600, "d": 86400}[match[2]]
    raise InputError(
        f"{text!r} is not a duration; write H:MM:SS, as in 1:30:00, or a number and unit, as in 90m"
    )


def slurm_seconds_left() -> float | None:
    """The time that this Slurm job leaves for sampling, or None if it has no known limit."""
    left = None
    if "SLURM_JOB_ID" in os.environ and shutil.which("squeue"):
        command = ["squeue", "--noheader", "--jobs", os.environ["SLURM_JOB_ID"], "--format", "%A %L"]
        with suppress(subprocess.SubprocessError, InputError):
            # Asked about the first task of an array, squeue lists them all.
            for line in subprocess.run(
                command, capture_output=True, text=True, timeout=20
            ).stdout.splitlines():
                job, _, duration = line.partition(" ")
                if job == os.environ["SLURM_JOB_ID"]:
                    left = parse_duration(duration)
    if left is None and os.environ.get("SLURM_JOB_END_TIME", "").isdigit():
        left = int(os.environ["SLURM_JOB_END_TIME"]) - time.time()
    return None if left is None else left - min(_SLURM_MARGIN, left / 4)


class Stop:
    """This rank's view of whether to stop."""

    def __init__(self) -> None:
        self.deadline = float("inf")  # on the monotonic clock
        self.signal: int | None = None
        self.shared: Path | None = None  # a file through which teams that never meet tell each other
        self._looked = 0.0

    @contextmanager
    def on_signals(self) -> Iterator[None]:
        """Enter after MPI has started, since MPICH installs a handler of its own."""
        numbers = _SIGNALS if threading.current_thread() is threading.main_thread() else ()
        before = {number: signal.signal(number, self._note) for number in numbers}
        try:
            yield
        finally:
            for number, handler in before.items():
                signal.signal(number, signal.SIG_DFL if handler is None else handler)

    def _note(self, number: int, _: Any) -> None:
        self.signal = number

    def due(self, reserve: float) -> bool:
        """Whether to stop now, if a last checkpoint needs `reserve` seconds."""
        now = time.monotonic()
        if self.signal or now + reserve >= self.deadline:
            return True
        if self.shared and now > self._looked + 1:
            if self.shared.exists():
                self.deadline = now
            self._looked = now
        return now >= self.deadline

    def tell_other_teams(self) -> None:
        if self.shared:
            with suppress(OSError):
                self.shared.touch()
