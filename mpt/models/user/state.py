"""States as rows of bytes, so that one compiled loop serves any arrays, and a copy is one move."""

from collections import namedtuple
from collections.abc import Mapping
from functools import cache
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic

from mpt.errors import InputError
from mpt.kernels.arrays import Array, Words
from mpt.models.base import Arrays

_LINE = 64  # every array starts on a cache line; the first line of a row holds the stream


@cache
def _state_class(names: tuple[str, ...]) -> Any:
    return namedtuple("State", names)


class StateRow:
    """Where the arrays of states like `example` lie in a row."""

    def __init__(self, example: Any, model_name: str) -> None:
        self._model_name = model_name
        self._places = {}
        self.row_bytes = _LINE
        for name, array in self._named(example).items():
            self._places[name] = slice(self.row_bytes, self.row_bytes + array.nbytes), array.dtype, array.shape
            self.row_bytes += -(-array.nbytes // _LINE) * _LINE
        self._make = None if isinstance(example, np.ndarray) else _state_class(tuple(self._places))._make

    def _named(self, state: Any) -> Arrays:
        if isinstance(state, np.ndarray):
            state = {"state": state}
        elif isinstance(state, tuple):
            names = getattr(state, "_fields", [f"state{index}" for index in range(len(state))])
            state = dict(zip(names, state, strict=True))
        try:
            _state_class(tuple(state))
            if isinstance(state, Mapping) and all(a.ndim and a.dtype.kind in "biufc" for a in state.values()):
                return dict(state)
        except (TypeError, ValueError, AttributeError):
            pass
        raise InputError(
            f"{self._model_name}.initial must return a numpy array of numbers, or a dict of them with "
            f"keys that are Python names (keep a single number in an array of one), not {state!r:.80}"
        )

    def rows(self, count: int) -> Array:
        memory = np.zeros(count * self.row_bytes + _LINE, np.uint8)
        return memory[-memory.ctypes.data % _LINE :][: count * self.row_bytes].reshape(count, -1)

    def arrays(self, row: Array) -> Arrays:
        return {name: row[span].view(dtype).reshape(shape) for name, (span, dtype, shape) in self._places.items()}

    def view(self, row: Array) -> Any:
        """The row as the author's methods take it."""
        arrays = self.arrays(row)
        return self._make(arrays.values()) if self._make else arrays["state"]

    def fill(self, row: Array, state: Any) -> None:
        arrays, targets = self._named(state), self.arrays(row)
        if described(arrays) != described(targets):
            raise InputError(
                f"every state of {self._model_name} must have the same arrays, "
                f"but one has {described(targets)} and another {described(arrays)}"
            )
        for name, target in targets.items():
            target[...] = arrays[name]


def described(arrays: Arrays) -> str:
    return ", ".join(f"{name}: {arrays[name].dtype}{list(arrays[name].shape)}" for name in sorted(arrays))


def stream_words(row: Array) -> Words:
    return row[:32].view(np.uint64)


@intrinsic
def shifted(_: Any, state: Any, offset: Any) -> Any:
    """The arrays like those of `state` that lie `offset` bytes further on."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        def shift(kind: Any, value: Any) -> Any:
            if isinstance(kind, types.BaseTuple):
                return context.make_tuple(builder, kind, [*map(shift, kind, cgutils.unpack_tuple(builder, value))])
            array = context.make_array(kind)(context, builder, value)
            start = builder.bitcast(array.data, ir.IntType(8).as_pointer())
            array.data = builder.bitcast(builder.gep(start, [args[1]]), array.data.type)
            return array._getvalue()

        return shift(state, args[0])

    return state(state, types.intp), build


@intrinsic
def copy_row(_: Any, rows: Any, target: Any, source: Any) -> Any:
    """`rows[target] = rows[source]`, at the speed of `memcpy`."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        array = context.make_array(rows)(context, builder, args[0])
        length = builder.extract_value(array.shape, 1)
        starts = (builder.gep(array.data, [builder.mul(index, length)]) for index in args[1:])
        cgutils.raw_memcpy(builder, *starts, length, 1)
        return context.get_dummy_value()

    return types.none(rows, types.intp, types.intp), build
