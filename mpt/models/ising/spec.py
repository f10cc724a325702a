"""`kind = "ising"`: its exact results, and its states as text."""

import math
from typing import Any

import numpy as np
from msgspec.structs import replace

from mpt.kernels.arrays import Array
from mpt.ladders import Thermo
from mpt.lattices.cells import hypercubic, one_way
from mpt.lattices.graph import Graph
from mpt.models.base import Arrays, InfiniteTemperature, System
from mpt.models.ising import exact
from mpt.models.ising.cumulants import energy_cumulants, energy_variance, has_too_many_loops
from mpt.models.ising.model import Ising
from mpt.models.ising.table import IsingTable
from mpt.models.model import BatchModel
from mpt.models.spins.disorder import hamiltonian


class IsingSpec(IsingTable, frozen=True, kw_only=True):
    def build(self, kept: Arrays | None = None) -> BatchModel:
        return Ising(self, self.magnet(kept))

    def exact(self, infinite: bool = False) -> Thermo | None:
        if not (self.has_geometry and self.whole) or self.disordered or len(set(self.kinds)) > 1 or self.scans_field:
            return None
        lattice, coupling = self.geometry, self.kinds[0].strength
        # However a cell spells them, the bonds decide.
        bonds = sorted(map(one_way, lattice.cell.bonds)) if lattice.basis == 1 else []
        if bonds == sorted(hypercubic(2).bonds) and coupling and not self.uniform_field:
            rows, columns = self.lengths
            return exact.onsager(lattice.sites, coupling) if infinite else exact.square((rows, columns), coupling)
        is_chain = bonds == hypercubic(1).bonds and not infinite
        return exact.chain(lattice.sites, coupling, self.uniform_field) if is_chain else None

    def infinite_temperature(self, system: System, definition: Arrays, disorder: Arrays) -> InfiniteTemperature:
        log_states = math.log(2) * int(disorder["present"].sum() if "present" in disorder else system.sites)
        if self.sign:
            graph = Graph.from_arrays(definition)
            terms = graph.edges, *self.graph_terms(graph)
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

    def drawn_spins(self, packed: Arrays, disorder: Arrays) -> Array:
        down = np.unpackbits(packed["down"], count=self.geometry.sites).view(np.int8)
        return (1 - 2 * down) * disorder.get("present", 1)

    def state_text(
        self, state: Arrays, facts: dict[str, Any], definition: Arrays, disorder: Arrays, minimise: bool
    ) -> str:
        spins = state["spins"].ravel().tolist()
        sites = range(len(spins)) if self.graph is None else Graph.from_arrays(definition).names()
        if self.samples > 1 and self.sign == 1 and not self.has_field and not definition["fields"].any():
            ends = state["spins"][definition["edges"]]
            facts = facts | {"cut": f"{definition['weights'][ends[:, 0] != ends[:, 1]].sum():.15g}"}
        rows = (f"{site} {spin:.0f}\n" for site, spin in zip(sites, spins, strict=True))
        return "".join([*(f"# {name} = {value}\n" for name, value in facts.items()), "# site spin\n", *rows])
