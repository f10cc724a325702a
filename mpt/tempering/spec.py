"""The `[run]` table."""

from typing import Annotated, Literal

from msgspec import Meta

from mpt.files.spec import Spec

_MAX_SWEEPS = 10**15  # rounds must stay exact as doubles


class RunSpec(Spec, frozen=True):
    sweeps: Annotated[int, Meta(ge=1, le=_MAX_SWEEPS)]
    warmup: Annotated[int, Meta(ge=0, le=_MAX_SWEEPS)] = 10_000
    sweeps_per_round: Annotated[int, Meta(ge=1, le=_MAX_SWEEPS)] = 10
    method: str = "parallel-tempering"
    exchange: Literal["lifted", "reversible", "random-pair"] = "lifted"
    protocol: Literal["sweeps", "sabo2008"] = "sweeps"
    clusters: Literal["auto", "none", "wolff", "swendsen-wang", "houdayer"] = "auto"
    overrelaxation: Literal["auto"] | Annotated[int, Meta(ge=0, le=10_000)] = "auto"
    copies: Annotated[int, Meta(ge=1, le=64)] = 1
    walkers: Annotated[int, Meta(ge=1, le=65_536)] | None = None
    snapshots: Annotated[int, Meta(ge=0, le=10_000)] = 0
    structure_factor: bool = False
    structure_factor_interval: Annotated[int, Meta(ge=1, le=10**9)] | None = None
    target_energy: float | None = None
    target_error: Annotated[float, Meta(gt=0, lt=1)] | None = None

    @property
    def has_target(self) -> bool:
        return self.target_error is not None or self.target_energy is not None

    @property
    def warmup_rounds(self) -> int:
        return -(-self.warmup // self.sweeps_per_round)

    @property
    def warmup_sweeps(self) -> int:
        return self.warmup_rounds * self.sweeps_per_round

    @property
    def total_sweeps(self) -> int:
        return self.warmup_sweeps - (-self.sweeps // self.sweeps_per_round) * self.sweeps_per_round

    def measured_rounds(self, sweeps: int) -> int:
        """Among this many sweeps from the start."""
        return max(sweeps // self.sweeps_per_round - self.warmup_rounds, 0)

    def replicas(self, rungs: int) -> int:
        """The number of replicas, or walkers, of one sample."""
        return self.walkers or rungs * self.copies
