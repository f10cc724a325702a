"""A batch of replicas of a model written for one."""

import math
import time
import weakref
from collections.abc import Callable
from functools import partial
from numbers import Real
from typing import Any, ClassVar

import numpy as np

from mpt.kernels.arrays import Floats
from mpt.kernels.seeds import ReplicaPart, part_of
from mpt.kernels.step import Step, python_step
from mpt.kernels.stream import Stream
from mpt.models.base import LOCAL, Arrays, Batch, Move, Replicas, Shapes
from mpt.models.user import loops
from mpt.models.user.blame import Fault, Replay, typing_fault
from mpt.models.user.code import Copies
from mpt.models.user.model import takes_window
from mpt.models.user.state import StateRow, stream_words
from mpt.models.user.window import Window

_REPLAY_SECONDS = 5


class Adapter(Batch):
    """Calls the author's methods on each replica in turn.

    Energies come from `energy` alone, never from the sweeps' changes, so they neither drift nor depend on
    where a run was restarted.
    """

    changes: Floats
    _alive: ClassVar[weakref.WeakSet["Adapter"]] = weakref.WeakSet()

    def __init__(self, model: Any, shapes: Shapes, replicas: Replicas, copies: Copies, windows: Floats) -> None:
        self._model, self._replicas, self._copies, self._code = model, replicas, copies, copies.code
        self._shapes = {"energy": ()} | shapes
        self._methods = ["sweep", *self._shapes]
        self._start(replicas)
        self.changes = np.zeros(len(replicas.seeds))
        takes = {"sized": (0,) * (model.step_size is not None), "windowed": (0,) * takes_window(model)}
        self._windows = [(Window(*row),) * len(takes["windowed"]) for row in windows.tolist()]
        rungs = loops.Rungs(replicas.rungs, replicas.betas, replicas.step_sizes, replicas.accepted, windows)
        sweep = self._step("sweep", self._sweep_all, loops.sweep_all, rungs=rungs, changes=self.changes, **takes)
        self.moves = {LOCAL: Move(sweep, lambda replica, rows=self._rows: [stream_words(rows[replica])])}  # type: ignore[misc]
        self.seed_streams(replicas.seeds)
        measures, start = [], 0
        for number, (name, shape) in enumerate(self._shapes.items(), 1):
            plain = partial(self._measure_all, name, start)
            place = {"values": replicas.values, "number": number, "start": start, "shape": shape}
            measures.append(self._step(name, plain, loops.measure_all, **place))
            start += math.prod(shape)
        self.measure = Step(loops.call_measures, handles=measures)
        self.keep = Step(loops.keep, rows=self._rows)
        self._alive.add(self)

    def _start(self, replicas: Replicas) -> None:
        def initial(seed: Any) -> Any:
            return self._model.initial(np.random.default_rng(seed))

        self._row = StateRow(initial(0), type(self._model).__name__)
        self._rows = self._row.rows(len(replicas.seeds) + 2)
        for row, seed in zip(self._rows, replicas.seeds, strict=False):
            self._row.fill(row, initial(part_of(seed, ReplicaPart.START)))
        self._states = [self._row.view(row) for row in self._rows]
        self._streams = [Stream(stream_words(row)) for row in self._rows]
        self._running = np.full(2, loops.IDLE)

    def _step(self, name: str, plain: Callable[[int], None], loop: Any, **data: Any) -> Step:
        if name not in self._code.methods:
            return python_step(plain)
        buffer = loops.StateBuffer(self._rows, self._states[0], self._rows.view(np.uint64), self._running)
        with typing_fault(self._code.methods[name].py_func, self._copies.originals):
            method, model = self._copies.method(name), self._copies.self_of(self._model)
            return Step(loop, self._copies.version, model=model, method=method, buffer=buffer, **data)

    def _sweep_arguments(self, row: int, rung: int) -> tuple[Any, ...]:
        step = () if self._model.step_size is None else (float(self._replicas.step_sizes[rung]),)
        return self._states[row], float(self._replicas.betas[rung]), self._streams[row], *step, *self._windows[rung]

    def _sweep_all(self, count: int) -> None:
        sweep, sized = self._model.sweep, self._model.step_size is not None
        for replica, rung in enumerate(self._replicas.rungs):
            arguments = self._sweep_arguments(replica, rung)
            for _ in range(count):
                result = sweep(*arguments)
                parts = result if sized and isinstance(result, tuple) else (result,)
                if [isinstance(part, Real) for part in parts] != [True] * (1 + sized):
                    raise Fault.at(sweep, loops.SIZED_SWEEP_RETURNS if sized else loops.SWEEP_RETURNS)
                self.changes[replica] += parts[0]
                if sized:
                    self._replicas.accepted[rung] += int(parts[1])

    def _measure_all(self, name: str, start: int, _: int) -> None:
        method = getattr(self._model, name)
        for state, row in zip(self._states, self._replicas.values, strict=False):
            result = np.asarray(method(state))
            if result.shape != self._shapes[name] or result.dtype.kind not in "biuf":
                raise Fault.at(method, loops.MEASURE_RETURNS)
            row[start : start + result.size] = result.ravel()

    def configuration(self, replica: int) -> Arrays:
        return self._row.arrays(self._rows[replica].copy())

    def kept(self) -> Arrays:
        return self.configuration(loops.KEPT)

    def unpack(self, replica: int, packed: Arrays) -> None:
        self._row.fill(self._rows[replica], packed)

    @classmethod
    def interrupted(cls) -> Replay | None:
        """If a compiled method has just raised, a function that gives the exception the author's line."""
        for adapter in cls._alive:
            number, replica = map(int, adapter._running)
            if number != loops.IDLE:
                adapter._running[0] = loops.IDLE
                return partial(adapter._replay, adapter._methods[number], replica)
        return None

    def _replay(self, name: str, replica: int, error: BaseException) -> BaseException:
        """Compiled code keeps no traceback, so make the same call again in plain Python."""
        function = self._code.methods[name].py_func
        if isinstance(error, loops.ResultError):
            return Fault.at(function, str(error))
        copies = Copies(self._code, None)
        call = partial(copies.method(name), copies.self_of(self._model))
        deadline = time.monotonic() + _REPLAY_SECONDS
        try:
            with np.errstate(all="ignore", divide="raise" if isinstance(error, ZeroDivisionError) else "ignore"):
                if name != "sweep":
                    call(self._states[replica])
                while name == "sweep" and time.monotonic() < deadline:
                    call(*self._sweep_arguments(loops.BEFORE, self._replicas.rungs[replica]))
        except Exception as again:
            if isinstance(again, type(error)):
                return again
            if isinstance(again, FloatingPointError):  # numpy's numbers, where numba's raised
                return error.with_traceback(again.__traceback__)
        return Fault.at(function, f"raised {type(error).__name__}: {error}")
