"""Where a job's ranks are, and how fast they talk. As a program, it prints that as JSON."""

import subprocess
import time

import msgspec

from mpt.errors import RunError
from mpt.parallel.cores import machines
from mpt.parallel.launch import ranks_of
from mpt.parallel.team import Team, world

_BATCHES, _EXCHANGES = 5, 20
_PATIENCE = 60  # seconds


class Probe(msgspec.Struct):
    hosts: dict[str, int]  # the ranks on each
    crowded: list[str]  # hosts with more ranks than cores
    latency: float  # the seconds that an exchange with the next rank takes, for the slowest rank


def probe(team: Team) -> Probe:
    """Collective."""
    found = machines(team)
    crowded = [host for host, machine in found.items() if machine.ranks > len(machine.cores)]
    latency = min(_exchange_seconds(team) for _ in range(_BATCHES)) if team.size > 1 else 0.0
    return Probe({host: machine.ranks for host, machine in found.items()}, crowded, max(team.gather(latency)))


def _exchange_seconds(team: Team) -> float:
    sent, received, began = bytearray(16), bytearray(16), time.perf_counter()
    for _ in range(_EXCHANGES):
        team.comm.Sendrecv(sent, (team.rank + 1) % team.size, 0, received, (team.rank - 1) % team.size)
    return (time.perf_counter() - began) / _EXCHANGES


def probe_new_ranks(count: int) -> Probe:
    with ranks_of(count, __name__) as launcher:
        try:
            return msgspec.json.decode(launcher.communicate(timeout=_PATIENCE)[0], type=Probe)
        except (subprocess.TimeoutExpired, msgspec.DecodeError):
            raise RunError(f"the launcher could not start {count} ranks that reach each other") from None


if __name__ == "__main__":
    found = probe(world())
    if world().root:
        print(msgspec.json.encode(found).decode())
