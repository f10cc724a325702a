"""`mpt export`."""

import argparse
from pathlib import Path

from mpt.driver.export import couplings_text, lowest_state_text
from mpt.runfile import open_run


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("run", type=Path, metavar="RUN.h5")
    add("what", nargs="?", choices=["lowest", "couplings"], default="lowest", help="default: the lowest state")
    add("--sample", type=int, default=0, help="of a campaign, counted from 0")
    add("--as-sampled", action="store_true", help="do not minimise a cluster's structure")


def main(args: argparse.Namespace) -> int:

    with open_run(args.run) as run:
        if args.what == "lowest":
            print(lowest_state_text(run, args.sample, minimise=not args.as_sampled), end="")
        else:
            print(couplings_text(run, args.sample), end="")
    return 0
