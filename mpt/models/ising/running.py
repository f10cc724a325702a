"""Local fields that follow a replica's spins: each flip is added to its neighbours' fields.

They are whole numbers, so they are the same however the spins came to be, and never drift.
"""

from typing import NamedTuple

import numpy as np

from mpt.kernels.arrays import Array, Words
from mpt.kernels.bits import lowest_bit
from mpt.kernels.cache import inline
from mpt.kernels.step import Known
from mpt.kernels.vector import astype, load, store
from mpt.models.ising.kernel import aligned_zeros
from mpt.models.ising.network import Couplings, is_down

BLOCK = 16  # sites in a vector
_U = np.uint64
LISTED, PAIRED, DENSE = range(3)  # forms of the weights: beside a list of targets; each with its target; as a matrix


class Running(NamedTuple):
    fields: Array  # (replica, position): the sum of weight times spin
    seen: Words  # (replica, word): the spins that the fields are for
    form: Known
    later_only: Known  # whether a spin adds only to later positions
    firsts: Array  # (position,): the entries of those that it adds to
    lasts: Array
    targets: Array
    weights: Array  # by entry; or if dense by (position, target)


def running_fields(couplings: Couplings, weights: Array, count: int, dense: bool, later_only: bool) -> Running:
    """`weights` has what each entry's owner adds to its neighbour's field, as small integers or as 64-bit ones."""
    owners, targets, words = couplings.owners(), couplings.neighbours, -(-len(couplings.fields) // 64)
    if later_only:
        weights = weights * (targets > owners)
    fields = aligned_zeros((count, 64 * words), np.int64 if weights.dtype == np.int64 else np.int32)
    np.add.at(fields[0], targets, weights.astype(fields.dtype))
    fields[1:], form = fields[0], LISTED
    if dense:
        matrix, form = aligned_zeros((len(couplings.fields), 64 * words), weights.dtype.type), DENSE
        matrix[owners, targets], weights = weights, matrix
    elif fields.dtype == np.int32 and 64 * words <= 2**16:  # one load a neighbour in place of two
        weights, form = weights.astype(np.int32) << 16 | targets.astype(np.int32), PAIRED
    firsts = couplings.later if later_only else couplings.starts
    lists = firsts, couplings.starts[1:], targets, weights.ravel()
    return Running(fields, np.zeros((count, words), _U), Known(form), Known(later_only), *lists)


@inline
def catch_up(running: Running, replica: int, row: Words, first: int, last: int) -> None:
    """Bring the fields up to date with these words of the replica's row."""
    fields, seen = running.fields[replica], running.seen[replica]
    for word in range(_U(first), _U(last)):
        changed, seen[word] = row[word] ^ seen[word], row[word]
        while changed:
            site, changed = _U(64) * word + lowest_bit(changed), changed & (changed - _U(1))
            _add(running, fields, site, 2 - 4 * is_down(row, site))


@inline
def _add(running: Running, fields: Array, site: np.uint64, change: int) -> None:
    if running.form == DENSE:
        first, row = np.int64(site) & -64 if running.later_only else 0, np.int64(site) * len(fields)
        for at in range(first, len(fields), 64):
            for part in range(at, at + 64, BLOCK):
                old, twice = (
                    load(fields, part, BLOCK),
                    astype(load(running.weights, row + part, BLOCK), fields.dtype) << 1,
                )
                store(fields, part, old + twice if change > 0 else old - twice)
    elif running.form == PAIRED:
        for entry in range(running.firsts[site], running.lasts[site]):
            pair = running.weights[entry]
            fields[_U(pair & 0xFFFF)] += change * (pair >> 16)
    else:
        for entry in range(running.firsts[site], running.lasts[site]):
            fields[running.targets[entry]] += change * running.weights[entry]
