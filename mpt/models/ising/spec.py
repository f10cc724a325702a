"""`kind = "ising"`: its files, disorder, exact results and exports."""

import dataclasses
import math
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, Self

import numpy as np
from msgspec.structs import replace

from mpt.errors import InputError
from mpt.kernels.arrays import Array, Floats
from mpt.ladders import Thermo
from mpt.lattices.cells import hypercubic, one_way
from mpt.lattices.displacements import Displacements
from mpt.lattices.graph import Graph, format_graph, graph_from_matrix, read_graph
from mpt.lattices.graph_list import is_list, one_of
from mpt.lattices.lattice import Lattice
from mpt.lattices.symmetry import symmetries
from mpt.models.base import Arrays, InfiniteTemperature, System
from mpt.models.ising import exact
from mpt.models.ising.cumulants import energy_cumulants, energy_variance, has_too_many_loops
from mpt.models.ising.disorder import draw, hamiltonian
from mpt.models.ising.graph_list import GraphListIsing
from mpt.models.ising.ground import mean_couplings
from mpt.models.ising.model import CompleteIsing, GraphIsing, LatticeIsing
from mpt.models.ising.table import IsingTable
from mpt.models.model import BatchModel, ModelSpec


class IsingSpec(IsingTable, frozen=True, kw_only=True):
    incidental, size_keys = ("start", "kernel", "repeated_edges"), ("size",)
    fingerprinted = "the edges in model.graph have changed"

    def table(self) -> dict[str, Any]:
        return ModelSpec.table(self) | ({} if self.graph is None or self.graph_files else {"graph": "python:matrix"})

    def spelt_alike(self) -> dict[str, Any]:
        if not self.has_geometry:
            return {} if self.lattice else {"graph": "a graph"}
        boundary = ["periodic" if periodic else "open" for periodic in self.geometry.periodic]
        return {"size": list(self.lengths), "boundary": boundary}

    def located(self, locate: Callable[[Any], str]) -> Self:
        paths = [*map(locate, self.graph_files)]
        return replace(self, graph=paths if len(paths) > 1 else paths[0]) if paths else self

    def files(self) -> Iterable[Any]:
        return self.graph_files

    def resized(self, size: int | tuple[int, ...]) -> Self:
        if self.graph is not None:
            return ModelSpec.resized(self, size)
        if self.has_geometry and isinstance(size, int):  # a thin film stays as thin
            size = tuple(
                size if ring else min(size, n) for n, ring in zip(self.lengths, self.geometry.periodic, strict=True)
            )
        try:
            return replace(self, size=size, order_vector=None)
        except InputError as error:
            raise InputError(str(error).replace("model.size", "ladder.pilot_size")) from None

    def build(self, kept: Arrays | None = None) -> BatchModel:
        if self.graph is None:
            return LatticeIsing(self) if self.has_geometry else CompleteIsing(self)
        if len(files := self.graph_files) > 1:
            return GraphListIsing(self, kept)
        graph = read_graph(Path(files[0]), self.repeated_edges) if files else graph_from_matrix(self.graph)
        return GraphIsing(self, graph.numbered_like(Graph.from_arrays(kept)) if kept and not is_list(kept) else graph)

    def draw_disorder(self, random: np.random.Generator) -> Arrays:
        return draw(self, random) if self.graph is None else {}

    def exact(self, infinite: bool = False) -> Thermo | None:
        if not (self.has_geometry and self.whole) or self.disordered or len(set(self.kinds)) > 1:
            return None
        lattice, coupling = self.geometry, self.kinds[0].strength
        # However a cell spells them, the bonds decide.
        bonds = sorted(map(one_way, lattice.cell.bonds)) if lattice.basis == 1 else []
        if bonds == sorted(hypercubic(2).bonds) and coupling and not self.field:
            rows, columns = self.lengths
            return exact.onsager(lattice.sites, coupling) if infinite else exact.square((rows, columns), coupling)
        is_chain = bonds == hypercubic(1).bonds and not infinite
        return exact.chain(lattice.sites, coupling, self.field) if is_chain else None

    def infinite_temperature(self, system: System, definition: Arrays, disorder: Arrays) -> InfiniteTemperature:
        log_states = math.log(2) * int(disorder["present"].sum() if "present" in disorder else system.sites)
        if self.sign:
            graph = Graph.from_arrays(definition)
            terms = graph.edges, -self.sign * graph.weights, self.field - self.sign * graph.fields
            return InfiniteTemperature(log_states, energy_cumulants(graph.sites, *terms))
        part = self
        if self.has_geometry and not self.disordered:  # once no loop of four bonds winds round, all cells are alike
            lattice = self.geometry
            longest = np.where(lattice.periodic, 4 * lattice.reach + 1, lattice.lengths)
            part = replace(self, size=tuple(np.minimum(longest, lattice.lengths).tolist()), order_vector=None)
        bonded, (couplings, fields, _) = part.bonded, hamiltonian(part, disorder)
        doubled = self.has_geometry and min(self.lengths) <= 2 * self.geometry.reach
        if has_too_many_loops(bonded.sites, bonded.bonds) and not doubled:
            cumulants: tuple[float, ...] = 0.0, energy_variance(bonded.sites, bonded.bonds, couplings, fields)
        else:
            cumulants = energy_cumulants(bonded.sites, bonded.edges(), couplings, fields)
        return InfiniteTemperature(log_states, tuple(each * system.sites / bonded.sites for each in cumulants))

    def identity_excess(self, means: Arrays, temperatures: Floats, system: System) -> Floats | None:
        """The bonds' energy less what the link overlap implies: Katzgraber, Palassini and Young, PRB 63, 184422.

        It needs Gaussian bonds of one width and in a fixed number, and an energy whose field term is measured.
        """
        if "link_overlap" not in means or self.distributions != {"gaussian"} or self.dilution or self.random_fields:
            return None
        if len(kinds := {(kind.strength**2, kind.distribution) for kind in self.kinds}) > 1:
            return None
        bonds = sum(self.geometry.bond_counts()) if self.has_geometry else self.bonded.bonds
        bond_energy = means["energy"] + self.field * means.get("magnetization", 0)
        return bond_energy + kinds.pop()[0] * bonds / system.sites * (1 - means["link_overlap"]) / temperatures

    @property
    def orders_magnetically(self) -> bool:
        return bool(self.order_vector) or not self.distributions or bool(mean_couplings(self).any())

    def definition_of(self, sample: int, definition: Arrays) -> Arrays:
        return one_of(definition, sample) if is_list(definition) else definition

    def spin_lattice(self) -> Lattice | None:
        return self.geometry if self.has_geometry else None

    def displacements(self) -> Displacements:
        lattice, plain = self.geometry, self.whole and not self.disordered
        return Displacements(lattice, symmetries(lattice.cell, self.acting_kinds) if plain else [])

    def drawn_spins(self, packed: Arrays, disorder: Arrays) -> Array:
        down = np.unpackbits(packed["down"], count=self.geometry.sites).view(np.int8)
        return (1 - 2 * down) * disorder.get("present", 1)

    def state_text(self, state: Arrays, facts: dict[str, Any], definition: Arrays, minimise: bool) -> str:
        spins = state["spins"].ravel().tolist()
        sites = range(len(spins)) if self.graph is None else Graph.from_arrays(definition).names()
        if self.samples > 1 and self.sign == 1 and not self.field and not definition["fields"].any():
            ends = state["spins"][definition["edges"]]
            facts = facts | {"cut": f"{definition['weights'][ends[:, 0] != ends[:, 1]].sum():.15g}"}
        rows = (f"{site} {spin:.0f}\n" for site, spin in zip(sites, spins, strict=True))
        return "".join([*(f"# {name} = {value}\n" for name, value in facts.items()), "# site spin\n", *rows])

    def couplings_text(self, definition: Arrays, disorder: Callable[[], Arrays]) -> str:
        """An edge list that `model.graph` reads back, with the `sign` that its first line gives."""
        if self.sign:
            graph = Graph.from_arrays(definition)
            graph = dataclasses.replace(graph, fields=graph.fields - self.sign * self.field)
        else:
            bonded, (couplings, fields, _) = self.bonded, hamiltonian(self, disorder() if self.disordered else {})
            there = np.broadcast_to(self.whole or couplings != 0, bonded.bonds)
            # A short axis has two bonds between the same sites, and an edge list may name them once.
            edges, edge_of_bond = np.unique(np.sort(bonded.edges()[there], axis=1), axis=0, return_inverse=True)
            weights = np.bincount(edge_of_bond, np.broadcast_to(couplings, bonded.bonds)[there]).astype(float)
            graph = Graph(bonded.sites, edges, weights, np.full(bonded.sites, fields, float), 0)
        return f"# sign = {self.sign or -1}\n{format_graph(graph)}"
