"""`mpt analyze`: thermodynamics with error bars from run files."""

import argparse
from pathlib import Path

import numpy as np

from mpt.analysis.result import MAX_VALUES
from mpt.cli.output import print_fields, print_json, print_table, report_path, warn
from mpt.errors import InputError
from mpt.presentation.csv_files import csv_text, density_of_states_csv, draws_csv, profile_csv
from mpt.presentation.result import Result, load
from mpt.presentation.tables import result_tables, summary


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("runs", nargs="+", type=Path, metavar="RUN.h5", help="several files are pooled")
    parser.add_argument(
        "--at",
        action="append",
        metavar="VALUE|START:STOP:COUNT",
        help="reweight to this temperature or field, or to evenly spaced ones; may be repeated",
    )
    parser.add_argument(
        "--discard",
        type=float,
        metavar="SWEEPS",
        help="measured sweeps to leave out at the start (default: those that still drift)",
    )
    style = parser.add_mutually_exclusive_group()
    style.add_argument("--json", action="store_true", help="print everything as JSON")
    style.add_argument("--csv", action="store_true", help="print every observable as CSV")
    extra = parser.add_mutually_exclusive_group()
    extra.add_argument("--per-sample", action="store_true", help="give a campaign's results for each sample")
    extra.add_argument("--density-of-states", action="store_true", help="give ln g(E)")
    extra.add_argument("--profile", action="store_true", help="give the free energy along umbrella windows")
    extra.add_argument("--draws", action="store_true", help="give a posterior's draws")
    parser.add_argument("--report", type=report_path, metavar="FILE.html", help="also write a page with figures")


def main(args: argparse.Namespace) -> int:

    at = args.at and [value for text in args.at for value in _values(text)]
    result = load(args.runs, at=at, discard=args.discard)
    if args.per_sample and not result.samples:
        raise InputError(f"--per-sample: {args.runs[0]} holds no campaign's measurements")
    if args.report:
        result.report(args.report)
    for option, found in ("profile", result.profile), ("draws", result.posterior):
        if getattr(args, option) and not found:
            source = "measurements in umbrella windows" if option == "profile" else "draws from a posterior"
            raise InputError(f"--{option}: {args.runs[0]} holds no {source}")
    asked = {density_of_states_csv: args.density_of_states, profile_csv: args.profile, draws_csv: args.draws}
    extras = [write for write, wanted in asked.items() if wanted]
    if args.json:
        states = {"density_of_states": result.density_of_states()} if args.density_of_states else {}
        draws = {"draws": result.draws} if args.draws else {}
        warn(*result.warnings)
        print_json(result.to_dict(args.per_sample) | states | draws)
    elif args.csv or args.per_sample or extras:
        text = extras[0](result) if extras else csv_text(result, args.per_sample)
        warn(*result.warnings)
        print(text, end="")
    else:
        print_result(result)
    return 0


def print_result(result: Result) -> None:
    """The tables and the summary, then the warnings, where they are seen last."""

    for table in result_tables(result) if result.sweeps else ():
        print_table(table.headers, table.rows)
        print()
    print_fields({f"{label}:": text for label, text in summary(result)})
    warn(*result.warnings)


def _values(text: str) -> list[float]:

    try:
        if ":" not in text:
            return [float(text)]
        first, last, count_text = text.split(":")
        start, stop, count = float(first), float(last), int(count_text)
    except ValueError:
        raise InputError(f"--at {text}: expected a number or START:STOP:COUNT, as in 2.27 or 2:2.5:51") from None
    if not np.isfinite([start, stop]).all() or not 1 + (start != stop) <= count <= MAX_VALUES:
        raise InputError(f"--at {text}: needs finite ends and a COUNT from 2 to {MAX_VALUES:,}")
    return [float(f"{value:.12g}") for value in np.linspace(start, stop, count)]
