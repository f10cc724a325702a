"""How teams that never meet stop each other."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from mpt.parallel.team import Team

_TAG = 2


class Alarm:
    """An empty message to every rank, which stays unread until all have stopped."""

    def __init__(self, world: Team) -> None:
        self._world = world
        self.sent: list[Any] = []

    def heard(self) -> bool:
        return self._world.size > 1 and bool(self._world.comm.Iprobe(tag=_TAG))

    def ring(self) -> None:
        if self._world.size > 1 and not self.heard():
            self.sent = [self._world.comm.Isend(b"", rank, _TAG) for rank in range(self._world.size)]


@contextmanager
def open_alarm(world: Team) -> Iterator[Alarm]:
    """Collective. Even after a failure no message is left behind, where it would stop the script's next run."""
    alarm = Alarm(world)
    try:
        with world.together():
            yield alarm
    finally:
        for rank, rang in enumerate(world.gather(bool(alarm.sent))):
            if rang:
                world.comm.Recv(bytearray(), rank, _TAG)
        for request in alarm.sent:
            request.Wait()
