"""`mpt solve`."""

import argparse
import json
import os
import re
import sys
import time
from pathlib import Path
from typing import TYPE_CHECKING

from mpt.cli.output import note, print_fields, print_json, warn
from mpt.cli.progress import TERMINAL_VARIABLE
from mpt.errors import InputError
from mpt.parallel.environment import END_FILE_VARIABLE, launched
from mpt.parallel.signals import hold_stop_signal, on_stop_signals

if TYPE_CHECKING:
    from mpt.search.job import Solution

_ENDINGS = {
    "proved": "no state is better",
    "target": "it reaches the target",
    "repeated": "it was found {} times independently",
    "time": "time ran out; {} finished attempt(s) ended at that value",
    "signal": "the search was stopped; {} finished attempt(s) ended at that value",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("file", type=Path, metavar="FILE", help="an edge list, or a file of qbsolv, dimod, Biq Mac or the OR-Library")
    add("--problem", type=str.lower, choices=["maxcut", "ising", "qubo"], help="needed unless the file states it")
    add("--symmetric", action="store_true", help="count each row with i != j twice, as Biq Mac's 0/1 files need")
    add("--maximize", action="store_true", help="maximise an Ising energy or a QUBO")
    add("--instance", type=int, metavar="K", help="which of an OR-Library file's problems, from 1")
    add("--repeated-edges", choices=["sum", "mean", "first"], help="what several rows for one pair mean")
    add("--target", type=float, metavar="VALUE", help="stop at a value as good as this")
    add("--max-time", type=_seconds, metavar="T", help="stop after this long: seconds, or as in 5m or 1:30:00")
    add("--finds", type=int, metavar="K", help="stop once the best value has been found K times; 0 for never")
    add("--states", type=int, default=1, metavar="K", help="give the K best distinct states found")
    add("--seed", type=int, metavar="N", help="default: a new one, which is printed")
    add("-n", "--ranks", type=int, default=1, help="start this many ranks on this machine")
    add("--json", action="store_true", help="print the result as JSON")


def _seconds(text: str) -> float:
    from mpt.driver.stopping import parse_duration

    try:
        return float(text)
    except ValueError:
        try:
            return parse_duration(text)
        except InputError as error:
            raise argparse.ArgumentTypeError(str(error)) from None


class _Improvements:
    """The best value so far: in place on a terminal, and as occasional lines in a log."""

    def __init__(self) -> None:
        self._terminal = sys.stderr.isatty() or TERMINAL_VARIABLE in os.environ
        self._began, self._due, self._shown = time.monotonic(), 0.0, ""

    def __call__(self, value: float, seconds: float, finds: int) -> None:
        elapsed = time.monotonic() - self._began
        if elapsed < self._due:
            return
        line = f"best so far {value:.12g}, after {seconds:.3g} s"
        if self._terminal:
            print(f"\r\x1b[Kmpt: {line}; {finds} find(s) in {elapsed:.0f} s", end="", file=sys.stderr, flush=True)
            self._shown, self._due = line, elapsed + 0.1
        elif line != self._shown:
            note(line)
            self._shown, self._due = line, elapsed + 0.1 + elapsed / 10

    def clear(self) -> None:
        if self._terminal and self._shown:
            print("\r\x1b[K", end="", file=sys.stderr, flush=True)


def main(args: argparse.Namespace) -> int:
    hold_stop_signal()
    if args.ranks < 1:
        raise InputError(f"-n must be at least 1, not {args.ranks}")
    if args.ranks > 1 and not launched():
        return _launch(args)

    from mpt.driver.stopping import Stop
    from mpt.parallel.team import world
    from mpt.search.ending import Goal
    from mpt.search.job import run_search
    from mpt.search.reading import Conventions, read_problem

    goal, team, stop = Goal(args.target, args.max_time, args.finds, args.states, args.seed), world(), Stop()
    conventions = Conventions(args.problem, args.symmetric, args.maximize, args.instance, args.repeated_edges)
    with team.together():
        problem = read_problem(args.file, conventions)
        with on_stop_signals(stop.note):
            if team.root:
                warn(*problem.notes)
                note(f"{len(problem.labels):,} variables and {len(problem.edges):,} pairs: {problem.objective()}")
            shown = _Improvements()
            solution = run_search(problem, goal, team, stop, shown if team.root else None)
            shown.clear()
    if team.root:
        (_print_json if args.json else _print_text)(solution)
        note(f"the best value is {solution.value}, first seen after {solution.seconds:.3g} s; {_ending(solution)}")
        if args.target is not None and problem.energy_of(solution.value) > problem.energy_of(args.target):
            warn(*[f"the target, {args.target:.15g}, was not reached"] * (solution.stopped != "target"))
        if END_FILE_VARIABLE in os.environ:
            Path(os.environ[END_FILE_VARIABLE]).touch()
    return 0


def _launch(args: argparse.Namespace) -> int:
    from mpt.driver.estimate import check_room_for
    from mpt.parallel.launch import launch

    if args.file.exists() and not args.file.is_file():
        raise InputError(f"{args.file}: with -n every rank reads the file, so it must be a plain one")
    check_room_for(args.ranks)
    if sys.stderr.isatty():
        os.environ[TERMINAL_VARIABLE] = "1"
    return launch(args.ranks, args.argv)


def _ending(solution: "Solution") -> str:
    return _ENDINGS[solution.stopped].format(solution.finds)


def _print_json(solution: "Solution") -> None:
    states = [
        {"value": value, "state": {str(label): x for label, x in state.items()}} for value, state in solution.states
    ]
    facts = {name: fact for name, fact in vars(solution).items() if name != "states"}
    print_json(facts | states[0] | ({"states": states} if len(states) > 1 else {}))


def _print_text(solution: "Solution") -> None:
    """A row for each variable, with a column for each state."""
    values = " ".join(str(found.value) for found in solution.states)
    facts = {"objective": solution.objective, "value": values, "seconds": f"{solution.seconds:.3g}"}
    print_fields(facts | {"stopped": _ending(solution), "seed": str(solution.seed)}, prefix="# ")
    for label, *row in zip(solution.state, *(found.state.values() for found in solution.states), strict=True):
        print(label if re.fullmatch(r"[\w.:-]+", str(label)) else json.dumps(str(label), ensure_ascii=False), *row)
