"""A ladder drawn on its heat capacity, as in Figs. 1 and 2 of Sabo et al."""

import numpy as np
from matplotlib.figure import Figure

from mpt.ladders.plan import Ladder


def ladder_figure(ladder: Ladder, unit: str = "") -> Figure:
    """C(T) with the rungs on it, the rung number N(T), and the predicted acceptance: those that are known."""
    values, curve, acceptance = ladder.values, ladder.curve, ladder.predicted_acceptance
    count = 1 + (curve is not None) + (acceptance is not None)
    figure = Figure(figsize=(6.4, 0.8 + 2.1 * count), layout="constrained")
    panels = figure.subplots(count, sharex=True, squeeze=False)[:, 0]
    size = 4 if len(values) <= 100 else 1.5
    unused = iter(panels)
    if curve is not None:
        axes, grid = next(unused), np.exp(curve.edges)
        axes.plot(grid, curve.heat_capacity(grid), color="0.4", linewidth=1, label=f"C(T), {ladder.source}")
        axes.plot(values, curve.heat_capacity(values), "o", markersize=size, label="rungs")
        axes.set_ylabel("$C / k_B$, whole system" if ladder.scaled else "$C$, in the table's units")
        axes.legend(frameon=False)
    axes = next(unused)
    axes.plot(values, np.arange(1, len(values) + 1), "o--", markersize=size, linewidth=0.7)
    axes.set_ylabel(f"rung N({ladder.path.symbol})")
    axes.locator_params(axis="y", integer=True)
    if acceptance is not None:
        axes = next(unused)
        axes.stairs(acceptance, values, baseline=None, linewidth=1.5)
        axes.set(ylabel="predicted acceptance", ylim=(0, 1.02))
    axes.set_xlabel(ladder.path.name + f" ({unit})" * bool(unit))
    return figure
