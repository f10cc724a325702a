"""`mpt example`."""

import argparse
from pathlib import Path

import mpt
from mpt.cli.output import print_table
from mpt.errors import InputError, suggestion


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", nargs="?", metavar="NAME", help="print this one; without a name, list them")


def examples() -> dict[str, Path]:
    """Each shipped file by its short name: its stem, unless an input has that too."""
    package = Path(mpt.__file__).parent
    home = package if (package / "inputs").is_dir() else package.parent  # a wheel, or a checkout
    paths = [path for folder in ("inputs", "jobs") for path in sorted((home / folder).glob("*.*"))]
    inputs = {path.stem for path in paths if path.suffix == ".toml"}
    return {path.name if path.stem in inputs and path.suffix != ".toml" else path.stem: path for path in paths}


def _summary(path: Path) -> str:
    lines = (line for line in path.read_text(encoding="utf-8").splitlines() if not line.startswith("#!"))
    return next(lines).strip('#" ')


def main(args: argparse.Namespace) -> int:
    shipped = examples()
    if args.name is None:
        print_table(["name", "what it is"], [(name, _summary(path)) for name, path in shipped.items()], "left")
        return 0
    path = ({path.name: path for path in shipped.values()} | shipped).get(args.name.lower())
    if path is None:
        raise InputError(f"no example {args.name!r}; {suggestion(args.name, shipped)}")
    print(path.read_text(encoding="utf-8"), end="")
    return 0
