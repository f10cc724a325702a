"""What an analysis finds."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from mpt.analysis.draws import Inference, Marginal
from mpt.analysis.entropy import Anchor
from mpt.analysis.exchange import Diagnostics
from mpt.analysis.jackknife import Estimate, jackknife
from mpt.analysis.overlap import OverlapDistribution
from mpt.analysis.peaks import Peak
from mpt.analysis.phases import FirstOrder
from mpt.analysis.profile import Profile
from mpt.analysis.quantities import Means
from mpt.analysis.reweighting import DensityOfStates, Reweighter
from mpt.analysis.structure import StructureFactor
from mpt.errors import InputError, suggestion
from mpt.kernels.arrays import Array, Floats, Ints
from mpt.kernels.threads import one_thread
from mpt.ladders.path import Path
from mpt.models.base import Arrays, System
from mpt.runfile.records import Sample
from mpt.runfile.run import Run

MAX_VALUES = 10_000


@contextmanager
def arithmetic() -> Iterator[None]:
    """Let 0/0 be NaN in silence, and keep the last bits free of the number of BLAS threads."""
    with np.errstate(all="ignore"), one_thread():
        yield


@dataclass(frozen=True)
class Autocorrelation:
    """Of one observable, at each rung."""

    time: Floats  # τ = 1/2 + the sum of the autocorrelations of rounds, converted to sweeps
    effective_samples: Floats


@dataclass(frozen=True)
class SampleResults:
    """A campaign's results, with one entry for each sample in the average."""

    index: Ints
    disorder_seed: Array
    round_trips: Ints
    equilibrated: Array
    lowest_energy: Floats
    lowest_sweep: Ints
    observables: Means  # (sample, rung)


@dataclass(frozen=True)
class Curves:
    """The observables at some values of the path's parameter."""

    path: Path
    values: Floats
    observables: dict[str, Estimate]
    rows: Means  # for the jackknife
    constants: Means = field(default_factory=dict)  # large terms that the rows leave out
    discarded_sweeps: int = 0  # of the measured sweeps, the early ones left out
    samples: SampleResults | None = None
    entropy_anchor: Anchor | None = None  # for a discrete model

    @property
    def parameter(self) -> str:
        return self.path.parameter

    @property
    def temperatures(self) -> Floats:
        return self.path.temperatures(self.values)


@dataclass(frozen=True, repr=False, kw_only=True)
class Analysis(Curves):
    """The analysis of one run, or of several pooled. Observables are per site and follow `values`."""

    runs: list[Run]
    exchange: Diagnostics
    warnings: list[str]
    sweeps: int = 0  # measured, per replica; summed over pooled runs of one system
    reweighted: bool = False
    autocorrelation: dict[str, Autocorrelation] = field(default_factory=dict)
    peaks: dict[str, Peak] = field(default_factory=dict)
    first_order: FirstOrder | None = None
    profile: Profile | None = None  # of umbrella windows
    posterior: Inference | None = None
    overlap_distribution: OverlapDistribution | None = None
    structure_factor: StructureFactor | None = None  # at the rungs, even if the rest is reweighted
    lowest_energy: float = math.nan  # of the whole system
    lowest_sweep: int | None = None  # when it was first seen, counted with the warm-up
    lowest_state: Arrays = field(default_factory=dict)
    reweighter: Reweighter | None = None
    curves_at: Callable[[Floats], Curves] | None = None
    covered: Callable[[], Curves] | None = None  # on a fine grid over all that the histograms reach
    states: Callable[[], DensityOfStates] | None = None

    @property
    def system(self) -> System:
        return self.runs[0].header.system

    @property
    def sites(self) -> int:
        return self.system.sites

    @property
    def units(self) -> str | None:
        """Of its energies, if the input names any. Temperatures are then in kelvins."""
        return self.runs[0].model.unit_name

    @property
    def hamiltonian(self) -> str:
        """As a few lines of text."""
        header = self.runs[0].header
        return header.input.model.hamiltonian_text(header.definition)

    @property
    def complete(self) -> bool:
        return all(run.complete for run in self.runs)

    @property
    def timing(self) -> dict[str, float]:
        """The first run's, if several are pooled."""
        return self.runs[0].timing

    @property
    def snapshots(self) -> Arrays:
        """Each (rung, snapshot, ...), from the first run and sample."""
        return self.runs[0].first.snapshots if self.runs[0].first else {}

    @property
    def moves(self) -> Arrays:
        """How often each move but the local one was made in a round, at each rung of the first run."""
        return self.runs[0].first.rates if self.runs[0].first else {}

    @property
    def cut(self) -> float | None:
        """The cut value of the lowest state, for a graph without fields."""
        return self.system.cut(self.lowest_energy)

    @property
    def _inference(self) -> Inference:
        if not self.posterior:
            raise AttributeError("only a posterior's run has that, once it has measured something")
        return self.posterior

    @property
    def log_evidence(self) -> Estimate:
        return self._inference.log_evidence

    @property
    def draws(self) -> Floats:
        """From the posterior: (draw, parameter)."""
        return self._inference.draws

    @property
    def marginals(self) -> dict[str, Marginal]:
        """Each parameter's summary, by name."""
        return self._inference.marginals

    def __getitem__(self, name: str) -> Estimate:
        if name not in self.observables:
            raise KeyError(f"no observable {name!r}; {suggestion(name, self.observables)}")
        return self.observables[name]

    def __repr__(self) -> str:
        state = "" if self.complete else ", unfinished"
        return (
            f"<mpt result{state}: {self.sites} sites, {self.sweeps} sweeps, "
            f"{len(self.values)} {self.path.plural}, {len(self.warnings)} warnings>"
        )

    def at(self, values: ArrayLike) -> Self:
        """With the observables reweighted to these values of the parameter."""
        values = checked_values(values, self.path)
        if self.parameter == "beta":
            raise InputError(f"{self.runs[0].path}: a posterior is not reweighted; list the rungs in ladder.values")
        if self.curves_at is None:
            raise InputError(f"{self.runs[0].path}: nothing has been measured, so there is nothing to reweight")
        with arithmetic():
            return replace(self, **vars(self.curves_at(values)), reweighted=True)

    def derive(self, function: Callable[[Means], ArrayLike]) -> Estimate:
        """Any function of the means, with its jackknife error.

        It gets a dict like `observables`, with an array of means for each name.
        """
        rows, constants = self.rows, self.constants
        with arithmetic():
            try:
                means = [_Row(rows, constants, row) for row in range(len(next(iter(rows.values()))))]
                values = [function(each) for each in means]
            except KeyError as error:
                if not any(error.args == (name,) for name in self.observables.keys() - rows.keys()):
                    raise
                return self.at(self.values).derive(function)  # a slope or a difference
            estimate = jackknife(np.array(values, float), in_time=self.samples is None)
            if (anchor := self.entropy_anchor) and "entropy" in means[0].used:
                means[0]["entropy"] = means[0]["entropy"] + anchor.bound
                moved = np.array(function(means[0]), float) - estimate.mean
                estimate = Estimate(estimate.mean, np.hypot(estimate.error, moved))
        doubted = np.zeros(len(self.values), bool)
        for name in means[0].used:
            errors, known = self[name].error, np.isfinite(self[name].mean)
            doubted |= (np.isnan(errors) & known).reshape(len(doubted), -1).any(axis=1)
        # A value that doesn't follow the rungs may lean on any of them.
        trusted = ~doubted if estimate.mean.shape[:1] == doubted.shape else np.array(not doubted.any())
        lost = (estimate.error == 0) & bool(constants.keys() & means[0].used)  # drowned in a constant
        if doubted.any() and trusted.any():
            # So may one that does, as a difference or an integral. Then it moves when those in doubt are nudged.
            with arithmetic():
                plain, nudged = (
                    function(_Row(rows, constants, 0).nudged(where)) for where in (doubted & False, doubted)
                )
            lost = lost | (np.array(plain, float) != np.array(nudged, float))
        return Estimate(estimate.mean, np.where(lost, np.nan, estimate.trusted_where(trusted).error))

    def density_of_states(self) -> DensityOfStates:
        if self.path.coordinate != "energy":
            raise InputError(f"{self.runs[0].path}: ln g(E) needs a ladder of temperatures, not of {self.path.plural}")
        if self.states is None:
            reason = "one system, not a campaign" if self.samples else "measurements, and there are none yet"
            raise InputError(f"{self.runs[0].path}: ln g(E) needs {reason}")
        with arithmetic():
            return self.states()

    def with_lowest(self, best: Sample) -> Self:
        if self.path.coordinate != "energy":  # other rungs have other energies
            return self
        energy, sweep, state = best.lowest_energy, best.lowest_sweep, best.lowest_state
        return replace(self, lowest_energy=energy, lowest_sweep=sweep, lowest_state=state)


class _Row(dict[str, Floats]):
    """One jackknife row of the means, which notes the names that a function looks up."""

    def __init__(self, rows: Means, constants: Means, row: int) -> None:
        super().__init__({name: values[row] + constants.get(name, 0) for name, values in rows.items()})
        self.used = {
            "heat_capacity" if "heat_capacity" in rows else next(iter(rows))
        }  # its errors are missing wherever all are

    def __getitem__(self, name: str) -> Floats:
        self.used.add(name)
        return super().__getitem__(name)

    def nudged(self, where: Array) -> Means:
        """A little larger at these places, each by its own share, so that no ratio cancels it."""
        shares = 1e-6 * np.random.default_rng(0).random((len(self), len(where))) * where
        return {
            name: (own.T + (abs(own.T) + 1e-9) * share).T
            for (name, own), share in zip(self.items(), shares, strict=True)
        }


def checked_values(given: ArrayLike, path: Path) -> Floats:
    values = np.array(given, float).ravel()
    if not 1 <= len(values) <= MAX_VALUES:
        raise InputError(f"reweighting takes 1 to {MAX_VALUES:,} {path.plural}, not {len(values):,}")
    if (bad := values[~(np.isfinite(values) & (path.temperatures(values) > 0))]).size:
        kind = "positive and finite" if path.symbol == "T" else "finite"
        raise InputError(f"cannot reweight to {path.symbol} = {bad[0]:g}: a {path.name} is {kind}")
    return values
