"""Messages between replicas, sent from compiled code straight through MPI's C interface."""

import ctypes
from typing import NamedTuple

import numpy as np

from mpt.errors import RunError
from mpt.kernels.arrays import Floats, Ints
from mpt.kernels.cache import inline
from mpt.kernels.step import Step, call_c
from mpt.kernels.vector import scratch
from mpt.parallel.team import Team, mpi

SLOTS = 3  # the letters that a replica can hold
LETTERS, SOURCES, MESSAGES, BYTES, WAITED_NANOSECONDS = range(5)  # the entries of `Post.counts`

_TAG = 1
_CLOCK_REALTIME = 0


class Post(NamedTuple):
    """One rank's mail. A letter is one number for one slot of one replica; all for a rank go in one message."""

    first: int  # this rank's first replica
    replicas: int  # on all ranks
    ranks: int
    inbox: Floats  # (local replica, slot)
    letters: Floats  # (letter, 3): rank, replica * SLOTS + slot, value
    sources: Ints  # the rank that each awaited letter comes from
    counts: Ints

    def waited_seconds(self) -> float:
        return float(self.counts[WAITED_NANOSECONDS]) / 1e9


class _Library(NamedTuple):
    """Addresses and handles, which is all that differs between MPI libraries."""

    isend: int = 0
    recv: int = 0
    wait: int = 0
    clock: int = 0
    comm: int = 0
    double: int = 0


def open_post(team: Team, replicas: int) -> tuple[Post, Step]:
    """The mail of this rank's share of the replicas, and the step that delivers what is queued."""
    share = team.share(replicas)
    most = 2 * len(share)
    inbox, letters = np.zeros((len(share), SLOTS)), np.zeros((most, 3))
    post = Post(share.start, replicas, team.size, inbox, letters, np.zeros(most, np.int64), np.zeros(5, np.int64))
    library = _Library()
    if team.size > 1:
        # Looking in mpi4py's module finds the library that it has loaded.
        module = ctypes.CDLL(mpi().__file__)
        functions = module.MPI_Isend, module.MPI_Recv, module.MPI_Wait, ctypes.CDLL(None).clock_gettime
        addresses = [ctypes.cast(function, ctypes.c_void_p).value or 0 for function in functions]
        library = _Library(*addresses, team.comm.handle, mpi().DOUBLE.handle)  # type: ignore[call-arg]
    return post, Step(
        _deliver, post=post, library=library, buffers=np.zeros((2, 2 * most)), requests=np.zeros(most, int)
    )


@inline
def _check(status: int) -> None:
    if status:
        raise RunError("MPI could not pass a message between ranks; another rank may have died")


@inline
def _nanoseconds(library: _Library) -> int:
    time = scratch(np.int64, 2)
    call_c(library.clock, (_CLOCK_REALTIME, time.ctypes.data))
    return time[0] * 10**9 + time[1]


@inline
def _deliver(_: int, post: Post, library: _Library, buffers: Floats, requests: Ints) -> None:
    letters, sources, sending, receiving = post.letters, post.sources, buffers[0], buffers[1]
    status = scratch(np.int64, 8).ctypes.data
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
    began = _nanoseconds(library)
    for first in range(post.counts[SOURCES]):
        rank, length = sources[first], 0
        if rank < 0:
            continue
        for source in range(first, post.counts[SOURCES]):
            if sources[source] == rank:
                sources[source], length = -1, length + 2
        data = receiving.ctypes.data
        _check(call_c(library.recv, (data, length, library.double, rank, _TAG, library.comm, status)))
        for at in range(0, length, 2):
            address = np.int64(receiving[at])
            post.inbox[address // SLOTS - post.first, address % SLOTS] = receiving[at + 1]
    for message in range(messages):
        _check(call_c(library.wait, (requests[message:].ctypes.data, status)))
    post.counts[WAITED_NANOSECONDS] += _nanoseconds(library) - began
    post.counts[MESSAGES] += messages
    post.counts[BYTES] += 8 * end
    post.counts[LETTERS] = post.counts[SOURCES] = 0
