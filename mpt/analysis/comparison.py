"""Runs side by side: their efficiency, and what several sizes of one model say of its critical point."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from mpt.analysis.crossings import find_crossing
from mpt.analysis.result import Analysis, arithmetic
from mpt.analysis.runs import unlike_units
from mpt.analysis.scaling import fit_scaling
from mpt.analysis.sizes import are_sizes, orders_of, sizes_of
from mpt.errors import InputError


class Comparison:
    def __init__(self, results: Sequence[Analysis]) -> None:
        self.results = results
        paths = [result.runs[0].path for result in results]
        for path, result in zip(paths, results, strict=True):
            if reason := unlike_units(results[0].runs[0], result.runs[0]):
                raise InputError(f"{paths[0]} and {path} cannot be compared: {reason}")
            if result.parameter != results[0].parameter or result.parameter not in ("temperature", "field"):
                raise InputError(
                    f"{path} has ladder.parameter = {result.parameter!r}; mpt compare sets heat capacities side by "
                    "side, on ladders that are all of temperatures or all of fields"
                )
        distinct = len({path.name for path in paths}) == len(paths)
        self.labels = [path.name if distinct else str(path) for path in paths]
        works = [_work(result) for result in results]
        self.work = max(works)
        pairs = list(zip(results, works, strict=True))
        # Errors fall with the square root of the work.
        self.errors = [result["heat_capacity"].error * (work / max(self.work, 1)) ** 0.5 for result, work in pairs]
        self.trip_rates = [result.exchange.round_trips * 1e6 / work if work else np.nan for result, work in pairs]
        # Of several runs of one size, the longest stands for it.
        longest = {result.sites: result for result, _ in sorted(pairs, key=lambda pair: pair[1]) if result.sweeps}
        with arithmetic():
            self.sizes = sizes_of([longest[sites] for sites in sorted(longest)]) if are_sizes(results) else []
            self.ratios = [name for order in orders_of(self.sizes) for name in order.ratios]
            found = (find_crossing(name, *pair) for name in self.ratios for pair in pairwise(self.sizes))
            self.crossings = [crossing for crossing in found if crossing]
            self.scaling = fit_scaling(self.sizes) if self.sizes else None

    @property
    def warnings(self) -> list[str]:
        pairs = zip(self.labels, self.results, strict=True)
        return [f"{label}: {warning}" for label, result in pairs for warning in result.warnings]


def _work(result: Analysis) -> int:
    """Measured sweeps, over all replicas and samples."""
    replicas = result.runs[0].header.input.run.replicas(len(result.values))
    return result.sweeps * replicas * (len(result.samples.index) if result.samples else 1)
