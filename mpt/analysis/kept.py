"""The part of a run that the averages use."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from mpt.analysis.blocks import Stretch
from mpt.analysis.drift import watched_columns
from mpt.errors import InputError
from mpt.kernels.arrays import Floats
from mpt.models.base import COPIES_COMPARED
from mpt.runfile.records import Sample, Tally
from mpt.runfile.run import Run
from mpt.tempering.tally import COUNT, ENERGY

_LARGE = 1e6  # times the energies that matter


@dataclass(frozen=True)
class Kept:
    """A sample's measured rounds from `start` on."""

    run: Run
    sample: Sample
    start: int = 0

    @property
    def measured_sweeps(self) -> int:
        return self.sample.rounds * self.run.sweeps_per_round

    def stretch(self, kind: str = "measured") -> Stretch:
        return Stretch(self.sample.tallies[kind], self.run.ladder, self.start, self.sample.rounds, self.run.model.path)

    def watched_sums(self, kinds: Iterable[str]) -> Floats:
        """Where drift would show: the energy and the observables of these tallies, over the whole run."""
        whole, shapes = replace(self, start=0), self.run.tallies
        observed = [whole.stretch(kind).sums()[..., watched_columns(shapes[kind])] for kind in kinds]
        return np.concatenate([whole.stretch().sums()[..., [COUNT, ENERGY]], *observed], axis=-1)

    def without(self, rounds: int) -> "Kept":
        """Less at least this many early rounds, in whole blocks of the histograms, or whole if that leaves none."""
        length = max(tally.histogram_rounds for tally in self.sample.tallies.values())
        start = -(-rounds // length) * length
        return replace(self, start=start if start < self.sample.rounds else 0)

    def discarding(self, sweeps: int) -> "Kept":
        kept = self.without(-(-sweeps // self.run.sweeps_per_round))
        if sweeps and not kept.start:
            raise self.nothing_left(sweeps)
        return kept

    def nothing_left(self, discard: int) -> InputError:
        lost = f"leaves none of the {self.measured_sweeps:,} measured"
        return InputError(f"{self.run.path}: discarding {discard:,} sweeps, in whole blocks, {lost}")


def constant_term(run: Run, sample: Sample) -> float:
    """An energy to count from, if all are so large that their differences would drown in rounding; else 0."""
    if run.model.path.coordinate != "energy":
        return 0.0
    tally, hottest = sample.measurements, run.ladder[-1]
    seen = tally.bin_width > 0
    reach = max(hottest, np.ptp(tally.centre[seen]), tally.bin_width.max())
    lowest = float(tally.centre[seen].min())
    step = 2.0 ** np.ceil(np.log2(reach))  # a multiple of every bin's width
    return float(np.floor(lowest / step) * step) if abs(lowest) > _LARGE * reach else 0.0


def counted_from(sample: Sample, zero: float) -> Sample:
    """With `zero` taken from every energy."""
    if not zero:
        return sample

    def shifted(tally: Tally, shift: float) -> Tally:
        bins = shift / np.where(tally.bin_width > 0, tally.bin_width, np.inf)
        return replace(tally, centre=tally.centre - shift, first_bin=tally.first_bin - bins)

    tallies = {kind: shifted(tally, COPIES_COMPARED[kind] * zero) for kind, tally in sample.tallies.items()}
    controls = sample.controls
    if controls:
        controls = replace(controls, series=controls.series - zero * (np.arange(controls.series.shape[2]) == 0))
    return replace(
        sample,
        tallies=tallies,
        controls=controls,
        energies=sample.energies - zero,
        lowest_energy=sample.lowest_energy - zero,
    )
