"""What `--json` prints, as dicts, lists and numbers, with None for what is not finite."""

import math
from typing import Any

from mpt.analysis.comparison import Comparison
from mpt.analysis.draws import QUANTILES
from mpt.analysis.result import Analysis
from mpt.analysis.scaling import QUANTITIES, Scaling
from mpt.files.spec import to_plain

_ALWAYS = (
    *("complete", "sweeps", "discarded_sweeps", "sites", "hamiltonian", "units", "reweighted", "parameter"),
    *(
        "values",
        "temperatures",
        "observables",
        "autocorrelation",
        "peaks",
        "exchange",
        "moves",
        "lowest_energy",
        "lowest_sweep",
    ),
)
_IF_KNOWN = "cut", "entropy_anchor", "first_order", "overlap_distribution", "profile"
_MOST_LISTED = 2**22  # values of S(q)


def analysis_dict(result: Analysis, per_sample: bool = False) -> dict[str, Any]:
    values = {name: getattr(result, name) for name in _ALWAYS}
    values |= {name: value for name in _IF_KNOWN if (value := getattr(result, name)) is not None}
    if found := result.structure_factor:
        listed = len(found.values) * math.prod(found.shape) <= _MOST_LISTED
        grid = {name: getattr(found, name) if listed else None for name in ("q", "mean", "error")}
        values["structure_factor"] = {"values": found.values, "temperatures": found.temperatures} | grid
    if posterior := result.posterior:
        values |= {"log_evidence": posterior.log_evidence, "marginals": posterior.marginals, "quantiles": QUANTILES}
        values |= {"draw_count": len(posterior.draws), "likelihood_calls": posterior.likelihood_calls}
    if samples := result.samples:
        bad = ~samples.equilibrated
        values["samples"] = {
            "count": len(samples.index),
            "unequilibrated": samples.index[bad],
            "unequilibrated_disorder_seeds": samples.disorder_seed[bad],
        } | (vars(samples) if per_sample else {})
    return to_plain(values) | {"warnings": list(result.warnings), "timing": to_plain(result.timing)}


def comparison_dict(comparison: Comparison) -> dict[str, Any]:
    runs = [
        {"file": str(result.runs[0].path)}
        | analysis_dict(result)
        | to_plain({"heat_capacity_error_at_equal_work": error, "round_trips_per_million_sweeps": rate})
        for result, error, rate in zip(comparison.results, comparison.errors, comparison.trip_rates, strict=True)
    ]
    complete = all(result.complete for result in comparison.results)
    found = {"crossings": comparison.crossings, "scaling": comparison.scaling and _scaling_dict(comparison.scaling)}
    units = comparison.results[0].units
    return {"complete": complete, "units": units, "work": comparison.work, "runs": runs} | to_plain(found)


def _scaling_dict(scaling: Scaling) -> dict[str, Any]:
    unknown = {name: {"mean": None, "error": None} for name in QUANTITIES}
    facts = {
        "dimension": scaling.dimension,
        "sites": [size.result.sites for size in scaling.sizes],
        "ratios": scaling.order.ratios if scaling.order else [],
        "problem": scaling.problem,
        "notes": scaling.notes,
    }
    return unknown | scaling.named() | facts
