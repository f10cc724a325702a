"""The `[run]` table."""

from typing import Annotated, Literal

from msgspec import Meta

from mpt.config.table import Table
from mpt.errors import InputError

_MAX_SWEEPS = 10**15  # rounds must stay exact as doubles


class RunSpec(Table, frozen=True):
    sweeps: Annotated[int, Meta(ge=1, le=_MAX_SWEEPS)]
    warmup: Annotated[int, Meta(ge=0, le=_MAX_SWEEPS)] = 10_000
    sweeps_per_round: Annotated[int, Meta(ge=1, le=_MAX_SWEEPS)] = 10
    method: Literal["parallel-tempering", "simulated-tempering"] = "parallel-tempering"
    exchange: Literal["lifted", "reversible", "random-pair"] = "lifted"
    protocol: Literal["sweeps", "sabo2008"] = "sweeps"
    copies: Annotated[int, Meta(ge=1, le=64)] = 1
    walkers: Annotated[int, Meta(ge=1, le=65_536)] | None = None
    snapshots: Annotated[int, Meta(ge=0, le=10_000)] = 0
    target_energy: float | None = None

    def __post_init__(self) -> None:
        if self.simulated:
            if self.copies > 1:
                raise InputError("run.copies needs parallel tempering; simulated tempering has run.walkers")
            if self.exchange == "random-pair":
                raise InputError("run.exchange must be 'lifted' or 'reversible' in simulated tempering")
        elif self.walkers is not None:
            raise InputError("run.walkers needs run.method = 'simulated-tempering'")
        if self.single_moves and (self.exchange != "random-pair" or self.copies > 1):
            raise InputError("run.protocol = 'sabo2008' needs run.exchange = 'random-pair' and one copy")

    @property
    def simulated(self) -> bool:
        return self.method == "simulated-tempering"

    @property
    def single_moves(self) -> bool:
        return self.protocol == "sabo2008"

    @property
    def warmup_rounds(self) -> int:
        return -(-self.warmup // self.sweeps_per_round)

    @property
    def rounds(self) -> int:
        """The rounds to measure."""
        return -(-self.sweeps // self.sweeps_per_round)

    @property
    def total_sweeps(self) -> int:
        return (self.warmup_rounds + self.rounds) * self.sweeps_per_round

    def replicas(self, rungs: int) -> int:
        """The number of replicas, or walkers, of one sample."""
        return self.walkers or rungs * self.copies

    def ranks_per_sample(self, rungs: int) -> int:
        """The most ranks that one sample can use."""
        return 1 if self.single_moves else self.replicas(rungs)
