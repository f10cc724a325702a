"""What the annealing has learnt of each β. The run file keeps it, since the run's moves depend on it."""

from dataclasses import dataclass

import numpy as np

from mpt.kernels.arrays import Floats, Ints
from mpt.models.base import Arrays
from mpt.models.posterior.likelihood import ZERO
from mpt.models.posterior.mixture import Mixture
from mpt.models.posterior.move import ENERGY, PARAMETERS, Guides
from mpt.models.posterior.prior import Prior

STARTS = 8
_LISTS = "betas", "log_z", "acceptance", "steps", "starts"


@dataclass
class Stages:
    betas: list[float]
    log_z: list[float]
    acceptance: list[float]  # of swaps with the stage before
    steps: list[float]
    starts: list[Floats]  # (start, column): rows of points
    mixtures: list[Mixture]
    calls: int = 0  # of the likelihood
    settled: bool = True  # whether the last mixture came to follow its cloud

    @classmethod
    def at_the_prior(cls, prior: Prior) -> "Stages":
        middle, deviations = np.where(prior.uniform, 0.5, 0.0), np.where(prior.uniform, 12**-0.5, 1.0)
        starts = np.tile(np.r_[np.zeros(PARAMETERS), middle, middle], (STARTS, 1))
        starts[:, ENERGY] = ZERO
        return cls([0.0], [0.0], [1.0], [1.0], [starts], [Mixture(np.ones(1), middle[None], np.diag(deviations)[None])])

    def add(self, beta: float, log_z: float, acceptance: float, mixture: Mixture) -> None:
        for name, value in zip(_LISTS, (beta, log_z, acceptance, self.steps[-1], self.starts[-1]), strict=True):
            getattr(self, name).append(value)
        self.mixtures.append(mixture)

    def nearest(self, betas: Floats | list[float]) -> Ints:
        """A run's rungs are stages. Only a trial, before the annealing, has others."""
        return np.searchsorted(self.betas, betas).clip(max=len(self.betas) - 1)

    def guides(self, betas: Floats | list[float]) -> Guides:
        own = self.nearest(betas)
        mixtures = [self.mixtures[stage] for stage in own]
        return Guides.of(np.array(betas), np.array(self.log_z)[own], np.array(self.steps)[own], mixtures)

    def arrays(self) -> Arrays:
        arrays = {f"stage_{name}": np.array(getattr(self, name)) for name in _LISTS}
        arrays["stage_parts"] = np.array([len(each.weights) for each in self.mixtures])
        joined = map(np.concatenate, zip(*self.mixtures, strict=True))
        arrays |= {f"part_{name}": values for name, values in zip(Mixture._fields, joined, strict=True)}
        return arrays | {"pilot_calls": np.array([self.calls]), "pilot_settled": np.array([int(self.settled)])}

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> "Stages":
        betas, log_z, acceptance, steps = (arrays[f"stage_{name}"].tolist() for name in _LISTS[:-1])
        cuts = arrays["stage_parts"].cumsum()[:-1]
        parts = zip(*(np.split(arrays[f"part_{name}"], cuts) for name in Mixture._fields), strict=True)
        mixtures, calls = [Mixture(*each) for each in parts], int(arrays["pilot_calls"][0])
        return cls(
            betas,
            log_z,
            acceptance,
            steps,
            list(arrays["stage_starts"]),
            mixtures,
            calls,
            bool(arrays["pilot_settled"][0]),
        )
