"""When to stop early. Signals and deadlines only set a flag, which the ranks agree on between epochs."""

import os
import re
import shutil
import subprocess
import time
from contextlib import suppress
from pathlib import Path

from mpt.errors import InputError
from mpt.parallel.alarm import Alarm
from mpt.parallel.environment import STOP_FILE_VARIABLE

_LOOK_SECONDS = 0.5  # between looks for the launcher's file, which may be on a network file system
_SLURM_MARGIN = 60.0  # the most seconds left for the last checkpoint, and for the rest of the job script


def parse_duration(text: str) -> float:
    """Seconds, from H:MM:SS or D-H:MM:SS, MM:SS as squeue prints it, or a number with s, m, h or d."""
    if match := re.fullmatch(r"(?:(?:(\d+)-)?(\d+):)?(\d+):(\d+(?:\.\d*)?)", text.strip()):
        return sum(float(part or 0) * unit for part, unit in zip(match.groups(), (86400, 3600, 60, 1), strict=True))
    if match := re.fullmatch(r"(\d+(?:\.\d*)?)\s*([smhd])", text.strip().lower()):
        return float(match[1]) * {"s": 1, "m": 60, "h": 3600, "d": 86400}[match[2]]
    raise InputError(f"{text!r} is not a duration; write H:MM:SS, as in 1:30:00, or a number and unit, as in 90m")


def slurm_seconds_left() -> float | None:
    """The time that this Slurm job leaves for sampling, or None if it has no known limit."""
    left = None
    if "SLURM_JOB_ID" in os.environ and shutil.which("squeue"):
        command = ["squeue", "--noheader", "--jobs", os.environ["SLURM_JOB_ID"], "--format", "%A %L"]
        with suppress(subprocess.SubprocessError, InputError):
            # Asked about the first task of an array, squeue lists them all.
            for line in subprocess.run(command, capture_output=True, text=True, timeout=20).stdout.splitlines():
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
        self.alarm: Alarm | None = None  # while there may be other teams
        self._looked = time.monotonic()

    def within(self, seconds: float | None, since: float) -> None:
        if seconds is not None:
            self.deadline = min(self.deadline, since + seconds)

    def note(self, signal: int) -> None:
        self.signal = signal

    def due(self, reserve: float) -> bool:
        """Whether to stop now, if a last checkpoint needs `reserve` seconds."""
        now = time.monotonic()
        if now > self._looked + _LOOK_SECONDS:
            self._looked = now
            if STOP_FILE_VARIABLE in os.environ and Path(os.environ[STOP_FILE_VARIABLE]).exists():
                self.deadline = now
        return bool(self.signal or (self.alarm and self.alarm.heard())) or now + reserve >= self.deadline
