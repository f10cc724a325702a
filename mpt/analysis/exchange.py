"""How well the replicas moved through the ladder."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import eigvalsh_tridiagonal

from mpt.kernels.arrays import Floats, Ints
from mpt.ladders.path import Path
from mpt.runfile.records import Sample
from mpt.tempering.journeys import Counts
from mpt.tempering.tally import COUNT


@dataclass(frozen=True)
class Diagnostics:
    """Pair k is rungs k and k + 1. NaN stands for what was never seen."""

    values: Floats  # the ladder
    temperatures: Floats
    attempts: Ints  # (pair,)
    acceptance: Floats  # (pair,)
    round_trips: int
    round_trip_sweeps: float  # the mean length of one
    round_trip_lengths: Ints  # entry i counts the trips that took from 2**i to under 2**(i+1) rounds
    fraction_up: Floats  # (rung,); the share of replicas here that last touched the first rung
    n0: float  # attempted exchanges at the two end pairs, per transit from one end to the other
    eigenvalues: Floats  # of the exchange transfer matrix, descending
    time_share: Floats  # (rung,); flat in parallel tempering


class ExchangeTotals:
    """Adds up the counts of runs or samples that share a ladder."""

    def __init__(self, ladder: Floats, path: Path) -> None:
        self._ladder, self._path = ladder, path
        self._counts, self._visits = Counts.zeros(len(ladder)), np.zeros(len(ladder))
        self._trips = self._trip_sweeps = 0

    def add(self, sample: Sample, sweeps_per_round: int) -> None:
        self._counts = Counts(*map(np.add, self._counts, sample.exchange))
        self._visits += sample.measurements.sums[..., COUNT].sum(axis=1)
        self._trips += int(sample.journeys.round_trips.sum())
        self._trip_sweeps += int(sample.journeys.trip_rounds.sum()) * sweeps_per_round

    def diagnostics(self) -> Diagnostics:
        attempts, accepts, rising, falling, transits, lengths = self._counts
        acceptance = accepts / attempts
        known = len(acceptance) > 0 and attempts.all()
        return Diagnostics(
            values=self._ladder,
            temperatures=self._path.temperatures(self._ladder),
            attempts=attempts,
            acceptance=acceptance,
            round_trips=self._trips,
            round_trip_sweeps=self._trip_sweeps / self._trips if self._trips else np.nan,
            round_trip_lengths=np.trim_zeros(lengths, "b"),
            fraction_up=rising / (rising + falling),
            n0=float((attempts[0] + attempts[-1]) / transits.sum()) if known and transits.any() else np.nan,
            eigenvalues=transfer_eigenvalues(acceptance) if known else np.empty(0),
            time_share=self._visits / self._visits.sum(),
        )


def transfer_eigenvalues(acceptance: Floats) -> Floats:
    """Of one step of a replica that tries each neighbouring rung with probability 1/2, descending."""
    moves = acceptance / 2
    return eigvalsh_tridiagonal(1 - np.append(moves, 0) - np.append(0, moves), moves)[::-1]
