"""What a model of any spins does with its files, its size, its disorder and its couplings."""

import dataclasses
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, Self

import numpy as np
from msgspec.structs import replace

from mpt.errors import InputError
from mpt.kernels.arrays import Floats
from mpt.lattices.displacements import Displacements
from mpt.lattices.graph import Graph, format_graph, graph_from_matrix, read_graph
from mpt.lattices.graph_list import is_list, one_of
from mpt.lattices.lattice import Lattice
from mpt.models.base import Arrays, System
from mpt.models.model import ModelSpec
from mpt.models.spins.disorder import draw, hamiltonian
from mpt.models.spins.graph_list import GraphListMagnet
from mpt.models.spins.ground import mean_couplings
from mpt.models.spins.magnet import GraphMagnet, LatticeMagnet, Magnet
from mpt.models.spins.mean_field import temperature_range
from mpt.models.spins.table import SpinTable
from mpt.models.spins.tb2j import summary, with_tb2j
from mpt.models.spins.text import spins_text


class SpinSpec(SpinTable, frozen=True, kw_only=True):
    incidental, size_keys = ("start", "kernel", "repeated_edges"), ("size",)
    fingerprinted = "the edges in model.graph have changed"

    def table(self) -> dict[str, Any]:
        return ModelSpec.table(self) | ({} if self.graph is None or self.graph_files else {"graph": "python:matrix"})

    def spelt_alike(self) -> dict[str, Any]:
        if not self.has_geometry:
            return {} if self.lattice else {"graph": "a graph"}
        boundary = ["periodic" if periodic else "open" for periodic in self.geometry.periodic]
        read = {"tb2j": summary(self.cell), "cell": "the file's"} if self.tb2j and self.cell else {}
        return {"size": list(self.lengths), "boundary": boundary} | read

    @property
    def unit_name(self) -> str | None:
        return self.units

    def hamiltonian_text(self, definition: Arrays) -> str:
        return spins_text(self, definition)

    def located(self, locate: Callable[[Any], str]) -> Self:
        if self.tb2j:
            return replace(self, tb2j=locate(self.tb2j))
        paths = [*map(locate, self.graph_files)]
        return replace(self, graph=paths if len(paths) > 1 else paths[0]) if paths else self

    def completed(self) -> tuple[Self, list[str]]:
        return with_tb2j(self) if self.tb2j else (self, [])

    def files(self) -> Iterable[Any]:
        return [self.tb2j, *self.graph_files]

    def default_range(self) -> tuple[float, float, str] | None:
        if self.graph is not None or not (found := temperature_range(self)):
            return None
        return found[0], found[2], f"the mean-field T_c is {found[1]:g}"

    def resized(self, size: int | tuple[int, ...]) -> Self:
        if self.graph is not None:
            return ModelSpec.resized(self, size)
        if self.has_geometry and isinstance(size, int):  # a thin film stays as thin
            axes = zip(self.lengths, self.geometry.periodic, strict=True)
            size = tuple(size if ring and n > 1 else min(size, n) for n, ring in axes)
        try:
            return replace(self, size=size, order_vector=None)
        except InputError as error:
            raise InputError(str(error).replace("model.size", "ladder.pilot_size")) from None

    def magnet(self, kept: Arrays | None = None) -> Magnet:
        if self.graph is None:
            return LatticeMagnet(self) if self.has_geometry else Magnet(self)
        if len(files := self.graph_files) > 1:
            return GraphListMagnet(self, kept)
        graph = read_graph(Path(files[0]), self.repeated_edges) if files else graph_from_matrix(self.graph)
        return GraphMagnet(self, graph.numbered_like(Graph.from_arrays(kept)) if kept and not is_list(kept) else graph)

    @property
    def isotropic(self) -> bool:
        """Whether only fields tell one direction of a spin from another."""
        return True

    def is_glass(self, definition: Arrays) -> bool:
        """With random bonds of both signs, or on any frustrated graph."""
        if self.graph is None:
            return "gaussian" in self.distributions or (bool(self.distributions) and self.negative_share not in (0, 1))
        return GraphMagnet(self, Graph.from_arrays(definition)).ground_state(0.0) is None

    def draw_disorder(self, random: np.random.Generator) -> Arrays:
        return draw(self, random) if self.graph is None else {}

    def identity_excess(self, means: Arrays, temperatures: Floats, system: System) -> Floats | None:
        """The bonds' energy less what the link overlap implies: Katzgraber, Palassini and Young, PRB 63, 184422.

        It needs Gaussian bonds of one width and in a fixed number, and an energy whose field term is measured.
        """
        if "link_overlap" not in means or self.distributions != {"gaussian"} or self.dilution or self.random_fields:
            return None
        if len(kinds := {(kind.strength**2, kind.distribution) for kind in self.kinds}) > 1 or not self.isotropic:
            return None
        bonds = sum(self.geometry.bond_counts()) if self.has_geometry else self.bonded.bonds
        bond_energy = means.get("zero_field_energy", means["energy"]) + self.uniform_field * means.get(
            "magnetization", 0
        )
        lost = means.get("link_self_overlap", 1) - means["link_overlap"]
        return bond_energy + kinds.pop()[0] * bonds / system.sites * lost / temperatures

    @property
    def orders_magnetically(self) -> bool:
        return bool(self.order_vector) or not self.distributions or bool(mean_couplings(self).any())

    def definition_of(self, sample: int, definition: Arrays) -> Arrays:
        return one_of(definition, sample) if is_list(definition) else definition

    def spin_lattice(self) -> Lattice | None:
        return self.geometry if self.has_geometry else None

    def displacements(self) -> Displacements:
        lattice, plain = self.geometry, self.whole and not self.disordered
        return Displacements(lattice, self.symmetries if plain else [], discrete=self.components == 1)

    def couplings_text(self, definition: Arrays, disorder: Callable[[], Arrays]) -> str:
        """An edge list that `model.graph` reads back, with the `sign` that its first line gives."""
        if self.sign:
            graph = Graph.from_arrays(definition)
            graph = dataclasses.replace(graph, fields=graph.fields - self.sign * self.uniform_field * self.energy_unit)
        else:
            bonded, (couplings, fields, _) = self.bonded, hamiltonian(self, disorder() if self.disordered else {})
            unit = self.energy_unit
            there = np.broadcast_to(self.whole or couplings != 0, bonded.bonds)
            # A short axis has two bonds between the same sites, and an edge list may name them once.
            edges, edge_of_bond = np.unique(np.sort(bonded.edges()[there], axis=1), axis=0, return_inverse=True)
            weights = np.bincount(edge_of_bond, np.broadcast_to(couplings, bonded.bonds)[there]).astype(float)
            graph = Graph(bonded.sites, edges, weights * unit, np.full(bonded.sites, fields, float) * unit, 0)
        units = f"# units = {self.units}\n" if self.units else ""
        return f"# sign = {self.sign or -1}\n{units}{format_graph(graph)}"
