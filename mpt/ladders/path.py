"""The path: how a rung's weight depends on the coordinate. Nothing else knows that it is exp(-βE).

A rung's weight is exp(-u), for the reduced potential u. The functions take numbers or arrays, and compile.
Reweighting assumes only that the u of two places differ by a straight line in the coordinate.
"""

from typing import Any, NamedTuple

from mpt.kernels.arrays import Floats


class Path(NamedTuple):
    """Places along the path, such as a ladder's rungs."""

    betas: Floats

    @classmethod
    def through(cls, temperatures: Floats) -> "Path":
        return cls(1 / temperatures)

    def at(self, values: Any) -> "Path":
        """The same path, at these values of its parameter."""
        return self.through(values)

    def tilted(self, tilts: Any) -> "Path":
        """The same path, at the places with these `tilts`."""
        return Path(tilts)

    @property
    def values(self) -> Floats:
        return 1 / self.betas

    @property
    def tilts(self) -> Floats:
        """The slope of u in the coordinate, less any part that all places share."""
        return self.betas


def potential(path: Path, rung: Any, coordinate: Any) -> Any:
    return path.betas[rung] * coordinate


def step_cost(path: Path, rung: Any, target: Any, coordinate: Any) -> Any:
    """The rise in u as a configuration goes from one rung to another."""
    return (path.betas[target] - path.betas[rung]) * coordinate


def swap_cost(path: Path, pair: Any, lower: Any, upper: Any) -> Any:
    """The rise in u as rungs `pair` and `pair + 1` trade configurations with these coordinates."""
    return (path.betas[pair + 1] - path.betas[pair]) * (lower - upper)
