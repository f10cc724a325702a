"""`mpt ladder`: choose the rungs for an input, or for a table of heat capacities."""

import argparse
from pathlib import Path

from mpt.cli.output import note, plot_path, print_json, print_table, warn
from mpt.cli.progress import display
from mpt.config import Input, load_input
from mpt.errors import InputError
from mpt.files.outputs import save_figure
from mpt.files.spec import convert
from mpt.ladders import Ladder, table_ladder
from mpt.ladders import path as paths
from mpt.ladders.spec import NAMED_SOURCES, LadderSpec
from mpt.parallel.environment import launcher_rank
from mpt.parallel.team import world


def _whole_or_word(text: str) -> int | str:
    return int(text) if text.isdecimal() else text


# Each option sets the key of the same name in [ladder].
_KEYS = {
    "t_min": (float, "T", "the coldest temperature"),
    "t_max": (float, "T", "the hottest temperature"),
    "count": (_whole_or_word, "N", "the number of rungs, or auto (default)"),
    "acceptance": (float, "RATE", "pick the count with which every pair reaches this rate"),
    "method": (str, "NAME", "cei (default), balanced, geometric or linear"),
    "temperature_column": (_whole_or_word, "COLUMN", "a name, or a number from 1"),
    "value_column": (_whole_or_word, "COLUMN", "the column of heat capacity or mean energy"),
    "rows": (str, "COLUMN=VALUE", "keep only these rows, as in field=0, Step=1000:5000 or line=5:40"),
    "quantity": (str, "KIND", "heat-capacity or energy, where the header doesn't say"),
    "units": (str, "UNITS", "such as J/mol/K, kJ/mol, eV, or reduced for k_B = 1"),
    "scale": (float, "N", "how many of the table's atoms or molecules the system has; 1 if it is the whole"),
    "kinetic_dof": (float, "N", "kinetic degrees of freedom included in the values; k_B/2 each is subtracted"),
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("input", nargs="?", type=Path, metavar="INPUT.toml", help="an input, as for mpt run")
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE", help="override an input key")
    table = parser.add_argument_group("from a table, in place of an input")
    table.add_argument("--table", type=Path, metavar="FILE", help="heat capacity or mean energy against T")
    for key, (kind, metavar, summary) in _KEYS.items():
        table.add_argument(f"--{key.replace('_', '-')}", type=kind, metavar=metavar, help=summary)
    output = parser.add_argument_group("output")
    formats = output.add_mutually_exclusive_group()
    formats.add_argument("--json", action="store_true", help="print JSON")
    formats.add_argument("--list", action="store_true", help="print only the rungs, on one line")
    formats.add_argument("--toml", action="store_true", help="print the [ladder] table of an input")
    output.add_argument("--plot", type=plot_path, metavar="FILE", help="draw C(T) and N(T): .png, .pdf or .svg")


def main(args: argparse.Namespace) -> int:
    if (args.input is None) == (args.table is None):
        raise InputError("give either an input file or --table FILE (see 'mpt ladder --help')")
    given = None if args.table else _load(args)
    ladder = _from_input(given) if given else _from_table(args)
    if ladder is None:
        return 0
    units = given.model.unit_name if given else None
    _print(ladder, units, args)
    warn(*ladder.warnings)
    if args.plot:
        from mpt.ladders.plot import ladder_figure

        reads = [args.input, *given.files()] if given else [args.table]
        save_figure(ladder_figure(ladder, ladder.path.unit_name(units)), args.plot, reads, dpi=130)
    return 0


def _options(args: argparse.Namespace) -> dict[str, object]:
    return {key: value for key in _KEYS if (value := getattr(args, key)) is not None}


def _from_table(args: argparse.Namespace) -> Ladder | None:

    if args.set:
        raise InputError("--set changes an input file; with --table, use options such as --count")
    if args.t_min is None or args.t_max is None:
        raise InputError("--table needs --t-min and --t-max")
    path = args.table.absolute() if str(args.table).lower() in NAMED_SOURCES else args.table
    try:
        spec = convert({**_options(args), "heat_capacity": path}, LadderSpec, "ladder")
    except InputError as error:
        message = str(error)
        for key in _KEYS:
            message = message.replace(f"ladder.{key}", f"--{key.replace('_', '-')}")
        raise InputError(message) from None
    ladder = table_ladder(spec)
    return ladder if launcher_rank() == 0 else None


def _load(args: argparse.Namespace) -> Input:

    options = [f"ladder.{key}={value}" for key, value in _options(args).items()]
    if args.acceptance is not None and args.count is None:
        options.append("ladder.count=auto")
    try:
        with world().together():
            return load_input(args.input, args.set + options, needs_run=False)
    except InputError as error:
        if args.input.suffix.lower() == ".toml":
            raise
        raise InputError(f"{error}; it was read as an input, and a table goes after --table") from None


def _from_input(given: Input) -> Ladder | None:
    from mpt.driver.ladder import build_ladder

    with display() as shown:
        ladder = build_ladder(given, shown)
    if (
        ladder
        and given.seed is None
        and (ladder.source == "pilot" or getattr(given.ladder, "method", "") == "feedback")
    ):
        note("the input has no seed, so a run's own pilot will give a slightly different ladder")
    return ladder


def _print(ladder: Ladder, units: str | None, args: argparse.Namespace) -> None:
    path, values = ladder.path, [f"{value:.10g}" for value in ladder.values]
    if args.json:
        fields = ("values", "temperatures", "predicted_acceptance", "entropy_steps", "log_weights", "source", "scaled")
        found = {field: getattr(ladder, field) for field in (*fields, "warnings")}
        print_json({"parameter": path.parameter} | found | {"units": units})
    elif args.list:
        print(" ".join(values))
    elif args.toml:
        rows = (", ".join(values[start : start + 6]) for start in range(0, len(values), 6))
        print("[ladder]", *_other_keys(path), *(f"  {row}," for row in rows), "]", sep="\n")
    else:
        unit = path.unit_name(units)
        _print_rungs(ladder, path.name + f" ({unit})" * bool(unit), values)


def _other_keys(path: paths.Path) -> list[str]:
    """What comes before the rungs in a `[ladder]` that lists them."""
    if isinstance(path, paths.Temperature):
        return ["temperatures = ["]
    keys = [f"{key} = {value!r}" for key in ("temperature", "stiffness", "period") if (value := getattr(path, key, 0))]
    return [f'parameter = "{path.parameter}"', *keys, "values = ["]


def _print_rungs(ladder: Ladder, heading: str, values: list[str]) -> None:
    """A pair's figures stand in the row of its first rung."""
    columns = {"rung": [str(rung + 1) for rung in range(len(values))], heading: values}
    if ladder.entropy_steps is not None:
        title = "entropy step" if ladder.scaled else "entropy step (table's units)"
        columns[title] = [*(f"{step:.5g}" for step in ladder.entropy_steps), ""]
    if ladder.predicted_acceptance is not None:
        columns["predicted acceptance"] = [*(f"{rate:.3f}" for rate in ladder.predicted_acceptance), ""]
    print_table(list(columns), zip(*columns.values(), strict=True))
