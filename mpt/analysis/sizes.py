"""Runs as sizes of one model: their lengths, their curves, and the order that they can show."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from mpt.analysis.jackknife import Estimate, jackknife
from mpt.analysis.quantities import in_a_field, order_parameter, order_prefix
from mpt.analysis.result import Analysis, Curves
from mpt.analysis.runs import differences, hamiltonian
from mpt.kernels.arrays import Floats


@dataclass(frozen=True, eq=False)
class Size:
    result: Analysis
    curves: Curves  # by reweighting; a campaign's are at its rungs
    length: float | None

    @property
    def scale(self) -> float:
        return self.length or self.result.sites

    @property
    def label(self) -> str:
        return f"L = {self.length:g}" if self.length else f"{self.result.sites:,} sites"

    def jackknife(self, rows: Floats) -> Estimate:
        return jackknife(rows, in_time=self.result.samples is None)

    def estimate(self, name: str) -> Estimate:
        """With an error even where that is not `trusted_at`."""
        return self.jackknife(self.curves.rows[name])

    def trusted_at(self, name: str, temperature: float) -> bool:
        return bool(np.isfinite(np.interp(temperature, self.curves.temperatures, self.curves.observables[name].error)))


class Order(NamedTuple):
    """The names of an order parameter's observables."""

    ratios: Sequence[str]  # dimensionless
    first: str  # ⟨|m|⟩, which a model may lack
    second: str  # ⟨m²⟩


def are_sizes(results: Sequence[Analysis]) -> bool:
    """Whether these are several sizes of one model."""
    differing, keys = _differing(results), results[0].runs[0].header.input.model.size_keys
    # Only its author knows which parameter is a user's size, but the sites differ, so it is among these.
    alike = len(differing) <= 1 if keys is None else differing <= set(keys)
    alike = alike and all(result.parameter == "temperature" for result in results)  # the scaling is in T
    return alike and "kind" not in differing and len({result.sites for result in results}) > 1


def _differing(results: Sequence[Analysis]) -> set[str]:
    models = [hamiltonian(result.runs[0].header) for result in results]
    return {key for model in models for key in differences(models[0], model)}


def sizes_of(results: Sequence[Analysis]) -> list[Size]:
    lengths = [result.system.constants.get("length") for result in results]
    if not all(lengths) and (keys := _differing(results)):
        given: list[Any] = [hamiltonian(result.runs[0].header).get(min(keys)) for result in results]
        given = [value[0] if value and isinstance(value, list) else value for value in given]
        # A parameter in proportion to the sites is as likely to count them as to be a length.
        if all(isinstance(value, int | float) and value > 0 for value in given) and (_power(results, given) or 0) > 1:
            lengths = given
    return [
        Size(result, result.covered() if result.covered else result, length)
        for result, length in zip(results, lengths, strict=True)
    ]


def dimension_of(sizes: Sequence[Size]) -> int | None:
    """None if they have no lengths, or differ in shape."""
    lengths = [size.length for size in sizes if size.length]
    return _power([size.result for size in sizes], lengths) if lengths else None


def _power(results: Sequence[Analysis], lengths: Sequence[float]) -> int | None:
    """The whole number d, if there is one, for which the sites are in proportion to length**d."""
    for power in range(1, 9):
        volumes = [result.sites / length**power for result, length in zip(results, lengths, strict=True)]
        if math.isclose(min(volumes), max(volumes)):
            return power
    return None


def orders_of(sizes: Sequence[Size]) -> list[Order]:
    """Those that all of these sizes have a ratio for: the magnetisation, then a glass's overlap."""
    if not sizes:
        return []
    run, orders = sizes[0].result.runs[0], []
    shared = set.intersection(*(set(size.result.observables) for size in sizes))
    if run.header.input.model.orders_magnetically:
        first, second, _ = order_parameter(run.header.system)
        binder = f"{order_prefix(run.header.system)}binder"
        orders.append(Order([name for name in (binder, "xi_over_length") if name in shared], first, second))
    if run.disorder_seed is not None:
        q = "connected_overlap" if in_a_field(run.header.system) else "overlap"
        ratios = [name for name in ("overlap_binder", "overlap_xi_over_length") if name in shared]
        orders.append(Order(ratios, f"abs_{q}", f"{q}_squared"))
    return [order for order in orders if order.ratios]
