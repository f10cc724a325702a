"""What a run file holds, as plain arrays."""

from dataclasses import dataclass, fields

import numpy as np

from mpt.arrays import Array, Floats, Ints
from mpt.config import Input, RunSpec
from mpt.ladders import PilotResult
from mpt.models.base import COPIES_COMPARED, Arrays, System
from mpt.runfile.histogram import Histogram, read_histogram
from mpt.tempering.state import Saved, under

# The first columns of a tally. The observables follow, flattened, in the order that `System` gives.
COUNT, ENERGY, ENERGY_SQUARED, OBSERVABLES = range(4)
_WORKING_COPIES = 4  # the analysis needs about this many times the memory of a tally's sums


@dataclass(frozen=True)
class Header:
    """All but the results."""

    input: Input  # resolved: with every default, the seed, and the text
    system: System
    definition: Arrays  # see `BatchModel.definition`
    temperatures: Floats | None  # None while the pilot runs
    log_weights: Floats | None  # for simulated tempering
    pilots: list[PilotResult]  # the ladder's history
    versions: dict[str, str]
    identity: str  # drawn at the first start; ties side files to their run file
    kernels: dict[str, int]  # see `BatchModel.kernel_versions`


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
class Exchange:
    """Counts since the warm-up, over all copies. Pair k is rungs k and k + 1.

    A replica is rising if the last end of the ladder that it touched is the cold one, and falling if
    it is the hot one. In simulated tempering a replica is a walker.
    """

    attempts: Ints  # (pair,)
    accepts: Ints  # (pair,)
    rising: Ints  # (rung,); rounds spent here by rising replicas
    falling: Ints  # (rung,)
    transits: Ints  # (2,); from the cold end to the hot end, and the other way
    trip_lengths: Ints  # (64,); entry i counts the round trips that took from 2**i to under 2**(i+1) rounds
    round_trips: Ints  # (replica,)
    trip_rounds: Ints  # (replica,); the total length of those trips
    lowest_rung: Ints  # (replica,)
    highest_rung: Ints  # (replica,)


@dataclass(frozen=True)
class ControlSeries:
    """What the control replicas measured before they stopped. The first at each rung began in the usual way."""

    rung: Ints  # (control,)
    entropy: Floats  # (control,); see `BatchModel.other_starts`
    series: Floats  # (control, point, column): the energy, the observables, then any landmarks
    sweeps: int  # when they stopped; the points cover the later half


@dataclass(frozen=True)
class Sample:
    """The results for one draw of the disorder. A model without disorder has one sample."""

    index: int
    sweeps: int  # done, with the warm-up
    rounds: int  # measured
    finished: bool
    # As `System.tallies` lists them. Those of two or four successive copies go by their summed energy.
    tallies: dict[str, Tally]
    # (rung, histogram block, bin). With d of N sites different, q = 1 - 2d/N is in bin d * bins // (N + 1).
    overlap_counts: Floats | None
    controls: ControlSeries | None
    exchange: Exchange
    # The thinned series. Replica r of copy c is row c * rungs + r; point i is measured round i * stride.
    stride: int
    paths: Array  # (replica, point); the rung
    energies: Floats  # (replica, point)
    lowest_energy: float  # infinite before the first round ends
    lowest_sweep: int  # counted with the warm-up
    lowest_state: Arrays
    snapshots: Arrays  # each (rung, snapshot, ...); empty unless the input asks for them
    snapshot_rounds: Ints  # (rung, snapshot); the measured round of each, or -1 where there is none
    step_sizes: Floats | None  # (rung,)
    disorder: Arrays

    @property
    def measurements(self) -> Tally:
        return self.tallies["measured"]


def to_sample(index: int, arrays: Saved, run: RunSpec) -> Sample:
    """Read the arrays that `Simulation.save` names. Histograms may still be in their file."""
    sweeps, replicas = int(arrays["sweeps"]), under("replica", arrays)
    _, lowest_energy, lowest_sweep, _ = arrays["lowest"]
    counts = under("exchange", arrays) | replicas
    no_series = np.zeros((len(replicas["rung"]), 0))
    points = int((arrays["path"][0] >= 0).sum()) if "path" in arrays else 0
    # The file has spare slots. Users get the latest that are filled.
    rounds = arrays.get("rounds_of_snapshots", np.zeros((len(counts["rising"]), 0), np.int64))
    latest = np.arange(len(rounds))[:, None], np.argsort(rounds, axis=1, kind="stable")[:, run.snapshots :]
    return Sample(
        index=index,
        sweeps=sweeps,
        rounds=max(sweeps // run.sweeps_per_round - run.warmup_rounds, 0),
        finished=sweeps >= run.total_sweeps or bool(arrays["reached_target"]),
        tallies={kind: _tally(under(kind, arrays)) for kind in COPIES_COMPARED if under(kind, arrays)},
        overlap_counts=arrays.get("overlap_distribution"),
        controls=ControlSeries(**under("control", arrays)) if arrays.get("control_sweeps") else None,
        exchange=Exchange(**{field.name: counts[field.name] for field in fields(Exchange)}),
        stride=int(arrays["path_stride"]),
        paths=arrays.get("path", no_series)[:, :points],
        energies=arrays.get("path_energy", no_series)[:, :points],
        lowest_energy=float(lowest_energy),
        lowest_sweep=int(lowest_sweep),
        lowest_state=under("lowest", arrays) if np.isfinite(lowest_energy) else {},
        snapshots={name: values[latest] for name, values in under("snapshot", arrays).items()},
        snapshot_rounds=rounds[latest],
        step_sizes=arrays.get("step_size"),
        disorder=under("disorder", arrays),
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
