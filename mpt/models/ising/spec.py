"""`kind = "ising"`: its files, disorder, exact results and exports."""

import dataclasses
import os
from collections.abc import Callable, Iterable
from typing import Any, Self

import numpy as np
from msgspec.structs import replace

from mpt.errors import InputError
from mpt.kernels.arrays import Floats
from mpt.ladders import Thermo
from mpt.lattices.cells import hypercubic
from mpt.lattices.graph import Graph, format_graph
from mpt.models.base import Arrays, System
from mpt.models.ising import exact
from mpt.models.ising.model import GraphIsing, LatticeIsing
from mpt.models.ising.table import IsingTable
from mpt.models.model import BatchModel, ModelSpec


class IsingSpec(IsingTable, frozen=True, kw_only=True):
    incidental, size_keys = ("start", "kernel", "repeated_edges"), ("size",)
    fingerprinted = "the edges in model.graph have changed"

    def table(self) -> dict[str, Any]:
        return ModelSpec.table(self) | ({} if isinstance(self.graph, str | None) else {"graph": "python:matrix"})

    def spelt_alike(self) -> dict[str, Any]:
        return {"size": list(self.lengths)} if self.lattice else {"graph": "a graph"}

    def located(self, locate: Callable[[Any], str]) -> Self:
        return replace(self, graph=locate(self.graph)) if isinstance(self.graph, str | os.PathLike) else self

    def files(self) -> Iterable[Any]:
        return (self.graph,)

    def resized(self, size: int | tuple[int, ...]) -> Self:
        if not self.lattice:
            return ModelSpec.resized(self, size)
        try:
            return replace(self, size=(size,) * len(self.lengths) if isinstance(size, int) else size)
        except InputError as error:
            raise InputError(str(error).replace("model.size", "ladder.pilot_size")) from None

    def build(self, kept: Arrays | None = None) -> BatchModel:
        return LatticeIsing(self) if self.lattice else GraphIsing(self, kept)

    def draw_disorder(self, random: np.random.Generator) -> Arrays:
        if self.negative_share is None:
            return {"couplings": random.standard_normal(self.geometry.bonds)}
        return {"couplings": 1 - 2 * (random.random(self.geometry.bonds) < self.negative_share).view(np.int8)}

    def exact(self, infinite: bool = False) -> Thermo | None:
        if not self.lattice or isinstance(self.coupling, str):
            return None
        lattice, coupling = self.geometry, 1.0 if self.coupling is None else self.coupling
        if lattice.cell == hypercubic(2) and coupling and not self.field:
            rows, columns = self.lengths
            return exact.onsager(lattice.sites, coupling) if infinite else exact.square((rows, columns), coupling)
        is_chain = lattice.cell == hypercubic(1) and not infinite
        return exact.chain(lattice.sites, coupling, self.field) if is_chain else None

    def identity_excess(self, means: Arrays, temperatures: Floats, system: System) -> Floats | None:
        """The bonds' energy less what the link overlap implies: Katzgraber, Palassini and Young, PRB 63, 184422."""
        if self.coupling != "gaussian" or "link_overlap" not in means:
            return None
        bond_energy = means["energy"] + self.field * means.get("magnetization", 0)
        return bond_energy + self.geometry.bonds / system.sites * (1 - means["link_overlap"]) / temperatures

    @property
    def orders_magnetically(self) -> bool:
        return not self.disordered or self.negative_share not in (None, 0.5)

    def state_text(self, state: Arrays, facts: dict[str, Any], definition: Arrays, minimise: bool) -> str:
        spins = state["spins"].ravel().tolist()
        sites = range(len(spins)) if self.lattice else Graph.from_arrays(definition).names()
        rows = (f"{site} {spin:.0f}\n" for site, spin in zip(sites, spins, strict=True))
        return "".join([*(f"# {name} = {value}\n" for name, value in facts.items()), "# site spin\n", *rows])

    def couplings_text(self, definition: Arrays, disorder: Callable[[], Arrays]) -> str:
        """An edge list that `model.graph` reads back, with the `sign` that its first line gives."""
        if self.sign:
            graph = Graph.from_arrays(definition)
            graph = dataclasses.replace(graph, fields=graph.fields - self.sign * self.field)
        else:
            lattice = self.geometry
            couplings = disorder()["couplings"] if self.disordered else np.full(lattice.bonds, self.coupling)
            # An axis of length 2 has two bonds between the same sites, and an edge list may name them once.
            edges, edge_of_bond = np.unique(np.sort(lattice.edges(), axis=1), axis=0, return_inverse=True)
            weights = np.bincount(edge_of_bond, couplings).astype(float)
            graph = Graph(lattice.sites, edges, weights, np.full(lattice.sites, self.field), 0)
        return f"# sign = {self.sign or -1}\n{format_graph(graph)}"
