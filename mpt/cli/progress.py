"""Progress on standard error: a bar on a terminal, and occasional plain lines in a log."""

import logging
import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from mpt.cli.output import duration_text, note, warn

if TYPE_CHECKING:
    from mpt.driver.pace import Progress

TERMINAL_VARIABLE = "MPT_TERMINAL"  # a launcher hides the terminal from its ranks, so `-n` tells them
_FIRST_LINE, _LONGEST_SILENCE = 5.0, 600.0  # seconds


class Display(logging.Handler):
    """Shows a job's progress and its log messages."""

    def __init__(self, terminal: bool) -> None:
        super().__init__()
        self._terminal = terminal
        self._bar: Any = None
        self._first: tuple[Progress, float] | None = None
        self._gap = _FIRST_LINE
        self._due = 0.0

    def emit(self, record: logging.LogRecord) -> None:
        self.clear()
        (warn if record.levelno >= logging.WARNING else note)(record.getMessage())

    def __call__(self, progress: "Progress") -> None:
        now = time.monotonic()
        if not (self._first or self._terminal):
            self._due = now + self._gap
        if not self._first or self._first[0].stage != progress.stage:
            self._first = progress, now
        gained, seconds = progress.done - self._first[0].done, now - self._first[1]
        left = f"{duration_text((progress.total - progress.done) * seconds / gained)} left" if gained else ""
        left = "at most " * bool(left and progress.may_end_early) + left
        if self._terminal:
            self._draw(progress, left)
        elif now >= self._due and gained:
            note(f"{progress.stage}: {progress.done / progress.total:.0%} done, {left}")
            self._gap = min(2 * self._gap, _LONGEST_SILENCE)
            self._due = now + self._gap

    def _draw(self, progress: "Progress", left: str) -> None:
        if self._bar is None:
            from rich.console import Console
            from rich.progress import BarColumn, Progress, TaskProgressColumn

            columns = ("{task.description}", BarColumn(), TaskProgressColumn(), "{task.fields[left]}")
            console = Console(file=sys.stderr, force_terminal=True)
            self._bar = Progress(*columns, console=console, transient=True, auto_refresh=False)
            self._bar.add_task("", left="")
            self._bar.start()
            console.show_cursor()  # a killed job could not give it back
            self._due = 0.0
        if time.monotonic() >= self._due:
            fields = {"description": progress.stage, "completed": progress.done, "total": progress.total}
            self._bar.update(self._bar.task_ids[0], **fields, left=left, refresh=True)
            self._due = time.monotonic() + 0.2

    def clear(self) -> None:
        if self._bar:
            self._bar.stop()
            self._bar = None


@contextmanager
def display() -> Iterator[Display]:
    shown, log = Display(sys.stderr.isatty() or TERMINAL_VARIABLE in os.environ), logging.getLogger("mpt")
    log.setLevel(logging.INFO)
    log.addHandler(shown)
    try:
        yield shown
    finally:
        shown.clear()
        log.removeHandler(shown)
