"""`mpt check`: test a model for the usual mistakes."""

import argparse
import math
from pathlib import Path

from mpt.cli.output import print_table
from mpt.config import load_input
from mpt.driver.check import check_model, check_windows
from mpt.errors import InputError
from mpt.ladders.path import Isothermal, Power, Temperature, Umbrella
from mpt.parallel.team import world


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("input", type=Path, metavar="INPUT.toml", help="an input, as for mpt run")
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE", help="override an input key")
    parser.add_argument(
        "--seconds", type=float, default=10.0, help="the most processor time to sample for (default 10)"
    )


def main(args: argparse.Namespace) -> int:

    with world().together():
        return _check(args) if world().root else 0


def _check(args: argparse.Namespace) -> int:

    if not 0 < args.seconds < math.inf:
        raise InputError(f"--seconds must be a positive number, not {args.seconds:g}")
    given = load_input(args.input, args.set, needs_run=False).resolved(seed=1)
    assert given.seed is not None
    model, limits, path = given.model, given.ladder.limits, given.model.path
    if isinstance(path, Power):
        raise InputError(f"{args.input}: a posterior has no move of yours to check; a run reports any NaN or exception")
    if isinstance(path, Isothermal):  # the moves are checked at its temperature, with no field or window
        model, limits = model.along(Temperature()), (path.temperature, path.temperature)
    findings = check_model(model.build(), limits, given.seed, args.seconds)
    if isinstance(path, Umbrella):
        findings.append(check_windows(given.model.build(), given.ladder.limits, given.seed, args.seconds / 2))
    print_table(["check", "result", "detail"], findings, "left")
    return 0 if all(finding.verdict in ("ok", "skipped") for finding in findings) else 1
