"""Keeping the last bits of linear algebra free of the number of threads."""

from contextlib import AbstractContextManager
from functools import cache
from typing import Any

from threadpoolctl import ThreadpoolController

_libraries = cache(ThreadpoolController)  # finding them takes milliseconds


def one_thread() -> AbstractContextManager[Any]:
    import scipy.linalg  # noqa: F401, since it brings a library of its own

    return _libraries().limit(limits=1)
