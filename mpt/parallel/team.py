"""A group of ranks, and what they do together between epochs. A team of one needs no MPI library.

No rank waits for one that has failed. Whatever the ranks do together begins with a roll call, and a rank that fails
answers the next roll call, whichever it is, with its error. So code inside `together`, a user's model above all, may
raise anywhere and on any rank.
"""

import atexit
import sys
import time
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from typing import Any, TypeVar

import numpy as np

from mpt.errors import InputError, RunError
from mpt.kernels.arrays import Array, Floats
from mpt.parallel.environment import OPEN_MPI_LAUNCHER, launched, launcher_task
from mpt.parallel.library import find_library, mpi, srun_plugin, started

T = TypeVar("T")

_SPIN_SECONDS = 2e-4  # after this long, a waiting rank leaves its core to others
_LONGEST_NAP = 5e-3


class Team:
    def __init__(self, comm: Any = None) -> None:
        self.comm = comm
        self.rank: int = comm.rank if comm else 0
        self.size: int = comm.size if comm else 1
        self.last_failure: Exception | None = None  # that all ranks were told of
        self.message_seconds = 0.0  # spent on messages, and on waiting for them
        self._depth = 0  # the open blocks of `together`
        self._is_split = False

    @property
    def root(self) -> bool:
        return self.rank == 0

    def share(self, total: int) -> range:
        """This rank's part of `total` things, dealt out in runs of nearly equal length."""
        return range(self.rank * total // self.size, (self.rank + 1) * total // self.size)

    def holder(self, index: Any, total: int) -> Any:
        """The rank whose share has this index."""
        return ((index + 1) * self.size - 1) // total

    def meet(self) -> Any:
        """Wait for all ranks, and return their communicator; or raise, if one has failed."""
        if self.size > 1:
            self._roll_call(self._depth + 0.5, None)
        return self.comm

    def broadcast(self, value: T, source: int = 0) -> T:
        return self.meet().bcast(value, source) if self.size > 1 else value

    def gather(self, value: T) -> list[T]:
        """Every rank's value, on every rank."""
        return self.meet().allgather(value) if self.size > 1 else [value]

    def total(self, values: Array) -> Array:
        return self._reduce(values, "SUM")

    def largest(self, values: Array) -> Array:
        return self._reduce(values, "MAX")

    def _reduce(self, values: Array, operation: str) -> Array:
        result = values.copy()
        if self.size > 1:
            self._wait(self.meet().Iallreduce(values, result, getattr(mpi(), operation)))
        return result

    def deal(self, parcels: list[T]) -> list[T]:
        """Send parcel i to rank i, and return what came, in the order of the senders."""
        return self.meet().alltoall(parcels) if self.size > 1 else parcels

    def deal_rows(self, rows: Floats, ranks: Array) -> Floats:
        """The same for the rows of an array, each with its rank. Rows from one sender keep their order."""
        width = rows.shape[1]
        sent = np.bincount(ranks, minlength=self.size) * width
        received = np.empty_like(sent)
        self._wait(self.meet().Ialltoall(sent, received))
        result = np.empty((received.sum() // width, width))
        # numpy sorts short integers by counting.
        ordered = rows.take(np.argsort(ranks.astype(np.min_scalar_type(self.size)), kind="stable"), axis=0)
        self._wait(self.comm.Ialltoallv((ordered, sent), (result, received)))
        return result

    @contextmanager
    def stream(self, value: T) -> Iterator[Iterator[T]]:
        """Hand the root every rank's value, one at a time, so that it never holds them all."""

        def values() -> Iterator[T]:
            yield value
            for source in range(1, self.size):
                yield self.comm.recv(source=source)

        self.meet()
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
        """The team of all ranks that name this group; None for those that name none.

        The block is `together` for both teams. Within it only the new team may act.
        """
        if self.size == 1:
            yield None if group is None else self
            return
        with self._subteam(self.meet().Split(mpi().UNDEFINED if group is None else group)) as team:
            yield team if group is not None else None

    @contextmanager
    def node(self) -> Iterator["Team"]:
        """The team of the ranks on this rank's machine."""
        with self._subteam(self.meet().Split_type(mpi().COMM_TYPE_SHARED) if self.size > 1 else None) as team:
            yield team

    @contextmanager
    def _subteam(self, comm: Any) -> Iterator["Team"]:
        team = Team(type(self.comm)(comm) if comm else None)
        with self.together():
            self._is_split = True
            try:
                with team.together():
                    yield team
            finally:
                self._is_split = False
                if comm:
                    comm.Free()

    @contextmanager
    def together(self) -> Iterator[None]:
        """Wait for all ranks at the end. If any met an `InputError` or `RunError`, all raise the first.

        Any other exception is a fault that may have cut a message short, so it ends the job.
        """
        if self.size == 1:
            yield
            return
        failure: Exception | None = None
        self._depth += 1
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
            time.sleep(0.5)  # an abort discards what the launcher has not yet passed on
            mpi().COMM_WORLD.Abort(1)
        self._depth -= 1
        self._roll_call(self._depth + 1, failure)

    def leave(self) -> None:
        """The program is ending: answer every roll call with that, until it ends on all ranks."""
        with suppress(RunError):
            self._roll_call(0, None)

    def _roll_call(self, depth: float, failure: Exception | None) -> None:
        """Raise the first rank's failure, if any has one.

        `depth` is how far this rank is inside `together`, and 0 once its program has ended. The others may have gone
        deeper since a rank failed, so it keeps answering until they have come back out to it.
        """
        assert not self._is_split, "ranks that wait in a part of this team would not hear the call"
        nobody = self.size
        while True:
            answers = np.array(
                [nobody if depth else self.rank, nobody if failure is None else self.rank, -depth], float
            )
            self._wait(self.comm.Iallreduce(mpi().IN_PLACE, answers, mpi().MIN))
            ended, failed, deepest = int(answers[0]), int(answers[1]), -answers[2]
            if ended != nobody:  # it may be inside MPI_Finalize, where MPICH garbles a broadcast
                failure = failure or RunError(f"the program ended on rank {ended} while other ranks still needed it")
            elif failed != nobody:
                # Only its kind and words travel, since a user's own exception need not survive pickling.
                kind = InputError if isinstance(failure, InputError) else RunError
                kind, words = self.comm.bcast((kind, str(failure)), failed)
                failure = failure if failure and str(failure) == words else kind(words)
            else:
                return
            if depth == deepest:
                self.last_failure = failure
                raise failure

    def _wait(self, request: Any) -> None:
        """MPI's own wait would spin for good, on a core that a working rank may need, and deaf to Ctrl-C."""
        began = time.monotonic()
        with self.messaging():
            while not request.Test():
                if (waited := time.monotonic() - began) > _SPIN_SECONDS:
                    time.sleep(nap_seconds(waited))

    @contextmanager
    def messaging(self) -> Iterator[None]:
        """Add the block to `message_seconds`. One within another counts once."""
        origin = time.monotonic() - self.message_seconds
        yield
        self.message_seconds = time.monotonic() - origin


def nap_seconds(waited: float) -> float:
    """So short that oversleeping adds little to the wait."""
    return min(waited / 20, _LONGEST_NAP)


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
                f"own mpiexec, or srun --mpi={srun_plugin()}. Or set MPI4PY_LIBMPI to the launcher's libmpi.so"
            )
    comm = mpi().COMM_WORLD.Dup()
    from mpi4py.util import pkl5

    team = Team(pkl5.Intracomm(comm))  # pkl5 lifts the 2 GB limit on a message
    if team.size > 1:
        _watch_the_end(team)
    return team


def _watch_the_end(team: Team) -> None:
    """A user's script may end on one rank alone, or on all with an error that the root need only tell once."""
    # MPI_Finalize first deletes this attribute, but mpi4py's own call of it comes too late for Python code.
    alone = mpi().COMM_SELF
    key = alone.Create_keyval(delete_fn=lambda *_: team.leave())
    alone.Set_attr(key, None)
    finalized = mpi().Is_finalized
    atexit.register(lambda: finalized() or alone.Delete_attr(key))
    if not team.root:
        tell = sys.excepthook
        sys.excepthook = lambda kind, error, trace: error is team.last_failure or tell(kind, error, trace)
