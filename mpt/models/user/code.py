"""A model's methods as mpt compiles them, and the `self` that they see.

numba freezes globals when it first compiles a function, and its cache misses edits to callees. So the
author's functions are never used as they are: copies are compiled, under a hash of all that they reach.
"""

import inspect
from collections.abc import Callable, Iterable
from functools import cached_property, partial, wraps
from operator import itemgetter
from types import CellType, FunctionType, ModuleType
from typing import Any

import numba
import numpy as np
from numba.core import types
from numba.extending import is_jitted, models, overload_method, register_model, typeof_impl

from mpt.models.user.survey import Survey, claim, globals_of, is_authors_module, is_recompiled, names_in

JitOptions = dict[str, bool] | None  # for numba; None means that the copies run as plain Python
INLINED: JitOptions = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}
CHECKED: JitOptions = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, "boundscheck": True}


class CompiledMethod:
    """Stands in a model's class for a method decorated with `numba.njit`, so that Python can call it too."""

    def __init__(self, name: str, compiled: Any) -> None:
        self.name, self.compiled = name, compiled
        self.__wrapped__ = compiled.py_func

    def __get__(self, model: Any, owner: type | None = None) -> Any:
        if model is None:
            return self
        if "_mpt_code" not in vars(model):
            vars(model)["_mpt_code"] = Copies(Code(model, ()), {})
        copies = vars(model)["_mpt_code"]
        return partial(copies.method(self.name), copies.self_of(model))


class Code:
    """A model's code as it stands now."""

    def __init__(self, model: Any, observables: Iterable[str]) -> None:
        claim(type(model))
        self.model = model
        self._observables = list(observables)
        # What the author has defined, without calling properties.
        self._members = {
            name: inspect.getattr_static(model, name)
            for name in dir(model)
            if not name.startswith(("__", "_mpt_", "_abc_"))
        }
        self.methods = {
            name: member.compiled for name, member in self._members.items() if isinstance(member, CompiledMethod)
        }

    def fingerprint(self) -> str:
        """A hash of the code and the values that decide a run's results."""
        survey, taken = Survey(places=False), set[str]()
        survey.names |= {"initial", "energy", "sweep", "step_size", "max_step_size", "disorder", *self._observables}
        while waiting := survey.names & self._members.keys() - taken:
            taken |= waiting
            for name in sorted(waiting):
                member = self.methods.get(name) or self._members[name]
                is_lazy = isinstance(member, cached_property)
                survey.add((name, getattr(self.model, name) if is_lazy else member))
        return survey.digest()

    @cached_property
    def compiled(self) -> tuple[str, list[str]]:
        """A hash of the compiled code, free of parameters' values, and the attributes that it reads."""
        survey, taken = Survey(places=True), set[str]()
        survey.add(self.methods)
        while waiting := survey.names & self._members.keys() - self.methods.keys() - taken:
            taken |= waiting
            for name in sorted(waiting):
                survey.add((name, _functions_in(getattr(self.model, name))))
        return survey.digest(), sorted(taken)


def _functions_in(value: Any) -> Any:
    if isinstance(value, tuple):
        return tuple(map(_functions_in, value))
    return value if is_jitted(value) else None


class Copies:
    """Fresh copies of a model's compiled functions, with other options."""

    def __init__(self, code: Code, options: JitOptions) -> None:
        self.code, self._options = code, options
        digest, self._attributes = code.compiled
        self.version = digest[:24] + "".join(f"_{name[:4]}" for name in options or ())
        self.originals: list[FunctionType] = []  # of the copies made so far
        self._copies: dict[Any, Any] = {}
        self._classes: dict[tuple[str, ...], type] = {}

    def method(self, name: str) -> Any:
        return self._copy(self.code.methods[name], [])

    def self_of(self, model: Any) -> Any:
        """A tuple of the model's attributes that compiled code takes for the model."""
        fields = {name: self._field(getattr(model, name)) for name in self._attributes}
        fields = {name: value for name, value in fields.items() if value is not None}
        names = tuple(fields)
        if names not in self._classes:
            self._classes[names] = self._self_class(names)
        return self._classes[names](fields.values())

    def _field(self, value: Any) -> Any:
        """`value` as a step can carry it, or None."""
        if isinstance(value, list) and all(isinstance(item, int | float | list) for item in value):
            value = np.array(value)
        if isinstance(value, np.ndarray):
            # Read-only, because what a sweep left in `self` would pass between replicas and miss restarts.
            view = np.asarray(value, order="C").view()
            view.flags.writeable = False
            return view if view.dtype.kind in "biufc" else None
        if isinstance(value, tuple):
            items = [self._field(item) for item in value]
            return None if any(item is None for item in items) else _like(value, items)
        if is_jitted(value):
            return self._copy(value, [])
        if isinstance(value, bool | np.bool_ | np.integer | np.floating):
            return value
        return int(value) if isinstance(value, int) else float(value) if isinstance(value, float) else None

    def _self_class(self, names: tuple[str, ...]) -> type:
        members: dict[str, Any] = {name: property(itemgetter(index)) for index, name in enumerate(names)}
        methods = {name: self.method(name) for name in self.code.methods}
        title = f"{type(self.code.model).__name__}_{self.version}"
        if self._options is None:
            return type(title, (tuple,), members | methods)
        cls = type(title, (tuple,), members | {"_fields": names})
        kind = type(title, (types.NamedTuple,), {})
        register_model(kind)(models.TupleModel)
        typeof_impl.register(cls)(lambda value, context: kind([numba.typeof(item) for item in value], cls))
        for name, method in methods.items():
            _attach(kind, name, method)
        return cls

    def _copy(self, value: Any, names: list[str]) -> Any:
        """`value` with copies of the compiled functions among its items, or its attributes in `names`."""
        if is_authors_module(value):
            module = ModuleType(value.__name__)
            for name in sorted(vars(value).keys() & set(names)):
                others = [other for other in names if other != name]
                setattr(module, name, self._copy(vars(value)[name], others))
            return module
        if isinstance(value, tuple):
            return _like(value, [self._copy(item, names) for item in value])
        if not is_recompiled(value):
            return value
        return self._copies.get(value) or self._copy_function(value)

    def _copy_function(self, compiled: Any) -> Any:
        old = compiled.py_func
        cells = tuple(CellType() for _ in old.__closure__ or ())
        # Cached code imports its functions' modules by name, and the author's may have none that lasts.
        scope = {"__name__": __name__, "__builtins__": old.__builtins__}
        new = FunctionType(old.__code__, scope, old.__name__, old.__defaults__, cells)
        new.__kwdefaults__ = old.__kwdefaults__
        # Its symbol must differ from that of any other version in this process, cached or compiled.
        new.__qualname__ = f"{old.__name__}_{self.version}_{len(self._copies)}"
        copy: Any = new
        if self._options is not None:
            options = {name: value for name, value in compiled.targetoptions.items() if name != "nopython"}
            options.setdefault("error_model", "python")  # numba's default, and not that of mpt's loops
            if compiled in self.code.methods.values() and self._options:
                options["forceinline"] = True  # so that the stream lives in registers
            copy = numba.njit(new, locals=compiled.locals, **options | self._options)
        self._copies[compiled] = copy
        self.originals.append(old)
        names = names_in(old)
        new.__globals__.update({name: self._copy(value, names) for name, value in globals_of(old).items()})
        for cell, original in zip(cells, old.__closure__ or (), strict=True):
            cell.cell_contents = self._copy(original.cell_contents, names)
        if self._options is not None and not compiled._can_compile:
            for signature in compiled.nopython_signatures:
                copy.compile(signature)
            copy.disable_compile()
        return copy


def _like(original: tuple[Any, ...], items: list[Any]) -> tuple[Any, ...]:
    return getattr(original, "_make", tuple)(items)


def _attach(kind: type, name: str, method: Any) -> None:
    """Let compiled code call `self.name(...)`."""
    options = {key: value for key, value in method.targetoptions.items() if key != "nopython"}
    choose: Callable[..., Any] = wraps(method.py_func)(lambda *args, **keywords: method.py_func)
    overload_method(kind, name, strict=False, jit_options=options)(choose)
