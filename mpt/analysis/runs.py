"""The run files to analyse, and whether they can be pooled."""

from collections.abc import Sequence
from itertools import combinations
from pathlib import Path
from typing import Any

from mpt.errors import InputError
from mpt.files.outputs import PathName
from mpt.runfile import open_run
from mpt.runfile.records import Header
from mpt.runfile.run import Run


def read_runs(paths: Sequence[PathName]) -> list[Run]:
    """In an order that does not depend on the files' names."""
    if not paths:
        raise InputError("no run file was given")
    runs = []
    for path in paths:
        with open_run(path) as run:
            sample = run.sample(min(run.places, default=0))  # before the rest, since it may open the file anew
            runs.append(Run(Path(path), run.header, run.complete, run.timing, sample, run.missing))
    for first, second in combinations(runs, 2):
        if reason := _obstacle(first, second, is_campaign(runs)):
            raise InputError(f"{first.path} and {second.path} cannot be pooled: {reason}")
    return sorted(runs, key=lambda run: (run.disorder_seed or 0, run.header.input.seed))


def is_campaign(runs: Sequence[Run]) -> bool:
    return any(run.header.input.samples > 1 for run in runs)


def shared_kinds(runs: Sequence[Run]) -> list[str]:
    """The kinds of tally that all of these runs have, from the plain one on."""
    return [kind for kind in runs[0].tallies if all(kind in run.tallies for run in runs)]


def hamiltonian(header: Header) -> dict[str, Any]:
    """What defines the system, but for its draw of the disorder."""
    spec = header.input.model
    left_out = spec.incidental + ("samples", "disorder_seed") * spec.disordered
    model = header.input.to_dict()["model"] | spec.spelt_alike()
    return {key: value for key, value in model.items() if key not in left_out} | {"kind": model["kind"].split(":")[-1]}


def differences(one: dict[str, Any], other: dict[str, Any]) -> list[str]:
    return sorted(key for key in one.keys() | other.keys() if one.get(key) != other.get(key))


def unlike_units(first: Run, second: Run) -> str | None:
    one, other = (run.header.input.model.unit_name or "unset" for run in (first, second))
    return None if one == other else f"model.units is {one} in the first and {other} in the second"


def _obstacle(first: Run, second: Run, campaign: bool) -> str | None:
    if reason := unlike_units(first, second):
        return reason
    if first.model.path != second.model.path:
        return "their ladders follow different paths, with another ladder.parameter, temperature or stiffness"
    one, other = (hamiltonian(run.header) for run in (first, second))
    if keys := differences(one, other):
        return (
            f"they describe different systems, with model.{keys[0]} = {one.get(keys[0])} and {other.get(keys[0])}; "
            "mpt compare sets such runs side by side"
        )
    if ("overlap" in first.tallies) != ("overlap" in second.tallies):
        return "only one has overlaps (run.copies)"
    if first.header.system.differs_from(second.header.system):
        return "they describe different systems, with another graph or model source"
    if campaign:
        shared = first.disorder_seed == second.disorder_seed
        return f"they share disorder_seed {first.disorder_seed}, so samples would count twice" if shared else None
    if first.disorder_seed != second.disorder_seed:
        return (
            "they describe different systems, with different disorder; give them one model.disorder_seed, "
            "or use model.samples for a disorder average"
        )
    if first.header.input.seed == second.header.input.seed:
        return f"they share the seed {first.header.input.seed}, so they are not independent"
    return None
