"""The keys of an Ising model's `[model]` table, and the rules between them."""

import os
from typing import Annotated, Any, Literal, Self

from msgspec import Meta
from msgspec.structs import replace

from mpt.errors import InputError
from mpt.lattices.cells import CELLS
from mpt.lattices.lattice import Lattice
from mpt.models.model import ModelSpec

MAX_SITES = 2**28

Energy = Annotated[float, Meta(ge=-1e30, le=1e30)]


class IsingTable(ModelSpec, frozen=True, kw_only=True):
    kind: Literal["ising"] = "ising"
    lattice: Literal[*CELLS] | None = None  # type: ignore[valid-type]
    size: int | tuple[int, ...] | None = None
    coupling: Energy | Literal["bimodal", "gaussian"] | None = None
    negative_share: Annotated[float, Meta(ge=0, le=1)] | None = None
    field: Energy = 0.0
    graph: Any = None  # a path, or from Python a matrix
    sign: Literal[1, -1] | None = None
    repeated_edges: Literal["sum", "mean", "first"] | None = None
    start: Literal["ordered", "random"] | None = None
    kernel: Literal["auto", "general"] = "auto"

    def __post_init__(self) -> None:
        if self.graph is None:
            self._check_lattice()
        else:
            self._check_graph()
        if self.repeated_edges and not isinstance(self.graph, str | os.PathLike):
            raise InputError("model.repeated_edges needs a file as model.graph")
        if self.negative_share is not None and self.coupling != "bimodal":
            raise InputError("model.negative_share needs model.coupling = 'bimodal'")
        if self.samples > 1 and not self.disordered:
            raise InputError("model.samples needs disorder: model.coupling = 'bimodal' or 'gaussian'")

    def _check_graph(self) -> None:
        for key in "lattice", "size", "coupling":
            if getattr(self, key) is not None:
                raise InputError(f"model.graph replaces model.{key}; give one or the other")
        if self.sign is None:
            raise InputError(
                "model.sign is required with a graph: H = sign * (sum w_ij s_i s_j + sum w_ii s_i), "
                "so 1 for max-cut and dimod, and -1 where positive weights are ferromagnetic"
            )

    def _check_lattice(self) -> None:
        if self.sign is not None:
            raise InputError("model.sign needs model.graph; on a lattice give model.coupling a sign")
        if self.lattice is None or self.size is None:
            raise InputError(f"model.{'size' if self.lattice else 'lattice'} is required, or else model.graph")
        axes = [len(cell.vectors) for cell in CELLS[self.lattice]]
        if len(axes) > 1 and (isinstance(self.size, int) or len(self.size) not in axes):
            raise InputError(f"model.size needs a length for each of {axes[0]} to {axes[-1]} axes, as in [6, 6, 6, 6]")
        if len(self.lengths) not in axes:
            raise InputError(f"model.size needs {axes[0]} length(s) for a {self.lattice} lattice")
        if min(self.lengths) <= (reach := self.geometry.reach):  # a bond could join a site to itself
            raise InputError(f"model.size must be at least {reach + 1}, not {min(self.lengths)}")
        if self.geometry.sites > MAX_SITES:
            raise InputError(f"model.size gives {self.geometry.sites:,} sites; the limit is {MAX_SITES:,}")

    @property
    def lengths(self) -> tuple[int, ...]:
        """A lattice's unit cells along each axis."""
        assert self.lattice and self.size is not None
        return (self.size,) * len(CELLS[self.lattice][0].vectors) if isinstance(self.size, int) else self.size

    @property
    def geometry(self) -> Lattice:
        assert self.lattice
        return next(Lattice(c, self.lengths) for c in CELLS[self.lattice] if len(c.vectors) == len(self.lengths))

    @property
    def disordered(self) -> bool:
        return isinstance(self.coupling, str)

    def resolved(self, seed: int) -> Self:
        coupling = 1.0 if self.graph is None and self.coupling is None else self.coupling
        share = 0.5 if coupling == "bimodal" and self.negative_share is None else self.negative_share
        return ModelSpec.resolved(replace(self, coupling=coupling, negative_share=share), seed)
