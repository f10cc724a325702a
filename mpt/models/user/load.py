"""From `kind = "file.py:ClassName"` and its parameters to a model."""

import hashlib
import inspect
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from importlib import invalidate_caches
from pathlib import Path
from types import ModuleType
from typing import Any, get_origin

from mpt.errors import InputError, suggestion
from mpt.files.spec import convert_value
from mpt.files.text import read_text
from mpt.models.user.blame import blame
from mpt.models.user.model import Model
from mpt.models.user.survey import is_authors

MAX_SOURCE_BYTES = 2**24
_SCALARS = {kind.__name__: kind for kind in (bool, int, float, str)}

# The modules that models' files have imported from their own folders.
_siblings: set[str] = set()


@contextmanager
def opened_model(kind: Any) -> Iterator[tuple[type, Callable[[dict[str, Any]], Model]]]:
    """The class that `model.kind` names, and a function that makes the model from its parameters."""
    if not isinstance(kind, str):
        yield type(kind), partial(_given, kind)
        return

    def make(parameters: dict[str, Any]) -> Model:
        model: Model = _called(model_class, parameters)
        vars(model)["_mpt_source"] = source
        return model

    with _opened(kind) as (module, name, source):
        model_class = _find_class(module, name, Path(module.__file__ or ""))
        yield model_class, make


@contextmanager
def opened_object(kind: Any) -> Iterator[tuple[Any, Callable[[dict[str, Any]], Any], bytes]]:
    """Whatever `model.kind` names, a function that calls it with the parameters, and the source of its file."""
    if not isinstance(kind, str):
        yield kind, partial(_called, kind), b""
        return
    with _opened(kind) as (module, name, source):
        if name not in vars(module):
            known = [key for key in vars(module) if not key.startswith("_")]
            raise InputError(f"{module.__file__}: defines no {name!r}; {suggestion(name, known)}")
        yield vars(module)[name], partial(_called, vars(module)[name]), source


@contextmanager
def _opened(kind: str) -> Iterator[tuple[ModuleType, str, bytes]]:
    file, _, name = kind.rpartition(":")
    source = read_text(path := Path(file), MAX_SOURCE_BYTES)
    with _importing_from(path.parent):
        yield _run_file(path, source), name.strip(), source.encode()


def _called(maker: Any, parameters: dict[str, Any]) -> Any:
    arguments = _arguments(maker, parameters)
    with blame(InputError):
        return maker(**arguments)


def _given(model: Any, parameters: dict[str, Any]) -> Model:
    if not isinstance(model, Model):
        raise InputError(f"model.kind must be a name or an instance of mpt.Model, not {model!r}")
    if parameters:
        raise InputError(f"model.{min(parameters)} can't apply to a model that is already made; give it to the class")
    return model


@contextmanager
def _importing_from(folder: Path) -> Iterator[None]:
    """Let a file import its neighbours, as a script can, and not those of a model loaded earlier."""
    while _siblings:
        sys.modules.pop(_siblings.pop(), None)
    before = set(sys.modules)
    sys.path.insert(0, str(folder))
    invalidate_caches()
    # Python's bytecode cache misses an edit within the same second that keeps the file's size.
    writes, sys.dont_write_bytecode = sys.dont_write_bytecode, True
    try:
        yield
    finally:
        sys.dont_write_bytecode = writes
        sys.path.remove(str(folder))
        for name in sys.modules.keys() - before:
            file = getattr(sys.modules[name], "__dict__", {}).get("__file__")
            if file and is_authors(file) and Path(file).is_relative_to(folder):
                _siblings.add(name)


def _run_file(path: Path, source: str) -> ModuleType:
    # A name of its own, so that `random.py` shadows nothing; the same in every process, for cached code.
    module = ModuleType(f"mpt_model_{hashlib.sha256(bytes(path)).hexdigest()[:12]}")
    module.__file__ = str(path)
    sys.modules[module.__name__] = module
    with blame(InputError):
        exec(compile(source, path, "exec", dont_inherit=True), vars(module))
    return module


def _find_class(module: ModuleType, name: str, path: Path) -> type[Model]:
    classes = {
        key: value
        for key, value in vars(module).items()
        if isinstance(value, type) and issubclass(value, Model) and value is not Model
    }
    if name in classes:
        return classes[name]
    if name in vars(module):
        raise InputError(f"{path}: {name} is not a subclass of mpt.Model. For an mpt.Posterior, leave out [ladder]")
    if not classes:
        raise InputError(f"{path}: defines no subclass of mpt.Model")
    same = [key for key in classes if key.lower() == name.lower()]
    raise InputError(f"{path}: no class {name!r}; {suggestion(same[0] if same else name, same or classes)}")


def _arguments(model_class: type, given: dict[str, Any]) -> dict[str, Any]:
    """The `[model]` table's keys as arguments of the class. Letter case matters only where it must."""
    every = inspect.signature(model_class).parameters.values()
    named = {p.name: p for p in every if p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY)}
    arguments: dict[str, Any] = {}
    for key, value in given.items():
        matches = [key] if key in named else [name for name in named if name.lower() == key.lower()]
        if len(matches) == 1:
            if matches[0] in arguments:
                raise InputError(f"model.{key} is given twice")
            arguments[matches[0]] = _converted(value, named[matches[0]], f"model.{key}")
        elif any(p.kind is p.VAR_KEYWORD for p in every):
            arguments[key] = value
        else:
            hint = suggestion(key, named) if named else f"{model_class.__name__} takes no parameters"
            raise InputError(f"unknown key model.{key}; {hint}")
    for name, parameter in named.items():
        if parameter.default is parameter.empty and name not in arguments:
            raise InputError(f"model.{name} is required by {model_class.__name__}")
    return arguments


def _converted(value: Any, parameter: inspect.Parameter, key: str) -> Any:
    """`value` checked against the parameter's annotation, or else its default, where those are simple."""
    annotation = _SCALARS.get(parameter.annotation, parameter.annotation)
    if annotation in _SCALARS.values() or get_origin(annotation):
        with suppress(TypeError):  # a type that no input can spell
            return convert_value(value, annotation, key)
    default = type(parameter.default)
    if annotation is parameter.empty and default in (int, float) and isinstance(value, int | float | str):
        # A default of 1 may well stand for a real number.
        return convert_value(value, float if default is float else int | float, key)
    return value
