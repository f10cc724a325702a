"""What the figures share."""

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from mpt.analysis.jackknife import Estimate
from mpt.kernels.arrays import Floats

NOTATION = {
    "energy": "⟨E⟩ / N",
    "heat_capacity": "C / N",
    "entropy": "S / N",
    "entropy_difference": "ΔS / N",
    "free_energy_difference": "Δ(F / T) / N",
    "magnetization": "⟨m⟩",
    "abs_magnetization": "⟨|m|⟩",
    "susceptibility": "χ",
    "disconnected_susceptibility": r"$\chi_\mathrm{dis}$",
    "binder": "U",
    "staggered_magnetization": r"⟨|$m_s$|⟩",
    "staggered_susceptibility": r"$\chi_s$",
    "staggered_binder": "$U_s$",
    "order_parameter": r"⟨|$m_Q$|⟩",
    "order_susceptibility": r"$\chi_Q$",
    "order_binder": "$U_Q$",
    "xi_over_length": "ξ / L",
    "helicity_modulus": "Υ",
    "link_overlap": "$q_l$",
    "spin_glass_susceptibility": r"$\chi_\mathrm{SG}$",
    "overlap_binder": "$g_q$",
    "overlap_xi_over_length": r"$\xi_q$ / L",
    "log_likelihood": "⟨ln L⟩",
    "log_evidence": "ln Z",
}


def new_panels(count: int, columns: int = 3, height: float = 3.0) -> tuple[Figure, list[Axes]]:
    columns = min(columns, count)
    rows = -(-count // columns)
    figure = Figure((11, height * rows), layout="constrained")
    panels = [figure.add_subplot(rows, columns, place + 1) for place in range(count)]
    for panel in panels:
        panel.spines[["top", "right"]].set_visible(False)
    return figure, panels


def literal(text: str) -> str:
    """A user's name, which matplotlib must not read as mathematics or as a hidden label."""
    return " " * text.startswith("_") + text.replace("$", r"\$")


def band(panel: Axes, xs: Floats, estimate: Estimate, colour: str, label: str | None = None) -> None:
    panel.plot(xs, estimate.mean, color=colour, linewidth=1, label=label)
    edges = estimate.mean - estimate.error, estimate.mean + estimate.error
    panel.fill_between(xs, *edges, color=colour, alpha=0.3, linewidth=0)


def points(panel: Axes, xs: Floats, estimate: Estimate, colour: str, label: str | None = None) -> None:
    panel.errorbar(xs, estimate.mean, estimate.error, fmt="o", color=colour, markersize=3, label=label)
