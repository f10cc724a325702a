"""Everything that an author's functions depend on, found by following the names that they use."""

import dis
import hashlib
import inspect
import sys
import sysconfig
from collections.abc import Iterator, Mapping
from functools import partial
from numbers import Number
from pathlib import Path
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np
from numba.core.typing.templates import builtin_registry
from numba.extending import is_jitted

_PACKAGE = Path(__file__).parents[2]
_LIBRARIES = (
    "<frozen",
    f"{_PACKAGE}/",
    f"{Path(np.__file__).parents[1]}/",
    *(f"{sysconfig.get_path(name)}/" for name in ("stdlib", "purelib")),
)
# The folders of models that have been seen, which are the author's even if installed among libraries.
_authors: set[str] = set()


def claim(model_class: type) -> None:
    """Count the packages that define this class as the author's."""
    for base in model_class.__mro__:
        module = sys.modules.get(base.__module__)
        home = sys.modules.get(base.__module__.partition(".")[0])
        file = getattr(module, "__file__", None)
        if not file or base.__module__.startswith(("mpt.models.user.", "abc", "typing")):
            continue
        if base.__module__.startswith("mpt."):
            _authors.add(f"{Path(file).parent}/")
        else:
            _authors.update([f"{folder}/" for folder in getattr(home, "__path__", [])] or [file])


def is_authors(file: str) -> bool:
    return file.startswith(tuple(_authors)) or not file.startswith(_LIBRARIES)


def is_recompiled(value: Any) -> bool:
    """Whether `value` is a compiled function other than numba's own and mpt's building blocks."""
    return is_jitted(value) and not str(value.__module__).startswith(("numba.", "mpt.kernels."))


def is_authors_module(value: Any) -> bool:
    if not isinstance(value, ModuleType):
        return False
    places = [vars(value).get("__file__"), *vars(value).get("__path__", [])]
    return value.__name__ == "__main__" or any(place and is_authors(place) for place in places)


def _nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _nested(constant)


def names_in(function: FunctionType) -> list[str]:
    """The globals and attributes that a function mentions."""
    return sorted({name for code in _nested(function.__code__) for name in code.co_names})


def globals_of(function: FunctionType) -> dict[str, Any]:
    steps = (step for code in _nested(function.__code__) for step in dis.get_instructions(code))
    names = {step.argval for step in steps if step.opname == "LOAD_GLOBAL"}
    return {name: function.__globals__[name] for name in sorted(names) if name in function.__globals__}


def _attributes(module: ModuleType, names: list[str]) -> Iterator[tuple[str, Any]]:
    """What code that mentions these names may take from a module and the modules in it."""
    if module.__name__.partition(".")[0] in {"numpy", "numba", *sys.stdlib_module_names} and not is_authors_module(
        module
    ):
        return
    for name in sorted(vars(module).keys() & set(names)):
        value = vars(module)[name]
        if isinstance(value, ModuleType):
            yield from _attributes(value, [other for other in names if other != name])
        elif is_authors_module(module) or is_recompiled(value) or isinstance(value, Number | tuple | np.ndarray):
            yield name, value


class Survey:
    """A hash of code and of the values that it reaches, the same in every process.

    With `places`, moving the code changes the hash too, since compiled exceptions hold files and lines.
    """

    def __init__(self, places: bool) -> None:
        self.names: set[str] = set()  # all that the surveyed code mentions
        self._places = places
        self._hash = hashlib.sha256()
        self._seen: dict[int, Any] = {}

    def digest(self) -> str:
        return self._hash.hexdigest()

    def note(self, *facts: Any) -> None:
        self._hash.update(repr(facts).encode())

    def add(self, value: Any, names: list[str] | None = None) -> None:
        """Take in a value. `names` are the attributes that its user may read, should it be a module."""
        self.note(type(value).__name__)
        if isinstance(value, np.ndarray) and not value.dtype.hasobject:
            self.note(value.dtype, value.shape, value.flags.f_contiguous)
            self._hash.update(value.tobytes())
        elif isinstance(value, int | float | complex | str | bytes | range | slice | np.generic | np.dtype):
            self.note(value)
        elif isinstance(value, tuple):
            self.note(len(value), getattr(value, "_fields", ()))
            for item in value:
                self.add(item, names)
        elif isinstance(value, ModuleType):
            self.note(value.__name__, self._places and vars(value).get("__version__"))
            self.add(tuple(_attributes(value, names or [])))
        elif id(value) in self._seen:
            self.note(list(self._seen).index(id(value)) if callable(value) else None)
        else:
            self._seen[id(value)] = value
            self.add(self._parts(value))

    def _parts(self, value: Any) -> tuple[Any, ...]:
        """What a value that is not plain data is made of."""
        if is_recompiled(value):
            signatures = () if value._can_compile else value.nopython_signatures
            return value.py_func, value.targetoptions, repr(value.locals), repr(signatures)
        if isinstance(value, FunctionType) and self._is_followed(value):
            return self._function_parts(value)
        if isinstance(value, CodeType):
            place = (value.co_filename, value.co_firstlineno, value.co_linetable) if self._places else ()
            return value.co_code, value.co_consts, value.co_names, value.co_varnames, place
        if isinstance(value, Mapping):
            return tuple(value.items())
        if isinstance(value, set | frozenset):
            return tuple(sorted(map(repr, value)))
        if isinstance(value, list):
            return tuple(value)
        if isinstance(value, partial):
            return value.func, value.args, value.keywords
        if isinstance(value, property):
            return (value.fget,)
        if isinstance(value, MethodType):
            return value.__func__, value.__self__
        return self._object_parts(value)

    def _is_followed(self, function: FunctionType) -> bool:
        file = function.__code__.co_filename
        return is_authors(file) or any(is_recompiled(seen) and seen.py_func is function for seen in self._seen.values())

    def _function_parts(self, function: FunctionType) -> tuple[Any, ...]:
        names = names_in(function)
        self.names.update(names)
        self.add(tuple(globals_of(function).items()), names)
        self.add(tuple(inspect.getclosurevars(function).nonlocals.values()), names)
        # What `numba.extending.overload` has put in this function's place.
        templates = (kind.templates for key, kind in builtin_registry.globals if key is function)
        overloads = tuple(template._overload_func for group in templates for template in group)
        return function.__code__, function.__defaults__, function.__kwdefaults__, overloads

    def _object_parts(self, value: Any) -> tuple[Any, ...]:
        kind = value if isinstance(value, type) else type(value)
        if hasattr(kind, "class_type"):  # a jitclass
            return kind.class_type.jit_methods, kind.class_type.jit_props, repr(kind.class_type.struct)
        if not is_authors_module(sys.modules.get(kind.__module__)):
            # numba's `vectorize`, `cfunc` and `intrinsic` wrap the author's function.
            wrapped = getattr(value, "_pyfunc", None) or getattr(value, "__wrapped__", None)
            return getattr(value, "__name__", None), None if is_jitted(value) else wrapped
        if isinstance(value, type):
            members = {name: item for name, item in vars(value).items() if not name.startswith("_")}
            return members, vars(value).get("__call__"), getattr(value, "_fields", ()), value.__bases__
        attributes = getattr(value, "__dict__", {})
        return kind, {name: item for name, item in attributes.items() if not name.startswith("_mpt_")}
