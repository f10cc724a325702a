"""Printing that the commands share. Results go to standard output, all else to standard error."""

import sys
from argparse import ArgumentTypeError
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import msgspec

from mpt.errors import InputError

_PLOT_SUFFIXES = (".png", ".pdf", ".svg", ".eps", ".jpg", ".jpeg")


def print_json(value: Any) -> None:
    """Print strict JSON: numpy values become plain ones, and NaN and infinity become null."""
    print(msgspec.json.format(msgspec.json.encode(value, enc_hook=lambda x: x.tolist())).decode())


def print_table(headers: Sequence[str], rows: Iterable[Sequence[str]], align: str = "right") -> None:
    from tabulate import tabulate

    print(tabulate(rows, headers, disable_numparse=True, stralign=align))


def note(message: str) -> None:
    print(f"mpt: {message}", file=sys.stderr, flush=True)


def warn(message: str) -> None:
    note(f"warning: {message}")


def plot_path(text: str) -> Path:
    """The argument of `--plot`, checked before the work that leads up to the figure."""
    path = Path(text)
    if path.suffix.lower() not in _PLOT_SUFFIXES:
        raise ArgumentTypeError(f"{path}: a plot's name must end in one of {', '.join(_PLOT_SUFFIXES)}")
    if not path.parent.is_dir():
        raise ArgumentTypeError(f"{path}: cannot write: no such folder")
    return path


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Report a failure to write `path` as bad input."""
    try:
        yield
    except OSError as error:
        raise InputError(f"{path}: cannot write: {error.strerror}") from None
