"""The `[model]` table."""

import os
from collections.abc import Mapping
from typing import Annotated, Any, Literal

from msgspec import Meta
from msgspec.structs import replace

from mpt.config.table import Table, convert, lower_keys
from mpt.errors import InputError, suggestion
from mpt.lattices.cells import CELLS
from mpt.lattices.lattice import Lattice

MAX_SITES = 2**28
MAX_SAMPLES = 10**6
MAX_ATOMS = 10_000

Seed = Annotated[int, Meta(ge=0)]
Energy = Annotated[float, Meta(ge=-1e30, le=1e30)]


class IsingSpec(Table, frozen=True):
    kind: Literal["ising"] = "ising"
    lattice: Literal[*CELLS] | None = None  # type: ignore[valid-type]
    size: int | tuple[int, ...] | None = None
    coupling: Energy | Literal["bimodal", "gaussian"] | None = None
    negative_share: Annotated[float, Meta(ge=0, le=1)] | None = None
    field: Energy = 0.0
    graph: Any = None  # a path, or from Python a matrix
    sign: Literal[1, -1] | None = None
    repeated_edges: Literal["sum", "mean", "first"] | None = None
    samples: Annotated[int, Meta(ge=1, le=MAX_SAMPLES)] = 1
    disorder_seed: Seed | None = None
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

    def resolved(self, seed: int) -> "IsingSpec":
        """With the defaults that depend on other keys filled in."""
        spec = self
        if spec.graph is None and spec.coupling is None:
            spec = replace(spec, coupling=1.0)
        if spec.coupling == "bimodal" and spec.negative_share is None:
            spec = replace(spec, negative_share=0.5)
        if spec.disordered and spec.disorder_seed is None:
            spec = replace(spec, disorder_seed=seed)
        return spec


class LennardJonesSpec(Table, frozen=True):
    atoms: Annotated[int, Meta(ge=2, le=MAX_ATOMS)]
    radius: Annotated[float, Meta(gt=0)]
    kind: Literal["lennard-jones"] = "lennard-jones"


class UserSpec(Table, frozen=True):
    kind: Any  # "file.py:ClassName", or from Python an instance of `mpt.Model`
    parameters: dict[str, Any]


ModelSpec = IsingSpec | LennardJonesSpec | UserSpec
_BUILT_IN: dict[str, type[IsingSpec | LennardJonesSpec]] = {"ising": IsingSpec, "lennard-jones": LennardJonesSpec}


def convert_model(values: Mapping[str, Any]) -> ModelSpec:
    kind = lower_keys(values, "model.").get("kind", "ising")
    if isinstance(kind, str) and kind.lower() in _BUILT_IN:
        return convert(values, _BUILT_IN[kind.lower()], "model")
    if isinstance(kind, str) and ":" not in kind:
        raise InputError(f"model.kind = {kind!r} is unknown; {suggestion(kind, [*_BUILT_IN, 'file.py:ClassName'])}")
    return UserSpec(kind, {key: value for key, value in values.items() if key.lower() != "kind"})
