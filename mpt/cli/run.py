"""`mpt run`."""

import argparse
import os
import sys
from pathlib import Path

from mpt.cli.output import note
from mpt.cli.progress import TERMINAL_VARIABLE, display
from mpt.errors import InputError
from mpt.parallel.environment import launched


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("input", type=Path, metavar="INPUT.toml")
    add(
        "-o",
        "--output",
        type=Path,
        metavar="RUN.h5",
        help="default: the input's stem plus .h5, in this folder",
    )
    add("-n", "--ranks", type=int, default=1, help="start this many ranks on this machine")
    add("--set", action="append", default=[], metavar="KEY=VALUE", help="override a key, as in model.size=32")
    add("--max-time", metavar="H:MM:SS", help="stop with a checkpoint after this long")
    add("--overwrite", action="store_true", help="start again, replacing the output")
    add(
        "--dry-run", action="store_true", help="print the resolved input and what it needs, and write nothing"
    )
    add("--checkpoint-every", metavar="H:MM:SS", help="default: as often as costs 1%% of the time")
    add(
        "--model-edit-is-harmless",
        action="store_true",
        help="continue although the model's source has changed",
    )


def main(args: argparse.Namespace) -> int:
    if args.ranks < 1:
        raise InputError(f"-n must be at least 1, not {args.ranks}")
    if args.ranks > 1 and not (launched() or args.dry_run):
        from mpt.parallel.launch import launch

        if sys.stderr.isatty():
            os.environ[TERMINAL_VARIABLE] = "1"
        return launch(args.ranks, args.argv)

    from mpt.driver.job import Options, run_job
    from mpt.driver.stopping import parse_duration
    from mpt.parallel.team import world

    max_time, interval = (text and parse_duration(text) for text in (args.max_time, args.checkpoint_every))
    with display() as shown:
        options = Options(
            args.output, args.set, args.overwrite, max_time, args.model_edit_is_harmless, interval, shown
        )
        outcome = run_job(args.input, options)
    if not world().root:
        return 0
    if not outcome.complete:
        note(f"stopped with a checkpoint in {outcome.path}; run the same command to continue")
        return 0

    from mpt.analysis import load
    from mpt.cli.analyze import print_result

    print_result(load(outcome.path))
    return 0
