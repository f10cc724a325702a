"""The signals that ask a job to stop with a checkpoint."""

import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

_SIGNALS = (signal.SIGUSR1, signal.SIGTERM, signal.SIGINT)
_ECHO_SECONDS = 1.0  # one Ctrl-C may arrive twice, from the terminal and from a parent that forwards it


def hold_stop_signal() -> None:
    """From now on a SIGUSR1 kills nothing: it waits for `on_stop_signals`."""
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])


@contextmanager
def on_stop_signals(note: Callable[[int], None]) -> Iterator[None]:
    """Pass them to `note`. A second Ctrl-C interrupts at once.

    Enter after MPI has started, since MPICH installs a handler of its own.
    """
    interrupts: list[float] = []

    def handle(number: int, _: Any) -> None:
        if number == signal.SIGINT:
            interrupts.append(time.monotonic())
            if interrupts[-1] > interrupts[0] + _ECHO_SECONDS:
                raise KeyboardInterrupt
        note(number)

    numbers = _SIGNALS if threading.current_thread() is threading.main_thread() else ()
    before = {number: signal.signal(number, handle) for number in numbers}
    held = signal.pthread_sigmask(signal.SIG_UNBLOCK, numbers)
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, held)
        for number, handler in before.items():
            signal.signal(number, signal.SIG_DFL if handler is None else handler)
