"""A model as the rest of mpt sees it: the object in the registry, and the sampler that it builds."""

from __future__ import annotations

import math
import reprlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from contextlib import AbstractContextManager, nullcontext
from functools import cached_property
from typing import Annotated, Any, ClassVar, Protocol, Self

import numpy as np
from msgspec import Meta
from msgspec.structs import asdict, replace
from numpy.random import SeedSequence

from mpt.errors import InputError
from mpt.files.spec import Spec, convert, to_plain
from mpt.kernels.arrays import Array, Floats, Ints
from mpt.kernels.seeds import Purpose, seed_for
from mpt.ladders import PilotResult, Thermo
from mpt.ladders.path import Field, Path, Temperature
from mpt.ladders.spec import LadderTable
from mpt.lattices.displacements import Displacements
from mpt.lattices.lattice import Lattice
from mpt.models.base import SWEEP, Arrays, Batch, Comparison, InfiniteTemperature, Replicas, Start, System, width
from mpt.parallel.team import Team

Seed = Annotated[int, Meta(ge=0)]
_TAKEN_BY = {
    "temperature": "an energy, and a posterior has its own ladder; leave out [ladder]",
    "field": "Ising, XY or Heisenberg spins",
    "umbrella": "a model of your own that names a coordinate",
    "beta": "an mpt.Posterior",
}


class ModelSpec(Spec, frozen=True, kw_only=True):
    """A `[model]` table, with all that is particular to its model. Only `resolved` and `build` may load code."""

    kind: Any
    samples: Annotated[int, Meta(ge=1, le=10**6)] = 1
    disorder_seed: Seed | None = None
    _path: Any = Temperature()  # no key: the ladder's, which `along` sets

    paths: ClassVar[tuple[type[Path], ...]] = (Temperature,)
    closed: ClassVar = True  # whether mpt knows all of its keys, and all the files that it reads
    incidental: ClassVar[tuple[str, ...]] = ()  # keys that leave the Hamiltonian alone
    size_keys: ClassVar[tuple[str, ...] | None] = ()  # None if only its author knows them
    fingerprinted: ClassVar = ""  # what it means if `System.fingerprint` differs

    @classmethod
    def from_table(cls, values: Mapping[str, Any]) -> Self:
        return convert(values, cls, "model")

    def table(self) -> dict[str, Any]:
        """What `from_table` takes back. A Python object is replaced by a name."""
        left_out = "_path", *["samples"] * (not self.disordered)
        return {key: value for key, value in asdict(self).items() if key not in left_out}

    @property
    def path(self) -> Path:
        return self._path

    def along(self, path: Path) -> Self:
        """For rungs that differ in this way."""
        if not isinstance(path, self.paths):
            raise InputError(f"ladder.parameter = {path.parameter!r} needs {_TAKEN_BY[path.parameter]}")
        return self if path == self._path else replace(self, _path=path)

    def spelt_alike(self) -> dict[str, Any]:
        """The keys of `table` that can be spelt in several ways, such as paths, in the one way that is compared."""
        return {}

    def located(self, locate: Callable[[Any], str]) -> Self:
        """With `locate` applied to its paths."""
        return self

    def completed(self) -> tuple[Self, list[str]]:
        """Once located: with the keys that its files stand for, and what the user should know of those."""
        return self, []

    def default_range(self) -> tuple[float, float, str] | None:
        """The ends of a ladder for an input that gives none, and what they rest on."""
        return None

    def files(self) -> Iterable[Any]:
        """Values among which are the paths of all the files that it reads."""
        return ()

    def resolved(self, seed: int) -> Self:
        """With the defaults that depend on other keys filled in."""
        if self.samples > 1 and not self.disordered:
            raise InputError(f"model.samples needs disorder, and model.kind = {self.table()['kind']!r} has none")
        return replace(self, disorder_seed=seed) if self.disordered and self.disorder_seed is None else self

    def resized(self, size: int | tuple[int, ...]) -> Self:
        raise InputError("ladder.pilot_size needs a model on a lattice")

    def build(self, kept: Arrays | None = None) -> BatchModel:
        """`kept` is the model's `definition` in a run file that is to be continued."""
        raise NotImplementedError

    @property
    def energy_unit(self) -> float:
        """k_B, in the input's own units. Runs and their files count energies in this, so that β is 1/T."""
        return 1.0

    @property
    def unit_name(self) -> str | None:
        """Of the input's energies, if its temperatures are in kelvins."""
        return None

    def hamiltonian_text(self, definition: Arrays) -> str:
        """A few short lines with its terms, their values and its conventions. `definition` is as in a run file."""
        keys = {key: value for key, value in self.table().items() if key not in ModelSpec.__struct_fields__}
        return named_energy(self.table()["kind"], keys)

    @property
    def run_defaults(self) -> dict[str, Any]:
        """Where keys of `[run]` suit it better than their usual values."""
        return {}

    @property
    def disordered(self) -> bool:
        return False

    def is_glass(self, definition: Arrays) -> bool:
        """Whether its bonds are irregular and compete, so that its cold states lie in many separate valleys."""
        return False

    def draw_disorder(self, random: np.random.Generator) -> Arrays:
        raise NotImplementedError

    def exact(self, infinite: bool = False) -> Thermo | None:
        """Its exact thermodynamics; or those of the infinite system, scaled to its sites."""
        return None

    def infinite_temperature(self, system: System, definition: Arrays, disorder: Arrays) -> InfiniteTemperature | None:
        """What anchors the entropy of the sample with this disorder; None if its states can't be counted."""
        return system.infinite_temperature

    def identity_excess(self, means: Arrays, temperatures: Floats, system: System) -> Floats | None:
        """From each sample's means, a quantity whose average over disorder is zero in equilibrium."""
        return None

    @property
    def orders_magnetically(self) -> bool:
        """Whether its magnetisation can show a transition."""
        return True

    def spin_lattice(self) -> Lattice | None:
        """The lattice that its spins stand on. With one it has S(q), pictures and the next two methods."""
        return None

    def displacements(self) -> Displacements:
        """Grouped by the symmetries that every sample has."""
        raise NotImplementedError

    def drawn_spins(self, packed: Arrays, disorder: Arrays) -> Array:
        """From a configuration as a checkpoint holds it: 1 or -1 for each site, or a unit vector; 0 if it is empty."""
        raise NotImplementedError

    def definition_of(self, sample: int, definition: Arrays) -> Arrays:
        """The part of a run file's `definition` that the exports of one sample need."""
        return definition

    def state_text(
        self, state: Arrays, facts: dict[str, Any], definition: Arrays, disorder: Arrays, minimise: bool
    ) -> str:
        """A configuration, and these facts about it, for other programs."""
        lines = [f"# {name} = {value}" for name, value in facts.items()]
        for name, values in state.items():
            lines.append(f"# {name}, shape {values.shape}")
            rows = values.reshape(-1, values.shape[-1] if values.ndim > 1 else 1)
            lines += [" ".join(f"{value:.17g}" for value in row) for row in rows.tolist()]
        return "\n".join([*lines, ""])

    def couplings_text(self, definition: Arrays, disorder: Callable[[], Arrays]) -> str | None:
        return self.state_text(disorder(), {}, definition, {}, False) if self.disordered else None


def named_energy(kind: str, parameters: dict[str, Any]) -> str:
    """For a model whose formula only its code knows."""
    given = [f"{key} = {reprlib.repr(value)}" for key, value in to_plain(parameters).items()]
    return f"H = the energy of {kind}{', with ' * bool(given)}{', '.join(given)}; k_B = 1"


class OwnPilot(Protocol):
    """Once it has finished, the model's `definition` has what it found."""

    @property
    def finished(self) -> bool: ...

    @property
    def share_done(self) -> float: ...

    def epoch(self) -> None: ...

    def arrays(self) -> Arrays: ...

    def restore(self, arrays: Arrays) -> None: ...

    def result(self) -> PilotResult: ...


class BatchModel(ABC):
    """A model that moves many replicas in one call. Making one is cheap: the work starts in `batch`."""

    spec: ModelSpec
    system: System
    local_moves: tuple[str, ...] = (SWEEP,)
    cluster_kernels: tuple[tuple[str, int], ...] = ()  # if it has cluster moves: as in `kernel_versions`
    pair_kernels: tuple[tuple[str, int], ...] = ()  # likewise, if it has Houdayer moves
    fast = False  # whether a move takes a nanosecond or so, and not a hundred
    step_size: float | None = None  # where tuning starts, for a model whose moves have a size
    max_step_size = math.inf
    notes: tuple[str, ...] = ()  # what the user should know of how the model's files were read
    weakest_coupling = 0.0  # no change in energy that matters is much smaller than this, however cold the rung
    # The starts of control replicas, each with the most entropy that a trap reached from it can gain.
    other_starts: Mapping[Start, float] = {Start.HEATED: math.inf, Start.COOLED: math.inf}
    landmark_count = 0
    keeps_draws = False  # whether the last rung's measurements are kept one by one
    sweep_nanoseconds: float  # on a lattice: about the least that one replica's sweep takes, on any processor
    state_bytes: int  # about the size of one replica's state
    configuration_bytes: int
    disorder_bytes = 0
    cluster_bytes = 0  # that cluster moves add to `memory`

    @abstractmethod
    def batch(self, replicas: Replicas) -> Batch:
        """These replicas in their initial states."""

    @abstractmethod
    def kernel_versions(self, local: str) -> dict[str, int]:
        """The kernels that move this model, by name, and a version of how each uses its random numbers.

        Raise a version whenever a saved state would go on to other bits. Run files record them.
        """

    def check_moves(self, clusters: str, overrelaxation: int | str) -> None:
        """Refuse values of these keys of `[run]` that ask for a move which it lacks."""
        if clusters not in ("auto", "none") and not self.cluster_kernels:
            raise InputError(f"run.clusters = {clusters!r} needs a model with cluster moves")
        if overrelaxation not in ("auto", 0):
            raise InputError("run.overrelaxation needs model.kind = 'xy' or 'heisenberg'")

    def pairs_pay(self, coldest: float) -> bool:
        """Whether Houdayer moves pay on a ladder that reaches down to this temperature."""
        return False

    def memory(self, replicas: int) -> int:
        """About the most bytes that a batch of this many replicas needs."""
        return (replicas + 4) * self.state_bytes + 2 * self.disorder_bytes

    def replicas(
        self, seeds: list[Any], disorder: Arrays, ladder: Floats, rungs: Ints, words: int = 0, local: str = SWEEP
    ) -> Replicas:
        """At these rungs of a ladder, with room for this many words to compare."""
        values = np.zeros((len(seeds), 1 + width(self.system.observables) + words))
        tuned, path = (np.full(len(ladder), self.step_size or 0.0), np.zeros(len(ladder), np.int64)), self.spec.path
        fields = ladder / self.spec.energy_unit if isinstance(path, Field) else np.zeros(len(ladder))
        return Replicas(
            seeds, disorder, ladder, 1 / path.temperatures(ladder), fields, rungs, values, *tuned, words > 0, local
        )

    def disorder(self, sample: int) -> Arrays:
        """One sample's random couplings."""
        if not self.spec.disordered:
            return {}
        seed = seed_for(self.spec.disorder_seed or 0, Purpose.DISORDER, self.system.sites, sample)
        return self.spec.draw_disorder(np.random.default_rng(seed))

    @cached_property
    def displacements(self) -> Displacements:
        return self.spec.displacements()

    def for_sample(self, sample: int) -> BatchModel:
        """The model that runs one sample, where samples differ by more than their `disorder`."""
        return self

    def definition(self) -> Arrays:
        """Arrays that a run file keeps beside the input to define the model, such as a graph's edges."""
        return {}

    def annealing(self, team: Team, seed: SeedSequence, stops: Floats, spec: LadderTable) -> OwnPilot | None:
        """The pilot of a model that places its own rungs, with one at each of `stops`."""
        return None

    def landmarks(self, configuration: Arrays) -> Array:
        """`landmark_count` numbers that tell traps apart where the observables hardly do."""
        raise NotImplementedError

    def blame(self) -> AbstractContextManager[None]:
        """Surrounds every call into a batch, so that a model can put its exceptions into its own words."""
        return nullcontext()

    def comparer(self, disorder: Arrays) -> Comparison:
        """For one sample of a model with overlaps."""
        raise NotImplementedError
