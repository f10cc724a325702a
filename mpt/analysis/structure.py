"""The structure factor S(q) = (1/N) ⟨|Σ s exp(2πi q·r)|²⟩ at each rung."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from mpt.analysis.jackknife import Estimate, correlation_factor, jackknife, leave_one_out
from mpt.analysis.kept import Kept
from mpt.errors import InputError
from mpt.kernels.arrays import Array, Floats
from mpt.lattices.displacements import Displacements
from mpt.lattices.waves import fits, refuse_misfit
from mpt.models.model import ModelSpec
from mpt.runfile.records import CorrelationSums

MIN_BLOCKS = 30  # a block may hold one measurement, whose S has an exponential distribution
_MIN_INDEPENDENT = 5  # chance alone seldom makes independent blocks look fewer
_POINTS_AT_ONCE = 2**15
_ROUNDING = 1e-12  # of the largest S there can be, which is N


@dataclass(frozen=True, repr=False, eq=False)
class StructureFactor:
    """Wave vectors are in units of the cell's reciprocal vectors. Nothing is computed until it is asked for."""

    model: ModelSpec
    values: Floats  # the ladder
    blocks: Sequence[CorrelationSums]  # of each run; or one, whose blocks are groups of a campaign's samples
    trusted: Array  # (rung,)
    in_time: bool
    too_large: bool  # for the many blocks that error bars need

    @property
    def temperatures(self) -> Floats:
        return self.model.path.temperatures(self.values)

    @cached_property
    def displacements(self) -> Displacements:
        return self.model.displacements()

    @property
    def shape(self) -> tuple[int, ...]:
        """Of the grid of wave vectors that fit the lattice, from 0 until S repeats, or for four zones at most."""
        return tuple(np.multiply(self.displacements.zones(), self.displacements.lattice.lengths).tolist())

    @property
    def q(self) -> Floats:
        """(*shape, axis)."""
        return np.moveaxis(np.indices(self.shape), 0, -1) / self.displacements.lattice.lengths

    @property
    def mean(self) -> Floats:
        """(rung, *shape)."""
        return self._on_the_grid.mean

    @property
    def error(self) -> Floats:
        return self._on_the_grid.error

    @cached_property
    def _on_the_grid(self) -> Estimate:
        return self.at(self.q)

    @cached_property
    def _weights(self) -> Floats:
        return np.concatenate([part.weights for part in self.blocks], axis=1, dtype=float)

    @property
    def measured_enough(self) -> Array:
        """(rung,): whether it has the blocks that error bars need."""
        return self._weights.sum(axis=1) ** 2 > (MIN_BLOCKS if self.in_time else 1) * (self._weights**2).sum(axis=1)

    def at(self, q: ArrayLike, rungs: Sequence[int] | None = None, errors: bool = True) -> Estimate:
        """(rung, ...), at wave vectors (..., axis) in any zone."""
        vectors, lengths = np.array(q, float), self.displacements.lattice.lengths
        if vectors.shape[-1:] != (len(lengths),) or not (abs(vectors) < 1e6).all():
            raise InputError(f"a wave vector of this lattice is {len(lengths)} finite number(s), along the last axis")
        flat = vectors.reshape(-1, len(lengths))
        for misfit in flat[~fits(flat, lengths).all(axis=1)][:1]:
            refuse_misfit(f"q = {misfit.tolist()}", misfit, lengths)
        turns = np.rint(flat * lengths).astype(np.int64)
        with np.errstate(all="ignore"):
            found = [self._at_rung(rung, turns, errors) for rung in rungs or range(len(self.values))]
        return Estimate(*np.moveaxis(np.reshape(found, (len(found), 2, *vectors.shape[:-1])), 1, 0))

    def _at_rung(self, rung: int, turns: Array, errors: bool) -> Floats:
        """The means and the errors."""
        sums = np.concatenate([part.sums[rung] for part in self.blocks], dtype=float)
        weights = self._weights[rung]
        sums, weights, found = sums[weights > 0], weights[weights > 0], np.full((2, len(turns)), np.nan)
        if not (errors and self.trusted[rung] and self.measured_enough[rung]):
            sums, weights = sums.sum(axis=0, keepdims=True), weights.sum(keepdims=True)
        values, tiny = self.displacements.structure_factor(sums, turns), _ROUNDING * self.displacements.lattice.sites
        found[0] = values.sum(axis=0) / weights.sum()
        found[0, abs(found[0]) < tiny] = 0
        for start in range(0, len(turns) * (len(weights) > 1), _POINTS_AT_ONCE):
            some = slice(start, start + _POINTS_AT_ONCE)
            found[1, some] = _errors(values[:, some], weights[:, None], tiny, self.in_time)
        return found


def _errors(sums: Floats, weights: Floats, tiny: float, in_time: bool) -> Floats:
    rows, means = leave_one_out(sums) / leave_one_out(weights), sums / weights
    # Where most blocks agree exactly, S rests on excitations too rare to show their own scatter.
    known = np.median(abs(means - np.median(means, axis=0)), axis=0) > tiny
    if in_time:
        known &= len(sums) >= _MIN_INDEPENDENT * correlation_factor(rows[1:] - rows[1:].mean(axis=0))
    return np.where(known, jackknife(rows, in_time).error, np.nan)


def kept_blocks(kept: Kept) -> CorrelationSums | None:
    """Those from the start of what is kept; or the last, if that leaves none."""
    if (whole := kept.sample.correlations) is None:
        return None
    used = np.flatnonzero(whole.weights.any(axis=0))
    first = min(-(-kept.start // whole.block_rounds), used.max(initial=0))
    return CorrelationSums(whole.sums[:, first:], whole.weights[:, first:], whole.block_rounds)


def structure_of_runs(kept: list[Kept], trusted: Array) -> StructureFactor | None:
    """From those of these runs, which share a ladder, that measured it."""
    blocks, run = [own for part in kept if (own := kept_blocks(part))], kept[0].run
    if not (whole := next(filter(None, (part.sample.correlations for part in kept)), None)):
        return None
    return StructureFactor(run.header.input.model, run.ladder, blocks, trusted, True, _is_too_large(whole))


def _is_too_large(whole: CorrelationSums) -> bool:
    return whole.weights.shape[1] < MIN_BLOCKS


class SampleGroups:
    """A campaign's samples, each with a weight of one, dealt into as many groups as its first has blocks."""

    def __init__(self) -> None:
        self._groups: CorrelationSums | None = None
        self._count = 0

    def add(self, kept: Kept) -> None:
        if (whole := kept.sample.correlations) and (own := kept_blocks(kept)):
            self._groups = self._groups or CorrelationSums(np.zeros(whole.sums.shape), np.zeros(whole.weights.shape), 1)
            group, weights = self._count % self._groups.weights.shape[1], own.weights.sum(axis=1)
            self._groups.sums[:, group] += own.sums.sum(axis=1) / weights.clip(min=1)[:, None]
            self._groups.weights[:, group] += weights > 0
            self._count += 1

    def average(self, model: ModelSpec, ladder: Floats, trusted: Array) -> StructureFactor | None:
        if not self._groups:
            return None
        large = _is_too_large(self._groups)
        return StructureFactor(model, ladder, [self._groups], trusted & (not large), False, large)
