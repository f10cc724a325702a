"""A group of ranks, and what they do together between epochs. A team of one needs no MPI library."""

import sys
import time
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any, TypeVar

import numpy as np

from mpt.arrays import Array, Floats
from mpt.errors import InputError, RunError
from mpt.parallel.environment import OPEN_MPI_LAUNCHER, launched, launcher_task
from mpt.parallel.library import find_library, mpi, started

T = TypeVar("T")


class Team:
    def __init__(self, comm: Any = None) -> None:
        self.comm = comm
        self.rank: int = comm.rank if comm else 0
        self.size: int = comm.size if comm else 1

    @property
    def root(self) -> bool:
        return self.rank == 0

    def share(self, total: int) -> range:
        """This rank's part of `total` things, dealt out in runs of nearly equal length."""
        return range(self.rank * total // self.size, (self.rank + 1) * total // self.size)

    def holder(self, index: Any, total: int) -> Any:
        """The rank whose share has this index."""
        return ((index + 1) * self.size - 1) // total

    def broadcast(self, value: T, source: int = 0) -> T:
        return self.comm.bcast(value, source) if self.size > 1 else value

    def gather(self, value: T) -> list[T]:
        """Every rank's value, on every rank."""
        return self.comm.allgather(value) if self.size > 1 else [value]

    def total(self, values: Array) -> Array:
        return self._reduce(values, "SUM")

    def largest(self, values: Array) -> Array:
        return self._reduce(values, "MAX")

    def _reduce(self, values: Array, operation: str) -> Array:
        result = values.copy()
        if self.size > 1:
            self.comm.Allreduce(values, result, getattr(mpi(), operation))
        return result

    def deal(self, parcels: list[T]) -> list[T]:
        """Send parcel i to rank i, and return what came, in the order of the senders."""
        return self.comm.alltoall(parcels) if self.size > 1 else parcels

    def deal_rows(self, rows: Floats, ranks: Array) -> Floats:
        """The same for the rows of an array, each with its rank. Rows from one sender keep their order."""
        width = rows.shape[1]
        sent = np.bincount(ranks, minlength=self.size) * width
        received = np.empty_like(sent)
        self.comm.Alltoall(sent, received)
        result = np.empty((received.sum() // width, width))
        self.comm.Alltoallv((rows[np.argsort(ranks, kind="stable")], sent), (result, received))
        return result

    @contextmanager
    def stream(self, value: T) -> Iterator[Iterator[T]]:
        """Hand the root every rank's value, one at a time, so that it never holds them all."""

        def values() -> Iterator[T]:
            yield value
            for source in range(1, self.size):
                yield self.comm.recv(source=source)

        if not self.root:
            self.comm.ssend(value, 0)
        coming = values() if self.root else iter(())
        try:
            yield coming
        finally:
            for _ in coming:  # the senders wait, even if the root has given up
                pass

    @contextmanager
    def split(self, group: int | None) -> Iterator["Team | None"]:
        """The team of all ranks that name this group; None for those that name none."""
        if self.size == 1:
            yield None if group is None else self
            return
        with self._subteam(self.comm.Split(mpi().UNDEFINED if group is None else group)) as team:
            yield team if group is not None else None

    @contextmanager
    def node(self) -> Iterator["Team"]:
        """The team of the ranks on this rank's machine."""
        with self._subteam(self.comm.Split_type(mpi().COMM_TYPE_SHARED) if self.size > 1 else None) as team:
            yield team

    @contextmanager
    def _subteam(self, comm: Any) -> Iterator["Team"]:
        try:
            yield Team(type(self.comm)(comm) if comm else None)
        finally:
            if comm:
                comm.Free()

    @contextmanager
    def together(self) -> Iterator[None]:
        """Wait for all ranks at the end. If any met an `InputError` or `RunError`, all raise the first.

        Ranks must not wait for each other inside, except in a nested `together`. Any other exception
        is a fault that may have left ranks waiting, so it ends the job.
        """
        if self.size == 1:
            yield
            return
        failure: Exception | None = None
        try:
            yield
        except (InputError, RunError) as error:
            failure = error
        except BaseException as error:
            if isinstance(error, MemoryError):
                print(f"mpt: error: {out_of_memory(error)}", file=sys.stderr)
            elif not isinstance(error, KeyboardInterrupt):
                traceback.print_exc()
            sys.stderr.flush()
            mpi().COMM_WORLD.Abort(1)
        first = np.array([self.size if failure is None else self.rank])
        request, pause = self.comm.Iallreduce(mpi().IN_PLACE, first, mpi().MIN), 0.0
        while not request.Test():  # MPI's own wait would spin, on a core that a working rank may need
            time.sleep(pause)
            pause = min(pause + 2e-6, 0.005)
        if first[0] < self.size:
            raise self.broadcast(failure, int(first[0])) or AssertionError


def out_of_memory(error: MemoryError) -> str:
    return f"out of memory ({str(error) or 'no detail'}). What was saved before is intact"


@cache
def world() -> Team:
    """All ranks of this job."""
    if not (launched() or started()):
        return Team()
    if task := launcher_task():
        library = find_library()
        # Open MPI's launcher aborts another library as it starts, so that is not even tried.
        foreign = task.launcher == OPEN_MPI_LAUNCHER and not library.open_mpi
        if foreign or task.size not in (None, mpi().COMM_WORLD.size):
            raise RunError(
                f"{task.launcher} started {task.size} tasks, but does not match the MPI library, "
                f"{library.name} ({library.path}), so each would run alone; use 'mpt run -n', that library's "
                "own mpiexec, or srun with --mpi=pmi2 for MPICH or --mpi=pmix for Open MPI. Or set "
                "MPI4PY_LIBMPI to the launcher's libmpi.so"
            )
    comm = mpi().COMM_WORLD.Dup()
    from mpi4py.util import pkl5

    return Team(pkl5.Intracomm(comm))  # pkl5 lifts the 2 GB limit on a message
