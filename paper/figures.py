"""Figs. 1 to 6, and the eigenvalues that the paper mentions."""

import numpy as np
from matplotlib.figure import Figure

from mpt.models.ising import exact
from paper.printed import TABLE_I

GRID = np.linspace(0.1, 5, 1961)
MARKERS = dict(zip([*TABLE_I, "balanced"], "os^vxD", strict=True))


def _onsager(axes, **style):
    axes.plot(GRID, exact.onsager(1, 1.0).heat_capacity(GRID), "k", linewidth=1, label="infinite lattice", **style)
    axes.set(xlabel="T", ylabel="C / N", xlim=(0, 5), ylim=(0, 3))


def infinite_lattice(axes, *_):
    _onsager(axes)
    axes.set_title("Fig. 1. Onsager's heat capacity")


def rung_numbers(axes, ladders, _):
    axes.plot(ladders["CEI-S(exact)"], np.arange(1, 22), "o--", markersize=4, linewidth=0.7)
    axes.set(xlabel="T", ylabel="N(T)", yticks=range(1, 22, 4), title="Fig. 2. Its CEI ladder")


def finite_sizes(axes, _, results):
    _onsager(axes, linestyle="--")
    for name, label, face in ("CEI-S(20)", "20×20", None), ("4×4", "4×4", "none"):
        result = results[name]
        axes.plot(result.temperatures, result["heat_capacity"].mean, "o", markersize=4, mfc=face, label=label)
    axes.set_title("Fig. 3. Monte Carlo on finite lattices")
    axes.legend()


def ladders_side_by_side(axes, _, results):
    names = ["CEI-S(exact)", "CEI-S(20)", "CEI-S(4)", "Katzgraber et al.", "ad hoc", "balanced"]
    for row, name in enumerate(names):
        axes.plot(results[name].temperatures, np.full(21, row), "ko", markersize=3)
    axes.set_yticks(range(len(names)), names)
    axes.set(xlabel="T", xlim=(1.2, 4), ylim=(-0.5, len(names) - 0.5), title="Fig. 4. The ladders near the peak")


def heat_capacities(axes, _, results):
    axes.plot(GRID, exact.square((20, 20), 1.0).heat_capacity(GRID) / 400, "k", linewidth=0.7, label="exact")
    for name, marker in MARKERS.items():
        result = results[name]
        axes.plot(result.temperatures, result["heat_capacity"].mean, marker, markersize=4, mfc="none", label=name)
    axes.set(xlabel="T", ylabel="C / N", xlim=(0, 5), title="Fig. 5. The heat capacity from each ladder")
    axes.legend(fontsize="small")


def errors(axes, _, results):
    for name, marker in MARKERS.items():
        result, style = results[name], {"markersize": 4, "mfc": "none", "linewidth": 0.7}
        axes.plot(result.temperatures, result["heat_capacity"].error, f"{marker}-", label=name, **style)
    axes.set(xlabel="T", ylabel="standard error of C / N", xlim=(1.2, 4), title="Fig. 6. Its error")
    axes.legend(fontsize="small")


def eigenvalues(axes, _, results):
    gaps = {name: 1 - result.exchange.eigenvalues[1] for name, result in results.items() if name != "4×4"}
    names = sorted(gaps, key=gaps.get)
    axes.barh(names, [gaps[name] for name in names])
    axes.set(xlabel="1 − λ₂ of the exchange transfer matrix", title="The eigenvalue ranking")


PANELS = {
    "fig1": infinite_lattice,
    "fig2": rung_numbers,
    "fig3": finite_sizes,
    "fig4": ladders_side_by_side,
    "fig5": heat_capacities,
    "fig6": errors,
    "eigenvalues": eigenvalues,
}


def draw(folder, ladders, results):
    """Each figure alone, and the paper's six on one sheet."""
    for name, panel in PANELS.items():
        figure = Figure((5.5, 4), layout="constrained")
        panel(figure.subplots(), ladders, results)
        figure.savefig(folder / f"{name}.png", dpi=130)
    sheet = Figure((10, 10.5), layout="constrained")
    for axes, panel in zip(sheet.subplots(3, 2).flat, PANELS.values(), strict=False):
        panel(axes, ladders, results)
    sheet.savefig(folder / "sabo.png", dpi=90)
