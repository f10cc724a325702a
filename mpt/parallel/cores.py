"""The cores that ranks may use, and how much of them they get."""

import os
import socket
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

from mpt.parallel.team import Team


class Machine(NamedTuple):
    ranks: int
    cores: frozenset[int]  # that any of them may use, as a launcher or Slurm has confined them


def machines(team: Team, working: bool = True) -> dict[str, Machine]:
    """Collective. The machines of the ranks that are `working`, by name."""
    allowed = os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else range(os.cpu_count() or 1)
    found: dict[str, Machine] = {}
    for host, own in filter(None, team.gather((socket.gethostname(), frozenset(allowed)) if working else None)):
        ranks, cores = found.get(host, (0, own))
        found[host] = Machine(ranks + 1, cores | own)
    return found


class Clocks(NamedTuple):
    """Seconds, each since some fixed time."""

    wall: float
    running: float  # this thread, on a core
    queued: float  # this thread, ready to run but without a core. Only Linux tells
    idle: float  # the sum over some cores


def read_clocks(cores: frozenset[int]) -> Clocks:
    queued = 0.0
    with suppress(OSError):
        queued = int(Path("/proc/thread-self/schedstat").read_text().split()[1]) / 1e9
    spent = (times for core, times in enumerate(psutil.cpu_times(percpu=True)) if core in cores)
    idle = sum(times.idle + getattr(times, "iowait", 0.0) for times in spent)
    return Clocks(time.monotonic(), time.thread_time(), queued, idle)
