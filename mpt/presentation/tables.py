"""A result as rows of text, for the terminal and the report."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from mpt.analysis.comparison import Comparison
from mpt.analysis.draws import QUANTILES, Inference
from mpt.analysis.energies import coordinate_of
from mpt.analysis.jackknife import Estimate
from mpt.analysis.quantities import ORDERS, order_prefix
from mpt.analysis.result import Analysis
from mpt.analysis.scaling import Scaling
from mpt.analysis.units import unit_of
from mpt.ladders.path import Field, Isothermal

_UNKNOWN = "-"
_MOST_PROFILE_ROWS = 40
_SYMBOLS = {
    "energy": "E/N",
    "heat_capacity": "C/N",
    "entropy": "S/N",
    "magnetization": "m",
    "abs_magnetization": "|m|",
    "susceptibility": "chi",
    "disconnected_susceptibility": "chi_dis",
    "binder": "Binder",
    "staggered_magnetization": "|m_s|",
    "staggered_susceptibility": "chi_s",
    "staggered_binder": "Binder_s",
    "order_parameter": "|m_Q|",
    "order_susceptibility": "chi_Q",
    "order_binder": "Binder_Q",
    "helicity_modulus": "helicity",
    "link_overlap": "q_link",
    "spin_glass_susceptibility": "chi_SG",
    "overlap_binder": "Binder_q",
    "overlap_xi_over_length": "xi_q/L",
    "log_likelihood": "<ln L>",
    "log_evidence": "ln Z",
}
_FERROMAGNETIC = {"abs_magnetization", "susceptibility", "binder"}
_FEEDS = {
    "structure_factor": "xi_over_length",
    "longitudinal_magnetization_squared": "susceptibility",
    **dict.fromkeys(["twist_curvature", "twist_current", "twist_current_squared"], "helicity_modulus"),
    **dict.fromkeys(Field.recorded, "energy"),
    **{name: f"{prefix}binder" for prefix, names in ORDERS.items() for name in names[1:]},
}


class TextTable(NamedTuple):
    headers: list[str]
    rows: list[list[str]]


def with_error(mean: float, error: float) -> str:
    """As in -1.4142(13), with two digits of the error; (?) if it is unknown."""
    if not math.isfinite(mean):
        return _UNKNOWN
    if not math.isfinite(error):
        return f"{mean:.5g}(?)"
    if error == 0:
        return f"{mean:.7g}"
    exponent = math.floor(math.log10(max(abs(mean), error)))
    if not -4 <= exponent <= 6:
        return f"{with_error(mean / 10.0**exponent, error / 10.0**exponent)}e{exponent}"
    decimals = max(0, 1 - math.floor(math.log10(float(f"{error:.1e}"))))
    return f"{mean:.{decimals}f}({error * 10**decimals:.0f})"


def _single(estimate: Estimate) -> str:
    return with_error(float(estimate.mean), float(estimate.error))


def number(value: float, style: str = ".4g") -> str:
    return format(value, style) if math.isfinite(value) else _UNKNOWN


def heading(text: str, name: str, result: Analysis) -> str:
    """Of a column or an axis, with the unit of the observable `name`, or of the "parameter"."""
    return f"{text} ({unit})" if (unit := unit_of(name, result)) else text


def amount(text: str, name: str, result: Analysis) -> str:
    """A value, with its unit."""
    return f"{text} {unit_of(name, result).removeprefix('1')}".rstrip()


def _value(estimate: Estimate, result: Analysis) -> str:
    """Of the parameter."""
    return amount(_single(estimate), "parameter", result)


def parameter_heading(result: Analysis) -> str:
    return heading(result.path.symbol, "parameter", result)


def main_observables(result: Analysis) -> list[str]:
    """The numbers that people look at first: not the moments that only feed them."""
    system, names = result.system, result.observables
    if result.parameter == "beta":
        return list(names)
    glass = "overlap_binder" in names and not result.runs[0].header.input.model.orders_magnetically
    hidden = _FERROMAGNETIC if glass or f"{order_prefix(system)}binder" in names.keys() - {"binder"} else set()
    if result.parameter == "field":  # the field gives m a sign, and its response is what the ladder is for
        hidden = {"abs_magnetization", "binder"}
    if result.entropy_anchor and np.isnan(result["entropy"].mean).all():
        hidden = hidden | {"entropy"}
    own = [name for name, shape in system.observables.items() if shape == () and name not in _SYMBOLS]
    known = [name for name in _SYMBOLS if name in names and name not in hidden and not system.observables.get(name)]
    known += ["xi_over_length"] * ({"order_binder", "xi_over_length"} <= names.keys() - set(own))
    return known + [name for name in own if _FEEDS.get(name) not in names]


def main_table(result: Analysis) -> TextTable:
    """A row for each value of the parameter. `swap` is the acceptance with the next rung."""
    # Not a dict: a model's own observable may be called T or swap too.
    columns = [(parameter_heading(result), [f"{value:.6g}" for value in result.values])]
    for name in main_observables(result):
        title = heading(_SYMBOLS.get(name, name), name, result)
        columns.append((title, list(map(with_error, result[name].mean, result[name].error))))
    exchange = result.exchange
    if not result.reweighted and np.array_equal(result.values, exchange.values):
        if found := result.autocorrelation.get(name := coordinate_of(result.path, result.system)[0]):
            columns.append((f"tau_{short_name(name)}", [number(time, ".3g") for time in found.time]))
        if len(exchange.acceptance):
            columns.append(("swap", [*(number(rate, ".3f") for rate in exchange.acceptance), ""]))
        if result.runs[0].header.log_weights is not None:
            columns.append(("time", [number(share, ".3f") for share in exchange.time_share]))
    headers, cells = zip(*columns, strict=True)
    return TextTable(list(headers), [list(row) for row in zip(*cells, strict=True)])


def short_name(name: str) -> str:
    return _SYMBOLS.get(name, name).removesuffix("/N")


def result_tables(result: Analysis) -> list[TextTable]:
    """The rungs', and then any that the path is for."""
    tables = [main_table(result)]
    if (profile := result.profile) and not result.reweighted:
        shown = slice(None, None, -(-len(profile.coordinate) // _MOST_PROFILE_ROWS))
        cells = zip(*(each[shown] for each in (profile.coordinate, *vars(profile.free_energy).values())), strict=True)
        rows = [[f"{place:.6g}", with_error(mean, error)] for place, mean, error in cells]
        tables.append(TextTable([result.system.coordinate, "F/T"], rows))
    return tables + ([_marginals(result.posterior)] if result.posterior else [])


def _marginals(posterior: Inference) -> TextTable:
    rows = []
    for name, own in posterior.marginals.items():
        # Enough digits to tell the quantiles apart.
        digits = 3 + max(0, math.ceil(math.log10(abs(own.quantiles).max() / own.deviation + 1))) if own.deviation else 6
        quantiles = [f"{value:.{min(digits, 17)}g}" for value in own.quantiles]
        rows.append([name, _single(own.mean), f"{own.deviation:.3g}", *quantiles, f"{own.effective_samples:,.0f}"])
    return TextTable(["parameter", "mean", "deviation", *(f"{100 * q:g}%" for q in QUANTILES), "effective"], rows)


def summary(result: Analysis) -> Iterator[tuple[str, str]]:
    """The facts that do not depend on the rung, each with its label."""
    symbol, is_posterior = result.path.symbol, result.parameter == "beta"
    yield "Posterior" if is_posterior else "Hamiltonian", result.hamiltonian
    if isinstance(result.path, Isothermal):
        yield "Temperature", f"{result.path.temperature:g}" + " K" * bool(result.units)
    if not result.complete:
        yield "State", "unfinished"
    left_out = f", the first {result.discarded_sweeps:,} left out" if result.discarded_sweeps else ""
    pooled = f", in {len(result.runs)} runs" if len(result.runs) > 1 and not result.samples else ""
    yield "Sweeps", f"{result.sweeps:,} measured{pooled}{left_out}"
    if posterior := result.posterior:
        yield "ln Z", _single(posterior.log_evidence)
        yield "Draws", f"{len(posterior.draws):,}, from about {posterior.likelihood_calls:,} calls of the likelihood"
    elif not is_posterior:
        yield "Sites", f"{result.sites:,}"
    if samples := result.samples:
        yield ("Samples", f"{len(samples.index):,}, of which {(~samples.equilibrated).sum():,} not equilibrated")
    if (waves := result.structure_factor) and waves.too_large:
        yield "S(q)", "has no error bars: they need a smaller lattice or fewer rungs"
    elif waves and waves.in_time and not waves.measured_enough.all():
        yield (
            "S(q)",
            (
                "was measured too seldom for error bars; run longer, or start again with "
                f"run.structure_factor_interval = {max(1, result.sweeps // 100):_}"
            ),
        )
    moves = []
    for name, rates in result.moves.items():
        if name == "overrelaxation":
            yield "Over-relaxation", f"{rates.max():.0f} sweeps a round"
        elif rates.any():
            where = f" at {np.count_nonzero(rates)} of {len(rates)} rungs" * (len(rates) > 1)
            moves.append(f"{name.replace('_', ' ')}, up to {rates.max():.2g} a round{where}")
    if moves:
        yield "Clusters", "; ".join(moves)
    exchange = result.exchange
    if exchange.round_trips:
        each = f"{exchange.round_trip_sweeps:,.0f} sweeps each"
        yield "Round trips", f"{exchange.round_trips:,}, of {each}; N0 = {number(exchange.n0, ',.0f')}"
    elif len(exchange.acceptance):
        yield "Round trips", "0"
    for name, peak in result.peaks.items():
        height, position = amount(_single(peak.height), name, result), _value(peak.value, result)
        yield f"Peak of {_SYMBOLS[name]}", f"{height} at {symbol} = {position}"
    if found := result.first_order:
        name = coordinate_of(result.path, result.system)[0]
        jump = f"{'latent heat' if name == 'energy' else 'm jumps by'} {amount(_single(found.jump), name, result)}"
        position = _value(found.value, result)
        yield "Two phases", f"{jump} per site at {symbol} = {position}; passages between them: {found.passages:,}"
    if result.entropy_anchor and result.entropy_anchor.note:
        yield "Entropy", result.entropy_anchor.note
    if result.lowest_sweep is not None:
        cut = "" if result.cut is None else amount(f"; cut {result.cut:.12g}", "energy", result)
        lowest = amount(f"{result.lowest_energy:.12g}", "energy", result)
        yield ("Lowest energy", f"{lowest}, first seen at sweep {result.lowest_sweep:,}{cut}")
    problems = len(result.warnings)
    yield "Verdict", f"{problems} warning{'s' * (problems > 1)}" if problems else "no sign of trouble"


def comparison_table(comparison: Comparison) -> TextTable:
    headers = ["run", "sites", "rungs", "sweeps", "least swap", "round trips", "per 1e6 sweeps", "N0"]
    rows = []
    for place, result in enumerate(comparison.results):
        exchange, error = result.exchange, comparison.errors[place]
        row = [
            comparison.labels[place] + " (unfinished)" * (not result.complete),
            *(f"{count:,}" for count in (result.sites, len(result.values), result.sweeps)),
            number(np.fmin.reduce(exchange.acceptance, initial=np.nan), ".3f"),
            f"{exchange.round_trips:,}",
            number(comparison.trip_rates[place]),
            number(exchange.n0, ",.0f"),
            number(exchange.eigenvalues[1] if len(exchange.eigenvalues) else np.nan, ".6f"),
            number(error.max() if len(error) else np.nan, ".3g"),
        ]
        rows.append(row)
    return TextTable([*headers, "2nd eigenvalue", "worst error of C/N"], rows)


def crossing_table(comparison: Comparison) -> TextTable:
    rows = [
        [name, f"{small:,} and {large:,}", _single(temperature), number(value)]
        for name, (small, large), temperature, value in (vars(found).values() for found in comparison.crossings)
    ]
    return TextTable(["crossing of", "sites", parameter_heading(comparison.results[0]), "value"], rows)


def scaling_summary(scaling: Scaling) -> Iterator[tuple[str, str]]:
    """The critical point, and what stands against it, each with its label."""
    if scaling.sizes:
        yield "Scaling of", ", ".join(size.label for size in scaling.sizes)
    for name, estimate in scaling.named().items():
        value = _value(estimate, scaling.sizes[0].result) if name == "t_c" else _single(estimate)
        yield name.replace("t_c", "T_c").replace("_over_", "/").replace("d_nu", "(d nu)"), value
    if scaling.problem:
        yield "No scaling fit", scaling.problem
    if scaling.notes:
        yield "Note", "; ".join(scaling.notes)
