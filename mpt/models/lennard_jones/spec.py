"""`kind = "lennard-jones"`."""

from typing import Annotated, Any, Literal

from msgspec import Meta

from mpt.models.base import Arrays
from mpt.models.lennard_jones import MAX_ATOMS
from mpt.models.model import BatchModel, ModelSpec


class LennardJonesSpec(ModelSpec, frozen=True, kw_only=True):
    kind: Literal["lennard-jones"] = "lennard-jones"
    atoms: Annotated[int, Meta(ge=2, le=MAX_ATOMS)]
    radius: Annotated[float, Meta(gt=0)]

    def build(self, kept: Arrays | None = None) -> BatchModel:
        from mpt.models.lennard_jones.model import LennardJones
        from mpt.models.user.batched import Batched

        return Batched(self, LennardJones(self.atoms, self.radius), kernel=("lennard-jones", 1))

    def hamiltonian_text(self, definition: Arrays) -> str:
        return (
            "H = sum_<ij> 4 (r^-12 - r^-6), each pair once, with no cutoff\n"
            f"{self.atoms} Lennard-Jones atoms within {self.radius:g} of the centre of mass; epsilon = sigma = k_B = 1"
        )

    def state_text(
        self, state: Arrays, facts: dict[str, Any], definition: Arrays, disorder: Arrays, minimise: bool
    ) -> str:
        from mpt.models.lennard_jones.structure import to_xyz

        title, comment, atoms = to_xyz(state["positions"], minimise).split("\n", 2)
        return f"{title}\n{comment} complete={facts['complete'][0].upper()}\n{atoms}"
