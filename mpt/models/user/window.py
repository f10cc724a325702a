"""An umbrella window, as an author's sweep sees it."""

from typing import Any, NamedTuple

import numpy as np
from numba.core import types
from numba.extending import overload_method

from mpt.kernels.arrays import Floats, Ints
from mpt.kernels.cache import inline
from mpt.kernels.step import Handle, call
from mpt.ladders.path import Path, Umbrella


class Window(NamedTuple):
    centre: float
    stiffness: float  # 0 on a ladder of temperatures
    period: float  # 0 unless the coordinate has one

    def bias(self, coordinate: float) -> float:
        """The energy that the window adds."""
        offset = coordinate - self.centre
        if self.period:
            offset -= self.period * np.rint(offset / self.period)
        return self.stiffness * offset * offset / 2


@overload_method(types.NamedUniTuple, "bias", jit_options={"forceinline": True}, strict=False)
def _bias(self: Any, coordinate: Any) -> Any:
    return Window.bias if self.instance_class is Window else None


def windows_of(path: Path, ladder: Floats) -> Floats:
    """A row of `Window`'s fields for each rung."""
    shared = (path.stiffness, path.period or 0.0) if isinstance(path, Umbrella) else (0.0, 0.0)
    return np.column_stack(np.broadcast_arrays(ladder, *shared))


@inline
def measure_in_window(
    _: int, measure: Handle, values: Floats, windows: Floats, rungs: Ints, sites: int, column: int
) -> None:
    """The observable in `column` becomes the coordinate, in `Umbrella.unit`, and the energy goes to the last column."""
    call(measure, 1)
    for replica in range(len(values)):
        row, centre, period = values[replica], windows[rungs[replica], 0], windows[rungs[replica], 2]
        if period:  # the image nearest to the centre keeps the window's histogram in one piece
            row[column] -= period * np.rint((row[column] - centre) / period)
        row[0], row[-1] = row[column] / (period or 1.0), row[0] / sites
