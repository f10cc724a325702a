"""`mpt chain`: exact analysis of a finite Markov chain."""

import argparse
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from typing import Any

from mpt import chains
from mpt.chains import Chain, Summary
from mpt.cli.output import plot_path, print_fields, print_json
from mpt.errors import InputError, first_few
from mpt.files.outputs import save_figure

_LECTURE = "v-shaped"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "matrix",
        metavar="MATRIX_FILE",
        help=f"a transition matrix as text, .npy or Matrix Market; or {_LECTURE}, for the lecture's chains",
    )
    parser.add_argument("--start", type=int, default=0, metavar="STATE", help="counted from 0 (default: 0)")
    parser.add_argument("--target", type=Path, metavar="FILE", help="the weights that the matrix should balance")
    parser.add_argument("--json", action="store_true", help="print JSON")
    parser.add_argument("--plot", type=plot_path, metavar="FILE", help="draw the distribution, spectrum and decay")
    lecture = parser.add_argument_group(f"{_LECTURE}: tempering between a flat and a V-shaped distribution")
    lecture.add_argument("--sites", type=int, metavar="N", help="the length of the path, an even number")
    lecture.add_argument("--lifted", action="store_true", default=None, help="keep a direction until rejected")
    lecture.add_argument("--alone", action="store_true", default=None, help="the V-shaped level, no tempering")
    for name, meaning in {
        "--p-copy": "change level with this probability and otherwise move (default: do both in turn)",
        "--p-replica": "the probability that a change of level proposes the other level (default: 1/2)",
        "--p-lift": "the probability that a lifted chain turns after a step (default: 1/N)",
    }.items():
        lecture.add_argument(name, type=float, metavar="P", help=meaning)


def main(args: argparse.Namespace) -> int:

    chain = _chain(args)
    summary = chains.summarize(chain, args.start)
    if args.json:
        print_json(_json(chain, summary))
    else:
        print_fields(dict(_lines(chain, summary)))
        for note in summary.notes:
            print(f"Note: {note}.")
    if args.plot:
        save_figure(chains.plot(chain, summary), args.plot, filter(None, [args.matrix, args.target]))
    return 0


def _chain(args: argparse.Namespace) -> Chain:

    def given(*names: str) -> dict[str, Any]:
        return {name: getattr(args, name) for name in names if getattr(args, name) is not None}

    def refuse(options: dict[str, Any], what: str) -> None:
        if options:
            raise InputError(f"--{min(options).replace('_', '-')} does not apply to {what}")

    path, tempering = given("sites", "lifted", "p_lift"), given("p_copy", "p_replica")
    if args.matrix.lower() != _LECTURE:
        refuse(path | tempering | given("alone"), f"the file {args.matrix}, only to {_LECTURE}")
        return chains.read_chain(args.matrix, args.target)
    refuse(given("target"), f"{_LECTURE}, which has its own")
    if args.sites is None:
        raise InputError(f"{_LECTURE} needs --sites N")
    if args.alone:
        refuse(tempering, "the V-shaped level alone")
        return chains.v_shaped(**path)
    return chains.tempering(**path, **tempering)


def _json(chain: Chain, summary: Summary) -> dict[str, Any]:
    cut, values = summary.conductance, summary.eigenvalues
    return vars(summary) | {
        "aperiodic": summary.period == 1,
        "eigenvalues": None if values is None else {"real": values.real, "imag": values.imag},
        "conductance": cut and cut.value,
        "conductance_bounds": cut and [cut.lower, cut.upper],
        "bottleneck": cut and cut.bottleneck,
        "labels": chain.labels,
    }


def _lines(chain: Chain, summary: Summary) -> Iterator[tuple[str, str]]:
    def show(value: float | None) -> str:
        if isinstance(value, bool):
            return "yes" if value else "no"
        return "-" if value is None else f"{value:.8g}" if isinstance(value, float) else str(value)

    def name(state: int) -> str:
        return f"({chain.labels[state]})" if chain.labels else str(state)

    yield "states", show(summary.states)
    yield "irreducible", show(summary.irreducible)
    yield "aperiodic", "yes" if summary.period == 1 else f"no, period {summary.period}"
    yield "global balance", show(summary.global_balance)
    yield "detailed balance", show(summary.detailed_balance)
    if summary.stationary is not None:
        yield "stationary distribution", first_few([f"{weight:.6g}" for weight in summary.stationary])
    if summary.eigenvalues is not None:
        values = [f"{z if z.imag else z.real:.6g}".replace("j", "i") for z in summary.eigenvalues.round(14)]
        yield "eigenvalues", first_few(values)
    yield "spectral gap", show(summary.spectral_gap)
    if cut := summary.conductance:
        bounds = f"between {cut.lower:.8g} and {cut.upper:.8g} (bounds: too many states to try every set)"
        yield "conductance", bounds if cut.value is None else show(cut.value)
        runs = [[s for _, s in run] for _, run in groupby(enumerate(cut.bottleneck), lambda p: p[1] - p[0])]
        spans = [name(run[0]) + (f" to {name(run[-1])}" if len(run) > 1 else "") for run in runs]
        yield "narrowest set found" if cut.value is None else "bottleneck", first_few(spans)
    steps = summary.mixing_time
    yield "mixing time", "-" if steps is None else f"{steps} from state {name(summary.start)}"
    yield "worst mixing time", show(summary.worst_mixing_time)
