"""A result as rows of text, for the terminal, the report and CSV."""

import csv
import io
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from mpt.analysis.comparison import Comparison
from mpt.analysis.jackknife import Estimate
from mpt.analysis.quantities import ORDERS, order_prefix
from mpt.analysis.result import Analysis
from mpt.analysis.scaling import Scaling
from mpt.analysis.units import unit_of
from mpt.kernels.arrays import Floats

_UNKNOWN = "-"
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
}
_FERROMAGNETIC = {"abs_magnetization", "susceptibility", "binder"}
_FEEDS = {
    "structure_factor": "xi_over_length",
    "longitudinal_magnetization_squared": "susceptibility",
    **dict.fromkeys(["twist_curvature", "twist_current", "twist_current_squared"], "helicity_modulus"),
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
    """Of a column or an axis, with the unit of the observable `name`, or of "temperature"."""
    return f"{text} ({unit})" if (unit := unit_of(name, result)) else text


def amount(text: str, name: str, result: Analysis) -> str:
    """A value, with its unit."""
    return f"{text} {unit_of(name, result).removeprefix('1')}".rstrip()


def _temperature(estimate: Estimate, result: Analysis) -> str:
    return amount(_single(estimate), "temperature", result)


def main_observables(result: Analysis) -> list[str]:
    """The numbers that people look at first: not the moments that only feed them."""
    system, names = result.system, result.observables
    glass = "overlap_binder" in names and not result.runs[0].header.input.model.orders_magnetically
    hidden = _FERROMAGNETIC if glass or f"{order_prefix(system)}binder" in names.keys() - {"binder"} else set()
    if result.entropy_anchor and np.isnan(result["entropy"].mean).all():
        hidden = hidden | {"entropy"}
    own = [name for name, shape in system.observables.items() if shape == () and name not in _SYMBOLS]
    known = [name for name in _SYMBOLS if name in names and name not in hidden and not system.observables.get(name)]
    known += ["xi_over_length"] * ({"order_binder", "xi_over_length"} <= names.keys() - set(own))
    return known + [name for name in own if _FEEDS.get(name) not in names]


def main_table(result: Analysis) -> TextTable:
    """A row for each temperature. `swap` is the acceptance with the next hotter rung."""
    # Not a dict: a model's own observable may be called T or swap too.
    columns = [(heading("T", "temperature", result), [f"{temperature:.6g}" for temperature in result.temperatures])]
    for name in main_observables(result):
        title = heading(_SYMBOLS.get(name, name), name, result)
        columns.append((title, list(map(with_error, result[name].mean, result[name].error))))
    exchange = result.exchange
    if not result.reweighted and np.array_equal(result.temperatures, exchange.temperatures):
        if "energy" in result.autocorrelation:
            columns.append(("tau_E", [number(time, ".3g") for time in result.autocorrelation["energy"].time]))
        if len(exchange.acceptance):
            columns.append(("swap", [*(number(rate, ".3f") for rate in exchange.acceptance), ""]))
        if result.runs[0].header.log_weights is not None:
            columns.append(("time", [number(share, ".3f") for share in exchange.time_share]))
    headers, cells = zip(*columns, strict=True)
    return TextTable(list(headers), [list(row) for row in zip(*cells, strict=True)])


def summary(result: Analysis) -> Iterator[tuple[str, str]]:
    """The facts that do not depend on temperature, each with its label."""
    yield "Hamiltonian", result.hamiltonian
    if not result.complete:
        yield "State", "unfinished"
    left_out = f", the first {result.discarded_sweeps:,} left out" if result.discarded_sweeps else ""
    pooled = f", in {len(result.runs)} runs" if len(result.runs) > 1 and not result.samples else ""
    yield "Sweeps", f"{result.sweeps:,} measured{pooled}{left_out}"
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
        height, position = amount(_single(peak.height), name, result), _temperature(peak.temperature, result)
        yield f"Peak of {_SYMBOLS[name]}", f"{height} at T = {position}"
    if found := result.first_order:
        heat, position = amount(_single(found.latent_heat), "energy", result), _temperature(found.temperature, result)
        yield "Two phases", f"latent heat {heat} per site at T = {position}; passages between them: {found.passages:,}"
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
            *(f"{count:,}" for count in (result.sites, len(result.temperatures), result.sweeps)),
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
    return TextTable(["crossing of", "sites", heading("T", "temperature", comparison.results[0]), "value"], rows)


def scaling_summary(scaling: Scaling) -> Iterator[tuple[str, str]]:
    """The critical point, and what stands against it, each with its label."""
    if scaling.sizes:
        yield "Scaling of", ", ".join(size.label for size in scaling.sizes)
    for name, estimate in scaling.named().items():
        value = _temperature(estimate, scaling.sizes[0].result) if name == "t_c" else _single(estimate)
        yield name.replace("t_c", "T_c").replace("_over_", "/").replace("d_nu", "(d nu)"), value
    if scaling.problem:
        yield "No scaling fit", scaling.problem
    if scaling.notes:
        yield "Note", "; ".join(scaling.notes)


def csv_text(result: Analysis, per_sample: bool = False) -> str:
    """Every observable. `mpt ladder --table` reads this."""
    facts = {
        "sites": result.sites,
        "kinetic_heat_capacity": f"{result.system.kinetic_heat_capacity:.17g}",
        "complete": str(result.complete).lower(),
        "sweeps": result.sweeps,
        "discarded_sweeps": result.discarded_sweeps,
    }
    if result.entropy_anchor and result.entropy_anchor.needs_t_max:
        facts["entropy_needs_t_max"] = result.entropy_anchor.needs_t_max
    if per_sample and (samples := result.samples):
        count = len(result.temperatures)
        columns = {name: np.repeat(values, count) for name, values in vars(samples).items() if name != "observables"}
        columns["temperature"] = np.tile(result.temperatures, len(samples.index))
        for name, values in samples.observables.items():
            columns |= _columns(name, {"": np.concatenate(values)})
    else:
        columns = {"temperature": result.temperatures}
        for name, estimate in result.observables.items():
            columns |= _columns(name, {"": estimate.mean, "_error": estimate.error})
    return _csv(result, facts, columns)


def density_of_states_csv(result: Analysis) -> str:
    states = result.density_of_states()
    log_g = {"log_g": states.log_g.mean, "log_g_error": states.log_g.error}
    columns = {"energy": states.energy, "width": states.width} | log_g
    return _csv(result, {"sites": result.sites, "complete": str(result.complete).lower()}, columns)


def _columns(name: str, by_suffix: dict[str, Floats]) -> dict[str, Floats]:
    # A spreadsheet would run a cell that starts like a formula.
    name = "'" * name.startswith(("=", "+", "-", "@", "\t", "\r")) + name
    columns: dict[str, Floats] = {}
    for index in np.ndindex(by_suffix[""].shape[1:]):
        label = name + "".join(f"[{place}]" for place in index)
        columns |= {label + suffix: values[:, *index] for suffix, values in by_suffix.items()}
    return columns


def _csv(result: Analysis, facts: dict[str, object], columns: dict[str, Floats]) -> str:
    facts = facts | ({"units": result.units} if result.units else {})
    text = io.StringIO()
    text.write("# mpt analyze\n" + "".join(f"# {key} = {value}\n" for key, value in facts.items()))
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(columns)
    for row in zip(*(column.tolist() for column in columns.values()), strict=True):
        writer.writerow("" if isinstance(cell, float) and not math.isfinite(cell) else cell for cell in row)
    return text.getvalue()
