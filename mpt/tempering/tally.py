"""Sums of every measurement, in a fixed amount of memory: their columns, and how they are saved."""

from typing import NamedTuple

from mpt.kernels.arrays import Floats
from mpt.models.base import COPIES_COMPARED
from mpt.tempering.saved import Group, Spread

ROUND, RUNG, REPLICA, VALUES = range(4)  # the columns of a record, as the round loop logs it
# The first columns of the sums. The observables follow, flattened, in the order that `System` gives.
COUNT, ENERGY, ENERGY_SQUARED, OBSERVABLES = range(4)


class Sums(NamedTuple):
    """The first axis of each is this rank's rungs. `records.Tally` describes them."""

    centre: Floats
    sums: Floats
    histogram: Floats
    bin_width: Floats  # 0 until the first record
    first_bin: Floats
    energy_range: Floats  # (rung, lowest or highest)
    distribution: Floats  # counts of the level that ends each record


def _groups(kind: str) -> tuple[Group, Group]:
    own = "" if kind == "measured" else f"{kind}_"
    axes = dict.fromkeys(Sums._fields, "temperature") | {
        "sums": f"temperature {own}block {own}column",
        "histogram": f"temperature {own}histogram_block {own}bin {own}column",
        "distribution": f"temperature {own}histogram_block {own}level",
    }
    return Group(f"{kind}_", Spread.ROWS, axes), Group(f"{kind}_", Spread.COPY, {"shifts": ""})


TALLIES = {kind: _groups(kind) for kind in COPIES_COMPARED}
