"""`mpt.run`."""

import signal
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from mpt.analysis.loading import analyse
from mpt.config import Source
from mpt.driver.job import Options, run_job
from mpt.files.outputs import PathName
from mpt.presentation.result import Result, load


def run(
    source: Source,
    output: PathName | Literal[False] | None = None,
    *,
    overrides: Sequence[str] = (),
    overwrite: bool = False,
    max_time: float | None = None,
    model_edit_is_harmless: bool = False,
) -> Result:
    """Run a simulation, or continue the one in `output`, and return its analysis.

    `source` is the path of an input, or a dict of the same shape. `output` defaults to the input's stem
    plus `.h5`, or `run.h5` for a dict; `False` keeps the run in memory. `max_time` is in seconds.
    Under a launcher, call it on every rank.
    """
    path = output if output is None or output is False else Path(output)
    outcome = run_job(source, Options(path, overrides, overwrite, max_time, model_edit_is_harmless))
    if outcome.signal in (signal.SIGINT, signal.SIGTERM):
        # The checkpoint is safe, and the signal was meant for the whole script.
        signal.raise_signal(outcome.signal)
    return Result(**vars(analyse([outcome.kept]))) if outcome.kept else load(outcome.path)
