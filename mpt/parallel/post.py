"""Messages between replicas, sent from compiled code straight through MPI's C interface."""

import ctypes
from typing import Any, NamedTuple

import numpy as np

from mpt.errors import RunError
from mpt.kernels.arrays import Floats, Ints
from mpt.kernels.cache import inline
from mpt.kernels.step import Step, call_c
from mpt.kernels.vector import scratch
from mpt.parallel.team import Team, mpi, nap_seconds

SLOTS = 3  # the letters that a replica can hold
LETTERS, SOURCES, MESSAGES, BYTES, WAITED_NANOSECONDS, _LOST_AT, _NAP_UNTIL = range(7)  # the entries of `Post.counts`

_TAG = 1
_CLOCK_REALTIME = 0
_SPIN, _SPIN_BEFORE_NAP, _LONG_TURN = 5_000, 25_000, 500_000  # nanoseconds; the shortest nap takes about 55,000
_NAPPING = 20  # the time spent napping, in units of the turn that was lost
_nap_seconds = inline(nap_seconds)


class Post(NamedTuple):
    """One rank's mail. A letter is one number for one slot of one replica; all for a rank go in one message."""

    first: int  # this rank's first replica
    replicas: int  # on all ranks
    ranks: int
    inbox: Floats  # (local replica, slot)
    letters: Floats  # (letter, 3): rank, replica * SLOTS + slot, value
    sources: Ints  # the rank that each awaited letter comes from
    counts: Ints
    clock: int  # the address of C's `clock_gettime`

    def waited_seconds(self) -> float:
        return float(self.counts[WAITED_NANOSECONDS]) / 1e9


class _Library(NamedTuple):
    """Addresses and handles, which is all that differs between MPI libraries."""

    isend: int = 0
    irecv: int = 0
    test: int = 0
    give_way: int = 0
    sleep: int = 0
    comm: int = 0
    double: int = 0


def _address(function: Any) -> int:
    return ctypes.cast(function, ctypes.c_void_p).value or 0


def open_post(team: Team, replicas: int) -> tuple[Post, Step]:
    """The mail of this rank's share of the replicas, and the step that delivers what is queued."""
    share = team.share(replicas)
    most = 2 * len(share)
    inbox, letters = np.zeros((len(share), SLOTS)), np.zeros((most, 3))
    sources, counts, c = np.zeros(most, np.int64), np.zeros(7, np.int64), ctypes.CDLL(None)
    post = Post(share.start, replicas, team.size, inbox, letters, sources, counts, _address(c.clock_gettime))
    library = _Library()
    if team.size > 1:
        # Looking in mpi4py's module finds the library that it has loaded.
        module = ctypes.CDLL(mpi().__file__)
        functions = module.MPI_Isend, module.MPI_Irecv, module.MPI_Test, c.sched_yield, c.usleep
        library = _Library(*map(_address, functions), team.comm.handle, mpi().DOUBLE.handle)  # type: ignore[call-arg]
    return post, Step(
        _deliver, post=post, library=library, buffers=np.zeros((2, 2 * most)), requests=np.zeros(most + 1, int)
    )


@inline
def _check(status: int) -> None:
    if status:
        raise RunError("MPI could not pass a message between ranks; another rank may have died")


@inline
def nanoseconds(post: Post) -> int:
    time = scratch(np.int64, 2)
    call_c(post.clock, (_CLOCK_REALTIME, time.ctypes.data))
    return time[0] * 10**9 + time[1]


@inline
def _wait(request: int, library: _Library, post: Post) -> None:
    """MPI's own wait would spin, on a core that the awaited rank may need.

    Giving way costs nothing on a core of one's own, and little among ranks that soon give way in turn. But a busy
    program keeps the core for milliseconds. After such turns this rank naps instead, since a waking sleeper goes first.
    """
    done, status = scratch(np.int32, 1), scratch(np.int64, 8)
    began = now = nanoseconds(post)
    while True:
        _check(call_c(library.test, (request, done.ctypes.data, status.ctypes.data)))
        if done[0]:
            return
        naps = now < post.counts[_NAP_UNTIL]
        if now - began < (_SPIN_BEFORE_NAP if naps else _SPIN):
            now = nanoseconds(post)
        elif naps:
            call_c(library.sleep, (1 + int(1e6 * _nap_seconds((now - began) / 1e9)),))
            now = nanoseconds(post)
        else:
            call_c(library.give_way, (0,))
            before, now = now, nanoseconds(post)
            if now - before > _LONG_TURN:
                napping = _NAPPING * (now - before)
                if now - post.counts[_LOST_AT] < 2 * napping:  # one alone is the system's housekeeping
                    post.counts[_NAP_UNTIL] = now + napping
                post.counts[_LOST_AT] = now


@inline
def _deliver(_: int, post: Post, library: _Library, buffers: Floats, requests: Ints) -> None:
    letters, sources, sending, receiving = post.letters, post.sources, buffers[0], buffers[1]
    messages = end = 0
    for first in range(post.counts[LETTERS]):
        rank, start = np.int64(letters[first, 0]), end
        if rank < 0:
            continue
        for letter in range(first, post.counts[LETTERS]):
            if letters[letter, 0] == rank:
                sending[end], sending[end + 1] = letters[letter, 1], letters[letter, 2]
                letters[letter, 0], end = -1, end + 2
        data, request = sending[start:].ctypes.data, requests[messages:].ctypes.data
        _check(call_c(library.isend, (data, end - start, library.double, rank, _TAG, library.comm, request)))
        messages += 1
    for first in range(post.counts[SOURCES]):
        rank, length = sources[first], 0
        if rank < 0:
            continue
        for source in range(first, post.counts[SOURCES]):
            if sources[source] == rank:
                sources[source], length = -1, length + 2
        data, request = receiving.ctypes.data, requests[messages:].ctypes.data
        _check(call_c(library.irecv, (data, length, library.double, rank, _TAG, library.comm, request)))
        _wait(request, library, post)
        for at in range(0, length, 2):
            address = np.int64(receiving[at])
            post.inbox[address // SLOTS - post.first, address % SLOTS] = receiving[at + 1]
    for message in range(messages):
        _wait(requests[message:].ctypes.data, library, post)
    post.counts[MESSAGES] += messages
    post.counts[BYTES] += 8 * end
    post.counts[LETTERS] = post.counts[SOURCES] = 0
