"""`mpt doctor`."""

import argparse
from pathlib import Path

from mpt.cli.output import print_fields
from mpt.errors import InputError
from mpt.parallel.library import srun_plugin


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("-n", "--ranks", type=int, default=2, help="without a launcher, try this many ranks (default: 2)")
    add("-o", "--output", type=Path, default=Path(), metavar="FOLDER", help="where run files will go")
    add("--srun-mpi", action="store_true", help="only print the value of srun's --mpi that suits the MPI library")


def main(args: argparse.Namespace) -> int:
    if args.srun_mpi:
        print(srun_plugin())
        return 0

    from mpt.driver.doctor import diagnose

    if args.ranks < 1:
        raise InputError(f"-n must be at least 1, not {args.ranks}")
    diagnoses = diagnose(args.output, args.ranks)
    lines = {}
    for diagnosis in diagnoses:
        cure = f"\n{'PROBLEM' if diagnosis.fatal else 'advice'}: {diagnosis.cure}" if diagnosis.cure else ""
        lines[diagnosis.topic] = diagnosis.text + cure
    print_fields(lines)
    return int(any(diagnosis.fatal for diagnosis in diagnoses))
