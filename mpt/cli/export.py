"""`mpt export`: a run's lowest state or its couplings, as text for other programs."""

import argparse
from pathlib import Path

from mpt.errors import InputError
from mpt.runfile import RunFile, Sample, open_run


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("run", type=Path, metavar="RUN.h5")
    add("what", nargs="?", choices=["lowest", "couplings"], default="lowest", help="default: the lowest state")
    add("--sample", type=int, default=0, help="of a campaign, counted from 0")
    add("--as-sampled", action="store_true", help="do not take a cluster or vector spins to their local minimum")


def main(args: argparse.Namespace) -> int:

    with open_run(args.run) as run:
        if not 0 <= args.sample < (samples := run.header.input.samples):
            raise InputError(f"{run.path}: sample {args.sample} is not one of 0 to {samples - 1}")
        if args.what == "lowest":
            print(_lowest_state(run, args.sample, minimise=not args.as_sampled), end="")
        else:
            print(_couplings(run, args.sample), end="")
    return 0


def _sample(run: RunFile, index: int) -> Sample:
    sample = run.sample(index)
    if sample is None:
        raise InputError(f"{run.path}: sample {index} has not started")
    return sample


def _lowest_state(run: RunFile, index: int, minimise: bool) -> str:
    sample, header = _sample(run, index), run.header
    if not sample.lowest_state:
        raise InputError(f"{run.path}: no round has ended yet")
    model = header.input.model
    if model.path.coordinate != "energy":
        raise InputError(
            f"{run.path}: the rungs of a ladder of {model.path.plural} share no energy, so it has no lowest state; "
            "see run.snapshots, or a posterior's mpt analyze --draws"
        )
    energy = sample.lowest_energy * model.energy_unit
    numbers = {"energy": energy, "first_seen_at_sweep": sample.lowest_sweep, "cut": header.system.cut(energy)}
    facts = {name: f"{value:.15g}" for name, value in numbers.items() if value is not None}
    facts["complete"] = str(sample.finished).lower()
    facts |= {"units": model.unit_name} if model.unit_name else {}
    definition = model.definition_of(index, header.definition)
    return model.state_text(sample.lowest_state, facts, definition, sample.disorder, minimise)


def _couplings(run: RunFile, index: int) -> str:
    model = run.header.input.model
    text = model.couplings_text(model.definition_of(index, run.header.definition), lambda: _sample(run, index).disorder)
    if text is None:
        raise InputError(f"{run.path}: its model has no couplings to export")
    return text
