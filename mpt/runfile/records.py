"""What a run file holds, as plain arrays."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from mpt.config import Input
from mpt.kernels.arrays import Array, Floats, Ints
from mpt.ladders import PilotResult
from mpt.models.base import Arrays, System
from mpt.runfile.histogram import Histogram, read_histogram
from mpt.tempering.controls import CONTROL_SERIES, CONTROLS
from mpt.tempering.draws import DRAWS
from mpt.tempering.journeys import EXCHANGE_COUNTS, JOURNEYS, TRACES, Counts, Journeys
from mpt.tempering.lowest import EXACT, LOWEST, LOWEST_STATE, WHEN
from mpt.tempering.plan import CLOCK, CORRELATION_CLOCK, CORRELATIONS, DISORDER
from mpt.tempering.rates import RATES
from mpt.tempering.saved import Group, Saved, Spread
from mpt.tempering.snapshots import SNAPSHOT_ROUNDS, SNAPSHOTS
from mpt.tempering.spec import RunSpec
from mpt.tempering.states import CONFIGURATIONS
from mpt.tempering.tally import TALLIES
from mpt.tempering.tuning import STEP_SIZES

WEIGHTS = Group("tuning_", Spread.COPY, {"log_weight": "temperature"})  # the header's
_WORKING_COPIES = 4  # the analysis needs about this many times the memory of a tally's sums


@dataclass(frozen=True)
class Header:
    """All but the results."""

    input: Input  # resolved: with every default, the seed, and the text
    system: System
    definition: Arrays  # see `BatchModel.definition`
    ladder: Floats | None  # the values of its parameter; None while the pilot runs
    log_weights: Floats | None  # for simulated tempering
    pilots: list[PilotResult]  # the ladder's history
    versions: dict[str, str]
    identity: str  # drawn at the first start; ties side files to their run file
    kernels: dict[str, int]  # see `BatchModel.kernel_versions`

    def timing(self, clock: dict[str, float], sweeps_done: int) -> dict[str, float]:
        seconds = clock["saved_at"] - clock["started_at"]
        rate = (sweeps_done - clock["sweeps_before"]) / seconds if seconds > 0 else 0.0
        replicas = 0 if self.ladder is None else self.input.run.replicas(len(self.ladder))
        return {
            "seconds": clock["seconds_before"] + seconds,
            "sweeps_per_second": rate,
            "updates_per_second": rate * replicas * self.system.sites,
            **{key: clock[key] for key in ("ranks", "waiting_share", "checkpoint_seconds", "saved_at")},
        }


@dataclass(frozen=True)
class Tally:
    """Sums of every measurement after the warm-up, over all copies or walkers.

    Energies are the whole system's, less the rung's `centre`. Block b holds the measured rounds from
    b * length to (b + 1) * length, so the last one in use may be partly filled, and later ones are zero.
    """

    centre: Floats  # (rung,)
    block_rounds: int  # a power of two
    sums: Floats  # (rung, block, column)
    histogram_rounds: int  # a power of two, and a multiple of `block_rounds`
    histogram: Histogram  # the same sums, by energy
    bin_width: Floats  # (rung,); a power of two
    first_bin: Floats  # (rung,); bin i starts at the uncentred energy (first_bin + i) * bin_width


@dataclass(frozen=True)
class ControlSeries:
    """What the control replicas measured before they stopped. The first at each rung began in the usual way."""

    rung: Ints  # (control,)
    entropy: Floats  # (control,); see `BatchModel.other_starts`
    series: Floats  # (control, point, column): the energy, the observables, then any landmarks
    sweeps: int  # when they stopped; the points cover the later half


class CorrelationSums(NamedTuple):
    """What S(q) comes from; see `Displacements`. A measurement is weighted by the rounds that it stands for."""

    sums: Array  # (rung, block, orbit)
    weights: Array  # (rung, block)
    block_rounds: int


@dataclass(frozen=True)
class Sample:
    """The results for one draw of the disorder. A model without disorder has one sample."""

    index: int
    sweeps: int  # done, with the warm-up
    rounds: int  # measured
    finished: bool
    # As `System.tallies` lists them. Those of two or four successive copies go by their summed energy.
    tallies: dict[str, Tally]
    # (rung, histogram block, bin). With d = N(1 - q)/2, rounded down, q is in bin d * bins // (N + 1).
    overlap_counts: Floats | None
    controls: ControlSeries | None
    exchange: Counts
    journeys: Journeys
    # The thinned series. Replica r of copy c is row c * rungs + r; point i is measured round i * stride.
    stride: int
    rungs: Array  # (replica, point)
    energies: Floats  # (replica, point)
    lowest_energy: float  # infinite before the first round ends
    lowest_sweep: int  # counted with the warm-up
    lowest_state: Arrays
    snapshots: Arrays  # each (rung, snapshot, ...); empty unless the input asks for them
    snapshot_rounds: Ints  # (rung, snapshot); the measured round of each, or -1 where there is none
    last_states: dict[int, Arrays]  # of the first sample, at `shown_rungs`: as a checkpoint holds them
    correlations: CorrelationSums | None
    draws: Floats | None  # of a posterior: (slot, copy, column)
    step_sizes: Floats | None  # (rung,)
    rates: Arrays  # (rung,): how often each move but the local one is made in a round
    disorder: Arrays

    @property
    def measurements(self) -> Tally:
        return self.tallies["measured"]


def shown_rungs(rungs: int) -> list[int]:
    """The few that get pictures."""
    return np.unique(np.linspace(0, rungs - 1, 4).round().astype(int)).tolist()


def to_sample(index: int, saved: Saved, run: RunSpec) -> Sample:
    """Histograms and configurations may still be in their file."""

    def read(*groups: Group) -> Saved:
        return {field: values for group in groups for field, values in group.read(saved).items()}

    found = read(CLOCK, LOWEST, TRACES, SNAPSHOT_ROUNDS, STEP_SIZES, DRAWS)
    counts, journeys = Counts(**read(EXCHANGE_COUNTS)), Journeys(**read(JOURNEYS))
    sweeps, lowest, controls = int(found["sweeps"]), found["lowest"], read(CONTROLS, CONTROL_SERIES)
    tallies = {kind: arrays for kind, groups in TALLIES.items() if (arrays := read(*groups))}
    no_series = np.zeros((len(journeys.rung), 0))
    points = int((found.get("path", no_series)[0] >= 0).sum())
    # The file has spare slots. Users get the latest that are filled.
    rounds = found.get("rounds_of_snapshots", np.zeros((len(counts.rising), 0), np.int64))
    latest = np.arange(len(rounds))[:, None], np.argsort(rounds, axis=1, kind="stable")[:, run.snapshots :]
    holders = {} if index else {rung: replica for replica, rung in enumerate(journeys.rung.tolist())}
    shown = [rung for rung in shown_rungs(len(counts.rising)) if rung in holders] if holders else []
    correlations = dict(read(CORRELATIONS, CORRELATION_CLOCK))
    block_rounds = 1 << int(correlations.pop("clock", [0])[-1])
    return Sample(
        index=index,
        sweeps=sweeps,
        rounds=run.measured_rounds(sweeps),
        finished=sweeps >= run.total_sweeps or bool(found["reached_target"]),
        tallies={kind: _tally(arrays) for kind, arrays in tallies.items()},
        overlap_counts=tallies.get("overlap", {}).get("distribution"),
        controls=ControlSeries(**controls) if controls.get("sweeps") else None,
        exchange=counts,
        journeys=journeys,
        stride=int(found["path_stride"]),
        rungs=found.get("path", no_series)[:, :points],
        energies=found.get("path_energy", no_series)[:, :points],
        lowest_energy=float(lowest[EXACT]),
        lowest_sweep=int(lowest[WHEN]),
        lowest_state=dict(read(LOWEST_STATE)) if np.isfinite(lowest[EXACT]) else {},
        snapshots={name: values[latest] for name, values in read(SNAPSHOTS).items()},
        snapshot_rounds=rounds[latest],
        last_states={
            rung: {name: rows[holders[rung]] for name, rows in read(CONFIGURATIONS).items()} for rung in shown
        },
        correlations=CorrelationSums(**correlations, block_rounds=block_rounds) if correlations else None,
        draws=found["draws"][0] if "draws" in found else None,
        step_sizes=found.get("step_size"),
        rates=dict(read(RATES)),
        disorder=dict(read(DISORDER)),
    )


def _tally(arrays: Saved) -> Tally:
    block_rounds, histogram_rounds = (1 << arrays["shifts"]).tolist()
    sums = arrays["sums"]
    rungs, _, columns = sums.shape
    histogram = Histogram((rungs, 0, columns), [])
    if "histogram" in arrays:
        histogram = read_histogram(arrays["histogram"], rungs, columns, _WORKING_COPIES * sums.nbytes)
    return Tally(
        arrays["centre"], block_rounds, sums, histogram_rounds, histogram, arrays["bin_width"], arrays["first_bin"]
    )
