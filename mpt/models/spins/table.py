"""The keys of `[model]` that all spins have, and the rules between them."""

import math
import os
from collections.abc import Mapping
from functools import cached_property
from typing import Annotated, Any, Literal, Self

import numpy as np
from msgspec import Meta
from msgspec.structs import replace
from scipy import constants

from mpt.errors import InputError
from mpt.files.spec import Spec, convert, lower_keys
from mpt.kernels.arrays import Floats, Ints
from mpt.ladders.path import Field, Temperature
from mpt.lattices.cells import CELLS
from mpt.lattices.complete import Complete
from mpt.lattices.graph import Graph
from mpt.lattices.keys import (
    Boundary,
    CellTable,
    Distribution,
    Energy,
    Row,
    Size,
    complete_of,
    lattice_of,
    refuse_loops,
    with_shells,
)
from mpt.lattices.lattice import Lattice
from mpt.lattices.modes import Modes
from mpt.lattices.symmetry import symmetries
from mpt.lattices.waves import star
from mpt.models.model import ModelSpec
from mpt.models.spins.kinds import Kind, kind_of, shells_of

BOLTZMANN = 1000 * constants.k / constants.e  # in meV/K

Strength = Annotated[float, Meta(ge=0, le=1e30)]
WaveNumber = Annotated[float, Meta(ge=-1000, le=1000)]


class RandomField(Spec, frozen=True):
    strength: Strength  # the standard deviation
    distribution: Distribution = "gaussian"


class SpinTable(ModelSpec, frozen=True, kw_only=True, dict=True):
    tb2j_cutoff: Annotated[float, Meta(gt=0)] | None = None  # in Å
    tb2j_terms: tuple[Literal["DMI", "J_ani"], ...] | None = None
    tb2j: str | None = None
    lattice: Literal[*CELLS, "complete"] | None = None  # type: ignore[valid-type]
    cell: CellTable | None = None
    size: Size | None = None
    boundary: Boundary | None = None
    # A number or a word; a matrix; or a list of these, by shell.
    coupling: Energy | Distribution | tuple[Energy | Distribution | tuple[Energy | Row, ...], ...] | None = None
    negative_share: Annotated[float, Meta(ge=0, le=1)] | None = None
    field: Energy = 0.0
    random_field: Strength | RandomField | None = None
    dilution: Annotated[float, Meta(ge=0, lt=1)] | None = None
    order_vector: tuple[WaveNumber, ...] | None = None
    graph: Any = None  # a path, a list of paths, or from Python a matrix
    sign: Literal[1, -1] | None = None
    repeated_edges: Literal["sum", "mean", "first"] | None = None
    start: Literal["ordered", "random"] | None = None
    units: Literal["meV"] | None = None

    paths = Temperature, Field

    @classmethod
    def from_table(cls, values: Mapping[str, Any]) -> Self:
        values = lower_keys(values, "model.")
        return convert({"samples": len(_paths(values.get("graph"))) or 1} | values, cls, "model")

    def __post_init__(self) -> None:
        self._check_tb2j()
        if self.scans_field and self.uniform_field:
            direction = ", or give only its direction there, as a list" * (self.components > 1)
            raise InputError(f"ladder.parameter = 'field' sets the field; leave out model.field{direction}")
        if self.tb2j and not self.cell:  # the rest waits until the file is read
            return
        if self.graph is None:
            self._check_lattice()
        else:
            self._check_graph()
        if self.order_vector is not None and not self.has_geometry:
            raise InputError("model.order_vector needs a lattice whose sites have positions")
        _ = self.order_vectors  # refuses one that does not fit
        if self.repeated_edges and not self.graph_files:
            raise InputError("model.repeated_edges needs a file as model.graph")
        if self.negative_share is not None and "bimodal" not in self.distributions:
            raise InputError("model.negative_share needs model.coupling = 'bimodal'")
        if self.samples > 1 and not self.disordered:
            raise InputError(
                "model.samples needs disorder: a random model.coupling, random_field, dilution or a list of graphs"
            )

    def _check_tb2j(self) -> None:
        for key in ("lattice", "coupling", "graph") if self.tb2j else ():
            if getattr(self, key) is not None:
                raise InputError(f"model.tb2j replaces model.{key}; give one or the other")
        for key in () if self.tb2j else ("tb2j_cutoff", "tb2j_terms"):
            if getattr(self, key) is not None:
                raise InputError(f"model.{key} needs model.tb2j")
        if self.tb2j and self.size is None:
            raise InputError("model.size is required")
        if self.tb2j_terms and self.components != 3:
            raise InputError("model.tb2j_terms needs model.kind = 'heisenberg'")

    def _check_graph(self) -> None:
        for key in "lattice", "cell", "size", "coupling":
            if getattr(self, key) is not None:
                raise InputError(f"model.graph replaces model.{key}; give one or the other")
        for key in "boundary", "dilution", "random_field":
            if getattr(self, key) is not None:
                raise InputError(f"model.{key} needs a lattice; a graph's file gives all of its bonds and fields")
        if len(self.graph_files) > 1 and self.samples != len(self.graph_files):
            raise InputError(f"model.samples is the number of files in model.graph, {len(self.graph_files):,}")
        if self.sign is None:
            raise InputError(
                "model.sign is required with a graph: H = sign * (sum w_ij s_i s_j + sum w_ii s_i), "
                "so 1 for max-cut and dimod, and -1 where positive weights are ferromagnetic"
            )

    def _check_lattice(self) -> None:
        if self.sign is not None:
            raise InputError("model.sign needs model.graph; on a lattice give model.coupling a sign")
        if self.cell and (self.lattice or not isinstance(self.coupling, str | None)):
            key = "lattice" if self.lattice else "coupling"
            raise InputError(f"model.cell replaces model.{key}; give one or the other")
        if not (self.lattice or self.cell):
            raise InputError("model.lattice is required, or else model.cell or model.graph")
        if self.size is None:
            raise InputError("model.size is required")
        if self.has_geometry:
            refuse_loops(self.geometry)
        elif shells_of(self.coupling, self.components) != [self.coupling]:
            raise InputError("a complete lattice has no shells of neighbours, so model.coupling cannot be a list")
        else:
            complete_of(self.size, self.boundary)

    @property
    def components(self) -> int:
        """Of a spin."""
        return 1

    def easy_share(self, temperature: float) -> float:
        """The mean square of a lone spin's largest component."""
        return 1 / self.components

    @property
    def energy_unit(self) -> float:
        return BOLTZMANN if self.units else 1.0

    @property
    def uniform_field(self) -> float:
        """Along the field's own axis. Like all energies that follow from the keys, it is in `energy_unit`."""
        return self.field / self.energy_unit

    @property
    def scans_field(self) -> bool:
        """Whether each rung brings its own. Then `uniform_field` is zero."""
        return isinstance(self.path, Field)

    @property
    def has_field(self) -> bool:
        """A uniform one."""
        return self.scans_field or self.uniform_field != 0

    def graph_terms(self, graph: Graph) -> tuple[Floats, Floats]:
        """Its couplings and fields, with the signs of `Hamiltonian`."""
        assert self.sign
        factor = -self.sign / self.energy_unit
        return factor * graph.weights, self.uniform_field + factor * graph.fields

    @property
    def graph_files(self) -> list[Any]:
        return _paths(self.graph)

    @property
    def has_geometry(self) -> bool:
        return self.graph is None and self.lattice != "complete"

    @property
    def geometry(self) -> Lattice:
        return self._bonds[0]

    @property
    def lengths(self) -> tuple[int, ...]:
        """A lattice's unit cells along each axis."""
        return self.geometry.lengths

    @property
    def bonded(self) -> Lattice | Complete:
        """The sites and bonds of any model but a graph."""
        return Complete(self.size) if self.lattice == "complete" and isinstance(self.size, int) else self.geometry

    @property
    def kinds(self) -> list[Kind]:
        """For each bond of the cell. A complete lattice has one kind, scaled to keep the energy extensive."""
        if self.has_geometry:
            return self._bonds[1]
        kind, sites = self._kind(self.coupling, "coupling"), self.bonded.sites
        return [kind._replace(strength=kind.strength / (math.sqrt(sites) if kind.distribution else sites))]

    def _kind(self, coupling: Any, key: str) -> Kind:
        kind = kind_of(coupling, self.components, f"model.{key}", has_sense=self.cell is not None)
        return kind._replace(strength=kind.strength / self.energy_unit)

    @cached_property
    def _bonds(self) -> tuple[Lattice, list[Kind]]:
        assert self.size is not None
        lattice = lattice_of(self.cell or str(self.lattice), self.size, self.boundary)
        if self.cell:
            kinds = [self._kind(bond.coupling, f"cell.bonds[{n}].coupling") for n, bond in enumerate(self.cell.bonds)]
            shared = self.coupling if isinstance(self.coupling, str) else None
            return lattice, [kind._replace(distribution=kind.distribution or shared) for kind in kinds]
        kinds = [self._kind(coupling, "coupling") for coupling in shells_of(self.coupling, self.components)]
        wanted = [kind.strength != 0 for kind in kinds]
        try:
            lattice, shells = with_shells(lattice, wanted if any(wanted) else [True][: len(wanted)])
        except InputError as error:
            raise InputError(f"model.coupling: {error}") from None
        return lattice, [kinds[shell] for shell in shells]

    @cached_property
    def symmetries(self) -> list[Ints]:
        """Of the infinite lattice with its couplings. A bond that differs from its reverse may spoil any."""
        if any(kind.has_sense for kind in self.kinds):
            return []
        return symmetries(self.geometry.cell, [kind if kind.strength else None for kind in self.kinds])

    @property
    def order_vectors(self) -> list[Floats]:
        """`order_vector` and its symmetric partners."""
        if (vector := self.order_vector) is None:
            return []
        rough = self.tb2j and len(vector) == len(self.lengths)  # its equivalent bonds differ in their last digits
        return [
            *star(self.geometry, self.modes.near_symmetries(np.array(vector)) if rough else self.symmetries, vector)
        ]

    @property
    def shapes(self) -> Floats:
        """The matrix that each kind's strength multiplies; 1 × 1 if all couplings are numbers."""
        unit = np.eye(self.components if any(kind.matrix for kind in self.kinds) else 1)
        return np.array([kind.matrix or unit for kind in self.kinds])

    @property
    def modes(self) -> Modes:
        return Modes(self.geometry.cell, self.shapes * np.reshape([kind.strength for kind in self.kinds], (-1, 1, 1)))

    @property
    def magnitude(self) -> float | None:
        """The size of every coupling that is not zero, if they all have one."""
        sizes = {abs(kind.strength) for kind in self.kinds if kind.strength} or {0.0}
        return sizes.pop() if len(sizes) == 1 and "gaussian" not in self.distributions else None

    @property
    def whole(self) -> bool:
        """Whether no open edge or empty site removes a bond."""
        return not self.dilution and (not self.has_geometry or all(self.geometry.periodic))

    @property
    def distributions(self) -> set[str]:
        """Of the bonds that are random."""
        return {kind.distribution for kind in self.kinds if kind.distribution} if self.graph is None else set()

    @property
    def random_fields(self) -> RandomField | None:
        given = self.random_field
        given = given if isinstance(given, RandomField) else RandomField(given or 0.0)
        return replace(given, strength=given.strength / self.energy_unit) if given.strength else None

    @property
    def disordered(self) -> bool:
        return bool(self.distributions or self.dilution or self.random_fields or len(self.graph_files) > 1)

    def resolved(self, seed: int) -> Self:
        coupling = 1.0 if self.lattice and self.coupling is None else self.coupling
        share = 0.5 if "bimodal" in self.distributions and self.negative_share is None else self.negative_share
        drawn_from = self.disorder_seed if len(self.graph_files) < 2 else 0  # no seed gives other samples
        return ModelSpec.resolved(
            replace(self, coupling=coupling, negative_share=share, disorder_seed=drawn_from), seed
        )


def _paths(graph: Any) -> list[Any]:
    entries = graph if isinstance(graph, list | tuple) else [graph]
    paths = [entry for entry in entries if isinstance(entry, str | os.PathLike)]
    if not entries or 0 < len(paths) < len(entries):
        raise InputError("model.graph must be a file, a list of files or a matrix")
    return paths
