"""Refusing work that can't fit in memory, before it starts."""

import resource
from contextlib import suppress
from pathlib import Path

import psutil

from mpt.errors import InputError


def require_memory(needed: float, what: str) -> None:
    """Refuse unless this process can take `needed` more bytes. `what` starts the message."""
    needed, free = needed / 2**20, max(free_memory(), 0) / 2**20
    if needed > free:
        raise InputError(f"{what} needs about {needed:,.0f} MiB of memory, but {free:,.0f} MiB is free")


def free_memory() -> int:
    """What is left of the machine's memory, of `ulimit -v`, and of a container's or a batch job's cap."""
    used = psutil.Process().memory_info()
    free = [psutil.virtual_memory().available, *(cap - used.rss for cap in _control_group_caps())]
    cap, _ = resource.getrlimit(resource.RLIMIT_AS)
    if cap != resource.RLIM_INFINITY:
        free.append(cap - used.vms)
    return int(min(free))


def _control_group_caps() -> list[int]:
    caps = []
    with suppress(OSError):
        group = Path(Path("/proc/self/cgroup").read_text().rpartition("::/")[2].strip())
        for folder in (group, *group.parents):
            with suppress(OSError, ValueError):  # No cap reads "max".
                caps.append(int(("/sys/fs/cgroup" / folder / "memory.max").read_text()))
    return caps
