"""The figures that umbrella windows and posteriors are for."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy.ndimage import gaussian_filter

from mpt.analysis.result import Analysis
from mpt.kernels.arrays import Floats
from mpt.presentation.drawing import band, literal, new_panels

_MOST_PARAMETERS = 10
_BINS = 60
_ENCLOSED = (0.997, 0.95, 0.68)


def profile(result: Analysis) -> Figure | None:
    if not (found := result.profile):
        return None
    figure, (curve, errors) = new_panels(2, height=3.6)
    band(curve, found.coordinate, found.free_energy, "C0")
    errors.plot(found.coordinate, found.free_energy.error, linewidth=1)
    curve.set(xlabel=literal(result.system.coordinate), ylabel="F / T")
    errors.set(xlabel=literal(result.system.coordinate), ylabel="standard error", ylim=(0, None))
    return figure


def corner(result: Analysis) -> Figure | None:
    """Of the first few parameters."""
    if not result.posterior:
        return None
    names, draws = result.posterior.names[:_MOST_PARAMETERS], result.draws.T
    edges = [_edges(values) for values in draws[: len(names)]]
    side = min(11, 2 + 1.8 * len(names))
    figure = Figure((11, side), layout="constrained")
    figure.get_layout_engine().set(rect=(0.5 - side / 22, 0, side / 11, 1))  # type: ignore[union-attr,call-arg]
    grid = figure.add_gridspec(len(names), len(names))
    for row, column in np.transpose(np.tril_indices(len(names))).tolist():
        panel = figure.add_subplot(grid[row, column], xlim=edges[column][[0, -1]])
        if row == column:
            panel.stairs(np.histogram(draws[row], edges[row])[0], edges[row], fill=True, color="#6baed6")
            panel.set_yticks([])
            panel.spines[["top", "right", "left"]].set_visible(False)
        else:
            _pair(panel, draws[column], draws[row], edges[column], edges[row])
        panel.locator_params(axis="x" if row == column else "both", nbins=3)
        panel.tick_params(labelbottom=row == len(names) - 1, labelleft=column == 0, labelsize=8)
        panel.set_xlabel(literal(names[column]) * int(row == len(names) - 1))
        panel.set_ylabel(literal(names[row]) * int(row > column == 0))
    if len(names) < len(draws):
        figure.text(0.95, 0.95, f"the first {len(names)} of {len(draws)} parameters", ha="right")
    return figure


def _edges(values: Floats) -> Floats:
    low, high = np.quantile(values, [0.0005, 0.9995])
    margin = 0.05 * (high - low) or 0.5 * (abs(low) or 1)
    return np.linspace(low - margin, high + margin, _BINS + 1)


def _pair(panel: Axes, xs: Floats, ys: Floats, x_edges: Floats, y_edges: Floats) -> None:
    density = gaussian_filter(np.histogram2d(ys, xs, (y_edges, x_edges))[0], 0.7)
    ranked = np.sort(density.ravel())[::-1]
    levels = np.unique([*ranked[np.searchsorted(ranked.cumsum() / ranked.sum(), _ENCLOSED)], 2 * ranked[0]])
    centres = ((edges[1:] + edges[:-1]) / 2 for edges in (x_edges, y_edges))
    panel.contourf(*centres, density, levels, colors=["#deebf7", "#6baed6", "#08519c"][1 - len(levels) :])
    panel.set_ylim(y_edges[0], y_edges[-1])
