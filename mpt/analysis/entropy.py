"""The absolute entropy: an anchor at a hot rung, and reweighting from there down the ladder."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from decimal import ROUND_CEILING, Context

import numpy as np

from mpt.analysis.anchor import Judgement, judge, readings
from mpt.analysis.jackknife import Estimate
from mpt.analysis.reweighting import Reweighter
from mpt.kernels.arrays import Array, Floats
from mpt.models.base import InfiniteTemperature
from mpt.runfile.records import Sample
from mpt.runfile.run import Run


@dataclass(frozen=True)
class Anchor:
    """How the entropy at some temperatures is tied to infinite temperature."""

    bound: Floats  # at each, per site: the part of the error that no longer run would remove
    needs_t_max: float | None = None  # if the ladder ends too low
    note: str | None = None  # why some have no entropy, and what to do

    def widened(self, entropy: Estimate) -> Estimate:
        return Estimate(entropy.mean, np.hypot(entropy.error, self.bound))


def known_of(run: Run, sample: Sample) -> InfiniteTemperature | None:
    if run.model.path.parameter != "temperature":
        return None
    definition = run.model.definition_of(sample.index, run.header.definition)
    return run.model.infinite_temperature(run.header.system, definition, sample.disorder)


def advice(judgement: Judgement, gaps: list[Floats]) -> tuple[float | None, str | None]:
    """`Anchor`'s last two fields, given the hottest rung's judgement and the pairs that cut rungs off."""
    if math.isnan(judgement.bound):
        t_max = float(Context(2, ROUND_CEILING).create_decimal(f"{judgement.hot_enough:.6g}"))
        return t_max, f"absolute values need a ladder that reaches T = {t_max:g}, with no gap on the way"
    if gaps:
        cold, hot = gaps[-1]
        return None, f"absolute values stop at the gap between T = {cold:.4g} and {hot:.4g}; add rungs there"
    return None, None


class Entropy:
    """Of one system. Gaps cut the ladder into parts, each anchored at its own hottest rung, if that is hot enough."""

    def __init__(self, known: InfiniteTemperature, reweighter: Reweighter, zero: float, sites: int) -> None:
        self.known, self._reweighter, self._sites = known, reweighter, sites
        ladder, cuts = reweighter.ladder, np.flatnonzero(reweighter.gaps)
        self.tops, self._pairs = ladder[np.append(cuts, -1)], np.stack([ladder[cuts], ladder[cuts + 1]], axis=1)
        self.readings, self.counts = readings(known, reweighter, self.tops, zero), reweighter.counts_at(self.tops)
        self.judgements = [judge(known, *each) for each in zip(self.readings[0], self.tops, self.counts, strict=True)]
        self._bounds = np.array([each.bound for each in self.judgements]) / sites

    def part(self, temperatures: Floats) -> Array:
        """Which of `tops` each belongs to."""
        return np.searchsorted(self._pairs.mean(axis=1), temperatures)

    def unjudged(self, temperatures: Floats) -> Floats:
        """The rows, as if every anchor held."""
        moments = self._reweighter.moments(np.append(temperatures, self.tops), across_gaps=True)
        assert moments.entropy is not None
        asked, tops = np.split(moments.entropy, [len(temperatures)], axis=1)
        return (asked + (self.readings[..., 0] - tops)[:, self.part(temperatures)]) / self._sites

    def rows(self, temperatures: Floats) -> Floats:
        unknown = 0 * self._bounds[self.part(temperatures)]
        if np.isnan(unknown).all():
            return np.full((len(self.readings), len(temperatures)), np.nan)
        return self.unjudged(temperatures) + unknown

    def leans_on(self, doubted: Floats, is_near_doubt: Callable[[Floats], Array], temperatures: Floats) -> Array:
        """Whether the way from each temperature to its anchor passes one of these rungs, or ends near one."""
        parts = self.part(temperatures)
        hottest = np.zeros(len(self.tops))
        np.maximum.at(hottest, self.part(doubted), doubted)
        return is_near_doubt(self.tops)[parts] | (temperatures <= hottest[parts])

    def cut_off(self, lost: Array) -> list[Floats]:
        """The gaps above those parts of the ladder that are `lost`."""
        return list(self._pairs[lost[:-1]])

    def anchor(self, temperatures: Floats) -> Anchor:
        gaps = self.cut_off(np.isnan(self._bounds))
        return Anchor(self._bounds[self.part(temperatures)], *advice(self.judgements[-1], gaps))


class AveragedEntropy:
    """Of a campaign. Only the hottest rung anchors it, and is judged by the average over samples."""

    def __init__(self, first: Entropy) -> None:
        """Reweighting every sample takes time, so the first decides whether the ladder is worth it."""
        self._first, self.wanted = first, not math.isnan(first.judgements[-1].bound)
        self._samples, self._count, self._readings = 0, 0.0, np.zeros(first.readings.shape[-1])
        self._gaps: list[Floats] = []
        self._obstacle: str | None = None

    def give_up(self, reason: str) -> None:
        self.wanted, self._obstacle = False, reason

    def add(self, sample: Entropy, temperatures: Floats) -> Floats:
        """Returns its entropy."""
        self._samples += 1
        self._count += sample.counts[-1]
        self._readings += sample.readings[0, -1]
        self._gaps = sorted(self._gaps + sample.cut_off(np.ones(len(sample.tops), bool)), key=max)[-1:]
        return np.where(sample.part(temperatures) == len(sample.tops) - 1, sample.unjudged(temperatures)[0], np.nan)

    def anchor(self, temperatures: Floats, sites: int) -> Anchor:
        first = self._first
        if self._obstacle:
            return Anchor(np.full(len(temperatures), np.nan), note=self._obstacle)
        judgement = first.judgements[-1]
        if self._samples:
            judgement = judge(first.known, self._readings / self._samples, first.tops[-1], self._count)
        return Anchor(np.full(len(temperatures), judgement.bound / sites), *advice(judgement, self._gaps))
