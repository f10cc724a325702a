"""The keys of `[model]` that only Ising spins have."""

from typing import Literal

from mpt.models.spins.spec import SpinSpec


class IsingTable(SpinSpec, frozen=True, kw_only=True):
    kind: Literal["ising"] = "ising"
    kernel: Literal["auto", "general"] = "auto"
