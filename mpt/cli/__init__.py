"""The `mpt` command.

Each command is a module with `add_arguments(parser)` and `main(args) -> exit status`. Only the one
asked for is imported.
"""

import argparse
import os
import re
import sys
import time
from collections.abc import Sequence
from importlib import import_module
from typing import Any, NoReturn

from mpt import __version__
from mpt.errors import InputError, RunError
from mpt.parallel.environment import launcher_rank

# Launchers kill all ranks when one fails. Once MPI has started, its own ending waits for the root.
_ROOT_HEAD_START = 1.5  # seconds

COMMANDS = {
    "run": "run a simulation, or continue an unfinished one",
    "solve": "find the best state of a max-cut, Ising or QUBO problem",
    "ladder": "choose the rungs for an input or a table of heat capacities",
    "analyze": "thermodynamics with error bars from run files",
    "compare": "set runs side by side",
    "status": "show the progress of a run",
    "export": "print a run's lowest state or its couplings",
    "chain": "analyse a finite Markov chain exactly",
    "check": "test a model for the usual mistakes",
    "example": "list or print the shipped inputs and job templates",
    "doctor": "check this machine or allocation before a long job",
}


class _Parser(argparse.ArgumentParser):
    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self._negative_number_matcher = re.compile(r"-\.?\d")  # as Python 3.13 has it: -1e-2 and -1:1:5 are values

    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message} (see '{self.prog} --help')")


def _parse(argv: Sequence[str]) -> argparse.Namespace:
    parser = _Parser(prog="mpt", description="Replica-exchange Monte Carlo over MPI.")
    parser.add_argument("--version", action="version", version=f"mpt {__version__}")
    commands = parser.add_subparsers(metavar="COMMAND", required=True)
    for name, summary in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        if argv and argv[0] == name:
            module = import_module(f"mpt.cli.{name}")
            module.add_arguments(command)
            command.set_defaults(main=module.main, argv=list(argv))
    return parser.parse_args(argv or ["--help"])


def _report(message: str) -> None:
    """Every rank meets the same error, and the root tells of it."""
    from mpt.parallel.library import started

    if launcher_rank() == 0:
        print(f"mpt: error: {message}", file=sys.stderr, flush=True)
    elif not started():
        time.sleep(_ROOT_HEAD_START)


def main(argv: Sequence[str] | None = None) -> int:
    try:
        args = _parse(sys.argv[1:] if argv is None else argv)
        status: int = args.main(args)
        sys.stdout.flush()
    except (InputError, RunError) as error:
        _report(str(error))
        return 2 if isinstance(error, InputError) else 1
    except MemoryError as error:
        from mpt.parallel.team import out_of_memory

        _report(out_of_memory(error))
        return 1
    except BrokenPipeError:
        # The reader has left, as `head` does. Keep the interpreter's last flush quiet too.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except KeyboardInterrupt:
        return 1
    return status
