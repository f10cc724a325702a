"""The keys of `[model]` that only vector spins have."""

import math
from functools import cached_property
from typing import Literal

import numpy as np

from mpt.errors import InputError
from mpt.kernels.arrays import Floats
from mpt.lattices.keys import Energy, Row
from mpt.models.spins.spec import SpinSpec


class VectorTable(SpinSpec, frozen=True, kw_only=True):
    kind: Literal["xy", "heisenberg"] = "heisenberg"
    field: Energy | Row = 0.0  # type: ignore[assignment]
    anisotropy: Energy = 0.0

    def __post_init__(self) -> None:
        n = self.components
        if isinstance(self.field, tuple) and (len(self.field) not in (n, 3) or any(self.field[n:])):
            raise InputError(f"model.field of {self.kind} spins is a number, or a list of {n}")
        if self.anisotropy and n == 2:
            raise InputError(
                "model.anisotropy acts on S_z, which xy spins lack; a matrix as coupling can favour an axis"
            )
        super().__post_init__()

    @property
    def components(self) -> int:
        return 2 if self.kind == "xy" else 3

    def easy_share(self, temperature: float) -> float:
        if not self.anisotropy:
            return 1 / self.components
        squares = np.linspace(0.0005, 0.9995, 1000) ** 2  # of S_z, which is uniform on the sphere
        exponents = self.anisotropy / self.energy_unit / temperature * squares
        along = float(np.average(squares, weights=np.exp(exponents - exponents.max())))
        return max(along, (1 - along) / 2)

    @property
    def uniform_field(self) -> float:
        if isinstance(self.field, tuple):
            return 0.0 if self.scans_field else math.hypot(*self.field) / self.energy_unit
        return self.field / self.energy_unit

    @property
    def field_axis(self) -> Floats:
        """What `magnetization`, and a graph's fields, point along."""
        if isinstance(self.field, tuple) and any(self.field):
            return np.divide(self.field[: self.components], math.hypot(*self.field))
        return np.eye(self.components)[0 if self.kind == "xy" else 2]

    @cached_property
    def matrices(self) -> Floats | None:
        """By kind of bond; None if all couplings are numbers."""
        return self.shapes if self.graph is None and any(kind.matrix for kind in self.kinds) else None

    @property
    def isotropic(self) -> bool:
        return self.matrices is None and not self.anisotropy
