"""What a posterior's draws say of each parameter."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mpt.analysis.jackknife import BLOCKS, Estimate, correlation_factor, jackknife, leave_one_out, merged
from mpt.kernels.arrays import Floats

QUANTILES = (0.025, 0.16, 0.5, 0.84, 0.975)
MIN_EFFECTIVE = 100  # draws, for an error bar


@dataclass(frozen=True)
class Marginal:
    mean: Estimate
    deviation: float
    quantiles: Floats  # at `QUANTILES`
    effective_samples: float


@dataclass(frozen=True, repr=False)
class Inference:
    names: list[str]
    log_evidence: Estimate
    chains: list[Floats]  # one for each copy of each run: (draw, ln L and then the parameters)
    likelihood_calls: int  # with the pilot's and the warm-up's
    trusted: bool

    @cached_property
    def draws(self) -> Floats:
        """(draw, parameter)."""
        return np.concatenate(self.chains)[:, 1:]

    @cached_property
    def marginals(self) -> dict[str, Marginal]:
        """The chains are taken in a row, so any that disagree look like a slow motion."""
        draws = self.draws
        centred = draws - (centre := draws.mean(axis=0))
        sums, counts = (leave_one_out(merged(each, BLOCKS)) for each in (centred, np.ones((len(draws), 1))))
        with np.errstate(all="ignore"):
            variance = (centred**2).mean(axis=0)
            error = np.fmax(
                jackknife(sums / counts).error, np.sqrt(variance * correlation_factor(centred) / len(draws))
            )
            effective = np.where(variance > 0, variance / error**2, len(draws))
        error = np.where(self.trusted & (effective >= MIN_EFFECTIVE), error, np.nan)
        columns = zip(centre, error, np.sqrt(variance), np.quantile(draws, QUANTILES, axis=0).T, effective, strict=True)
        return {
            name: Marginal(Estimate(mean, own), float(deviation), quantiles, float(count))
            for name, (mean, own, deviation, quantiles, count) in zip(self.names, columns, strict=True)
        }
