"""`kind = "xy"` and `"heisenberg"`: their pictures and exports."""

from collections.abc import Callable
from typing import Any

import numpy as np

from mpt.errors import InputError
from mpt.kernels.arrays import Array, Floats
from mpt.lattices.graph import Graph
from mpt.models.base import Arrays
from mpt.models.model import BatchModel
from mpt.models.spins.magnet import GraphMagnet
from mpt.models.spins.text import spins_text
from mpt.models.vector.sample import Sample
from mpt.models.vector.table import VectorTable


class VectorSpec(VectorTable, frozen=True, kw_only=True):
    def build(self, kept: Arrays | None = None) -> BatchModel:
        from mpt.models.vector.model import Vectors

        return Vectors(self, self.magnet(kept))

    @property
    def run_defaults(self) -> dict[str, Any]:
        """Without disorder, two sweeps all but renew the energy."""
        return {} if self.disordered or not self.has_geometry else {"sweeps_per_round": 2}

    def spelt_alike(self) -> dict[str, Any]:
        field = (1.0 if self.scans_field else self.uniform_field * self.energy_unit) * self.field_axis
        return super().spelt_alike() | {"field": (field + 0.0).round(12).tolist()}

    def hamiltonian_text(self, definition: Arrays) -> str:
        return spins_text(self, definition, self.field_axis, self.anisotropy)

    def drawn_spins(self, packed: Arrays, disorder: Arrays) -> Array:
        return packed["spins"].reshape(-1, self.components)

    def state_text(
        self, state: Arrays, facts: dict[str, Any], definition: Arrays, disorder: Arrays, minimise: bool
    ) -> str:
        """Extended XYZ, with the spins as `magmoms` and again as `forces`, which viewers draw as arrows."""
        from mpt.models.vector.polish import energy_of, polished

        magnet = self.magnet() if self.graph is None else GraphMagnet(self, Graph.from_arrays(definition))
        spins = state["spins"].reshape(-1, self.components).astype(float)
        energy = energy_of(Sample.of(self, magnet.hamiltonian(disorder), disorder), magnet.edges(), len(spins))
        spins = polished(spins, energy) if minimise else spins
        positions = self.geometry.positions() if self.has_geometry else np.arange(len(spins))[:, None]
        facts = facts | {"energy": f"{energy(spins)[0] * self.energy_unit:.12g}", "minimised": "T" if minimise else "F"}
        facts |= {"complete": facts["complete"][0].upper()} | self._box()
        facts["Properties"] = "species:S:1:pos:R:3:magmoms:R:3:forces:R:3"
        rows = np.hstack([*map(_in_space, (positions, spins, spins))])[spins.any(1)].tolist()
        atoms = ("X " + " ".join(f"{number:.10f}" for number in row) for row in rows)
        return "\n".join([str(len(rows)), " ".join(f"{name}={value}" for name, value in facts.items()), *atoms, ""])

    def _box(self) -> dict[str, str]:
        if not self.has_geometry or (axes := len(self.lengths)) > 3:
            return {}
        box = np.eye(3)
        box[:axes, :axes] = np.multiply(self.geometry.cell.vectors, np.c_[[*self.lengths]])
        edges = ["T" if ring else "F" for ring in (*self.geometry.periodic, False, False)[:3]]
        return {"Lattice": '"{}"'.format(" ".join(f"{x:.10g}" for x in box.flat)), "pbc": f'"{" ".join(edges)}"'}

    def couplings_text(self, definition: Arrays, disorder: Callable[[], Arrays]) -> str:
        if self.matrices is not None or self.random_fields:
            raise InputError(
                "an edge list can't hold matrices or fields in several directions; "
                "a sample's draws are the run file's disorder_couplings and disorder_fields"
            )
        beside = f"# anisotropy = {self.anisotropy}\n# the diagonal acts along {self.field_axis.tolist()}\n"
        return super().couplings_text(definition, disorder).replace("\n", f"\n{beside}", 1)


def _in_space(vectors: Any) -> Floats:
    return np.pad(vectors[:, :3], ((0, 0), (0, max(3 - vectors.shape[1], 0))))
