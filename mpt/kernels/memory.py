"""Refusing work that can't fit in memory, before it starts."""

import resource
from contextlib import suppress
from pathlib import Path

import psutil

from mpt.errors import InputError


def require_memory(needed: float, what: str) -> None:
    """Refuse unless this process can take `needed` more bytes. `what` starts the message."""
    if needed > (free := free_memory()):
        raise InputError(f"{what} needs about {size_text(needed)} of memory, but {size_text(free)} is free")


def free_memory() -> int:
    """What is left of the machine's memory, of `ulimit -v`, and of a container's or a batch job's cap."""
    used = psutil.Process().memory_info()
    free = [psutil.virtual_memory().available, machine_bytes() - used.rss]
    cap, _ = resource.getrlimit(resource.RLIMIT_AS)
    if cap != resource.RLIM_INFINITY:
        free.append(cap - used.vms)
    return int(min(free))


def machine_bytes() -> int:
    """The machine's memory, or less if a control group, such as Slurm's, says so."""
    limits = [psutil.virtual_memory().total]
    with suppress(OSError):
        for line in Path("/proc/self/cgroup").read_text().splitlines():
            _, controllers, group = line.split(":", 2)
            name = {"": "memory.max", "memory": "memory.limit_in_bytes"}.get(controllers)
            for folder in (Path(group), *Path(group).parents) if name else ():
                with suppress(OSError, ValueError):
                    limits.append(int(Path(f"/sys/fs/cgroup/{controllers}{folder}/{name}").read_text()))
    return int(min(limits))


def size_text(size: float) -> str:
    return f"{size / 2**30:,.1f} GiB" if size >= 2**30 else f"{max(size / 2**20, 1):,.0f} MiB"
