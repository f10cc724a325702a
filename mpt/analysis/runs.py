"""The run files to analyse, and whether they can be pooled."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from mpt.arrays import Floats
from mpt.config.model import IsingSpec
from mpt.errors import InputError
from mpt.models.base import Shapes
from mpt.runfile import open_run
from mpt.runfile.records import Header, Sample

# Keys of [model] that leave the Hamiltonian alone, or that the fingerprint stands for.
_INCIDENTAL = {"start", "kernel", "samples", "disorder_seed", "graph", "repeated_edges", "size"}


@dataclass(frozen=True)
class Run:
    """One file, with the first of its samples."""

    path: Path
    header: Header
    complete: bool
    timing: dict[str, float]
    first: Sample | None
    missing: list[Path]  # a campaign's side files

    @property
    def ladder(self) -> Floats:
        assert self.header.temperatures is not None
        return self.header.temperatures

    @property
    def sweeps_per_round(self) -> int:
        return self.header.input.run.sweeps_per_round

    @property
    def tallies(self) -> dict[str, Shapes]:
        return self.header.system.tallies(self.header.input.run.copies)

    @property
    def disorder_seed(self) -> int | None:
        model = self.header.input.model
        return model.disorder_seed if isinstance(model, IsingSpec) and model.disordered else None


def read_runs(paths: Sequence[str | os.PathLike[str]]) -> list[Run]:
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
    """What defines the system, but for an Ising model's size and its draw of the disorder."""
    model: dict[str, Any] = header.input.to_dict()["model"]
    if isinstance(header.input.model, IsingSpec):
        return {key: value for key, value in model.items() if key not in _INCIDENTAL}
    return model | {"kind": model["kind"].rpartition(":")[2]}


def differences(one: dict[str, Any], other: dict[str, Any]) -> list[str]:
    return sorted(key for key in one.keys() | other.keys() if one.get(key) != other.get(key))


def _obstacle(first: Run, second: Run, campaign: bool) -> str | None:
    one, other = (hamiltonian(run.header) | _size(run.header) for run in (first, second))
    for key in differences(one, other):
        return (
            f"they describe different systems, with model.{key} = {one.get(key)} and {other.get(key)}; "
            "mpt compare sets such runs side by side"
        )
    if ("overlap" in first.tallies) != ("overlap" in second.tallies):
        return "only one has overlaps (run.copies)"
    if replace(first.header.system, connected={}) != replace(second.header.system, connected={}):  # format 1 has none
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


def _size(header: Header) -> dict[str, Any]:
    model = header.input.model
    return {"size": list(model.lengths)} if isinstance(model, IsingSpec) and model.lattice else {}
