"""An exception in an author's code, as one message that shows the author's own line."""

import dis
import inspect
import linecache
import os
import re
import traceback
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from itertools import dropwhile
from pathlib import Path
from typing import Any

from numba.core.errors import NumbaError, UnsupportedBytecodeError

from mpt.errors import InputError, RunError
from mpt.models.user.survey import is_authors

Replay = Callable[[BaseException], BaseException]

_COLOUR = re.compile(r"\x1b\[\d+m")
_SELF_HINT = "in compiled code, self has only the model's numbers, arrays, tuples and compiled methods"
_READ_ONLY_HINT = "self is read-only in compiled code; keep all that changes in the state"
_STREAM_HINT = "a sweep's rng has random, uniform, normal, exponential and integers, for one number at a time"
_STATE_HINT = "a dict from `initial` arrives as a named tuple: write state.x, not state['x']"
# numba's words, the instruction that holds the name, and what to say instead.
_LINELESS = [
    (r"NameError: name '(\w+)' is not defined", "LOAD_GLOBAL", ""),
    (r"No definition for lowering .*\)\.(\w+) = ", "STORE_ATTR", _READ_ONLY_HINT),
]


class Fault(Exception):
    """A mistake at a line of the author's, shown with that line."""

    def __init__(self, file: str, line: int, reason: str) -> None:
        linecache.checkcache(file)
        source = linecache.getline(file, line).strip()
        super().__init__(f"{file}, line {line}: {reason}" + (f"\n    {source}" if source else ""))

    @classmethod
    def at(cls, function: Callable[..., Any], reason: str) -> "Fault":
        """A mistake in this function as a whole."""
        code = getattr(inspect.unwrap(function), "__code__", None)
        if code is None:
            return cls(repr(function), 0, reason)
        linecache.checkcache(code.co_filename)
        lines = linecache.getlines(code.co_filename)
        below = (at for at, text in enumerate(lines, 1) if at >= code.co_firstlineno and text.lstrip()[:1] != "@")
        return cls(code.co_filename, next(below, code.co_firstlineno), f"{code.co_name} {reason}")


@contextmanager
def blame(kind: type[InputError | RunError], interrupted: Callable[[], Replay | None] | None = None) -> Iterator[None]:
    """Raise the author's exceptions as `kind`, and let all others pass."""
    try:
        yield
    except (InputError, RunError, KeyboardInterrupt):
        raise  # already in the user's words, or not the model's doing
    except BaseException as error:
        replay = interrupted() if interrupted else None
        fault = _explain(error) or (replay and _explain(replay(error)))
        if not fault:
            raise
        raise kind(str(fault)) from error


def _explain(error: BaseException) -> Fault | None:
    if isinstance(error, Fault):
        return error
    if isinstance(error, SyntaxError) and error.filename and is_authors(error.filename):
        return Fault(error.filename, error.lineno or 1, f"{type(error).__name__}: {error.msg}")
    if isinstance(error, NumbaError | UnsupportedBytecodeError) and (fault := _numba_fault(error)):
        return fault
    # The frames before the first of a library's are those that called mpt, and not the model's.
    frames = traceback.extract_tb(error.__traceback__)
    called = dropwhile(lambda frame: frame.filename == __file__ or is_authors(frame.filename), frames)
    for frame in reversed(list(called)):
        if is_authors(frame.filename) and frame.lineno:
            words = traceback.TracebackException.from_exception(error)  # which survives a broken `__str__`
            reason = f"{type(error).__name__}: {words}".removesuffix(": ")
            hint = f"; {_STATE_HINT}" if "tuple indices must be integers or slices, not str" in reason else ""
            return Fault(frame.filename, frame.lineno, reason + hint)
    return None


@contextmanager
def typing_fault(method: Callable[..., Any], reachable: Collection[Callable[..., Any]]) -> Iterator[None]:
    """Surrounds the compiling of a method, to blame on it whatever has no line of its own."""
    try:
        yield
    except (NumbaError, UnsupportedBytecodeError, NotImplementedError) as error:
        if returns := re.search(r"\[returns\] (.*) \[/returns\]", str(error)):
            raise Fault.at(method, returns[1]) from error
        fault = _named_fault(error, reachable) or _numba_fault(error)
        raise fault or Fault.at(method, f"cannot be compiled: {_reason(str(error))}") from error


def _named_fault(error: Exception, functions: Collection[Callable[..., Any]]) -> Fault | None:
    """Mistakes for which numba gives a name and no line."""
    for pattern, operation, reason in _LINELESS:
        if name := re.search(pattern, str(error)):
            for function in functions:
                for step in dis.get_instructions(function):
                    if (step.opname, step.argval) == (operation, name[1]) and step.positions:
                        return Fault(function.__code__.co_filename, step.positions.lineno or 0, reason or name[0])
    return None


def _numba_fault(error: Exception) -> Fault | None:
    """numba's report runs from the innermost call outwards: take the first place that is the author's."""
    text = _COLOUR.sub("", str(error))
    for place in re.finditer(r'File "(.+?)", line (\d+)|\b(?:at|from) (\S.*?) \((\d+)\)$', text, re.MULTILINE):
        file = place[1] or place[3]
        file = os.path.abspath(file) if Path(file).exists() else file  # noqa: PTH100, to keep symbolic links
        if is_authors(file):
            reason = _reason(text[: place.start()])
            return Fault(file, int(place[2] or place[4]), f"numba cannot compile this: {reason}")
    return None


def _reason(text: str) -> str:
    """The sentence of numba's report that says what is wrong."""
    text = _COLOUR.sub("", text)
    # A method of `self` that can't be compiled is reported inside a call that matches nothing.
    text = re.sub(r"(?s)^.*Overload in function '\w+': File: [^\n]*\n[^\n]*_[0-9a-f]{24}.*?specific error:", "", text)
    lines = [line.strip() for line in text.splitlines()]
    lines = [line for line in lines if line and not re.match(r"(\w+: )?Failed in|- Resolution failure", line)]
    reason = lines[0] if lines else "no reason given"
    if call := re.search(r">>> (.*)", text) if reason.startswith("No implementation") else None:
        reason = f"no implementation of {call[1]}"
    if re.search(r"Unknown attribute .* of type \w+_[0-9a-f]{24}", reason):
        return f"{reason.partition(' of type')[0]}; {_SELF_HINT}"
    if re.search(r"of type Stream|_method\(Stream", reason):
        return _STREAM_HINT
    if re.search(r"getitem\(State\(.*Literal\[str\]", reason):
        return _STATE_HINT
    if "readonly array" in reason and re.search("setitem|iadd|isub|imul|modify", reason):
        return _READ_ONLY_HINT
    return re.sub(r"_[0-9a-f]{24}\w*|, defined$| Raised$", "", reason)
