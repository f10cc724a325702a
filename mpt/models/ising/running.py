"""Local fields that follow a replica's spins: each flip is added to its neighbours' fields.

They are whole numbers, so they are the same however the spins came to be, and never drift.
"""

from typing import NamedTuple

import numpy as np

from mpt.kernels.arrays import Array, Words, aligned_zeros
from mpt.kernels.bits import lowest_bit
from mpt.kernels.cache import inline
from mpt.kernels.step import Known
from mpt.kernels.vector import Vector, astype, load, prefetch, store
from mpt.models.spins.network import Couplings

BLOCK = 16  # sites in a vector
_LISTED, _PAIRED, _DENSE = range(3)  # forms of the weights: beside a list of targets; each with its target; a matrix
_U, _NUMBERS = np.uint64, np.arange(BLOCK, dtype=np.uint32)


class Running(NamedTuple):
    """Lists are cut into *chunks* of one length, so that no branch depends on a site's degree."""

    fields: Array  # (replica, position): the sum of the weights from neighbours that are down
    seen: Words  # (replica, near or far, word): the spins that the fields are for
    form: Known
    later_only: Known  # whether a spin adds only to later positions
    chunk: tuple[int, ...]  # as a tuple, its length is known when compiling
    starts: Array  # (position + 1,): its first chunk
    targets: Array
    weights: Array  # by chunk and entry; or if dense by position and target
    queue: Array  # (up or down, ...): room for the chunks, or the rows, of the spins that have turned that way


def is_dense(couplings: Couplings) -> bool:
    """Whether a flip is added sooner as a whole row of the matrix than from a list. A matrix has no double bonds."""
    if not 9 * len(couplings.neighbours) > len(couplings.fields) ** 2 > 64**2:
        return False
    return bool(np.isin(np.flatnonzero(np.diff(couplings.neighbours) == 0) + 1, couplings.starts).all())


def running_fields(couplings: Couplings, weights: Array, count: int, later_only: bool) -> Running:
    """`weights` has what each entry's owner adds to its neighbour's field, as small integers or as 64-bit ones."""
    sites, owners, targets = len(couplings.fields), couplings.owners(), couplings.neighbours
    if later_only:
        owners, targets, weights = (each[targets > owners] for each in (owners, targets, weights))
    fields = aligned_zeros((count, -(-sites // 64) * 64), np.int64 if weights.dtype == np.int64 else np.int32)
    held = fields, np.zeros((count, 2, fields.shape[1] // 64), _U)
    if is_dense(couplings):
        matrix, none = aligned_zeros((sites, fields.shape[1]), weights.dtype.type), np.zeros(0, np.uint32)
        matrix[owners, targets], queue = weights, np.zeros((2, 65), np.uint32)
        return Running(*held, Known(_DENSE), Known(later_only), (0,), none, none, matrix.ravel(), queue)
    degrees, length = np.bincount(owners, minlength=sites), 8 if len(owners) > 32 * sites else 4
    chunks = -(-degrees // length)
    starts = np.r_[0, chunks.cumsum()]
    # A list's last chunk is filled up with weights of zero for its own site.
    listed, values = (
        np.repeat(np.arange(sites, dtype=np.uint32), length * chunks),
        np.zeros(length * starts[-1], fields.dtype),
    )
    places = np.arange(len(owners)) + (length * starts[:-1] - degrees.cumsum() + degrees)[owners]
    listed[places], values[places], form = targets, weights, _LISTED
    if fields.dtype == np.int32 and sites <= 2**16:  # one load a neighbour in place of two
        values, form = values << 16 | listed.view(np.int32), _PAIRED
    lists = starts.astype(np.uint32), listed, values, np.zeros((2, starts[-1] + BLOCK), np.uint32)
    return Running(*held, Known(form), Known(later_only), (0,) * length, *lists)


@inline
def catch_up(running: Running, replica: int, row: Words) -> None:
    """Bring the fields up to date with the replica's spins."""
    step = 1 if running.form == _DENSE else len(row)
    for word in range(0, len(row), step):
        add_near(running, replica, row, word, word + step)
        add_far(running, replica, row, word)


@inline
def add_near(running: Running, replica: int, row: Words, first: int, last: int) -> None:
    """Add the flips in these words: from lists to all their neighbours, and from a matrix to those in the same word."""
    fields, seen, queue = running.fields[_U(replica)], running.seen[_U(replica), 0], running.queue
    ups = downs = 0
    for word in range(_U(first), _U(last)):
        spins = row[word]
        changed, seen[word] = spins ^ seen[word], spins
        while changed:
            place, changed = lowest_bit(changed), changed & (changed - _U(1))
            site, down = np.int64(_U(64) * word + place), np.int64(spins >> place & _U(1))
            if running.form == _DENSE:
                at, sign = site & -64, 2 * down - 1
                store(fields, at, load(fields, at, 64) + _tile(running, fields, site, at) * sign)
            else:
                chunks = _enqueue(running, site, down * queue.shape[1] + (downs if down else ups))
                ups, downs = ups + chunks * (1 - down), downs + chunks * down
    _add_chunks(running, fields, queue[0, :ups], -1)
    _add_chunks(running, fields, queue[1, :downs], 1)


@inline
def add_far(running: Running, replica: int, row: Words, word: int) -> None:
    """Add a word's flips from a matrix to all other words: together, so that each field is fetched only once."""
    fields, seen, queue = running.fields[_U(replica)], running.seen[_U(replica), 1], running.queue
    if running.form != _DENSE or seen[word] == row[word]:
        return
    changed, seen[word], ups, downs = row[word] ^ seen[word], row[word], _U(0), _U(0)
    while changed:
        place, changed = lowest_bit(changed), changed & (changed - _U(1))
        down, queue[0, ups], queue[1, downs] = row[word] >> place & _U(1), 64 * word + place, 64 * word + place
        ups, downs = ups + _U(1) - down, downs + down
    for at in range(64 * word if running.later_only else 0, len(fields), 64):
        if at != 64 * word:
            sums = load(fields, at, 64)
            for index in range(ups):
                sums -= _tile(running, fields, queue[0, index], at)
            for index in range(downs):
                sums += _tile(running, fields, queue[1, index], at)
            store(fields, at, sums)


@inline
def _tile(running: Running, fields: Array, site: int, at: int) -> Vector:
    return astype(load(running.weights, np.int64(site) * len(fields) + at, 64), fields.dtype)


@inline
def _enqueue(running: Running, site: int, at: int) -> int:
    """List the site's chunks from `queue.flat[at]` on, and say how many they are."""
    first, done = np.int64(running.starts[_U(site)]), 0
    count = running.starts[_U(site + 1)] - first
    for line in range(6 if len(running.chunk) > 4 else 0):  # long lists don't stay in the cache
        prefetch(running.weights, first * len(running.chunk) + 16 * line)
    while True:
        store(running.queue, at + done, load(_NUMBERS, 0, BLOCK) + (first + done))
        done += BLOCK
        if done >= count:
            return int(count)


@inline
def _add_chunks(running: Running, fields: Array, chunks: Array, sign: int) -> None:
    for index in range(_U(len(chunks))):
        first = _U(chunks[index]) * _U(len(running.chunk))
        for entry in range(len(running.chunk)):
            value = running.weights[first + _U(entry)]
            if running.form == _PAIRED:
                fields[_U(value & 0xFFFF)] += sign * (value >> 16)
            else:
                fields[running.targets[first + _U(entry)]] += sign * value
