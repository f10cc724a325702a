"""Printing that the commands share. Results go to standard output, all else to standard error."""

import sys
from argparse import ArgumentTypeError
from collections.abc import Iterable, Sequence
from datetime import timedelta
from functools import partial
from pathlib import Path
from typing import Any

import msgspec

from mpt.files.outputs import PLOT_SUFFIXES, REPORT_SUFFIXES


def print_json(value: Any) -> None:
    """Print strict JSON: numpy values become plain ones, and NaN and infinity become null."""
    print(msgspec.json.format(msgspec.json.encode(value, enc_hook=lambda x: x.tolist())).decode())


def print_table(headers: Sequence[str], rows: Iterable[Sequence[str]], align: str = "right") -> None:
    from tabulate import tabulate

    print(tabulate(rows, headers, disable_numparse=True, stralign=align))


def duration_text(seconds: float) -> str:
    return str(timedelta(seconds=round(min(seconds, 1e12))))


def print_fields(fields: dict[str, str], prefix: str = "") -> None:
    """Print names and values in two columns."""
    width = max(map(len, fields), default=0) + 2
    for name, text in fields.items():
        for index, line in enumerate(text.splitlines()):
            print(f"{prefix}{'' if index else name:{width}}{line}")


def note(message: str) -> None:
    sys.stdout.flush()  # so that one log of both streams keeps their order
    print(f"mpt: {message}", file=sys.stderr, flush=True)


def warn(*messages: str) -> None:
    for message in messages:
        note(f"warning: {message}")


def _output_path(text: str, what: str, suffixes: tuple[str, ...]) -> Path:
    """Checked before the work that leads up to the file. The suffix keeps a slip from replacing a run or an input."""
    path = Path(text)
    if path.suffix.lower() not in suffixes:
        raise ArgumentTypeError(f"{path}: a {what}'s name must end in one of {', '.join(suffixes)}")
    if not path.parent.is_dir():
        raise ArgumentTypeError(f"{path}: cannot write: no such folder")
    return path


plot_path = partial(_output_path, what="plot", suffixes=PLOT_SUFFIXES)
report_path = partial(_output_path, what="report", suffixes=REPORT_SUFFIXES)
