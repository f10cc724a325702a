"""The base class of users' models."""

import inspect
import math
from collections.abc import Mapping, Sequence
from functools import partial
from numbers import Integral, Real
from typing import Any

import numpy as np
from numba.extending import is_jitted

from mpt.errors import InputError
from mpt.ladders.path import Umbrella
from mpt.models.base import InfiniteTemperature, Shapes
from mpt.models.user.code import CompiledMethod

# The analysis gives these for every model.
_TAKEN_OBSERVABLES = {"energy", "heat_capacity", "entropy_difference", "free_energy_difference"}


class Model:
    """A model written for one replica. mpt supplies the ladder, the ranks, restarts and the analysis.

    A subclass takes its parameters in `__init__`, sets `sites`, and defines:

    - `initial(self, rng)`: a state, which is an array or a dict of arrays. `rng` is numpy's `Generator`.
    - `energy(self, state)`: the whole system's energy.
    - `sweep(self, state, beta, rng)`: change `state` in place, and return the change in its energy.
      With a `step_size` it is `sweep(self, state, beta, rng, step)`, and returns `(change, accepted)`.
    - A method `(self, state)` for each name in `observables`.
    - For umbrella windows, `coordinate`: the name of one of those. `sweep` then takes a last argument `window`, and
      accepts by the change in energy plus that in `window.bias(coordinate)`. It returns the former alone.
    - If it is disordered, `disorder(self, rng)`: a dict of arrays, which become attributes for one sample.

    Any of these but `initial` and `disorder` runs compiled if decorated with `numba.njit`. In compiled code `self` has
    the model's numbers, arrays (read-only) and compiled methods.
    """

    sites: int  # the moves in a sweep; energy and heat capacity are reported per site
    # The names of methods that return a number; or a dict from names to shapes, with () for a number.
    observables: Sequence[str] | Mapping[str, int | tuple[int, ...]] = ()
    kinetic_heat_capacity = 0.0  # the whole system's, added to the reported heat capacity
    step_size: float | None = None  # where tuning starts, for moves that have a size
    max_step_size = math.inf
    log_states: float | None = None  # the logarithm of a discrete model's number of states, for its entropy
    energy_cumulants: Sequence[float] = ()  # over all those states: the mean, the variance and up to two more

    def __init_subclass__(cls) -> None:
        for base in cls.__mro__:
            for name, value in vars(base).items():
                if is_jitted(value) and inspect.getattr_static(cls, name) is value:
                    setattr(cls, name, CompiledMethod(name, value))


def validated_shapes(model: Model) -> Shapes:
    """Refuse a class that breaks the interface, and return its observables' shapes."""
    refuse = partial(_refuse, model)
    sites = getattr(model, "sites", None)
    if not isinstance(sites, Integral) or sites < 1:
        refuse(f"must set self.sites to the number of moves in a sweep, not {sites!r}")
    step = model.step_size
    if step is not None and not (isinstance(step, Real) and 0 < step < math.inf and model.max_step_size > 0):
        refuse(f"needs a step_size and a max_step_size above 0, not {step!r} and {model.max_step_size!r}")
    shapes = _shapes(model)
    methods = {
        "initial": ["rng"],
        **({"disorder": ["rng"]} if hasattr(type(model), "disorder") else {}),
        "energy": ["state"],
        "sweep": _sweep_arguments(model) + ["window"] * takes_window(model),
    }
    for name, arguments in (methods | {name: ["state"] for name in shapes}).items():
        if not _takes(model, name, len(arguments)):
            hint = "; `step` goes with a step_size" if name == "sweep" and hasattr(type(model), name) else ""
            refuse(f"needs a method {name}(self, {', '.join(arguments)}){hint}")
    return shapes


def _sweep_arguments(model: Model) -> list[str]:
    return ["state", "beta", "rng"] + ["step"] * (model.step_size is not None)


def takes_window(model: Model) -> bool:
    name = inspect.getattr_static(model, "coordinate", None)
    return isinstance(name, str) and name in _shapes(model) and _takes(model, "sweep", len(_sweep_arguments(model)) + 1)


def validated_coordinate(model: Model, shapes: Shapes) -> str:
    """For umbrella windows."""
    name = getattr(model, "coordinate", None)
    if not isinstance(name, str) or shapes.get(name) != ():
        _refuse(model, "needs a `coordinate` for umbrella windows: the name of one of its observables, a number")
    if not takes_window(model):
        arguments = ", ".join(_sweep_arguments(model))
        _refuse(model, f"needs a method sweep(self, {arguments}, window), which adds window.bias({name}) to the energy")
    if taken := shapes.keys() & {"centre", *Umbrella.recorded}:
        _refuse(model, f"lists the observable {min(taken)!r}, which is already a column of the results; rename it")
    return str(name)


def validated_states(model: Model, shapes: Shapes) -> InfiniteTemperature | None:
    if model.log_states is None:
        return None
    if "entropy" in shapes:
        _refuse(model, "lists the observable 'entropy', which mpt works out from log_states; leave one of them out")
    try:
        (log_states,), cumulants = np.ravel(model.log_states).astype(float), np.array(model.energy_cumulants, float)
    except (TypeError, ValueError):
        log_states, cumulants = math.nan, np.empty(0)
    usable = cumulants.shape in ((0,), (2,), (3,), (4,)) and np.isfinite(cumulants).all() and all(cumulants[1:2] >= 0)
    if not (0 < log_states < math.inf and usable):
        given = f"{model.log_states!r} and {model.energy_cumulants!r}"
        _refuse(model, f"needs a log_states above 0, and energy_cumulants like (mean, variance) or none, not {given}")
    return InfiniteTemperature(float(log_states), tuple(cumulants.tolist()))


def _refuse(model: Model, reason: str) -> None:
    raise InputError(f"the model {type(model).__name__} {reason}")


def _shapes(model: Model) -> Shapes:
    given: Any = model.observables
    try:
        names = [given] if isinstance(given, str) else sorted(given) if isinstance(given, set) else given
        pairs = given.items() if isinstance(given, Mapping) else [(name, ()) for name in names]
        shapes = {name: np.broadcast_shapes(shape) for name, shape in pairs}
    except (TypeError, ValueError):
        shapes = {"": ()}
    for name, shape in shapes.items():
        if not (isinstance(name, str) and name.isidentifier() and all(shape)):
            _refuse(model, f"needs observables like ['m'] or {{'m': (), 'g': (50,)}}, not {given!r}")
        if name in _TAKEN_OBSERVABLES:
            _refuse(model, f"lists the observable {name!r}, which mpt works out itself; leave it out")
        if name in ("temperature", *(f"{other}_error" for other in (*shapes, *_TAKEN_OBSERVABLES))):
            _refuse(model, f"lists the observable {name!r}, which is already a column of the results; rename it")
    return shapes


def _takes(model: Model, name: str, count: int) -> bool:
    """Whether the model has this method, and it can be called with `count` arguments."""
    method = inspect.getattr_static(model, name, None)
    try:
        function = partial(method.compiled.py_func, model) if isinstance(method, CompiledMethod) else None
        inspect.signature(function or getattr(model, name)).bind(*range(count))
    except (AttributeError, TypeError):
        return False
    return True
