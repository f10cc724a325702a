"""`mpt run`."""

import argparse
import os
import sys
from pathlib import Path

from mpt.cli.output import note
from mpt.cli.progress import TERMINAL_VARIABLE, display
from mpt.errors import InputError
from mpt.parallel.environment import END_FILE_VARIABLE, launched
from mpt.parallel.signals import hold_stop_signal


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("input", type=Path, metavar="INPUT.toml")
    add("-o", "--output", type=Path, metavar="RUN.h5", help="default: the input's stem plus .h5, in this folder")
    add("-n", "--ranks", type=int, default=1, help="start this many ranks on this machine")
    add("--set", action="append", default=[], metavar="KEY=VALUE", help="override a key, as in model.size=32")
    add("--max-time", type=_duration, metavar="H:MM:SS", help="stop with a checkpoint after this long")
    add("--overwrite", action="store_true", help="start again, replacing the output")
    add("--dry-run", action="store_true", help="print the resolved input and what it needs, and write nothing")
    add("--checkpoint-every", type=_duration, metavar="H:MM:SS", help="default: as often as costs 1%% of the time")
    add("--model-edit-is-harmless", action="store_true", help="continue although the model's source has changed")


def _duration(text: str) -> float:
    from mpt.driver.stopping import parse_duration

    try:
        return parse_duration(text)
    except InputError as error:
        raise argparse.ArgumentTypeError(str(error)) from None


def main(args: argparse.Namespace) -> int:
    hold_stop_signal()
    if args.ranks < 1:
        raise InputError(f"-n must be at least 1, not {args.ranks}")
    if args.ranks > 1 and not (launched() or args.dry_run):
        return _launch(args)

    from mpt.driver.job import Options, run_job
    from mpt.parallel.team import world

    with display() as shown:
        options = Options(
            args.output,
            args.set,
            args.overwrite,
            args.max_time,
            args.model_edit_is_harmless,
            args.checkpoint_every,
            shown,
        )
        if args.dry_run:
            from mpt.cli.dry_run import dry_run

            return dry_run(args.input, options, args.ranks)
        outcome = run_job(args.input, options)
    with world().together():  # where the other ranks sleep
        if world().root and outcome.complete:
            from mpt.cli.analyze import print_result
            from mpt.presentation.result import load

            print_result(load(outcome.path))
        elif world().root:
            again = "the same command without --overwrite" if args.overwrite else "the same command"
            note(f"stopped with a checkpoint in {outcome.path}; run {again} to continue")
    if world().root and END_FILE_VARIABLE in os.environ:
        Path(os.environ[END_FILE_VARIABLE]).touch()
    return 0


def _launch(args: argparse.Namespace) -> int:
    from mpt.config import load_input
    from mpt.driver.estimate import check_room_for
    from mpt.parallel.launch import launch

    load_input(args.input, args.set)  # most mistakes need no ranks to find
    check_room_for(args.ranks)
    if sys.stderr.isatty():
        os.environ[TERMINAL_VARIABLE] = "1"
    return launch(args.ranks, args.argv)
