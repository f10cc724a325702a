"""The figures of the reports."""

from collections.abc import Sequence

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from mpt.analysis.comparison import Comparison
from mpt.analysis.energies import coordinate_of
from mpt.analysis.jackknife import Estimate
from mpt.analysis.result import Analysis, arithmetic
from mpt.analysis.scaling import Scaling
from mpt.kernels.arrays import Floats
from mpt.presentation.distributions import corner, profile
from mpt.presentation.drawing import NOTATION, band, literal, new_panels, points
from mpt.presentation.pictures import configurations, structure_factor
from mpt.presentation.tables import heading, main_observables, parameter_heading, short_name
from mpt.tempering.tally import COUNT, ENERGY

_MAX_PANELS = 12
_MAX_RUNGS_DRAWN = 48  # of a longer ladder, evenly spaced rungs are drawn
_PATHS = 3
_FEW_ENTRIES = 4  # a longer array is drawn against its index
_COLOURS = colormaps["plasma"]


def figures(result: Analysis) -> dict[str, Figure]:
    if not result.sweeps:
        return {}
    own = [corner, _curves] if result.posterior else [profile, _curves, structure_factor, configurations, _arrays]
    makers = *own, _overlap_distribution, *[_histograms] * (not result.posterior), _exchange, _paths
    return {make.__name__.lstrip("_"): figure for make in makers if (figure := make(result))}


def _curves(result: Analysis) -> Figure:
    """The bands break where the histograms leave a gap. A campaign stays at its rungs."""
    with arithmetic():
        smooth = result.covered() if result.covered else result
    names = main_observables(result)
    extra = "entropy_difference" if result.parameter == "temperature" else "free_energy_difference"
    if result.parameter == "field":
        names.sort(key=lambda name: name not in ("magnetization", "susceptibility"))
    if smooth is not result and "entropy" not in names:
        names.insert(2 if result.parameter == "field" else len(names), extra)
    del names[_MAX_PANELS:]
    figure, panels = new_panels(len(names))
    low, high = np.sort(result.reweighter.ladder if result.reweighter else result.values)[[0, -1]]
    inside = abs(smooth.values - smooth.values.clip(low, high)) <= 1e-9 * (high - low)  # the grid goes past the ladder
    grid, exact = smooth.values[inside], {}
    model = result.runs[0].header.input.model
    if thermo := model.exact():
        exact = {"energy": lambda at: thermo.energy(at) * model.energy_unit, "heat_capacity": thermo.heat_capacity}
    for panel, name in zip(panels, names, strict=True):
        if smooth is not result:
            found = smooth.observables[name]
            band(panel, grid, Estimate(found.mean[inside], found.error[inside]), "C0", "reweighted")
        points(panel, result.values, result[name], "C0", "asked for" if result.reweighted else "rungs")
        if name in exact:
            xs = np.union1d(grid, np.linspace(low, high, 100))
            panel.plot(xs, exact[name](xs) / result.sites, "k--", linewidth=0.8, label="exact")
        panel.set(xlabel=parameter_heading(result), title=heading(literal(name), name, result))
        panel.set_ylabel(heading(NOTATION[name], name, result) if name in NOTATION else "")
        if result.posterior and len(result.values) > 2:
            panel.set(xscale="log", xlabel="β")
    panels[0].legend(frameon=False)
    return figure


def _by_rung(panel: Axes, label: str, values: Floats, lines: Sequence[tuple[Floats, Floats]]) -> None:
    """One line a rung, with colours evenly spaced along the ladder."""
    last = max(1, len(values) - 1)
    for rung in np.unique(np.linspace(0, len(values) - 1, _MAX_RUNGS_DRAWN).round().astype(int)):
        panel.plot(*lines[rung], color=_COLOURS(rung / last), linewidth=1)
    bar = panel.figure.colorbar(ScalarMappable(Normalize(0, last), _COLOURS), ax=panel, label=label, pad=0.01)
    ticks = np.unique(np.linspace(0, len(values) - 1, 5).round().astype(int))
    bar.set_ticks(list(ticks), labels=[f"{value:.3g}" for value in values[ticks]])


def _arrays(result: Analysis) -> Figure | None:
    names = [name for name, shape in result.system.observables.items() if shape][:_MAX_PANELS]
    if not names:
        return None
    figure, panels = new_panels(len(names), 2)
    for panel, name in zip(panels, names, strict=True):
        found = result[name]
        if found.mean.ndim == 2 and found.mean.shape[1] <= _FEW_ENTRIES:
            _by_entry(panel, result.values, found, "xyzw" if name.endswith("_by_component") else "0123")
            panel.set(xlabel=parameter_heading(result), title=literal(name))
        else:
            lines = [(np.arange(float(mean.size)), mean.ravel()) for mean in found.mean]
            _by_rung(panel, parameter_heading(result), result.values, lines)
            panel.set(xlabel="index", title=literal(name))
    return figure


def _by_entry(panel: Axes, values: Floats, found: Estimate, labels: str) -> None:
    """Symmetry often makes entries equal, so each has an open marker of its own."""
    for mean, error, label, marker in zip(found.mean.T, found.error.T, labels, "os^v", strict=False):
        panel.errorbar(values, mean, error, marker=marker, fillstyle="none", linewidth=1, label=label)
    panel.legend(frameon=False)


def _overlap_distribution(result: Analysis) -> Figure | None:
    if not (overlaps := result.overlap_distribution):
        return None
    figure, (panel,) = new_panels(1)
    lines = [(overlaps.q, line) for line in overlaps.density.mean]
    _by_rung(panel, parameter_heading(result), overlaps.values, lines)
    panel.set(xlabel="q", ylabel="P(q)")
    return figure


def _histograms(result: Analysis) -> Figure | None:
    run = result.runs[0]
    if not (run.first and run.first.rounds):
        return None
    tally, lines, (name, unit) = run.first.measurements, [], coordinate_of(result.path, result.system)
    unit *= run.model.energy_unit if name == "energy" else 1
    for centre, sums in zip(tally.centre, tally.histogram.total(), strict=True):
        sums = sums[sums[:, COUNT] > 0]
        energies = (centre + sums[:, ENERGY] / sums[:, COUNT]) * unit
        heights = sums[:, COUNT] / sums[:, COUNT].max(initial=1)
        lines.append((np.r_[energies[:1], energies, energies[-1:]], np.pad(heights, min(1, len(heights)))))
    figure, (panel,) = new_panels(1)
    _by_rung(panel, parameter_heading(result), run.ladder, lines)
    panel.set(
        xlabel=heading(literal(name) + " per site" * (not result.profile), name, result), ylabel="count / largest count"
    )
    return figure


def _exchange(result: Analysis) -> Figure | None:
    exchange = result.exchange
    rungs = np.arange(len(exchange.values))
    if len(rungs) < 2:
        return None
    lines = {
        "acceptance": (rungs[:-1] + 0.5, exchange.acceptance),
        "fraction of replicas moving up": (rungs, exchange.fraction_up),
    }
    if result.runs[0].header.log_weights is not None:
        lines["share of time"] = rungs, exchange.time_share
    if found := result.autocorrelation.get(name := coordinate_of(result.path, result.system)[0]):
        lines[f"autocorrelation time of {literal(short_name(name))}, in sweeps"] = (
            np.arange(len(found.time)),
            found.time,
        )
    figure, (*panels, trips, spectrum) = new_panels(len(lines) + 2)
    for panel, (title, line) in zip(panels, lines.items(), strict=True):
        panel.plot(*line, "o-", markersize=3, linewidth=1)
        panel.set(xlabel="rung", title=title, ylim=(0, 1.1 * np.fmax.reduce(line[1], initial=0) or 1))
    lengths = exchange.round_trip_lengths
    trips.bar(np.flatnonzero(lengths), lengths[lengths > 0], 0.95, align="edge")
    trips.set(xlabel="log₂ of the length in rounds", title="round trips")
    spectrum.plot(exchange.eigenvalues, "o", markersize=3)
    spectrum.set(xlabel="index", title="eigenvalues of the transfer matrix")
    for panel in figure.axes:
        panel.xaxis.set_major_locator(MaxNLocator(6, integer=True))
    return figure


def _paths(result: Analysis) -> Figure | None:
    run = result.runs[0]
    if not (run.first and run.first.rungs.size and len(run.ladder) > 1):
        return None
    step = run.first.stride * run.sweeps_per_round
    paths = run.first.rungs[:, : -(-run.first.rounds // run.first.stride)]
    shown = np.unique(np.linspace(0, len(paths) - 1, _PATHS).astype(int))
    figure, panels = new_panels(len(shown), 1, 1.4)
    for panel, replica in zip(panels, shown, strict=True):
        panel.plot(np.arange(paths.shape[1]) * step, paths[replica], linewidth=0.6)
        panel.set(ylabel=f"rung of\nreplica {replica}", ylim=(-0.5, len(run.ladder) - 0.5))
        panel.set_yticks([0, len(run.ladder) - 1])
    panels[-1].set_xlabel(f"measured sweeps, with a point every {step:,}")
    return figure


def comparison_figures(comparison: Comparison) -> dict[str, Figure]:
    figure, panels = new_panels(6)
    t_axis = parameter_heading(comparison.results[0])
    for place, result in enumerate(comparison.results):
        exchange, values = result.exchange, result.values
        rungs = np.arange(len(values))
        lines = {
            (heading("ladder", "parameter", result), "rung"): (rungs, values),
            ("heat_capacity", t_axis): (values, result["heat_capacity"].mean),
            ("its error at equal work", t_axis): (values, comparison.errors[place]),
            ("acceptance", "rung"): (rungs[:-1] + 0.5, exchange.acceptance),
            ("fraction of replicas moving up", "rung"): (rungs, exchange.fraction_up),
            ("eigenvalues of the transfer matrix", "index"): (exchange.eigenvalues,),
        }
        for panel, ((title, axis), line) in zip(panels, lines.items(), strict=True):
            panel.plot(*line, "o-", markersize=3, linewidth=1, label=literal(comparison.labels[place]))
            panel.set(title=title, xlabel=axis)
            panel.xaxis.set_major_locator(MaxNLocator(6, integer=axis != t_axis))
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside upper center", ncols=4, frameon=False)
    drawn = {"crossings": _crossings(comparison)} if comparison.ratios else {}
    if (scaling := comparison.scaling) and scaling.estimates and np.isfinite(scaling.estimates["nu"].mean):
        drawn["collapse"] = _collapse(scaling)
    return drawn | {"comparison": figure}


def _crossings(comparison: Comparison) -> Figure:
    figure, panels = new_panels(len(comparison.ratios), 2, 4.0)
    for panel, name in zip(panels, comparison.ratios, strict=True):
        marks = [float(found.temperature.mean) for found in comparison.crossings if found.observable == name]
        # The ordered phase's huge ξ would flatten the crossing.
        reach = np.inf if not marks else 0.3 if comparison.results[0].samples else 0.08
        low, high = min(marks, default=1) * (1 - reach), max(marks, default=1) * (1 + reach)
        for place, size in enumerate(comparison.sizes):
            for curves, draw, text in (size.curves, band, size.label), (size.result, points, None):
                near = (low <= curves.temperatures) & (curves.temperatures <= high)
                estimate = Estimate(curves.observables[name].mean[near], curves.observables[name].error[near])
                draw(panel, curves.temperatures[near], estimate, f"C{place}", text)
        for mark in marks:
            panel.axvline(mark, color="0.5", linestyle=":", linewidth=1)
        panel.set(xlabel=parameter_heading(comparison.results[0]), title=name)
    panels[0].legend(frameon=False)
    return figure


def _collapse(scaling: Scaling) -> Figure:
    assert scaling.order
    t_c, nu, gamma, beta = (float(estimate.mean) for estimate in scaling.estimates.values())
    (ratios, first, second), smallest = scaling.order, scaling.sizes[0]
    m, length, of = "q" if "overlap" in second else "m", *(("L", "ν") if scaling.dimension else ("N", "dν"))
    # The title, and the powers of the sites and of the length that make the sizes alike.
    scaled = {name: (name, 0, 0.0) for name in ratios}
    scaled[second] = rf"$N\langle {m}^2\rangle\,/\,{length}^{{γ/{of}}}$", 1, -gamma
    if first in smallest.curves.observables:
        scaled[first] = rf"$\langle|{m}|\rangle\,{length}^{{β/{of}}}$", 0, beta
    # Only so far as the smallest size is near its critical point.
    reach = (0.5 if smallest.result.samples else 0.2) * smallest.scale ** (1 / nu)
    figure, panels = new_panels(len(scaled), 2, 3.6)
    for panel, (name, (title, by_sites, by_length)) in zip(panels, scaled.items(), strict=True):
        for place, size in enumerate(scaling.sizes):
            factor = size.result.sites**by_sites * size.scale**by_length
            for curves, draw, text in (size.curves, band, size.label), (size.result, points, None):
                xs, found = (curves.temperatures / t_c - 1) * size.scale ** (1 / nu), curves.observables[name]
                near = abs(xs) <= reach
                draw(
                    panel, xs[near], Estimate(factor * found.mean[near], factor * found.error[near]), f"C{place}", text
                )
        panel.set(xlabel=rf"$(T/T_c - 1)\,{length}^{{1/{of}}}$", title=title)
    panels[0].legend(frameon=False)
    return figure
