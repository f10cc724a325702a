"""Compiled code, kept between runs.

numba's own cache misses edits to callees in other files, and raises if it can write nowhere. So the
folder here is named after the processor and all of mpt's sources that compiled code can reach.
"""

import hashlib
import os
import pickle
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import llvmlite.binding
import numba
import platformdirs
from numba.core.caching import FunctionCache
from numba.extending import register_jitable

Compiled = Callable[..., Any]

# The import layers keep compiled code out of these.
_NEVER_COMPILED = {"analysis", "cli", "config", "driver", "presentation", "runfile"}
_INLINED = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, "forceinline": True, "error_model": "numpy"}
_BAD_FILE = (OSError, EOFError, pickle.UnpicklingError)


class _Cache(FunctionCache):
    """A full quota, or a file that a crash cut short, costs a compilation and not the run."""

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        try:
            return super().load_overload(sig, target_context)
        except _BAD_FILE:
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(*_BAD_FILE):
            super().save_overload(sig, data)


def cache_root() -> Path:
    return Path(os.environ.get("MPT_CACHE_DIR") or platformdirs.user_cache_dir("mpt"))


def inline(function: Callable[..., Any]) -> Compiled:
    """Compile `function` into each of its compiled callers. Python cannot call it."""
    return numba.njit(function, **_INLINED)


def callable_when_compiled(*functions: Callable[..., Any]) -> None:
    """Let compiled code call these plain functions, as if they were `inline`."""
    for function in functions:
        register_jitable(**_INLINED)(function)


def jit(function: Callable[..., Any]) -> Compiled:
    """Compile `function` for Python to call, and cache it.

    Call it with one signature only: numba numbers a function's cache files without a lock.
    """
    compiled: Any = numba.njit(function, error_model="numpy", no_cfunc_wrapper=True)
    folder = _folder()
    if folder:
        usual, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(folder)
        try:
            # Where it can't write there, numba turns to a folder beside the source, or raises.
            with suppress(RuntimeError):
                if Path((kept := _Cache(function)).cache_path).is_relative_to(folder):
                    compiled._cache = kept
        finally:
            numba.config.CACHE_DIR = usual
    return compiled


@cache
def _folder() -> Path | None:
    """Where compiled code is kept, or None if that can't be written."""
    target = (
        numba.__version__,
        numba.config.CPU_NAME or llvmlite.binding.get_host_cpu_name(),
        numba.config.CPU_FEATURES,
        llvmlite.binding.get_host_cpu_features().flatten(),
    )
    digest = hashlib.sha256(repr(target).encode())
    package = Path(__file__).parents[1]
    for path in sorted(package.rglob("*.py")):
        if path.relative_to(package).parts[0] not in _NEVER_COMPILED:
            digest.update(path.read_bytes())
    folder = cache_root() / digest.hexdigest()[:16]
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError:
        return None
    return folder if os.access(folder, os.W_OK) else None
