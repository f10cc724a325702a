"""One chain in three panels: its distribution, its spectrum and its approach to equilibrium."""

from typing import TYPE_CHECKING, Any

import numpy as np

from mpt.chains.chain import Chain, as_chain
from mpt.chains.mixing import distances
from mpt.chains.summary import Summary, summarize

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


def plot(matrix: Any, summary: Summary | None = None) -> "Figure":
    from matplotlib.figure import Figure

    chain = as_chain(matrix)
    summary = summary or summarize(chain)
    figure = Figure(figsize=(12, 3.7), layout="constrained")
    left, middle, right = figure.subplots(1, 3, width_ratios=(1.4, 1, 1.2))
    _spectrum(middle, summary)
    if summary.stationary is None:
        for axes in (left, right):
            _absent(axes, "no single stationary distribution")
    else:
        _distribution(left, chain, summary)
        _decay(right, chain, summary)
    return figure


def _absent(axes: "Axes", reason: str) -> None:
    axes.text(0.5, 0.5, reason, ha="center")
    axes.set_axis_off()


def _distribution(axes: "Axes", chain: Chain, summary: Summary) -> None:
    edges = np.arange(chain.states + 1) - 0.5
    axes.fill_between(edges, np.append(chain.stationary, 0), step="post", color="0.75", linewidth=0)
    title = "Stationary distribution"
    if cut := summary.conductance:
        inside = np.zeros(len(edges))
        inside[cut.bottleneck] = chain.stationary[cut.bottleneck]
        label = "narrowest set found" if cut.value is None else "bottleneck"
        axes.fill_between(edges, inside, step="post", color="C1", linewidth=0, label=label)
        axes.legend(loc="upper left", frameon=False)
        title += f", {cut.lower:.3g} ≤ Φ ≤ {cut.upper:.3g}" if cut.value is None else f", Φ = {cut.value:.4g}"
    ticks = range(0, chain.states, -(-chain.states // (4 if chain.labels else 8)))
    axes.set_xticks(ticks, [chain.labels[tick].replace(" ", "\n") if chain.labels else str(tick) for tick in ticks])
    axes.set(title=title, xlabel="state", ylabel="π", ylim=(0, 1.2 * chain.stationary.max()))


def _spectrum(axes: "Axes", summary: Summary) -> None:
    if summary.eigenvalues is None:
        _absent(axes, "eigenvalues out of reach")
        return
    angles = np.linspace(0, 2 * np.pi, 200)
    axes.plot(np.cos(angles), np.sin(angles), color="0.75", linewidth=1)
    axes.plot(summary.eigenvalues.real, summary.eigenvalues.imag, ".", markersize=4)
    axes.set(title=f"Spectrum, gap {summary.spectral_gap:.3g}", xlabel="Re λ", ylabel="Im λ", aspect="equal")


def _decay(axes: "Axes", chain: Chain, summary: Summary) -> None:
    last = max(4 * summary.mixing_time, 10) if summary.mixing_time is not None else 100
    times = np.unique(np.linspace(0, last, 200).astype(np.int64))
    axes.semilogy(times, distances(chain, times, summary.start).clip(min=1e-16))
    axes.axhline(0.25, color="0.5", linestyle=":")
    title = f"From state {summary.start}"
    if summary.mixing_time is not None:
        axes.axvline(summary.mixing_time, color="0.5", linestyle=":")
        title += f", mixing time {summary.mixing_time:.10g}"
    axes.set(title=title, xlabel="steps", ylabel="total variation distance", xlim=(0, last))
