"""Sums of spins against plane waves, from rows of bits. They are whole numbers, whichever way they are added.

There are two ways, and each wave takes the quicker. Where a word's bits see few values of the wave, *terms*
count the bits under a mask for each value, eight words at a time. Otherwise the row is cut into *windows* of up
to 64 bits. Those that see the same values are added bit by bit, and multiplied by the values once.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from mpt.kernels.arrays import Array, Floats, Words, aligned_zeros
from mpt.kernels.cache import inline
from mpt.kernels.vector import astype, from_bits, lane, lane_sum, load, popcount, scratch, select, splat, store, view
from mpt.lattices.lattice import Lattice
from mpt.lattices.waves import WAVE_SCALE, Wave

_U = np.uint64
_LANES = 8
_OFFSET = 2 * WAVE_SCALE  # makes a term's values positive
_MOST_WINDOWS = 255  # in a stack, since its counts are bytes
_SHORT_WINDOW = 56  # bits: eight bytes hold them, wherever they start
_TERM_COST, _WINDOW_COST, _STACK_COST = 2, 1, 6


class Weights(NamedTuple):
    """Some waves, laid out for one kernel's rows."""

    bounds: Array  # (wave + 1, 2): each wave's first term and first stack
    words: Array  # (term,): its first word in the row
    terms: Words  # (term, mask or values, lane); a value has the cosine in its low half and the sine in its high
    stacks: Array  # (stack + 1,): each stack's first window
    windows: Array  # (window, 2): the byte at which it is read, and its first bit from there
    values: Array  # (stack, cosine or sine, bit)


class Waves:
    """Waves on a lattice whose site i is bit `position[i]` of a row. They serve every sample."""

    def __init__(self, lattice: Lattice | None, waves: Sequence[Wave], position: Array, words: int) -> None:
        self.plain, self.position = sum(not wave.long for wave in waves), position  # the plain ones come first
        self._shape = (*lattice.lengths, lattice.basis) if lattice else ()
        self._values = [wave.values(lattice) for wave in waves] if lattice else []
        self.short = words < _LANES
        parts = [_empty_parts()]
        for table, rows in self._values:
            # Rows of the table that are equal count as one. Bits that are no site get -1.
            _, first, same = np.unique(table @ [1, 4 * _OFFSET], return_index=True, return_inverse=True)
            labels = np.full(64 * words, -1, rows.dtype)
            labels[position.reshape(self._shape)] = first.astype(rows.dtype)[same][rows]
            parts.append(_quickest(labels, np.vstack([table, [0, 0]]).astype(np.int32)))
        bounds = np.cumsum([(len(part.words), len(part.stacks)) for part in parts], axis=0, dtype=np.uint32)
        _, at, terms, sizes, windows, values = (_joined(arrays) for arrays in zip(*parts, strict=True))
        self.weights = Weights(bounds, at, terms, np.cumsum(np.r_[0, sizes], dtype=np.uint32), windows, values)

    def totals(self, present: Array | None) -> Floats:
        """(wave, cosine or sine): the sums with every spin up."""
        totals = np.zeros((len(self._values), 2))
        for total, (table, rows) in zip(totals, self._values, strict=True):
            if present is None:
                total[:] = np.bincount(rows.ravel()) @ table * (len(self.position) // rows.size)
            else:
                total[:] = np.bincount(np.broadcast_to(rows, self._shape).ravel()[present], None, len(table)) @ table
        return totals


def _empty_parts() -> Weights:
    """In a part, which is for one wave, `stacks` holds each stack's number of windows."""
    none, pairs = np.zeros(0, np.uint32), np.zeros((0, 2), np.uint32)
    return Weights(pairs, none, np.zeros((0, 2, _LANES), _U), none, pairs, np.zeros((0, 2, 64), np.int32))


def _joined(arrays: Sequence[Array]) -> Array:
    whole = aligned_zeros((sum(map(len, arrays)), *arrays[0].shape[1:]), arrays[0].dtype.type)
    return np.concatenate(arrays, out=whole, casting="unsafe")


def _quickest(labels: Array, table: Array) -> Weights:
    words = len(labels) // 64
    if terms := _terms(labels, table, words * _WINDOW_COST // _TERM_COST):  # no windows can beat that
        return terms
    ways = [_windows(labels, table, np.zeros(1, int), 64)]
    # On an odd lattice the bits run along diagonals, which all see the same values.
    restarts = np.flatnonzero(np.r_[True, labels[1:] < labels[:-1]] | np.r_[False, labels[:-1] < 0])
    restarts = restarts[(labels[restarts] >= 0) | (restarts == 0)]
    ways += [_windows(labels, table, restarts, _SHORT_WINDOW)] if len(restarts) < 4 * words else []
    costs = [_WINDOW_COST * len(way.windows) + _STACK_COST * len(way.stacks) for way in ways]
    return _terms(labels, table, min(costs) // _TERM_COST) or ways[np.argmin(costs)]


def _terms(labels: Array, table: Array, most: int) -> Weights | None:
    """None if there would be more than `most`."""
    words = len(labels) // 64
    values = (table + _OFFSET).view(_U).ravel()
    if words < _LANES:
        return _terms_of_words(labels.reshape(-1, 64), values, most)
    # The last vector ends with the row, and so may overlap the one before.
    at = np.minimum(np.arange(0, words, _LANES), words - _LANES)
    left = labels.reshape(-1, 64)[at[:, None] + np.arange(_LANES)]
    left[-1, : -words % _LANES] = -1
    found: list[tuple[Array, Array]] = []
    while (busy := (chosen := left.max(axis=2)).max(axis=1) >= 0).any():
        at, left, chosen = at[busy], left[busy], chosen[busy]
        if (most := most - len(at)) < 0:
            return None
        found.append((at, _term(left, chosen, values)))
        left[left == chosen[..., None]] = -1
    at, terms = map(np.concatenate, zip(*found, strict=True))
    order = np.argsort(at, kind="stable")
    return _empty_parts()._replace(words=at[order], terms=terms[order])


def _terms_of_words(labels: Array, values: Words, most: int) -> Weights | None:
    """In a row shorter than a vector, a term holds one word in every lane."""
    distinct = [np.unique(word[word >= 0]) for word in labels]
    at = np.repeat(np.arange(len(labels)), [-(-len(own) // _LANES) for own in distinct])
    chosen = np.concatenate([np.pad(own, (0, -len(own) % _LANES), constant_values=-1) for own in distinct])
    terms = _term(labels[at, None], chosen.reshape(-1, _LANES), values)
    return _empty_parts()._replace(words=at, terms=terms) if len(at) <= most else None


def _term(labels: Array, chosen: Array, values: Words) -> Words:
    """From the label of each bit, and the one that each lane counts."""
    masks = np.packbits((labels == chosen[..., None]) & (labels >= 0), 2, "little")
    return np.stack([masks.view(_U)[..., 0], values[chosen]], 1)


def _windows(labels: Array, table: Array, restarts: Array, width: int) -> Weights:
    """Cut into windows of this width, afresh from each of `restarts`."""
    counts = -(-np.diff(restarts, append=len(labels)) // width)
    starts = np.repeat(restarts - width * (counts.cumsum() - counts), counts) + width * np.arange(counts.sum())
    seen = np.lib.stride_tricks.sliding_window_view(np.pad(labels, (0, 64)), 64)[starts]
    seen[np.arange(64) >= np.diff(starts, append=len(labels))[:, None]] = -1
    alike: dict[bytes, list[int]] = {}
    for window in np.flatnonzero(seen.max(axis=1) >= 0).tolist():
        alike.setdefault(seen[window].tobytes(), []).append(window)
    stacks = [own[at : at + _MOST_WINDOWS] for own in alike.values() for at in range(0, len(own), _MOST_WINDOWS)]
    starts = starts[np.concatenate(stacks)]
    first_bytes = np.minimum(starts // 8, len(labels) // 8 - 8)
    return _empty_parts()._replace(
        stacks=np.array([len(stack) for stack in stacks]),
        windows=np.stack([first_bytes, starts - 8 * first_bytes], 1),
        values=table[seen[[stack[0] for stack in stacks]]].swapaxes(1, 2),
    )


# The loops below are often short. LLVM would unroll counted ones, at a loss.


@inline
def count_down(row: Words, words: int, short: int) -> int:
    """The number of set bits."""
    down, whole = 0, words & -_LANES
    if not short:
        counts = splat(_U(0), _LANES)
        for word in range(0, whole, _LANES):
            counts += popcount(load(row, word, _LANES))
        down = np.int64(lane_sum(counts))  # type: ignore[assignment]
    while whole < words:
        down, whole = down + np.int64(popcount(row[_U(whole)])), whole + 1  # type: ignore[assignment]
    return down


@inline
def wave_sum(
    row: Words, short: int, windowed: int, down: int, weights: Weights, totals: Floats, wave: int
) -> tuple[float, float]:
    """The sums of the spins times a wave's cosine and sine. `down` of the row's bits are set."""
    first, last = weights.bounds[wave, 0], weights.bounds[wave + 1, 0]
    if first < last or not windowed:
        cosine, sine = _by_terms(row, short, down, weights, first, last)
    else:
        cosine, sine = _by_windows(row.view(np.uint8), weights, weights.bounds[wave, 1], weights.bounds[wave + 1, 1])
    return totals[wave, 0] - 2 * cosine, totals[wave, 1] - 2 * sine


@inline
def _by_terms(row: Words, short: int, down: int, weights: Weights, first: int, last: int) -> Any:
    cosines = sines = splat(_U(0), _LANES)
    term = _U(first)
    while True:
        word, at = weights.words[term], 2 * _LANES * np.int64(term)
        bits = splat(row[word], _LANES) if short else load(row, word, _LANES)
        counts, values = popcount(bits & load(weights.terms, at, _LANES)), load(weights.terms, at + _LANES, _LANES)
        cosines += counts * (values if short else values & (2**32 - 1))
        sines += counts * (values >> 32)
        if (term := term + _U(1)) == last:
            break
    if short:  # each sum fits its half of a word, so they were made together
        both = np.int64(lane_sum(cosines))
        cosine, sine = both & (2**32 - 1), both >> 32
    else:
        cosine, sine = np.int64(lane_sum(cosines)), np.int64(lane_sum(sines))
    return float(cosine - _OFFSET * down), float(sine - _OFFSET * down)


@inline
def _by_windows(row: Array, weights: Weights, first: int, last: int) -> Any:
    cosines = sines = splat(0.0, 16)
    stacked = scratch(np.uint8, 64)
    for stack in range(_U(first), _U(last)):
        counts, window = splat(np.uint8(0), 64), _U(weights.stacks[stack])
        while True:
            bits = lane(view(load(row, weights.windows[window, 0], 8), np.uint64), 0) >> _U(weights.windows[window, 1])
            counts, window = select(from_bits(bits), counts + 1, counts), window + _U(1)
            if window == weights.stacks[stack + _U(1)]:
                break
        store(stacked, 0, counts)
        real = imaginary = splat(np.int32(0), 16)
        for part in range(0, 64, 16):
            some, at = astype(load(stacked, part, 16), np.int32), 128 * np.int64(stack) + part
            real += some * load(weights.values, at, 16)
            imaginary += some * load(weights.values, at + 64, 16)
        cosines, sines = cosines + astype(real, np.float64), sines + astype(imaginary, np.float64)
    return lane_sum(cosines), lane_sum(sines)
