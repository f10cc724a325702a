"""`mpt compare`: set runs side by side, and fit a critical point to several sizes."""

import argparse
from pathlib import Path

from mpt.analysis.comparison import Comparison
from mpt.cli.output import note, print_fields, print_json, print_table, report_path, warn
from mpt.presentation import tables
from mpt.presentation.dicts import comparison_dict
from mpt.presentation.result import load


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("runs", nargs="+", type=Path, metavar="RUN.h5")
    parser.add_argument("--json", action="store_true", help="print everything as JSON")
    parser.add_argument("--report", type=report_path, metavar="FILE.html", help="also write a page with figures")


def main(args: argparse.Namespace) -> int:

    comparison = Comparison([load(path) for path in args.runs])
    if args.report:
        from mpt.presentation.report import comparison_page, write_page

        write_page(args.report, comparison_page(comparison), *comparison.results)
    warn(*comparison.warnings)
    if args.json:
        print_json(comparison_dict(comparison))
        return 0
    print_table(*tables.comparison_table(comparison))
    print(f"\nErrors are scaled to {comparison.work:,} sweeps. Both that and the rate count all replicas.")
    if comparison.crossings:
        print()
        print_table(*tables.crossing_table(comparison))
    elif comparison.ratios and len(comparison.sizes) == 2:
        note("the curves of these sizes do not cross within their errors")
    if comparison.scaling:
        print()
        print_fields({f"{label}:": text for label, text in tables.scaling_summary(comparison.scaling)})
    elif len({result.sites for result in comparison.results}) > 2 and not comparison.sizes:
        in_field = comparison.results[0].parameter != "temperature"
        reason = "it needs ladders of temperatures" if in_field else "these models differ in more than their size"
        note(f"no scaling fit: {reason}")
    return 0
