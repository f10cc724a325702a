"""The compiled loops over replicas that call an author's compiled methods."""

from typing import Any, NamedTuple

import numpy as np
from numba.core import types
from numba.core.errors import TypingError
from numba.extending import overload

from mpt.kernels.arrays import Array, Floats, Ints
from mpt.kernels.cache import inline
from mpt.kernels.step import call
from mpt.kernels.stream import stream_over
from mpt.kernels.vector import scratch
from mpt.models.user.state import copy_row, shifted
from mpt.models.user.window import Window

KEPT, BEFORE = -2, -1  # the rows after the replicas': for `keep`, and the state before the current sweeps
IDLE = -1
# What a method must return. The marks around it let the error be told from numba's own words.
RETURNS = "[returns] {} [/returns]"
SWEEP_RETURNS = "must return the change in energy, a number"
SIZED_SWEEP_RETURNS = "must return (change in energy, accepted moves)"
MEASURE_RETURNS = "must return a real number, or an array of the shape given in `observables`"


class StateBuffer(NamedTuple):
    rows: Array  # of bytes
    first: Any  # the arrays of row 0
    streams: Array  # the rows as 64-bit words
    running: Ints  # the method being called, or IDLE, and its replica: what to replay if it raises


class Rungs(NamedTuple):
    of_replica: Ints
    betas: Floats
    step_sizes: Floats
    accepted: Ints
    windows: Floats


class ResultError(Exception):
    """A method has returned the wrong kind of thing."""


@inline
def sweep_all(
    count: int, model: Any, method: Any, buffer: StateBuffer, rungs: Rungs, changes: Floats, sized: Any, windowed: Any
) -> None:
    words = scratch(np.uint64, 4)
    for replica in range(len(changes)):
        buffer.running[0], buffer.running[1] = 0, replica
        copy_row(buffer.rows, len(buffer.rows) + BEFORE, replica)
        state = shifted(buffer.first, replica * buffer.rows.shape[1])
        rung = rungs.of_replica[replica]
        for index in range(4):
            words[index] = buffer.streams[replica, index]
        for _ in range(count):
            step = _step(sized, rungs.step_sizes, rung)
            last = step + _window(windowed, rungs.windows, rung)
            change, accepted = _outcome(method(model, state, rungs.betas[rung], stream_over(words), *last), step)
            changes[replica] += change
            if len(sized):
                rungs.accepted[rung] += accepted
        for index in range(4):
            buffer.streams[replica, index] = words[index]
    buffer.running[0] = IDLE


def _step(sized: Any, step_sizes: Any, rung: Any) -> Any:
    """An argument of the sweep: its step size, if `sized` is not empty."""


@overload(_step, strict=False, jit_options={"forceinline": True})
def _step_for(sized: Any, step_sizes: Any, rung: Any) -> Any:
    return (lambda sized, step_sizes, rung: (step_sizes[rung],)) if len(sized) else lambda sized, step_sizes, rung: ()


def _window(windowed: Any, windows: Any, rung: Any) -> Any:
    """Likewise, its window."""


@overload(_window, strict=False, jit_options={"forceinline": True})
def _window_for(windowed: Any, windows: Any, rung: Any) -> Any:
    if len(windowed):
        return lambda windowed, windows, rung: (Window(windows[rung, 0], windows[rung, 1], windows[rung, 2]),)
    return lambda windowed, windows, rung: ()


def _outcome(result: Any, step: Any) -> Any:
    """What a sweep has returned, as (change in energy, accepted moves)."""


_REAL = types.Integer | types.Float | types.Boolean


@overload(_outcome, strict=False, jit_options={"forceinline": True})
def _outcome_for(result: Any, step: Any) -> Any:
    if len(step):
        if isinstance(result, types.BaseTuple) and [isinstance(item, _REAL) for item in result] == [True, True]:
            return lambda result, step: (float(result[0]), int(result[1]))
        raise TypingError(RETURNS.format(SIZED_SWEEP_RETURNS))
    if isinstance(result, _REAL):
        return lambda result, step: (float(result), 0)
    raise TypingError(RETURNS.format(SWEEP_RETURNS))


@inline
def measure_all(
    _: int, model: Any, method: Any, buffer: StateBuffer, values: Floats, number: int, start: int, shape: Any
) -> None:
    for replica in range(len(values)):
        buffer.running[0], buffer.running[1] = number, replica
        state = shifted(buffer.first, replica * buffer.rows.shape[1])
        _write(method(model, state), values[replica, start:], shape)
    buffer.running[0] = IDLE


def _write(result: Any, row: Any, shape: Any) -> None:
    """Put a number, or an array of this shape, at the start of `row`."""


@overload(_write, strict=False, jit_options={"forceinline": True})
def _write_for(result: Any, row: Any, shape: Any) -> Any:
    def number(result: Any, row: Any, shape: Any) -> None:
        row[0] = result

    def array(result: Any, row: Any, shape: Any) -> None:
        if result.shape != shape:
            raise ResultError(MEASURE_RETURNS)
        for index, value in enumerate(result.flat):
            row[index] = value

    if isinstance(result, _REAL) and not len(shape):
        return number
    if isinstance(result, types.Array) and isinstance(result.dtype, _REAL) and result.ndim == len(shape):
        return array
    raise TypingError(RETURNS.format(MEASURE_RETURNS))


@inline
def call_measures(everything: int, handles: Ints) -> None:
    """The first handle is the energy's."""
    for index in range(len(handles) if everything else 1):
        call((handles[index, 0], handles[index, 1]), 0)


@inline
def keep(replica: int, rows: Array) -> None:
    copy_row(rows, len(rows) + KEPT, replica)
