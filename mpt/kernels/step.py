"""Steps: functions with their data bound, which compiled code calls through an address.

The round loop is compiled once and serves every model, because all it sees of one is a pair of
integers. Each step is compiled once for its types, and cached.
"""

import ctypes
import hashlib
import types as python_types
from collections.abc import Callable, Iterator
from functools import cache
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.core import types
from numba.extending import intrinsic, is_jitted
from numba.np.arrayobj import populate_array

from mpt.kernels.arrays import Array
from mpt.kernels.cache import Compiled, inline, jit

Handle = tuple[int, int]  # the addresses of a step's code and of its data

_WORD = ir.IntType(64)
_entries: dict[str, tuple[Compiled, int]] = {}
_dtype_name = cache(str)  # numpy spells it out in Python, each time


class Known(int):
    """A number that a step is compiled for, so that the branches which depend on it fold away."""


class Step:
    """`function(argument, **data)` as a function of its integer argument alone.

    `function` is compiled, and returns nothing. `data` holds C-ordered arrays, numbers, booleans, compiled
    functions, and plain or named tuples of these. Arrays are shared, not copied. Another step arrives as its
    `Handle`, and a list of steps as an array of handles; this one keeps them alive. `version` must change
    whenever code from outside mpt that the step reaches does.
    """

    def __init__(self, function: Any, version: str = "", /, **data: Any) -> None:
        code = function.py_func.__code__
        if data.keys() != set(names := code.co_varnames[1 : code.co_argcount]):
            raise TypeError(f"{code.co_name} takes {', '.join(names)}, not {', '.join(data)}")
        bound = tuple(_with_handles(data[name]) for name in names)
        self._kept: tuple[Any, ...] = (data, bound)
        self._words = np.array([*_flatten(bound), 0], np.int64)
        self._entry, address = _entry(function, bound, version)
        self._handle: Handle = (address, self._words.ctypes.data)

    def __call__(self, argument: int = 0) -> None:
        try:
            self._entry(self._handle[1], argument)
        except _PythonStepError:
            raise _raised.pop() from None

    def on(self, *arrays: Array) -> "Step":
        """This step, with its first arrays replaced by others of their types. That is far quicker than a new step."""
        for new, old in zip(arrays, self._kept[1], strict=False):
            if (new.dtype, new.ndim) != (old.dtype, old.ndim):
                raise TypeError(f"a step for {_describe(old)} cannot take {_describe(new)}")
        words = [*_flatten(arrays)]
        self._words[: len(words)], self._replacements = words, arrays
        return self


def _with_handles(value: Any) -> Any:
    if isinstance(value, list):
        return np.array([step._handle for step in value], np.int64).reshape(-1, 2)
    return value._handle if isinstance(value, Step) else value


class _PythonStepError(Exception):
    """Carries control out of compiled code, while the real exception waits in `_raised`."""


_raised: list[BaseException] = []


def python_step(function: Callable[[int], None]) -> Step:
    """A step that runs plain Python, at a cost of about a microsecond a call."""

    def guarded(argument: int) -> int:
        try:
            function(argument)
        except BaseException as error:
            _raised.append(error)
            return 1
        return 0

    callback = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_int64)(guarded)
    step = Step(_call_python, address=ctypes.cast(callback, ctypes.c_void_p).value)
    step._kept += (callback,)
    return step


@inline
def _call_python(argument: int, address: int) -> None:
    if call_c(address, (argument,)):
        raise _PythonStepError


@intrinsic
def call(_: Any, handle: Any, argument: Any) -> Any:
    """Run the step with this handle, from compiled code. Its exceptions pass through."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address, data = (builder.extract_value(args[0], index) for index in (0, 1))
        kinds = (types.int64, types.int64)
        pointer = context.call_conv.get_function_type(types.none, kinds).as_pointer()
        callee = builder.inttoptr(address, pointer)
        status, _ = context.call_conv.call_function(builder, callee, types.none, kinds, (data, args[1]))
        with builder.if_then(status.is_error, likely=False):
            context.call_conv.return_status_propagate(builder, status)
        return context.get_dummy_value()

    return types.none(handle, types.int64), build


@intrinsic
def call_c(_: Any, address: Any, arguments: Any) -> Any:
    """Call a C function that takes integers and pointers, and returns an `int`.

    Every argument travels as 64 bits, as those of any such type do on x86-64, Arm and POWER.
    """

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        values = [
            context.cast(builder, builder.extract_value(args[1], index), kind, types.int64)
            for index, kind in enumerate(arguments)
        ]
        pointer = ir.FunctionType(ir.IntType(32), [_WORD] * len(values)).as_pointer()
        return builder.call(builder.inttoptr(args[0], pointer), values)

    return types.int32(types.int64, arguments), build


def _flatten(value: Any) -> Iterator[int]:
    """The words from which `_rebuild` makes `value` again."""
    if isinstance(value, tuple):
        for item in value:
            yield from _flatten(item)
    elif isinstance(value, np.ndarray):
        if not value.flags.c_contiguous:
            raise TypeError("a step's arrays must be contiguous, in C order")
        yield from (value.ctypes.data, *value.shape)
    elif not (is_jitted(value) or isinstance(value, Known)):
        yield int.from_bytes(np.asarray(value).tobytes(), "little", signed=True)


def _rebuild(context: Any, builder: Any, kind: Any, known: Any, read: Callable[[Any], Any]) -> Any:
    if isinstance(kind, types.BaseTuple):
        items = [_rebuild(context, builder, *item, read) for item in zip(kind, known, strict=True)]
        return context.make_tuple(builder, kind, items)
    if known is not None:
        return _WORD(known)
    if isinstance(kind, types.Dispatcher):
        return context.get_dummy_value()
    if not isinstance(kind, types.Array):
        model = context.data_model_manager[kind]
        return model.from_data(builder, read(model.get_data_type()))
    # The array has no owner, so the reference counting that numba puts around every call folds away.
    array = context.make_array(kind)(context, builder)
    data, shape = read(array.data.type), [read(_WORD) for _ in range(kind.ndim)]
    itemsize = _WORD(context.get_abi_sizeof(context.get_data_type(kind.dtype)))
    strides = [itemsize]
    for length in shape[:0:-1]:
        strides.insert(0, builder.mul(strides[0], length))
    populate_array(array, data, shape, strides[: kind.ndim], itemsize, meminfo=None)
    return array._getvalue()


def _known(value: Any) -> Any:
    """`value` with None for all but its `Known` numbers."""
    return tuple(map(_known, value)) if isinstance(value, tuple) else int(value) if isinstance(value, Known) else None


def _describe(value: Any) -> str:
    """The type of `value`, in words that are the same in every process."""
    if isinstance(value, tuple):
        return f"{type(value).__name__}{getattr(value, '_fields', '')}({','.join(map(_describe, value))})"
    if isinstance(value, np.ndarray):
        return f"{_dtype_name(value.dtype)}[{value.ndim},{value.flags.writeable}]"
    if is_jitted(value):
        return f"{value.__module__}.{value.__qualname__}"
    return str(value) if isinstance(value, Known) else type(value).__name__


def _template(pointer: int, argument: int) -> None:
    bound(argument, *unpack(pointer))  # type: ignore[name-defined]  # noqa: F821


def _entry(function: Compiled, data: tuple[Any, ...], version: str) -> tuple[Compiled, int]:
    """The compiled entry point for data of these types, and its address."""
    key = _describe((function, *data)) + version
    if key in _entries:
        return _entries[key]
    kind, known = numba.typeof(data), _known(data)

    @intrinsic
    def unpack(_: Any, pointer: Any) -> Any:
        def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            addresses = (builder.add(args[0], _WORD(8 * index)) for index in range(2**31))

            def read(target: Any) -> Any:
                return builder.load(builder.inttoptr(next(addresses), target.as_pointer()), typ=target)

            return _rebuild(context, builder, kind, known, read)

        return kind(types.int64), build

    # Globals, not a closure, which numba could not cache; and a name of its own, for a cache file of its own.
    name = f"{function.__name__}_{hashlib.sha256(key.encode()).hexdigest()[:16]}"
    template = python_types.FunctionType(
        _template.__code__, {"__name__": __name__, "bound": function, "unpack": unpack}, name
    )
    template.__qualname__ = name
    entry: Any = jit(template)
    entry.compile((types.int64, types.int64))
    entry.disable_compile()
    result = entry.overloads[types.int64, types.int64]
    _entries[key] = entry, result.library.get_pointer_to_function(result.fndesc.llvm_func_name)
    return _entries[key]
