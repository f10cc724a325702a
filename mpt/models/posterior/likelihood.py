"""Calling an author's functions, plain or compiled, and putting their faults into words."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import Any, NamedTuple

import numba
import numpy as np
from numba.core import types
from numba.extending import intrinsic, is_jitted

from mpt.errors import InputError, RunError
from mpt.kernels.arrays import Floats
from mpt.kernels.cache import inline
from mpt.kernels.step import Handle, Step, call, python_step
from mpt.models.user.blame import blame, typing_fault

ZERO = 1e100  # -ln L where the likelihood is zero; sums of its squares stay finite
_POINT = types.float64[::1]
_Function = Callable[[Floats], Any]


class Slot(NamedTuple):
    """Where a call finds its argument and leaves its result."""

    point: Floats  # the parameters; or the unit cube's numbers, which the call turns into them
    result: Floats  # (ln L, and 1 while the call is not yet known to be good)


class NotANumberError(Exception):
    pass


class Likelihood:
    def __init__(self, log_likelihood: _Function, transform: _Function | None, names: list[str]) -> None:
        self._function, self._transform, self._names = log_likelihood, transform, names
        self.slot = Slot(np.zeros(len(names)), np.zeros(2))
        if is_jitted(log_likelihood) and (transform is None or is_jitted(transform)):
            with blame(InputError):
                self._compiled, address = _compile(log_likelihood, transform)
            data = {"slot": self.slot, "spare": np.zeros(len(names)), "transforms": transform is not None}
            self.step = Step(_call_compiled, address=address, **data)
        else:
            self.step = python_step(self._call_plain)

    def _call_plain(self, _: int) -> None:
        point = self.slot.point
        if self._transform:
            point[:] = np.reshape(self._transform(point.copy()), len(point))
        found = self._function(point.copy())
        self.slot.result[0] = found if type(found) is float else _number(found)

    @contextmanager
    def blame(self) -> Iterator[None]:
        try:
            with blame(RunError):
                yield
        except Exception as error:
            if not self.slot.result[1]:
                raise
            self.slot.result[1] = 0
            where = ", ".join(f"{name} = {x!r}" for name, x in zip(self._names, self.slot.point.tolist(), strict=True))
            if isinstance(error, NotANumberError):
                fault = f"is {self.slot.result[0]}" if np.isfinite(self.slot.point).all() else "cannot be found"
                raise RunError(f"the log-likelihood {fault} at {where}. Where L is zero, return -inf") from None
            reason = error if isinstance(error, RunError) else f"{type(error).__name__}: {error}"
            raise RunError(f"the likelihood or the prior failed at {where}: {reason}") from error


def _number(found: Any) -> float:
    if (array := np.asarray(found)).size != 1 or array.dtype.kind not in "iuf":
        raise TypeError(f"the log-likelihood must return one real number, not {found!r}")
    return float(array.item())


@lru_cache(16)
def _compile(log_likelihood: Any, transform: Any) -> tuple[Any, int]:
    """Code that takes a point and returns a double, and its address. mpt's own code then serves every likelihood."""

    def plain(point: Floats) -> float:
        return float(log_likelihood(point))

    def transformed(point: Floats) -> float:
        parameters = transform(point.copy())
        if len(parameters) != len(point):
            raise ValueError("the prior's function must return one number for each parameter")
        for index, value in enumerate(parameters):
            point[index] = value
        return float(log_likelihood(point.copy()))

    functions = [each.py_func for each in (log_likelihood, transform) if each]
    with typing_fault(functions[0], functions):
        found = None
        if transform is None and log_likelihood._can_compile:
            log_likelihood.compile((_POINT,))
            found = log_likelihood.overloads[_POINT,]
        if not found or found.signature.return_type != types.float64:
            found = numba.njit(types.float64(_POINT))(transformed if transform else plain).overloads[_POINT,]
    return found, found.library.get_pointer_to_function(found.fndesc.llvm_func_name)


@intrinsic
def _call_at(_: Any, address: Any, point: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        kind = context.call_conv.get_function_type(types.float64, (_POINT,)).as_pointer()
        callee = builder.inttoptr(args[0], kind)
        status, value = context.call_conv.call_function(builder, callee, types.float64, (_POINT,), (args[1],))
        with builder.if_then(status.is_error, likely=False):
            context.call_conv.return_status_propagate(builder, status)
        return value

    return types.float64(types.int64, _POINT), build


@inline
def _call_compiled(_: int, address: int, slot: Slot, spare: Floats, transforms: bool) -> None:
    for index in range(len(spare)):
        spare[index] = slot.point[index]  # the author's function may change its argument
    slot.result[0] = _call_at(address, slot.point if transforms else spare)


@inline
def energy_at(slot: Slot, likelihood: Handle) -> float:
    """-ln L at the slot's point."""
    slot.result[1] = 1
    call(likelihood, 0)
    if not slot.result[0] < math.inf:
        raise NotANumberError
    slot.result[1] = 0
    return float(min(-slot.result[0], ZERO))
