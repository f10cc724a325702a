"""Self-contained HTML pages."""

import base64
import io
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import tomli_w
from matplotlib import rc_context
from matplotlib.figure import Figure

from mpt import __version__
from mpt.analysis.comparison import Comparison
from mpt.analysis.result import Analysis
from mpt.files.outputs import REPORT_SUFFIXES, PathName, write_output
from mpt.presentation import tables
from mpt.presentation.figures import comparison_figures, figures
from mpt.presentation.pages import rendered

_FORMULAS = {
    "energy": "⟨E⟩/N",
    "heat_capacity": "(⟨E²⟩ − ⟨E⟩²)/(N T²), plus any kinetic part",
    "susceptibility": "N(⟨m²⟩ − ⟨|m|⟩²)/T, with signed m in a field",
    "binder": "U = 1 − ⟨m⁴⟩/(3⟨m²⟩²)",
    "disconnected_susceptibility": "χ_dis = N[⟨m⟩²], less N[⟨m⟩]² if the random fields have a mean",
    "staggered_susceptibility": "N(⟨m²⟩ − ⟨|m|⟩²)/T, for the staggered m",
    "staggered_binder": "U = 1 − ⟨m⁴⟩/(3⟨m²⟩²), for the staggered m",
    "order_susceptibility": "N(⟨m²⟩ − ⟨|m|⟩²)/T, with m² = Σ |m(Q)|² over order_vector and its partners",
    "order_binder": "U = 1 − ⟨m⁴⟩/(3⟨m²⟩²), for the same m",
    "xi_over_length": "ξ/L = √(⟨m²⟩/⟨|m(k)|²⟩ − 1)/(2L sin(k/2))",
    "helicity_modulus": "Υ = (⟨E″⟩ − (⟨E′²⟩ − ⟨E′⟩²)/T)/V, by a twist for each unit of length across the first axis",
    "binder_slope": "dU/dβ",
    "log_magnetization_slope": "d ln⟨|m|⟩/dβ",
    "spin_glass_susceptibility": "χ_SG = N[⟨q²⟩]; in a field q is Σ (s¹ − s³)(s² − s⁴)/2N, from four copies",
    "overlap_binder": "(3 − [⟨q⁴⟩]/[⟨q²⟩]²)/2",
    "overlap_xi_over_length": "ξ/L = √([⟨q²⟩]/[⟨|q(k)|²⟩] − 1)/(2L sin(k/2))",
    "entropy": "S/N, anchored at infinite temperature",
    "free_energy_difference": "(F/T − F₀/T₀)/N, from the coldest rung T₀",
    "entropy_difference": "(S − S₀)/N, from the coldest rung, without any kinetic part",
}
_IN_A_FIELD = {
    "energy": "⟨E⟩/N, with the field's term",
    "free_energy_difference": "(F − F₀)/(N T), from the first rung",
}
_IN_WINDOWS = _IN_A_FIELD | {"energy": "⟨E⟩/N, with the window's bias"}
_OF_A_POSTERIOR = {"log_likelihood": "⟨ln L⟩ at each β", "log_evidence": "ln Z, where Z = ∫ prior × L^β"}
_OTHER_FORMULAS = {"field": _IN_A_FIELD, "umbrella": _IN_WINDOWS, "beta": _OF_A_POSTERIOR}
_CAPTIONS = {
    "corner": ("Posterior", "Each parameter alone, and each pair. The shades hold 68%, 95% and 99.7% of the draws."),
    "profile": ("Free-energy profile", "F/T = −ln P without the windows' bias, from its lowest point, and its error."),
    "curves": ("Curves", "Bars and bands are one standard error."),
    "structure_factor": (
        "Structure factor",
        "S(q) = ⟨|Σ s exp(iq·r)|²⟩/N. The first cell vector has the length a; q, h and l count reciprocal vectors.",
    ),
    "configurations": (
        "Configurations",
        "The first sample's last. Ising spins are orange if up and blue if down, vectors have the colour of their "
        "direction on the wheel, and empty sites are grey. Big lattices show a corner, solids a layer.",
    ),
    "arrays": ("Array observables", "The mean at each rung."),
    "overlap_distribution": ("Overlap distribution", "Between two copies at one rung."),
    "histograms": ("Histograms", "Of the first run and sample. Exchange and reweighting need neighbours to overlap."),
    "exchange": ("Exchange", "In a good ladder the fraction moving up falls evenly from one to zero."),
    "paths": ("Replica paths", "Each replica should wander from end to end, many times."),
    "crossings": ("Crossings", "Dotted lines mark where the curves of successive sizes cross."),
    "collapse": ("Data collapse", "With the fitted values. Small sizes stray by their corrections to scaling."),
    "comparison": ("Ladders", "Errors are scaled to the largest run's sweeps, counted over all replicas."),
}


def result_page(result: Analysis) -> str:
    facts = [fact for fact in tables.summary(result) if fact[0] != "Verdict"]
    return _page([result], figures(result), warnings=result.warnings, facts=facts, tables=tables.result_tables(result))


def comparison_page(comparison: Comparison) -> str:
    shown = [tables.comparison_table(comparison), tables.crossing_table(comparison)]
    facts = list(tables.scaling_summary(comparison.scaling)) if comparison.scaling else []
    drawn = comparison_figures(comparison)
    return _page(comparison.results, drawn, warnings=comparison.warnings, facts=facts, tables=shown)


def write_page(path: PathName, page: str, *results: Analysis) -> None:
    """Write it, but not over a file that these results came from."""
    reads: list[PathName] = []
    for run in (run for result in results for run in result.runs):
        reads += [run.path, *run.header.input.files()]
    write_output(Path(path), page.encode(errors="replace"), REPORT_SUFFIXES, reads)


def _page(results: Sequence[Analysis], figures: dict[str, Figure], **values: Any) -> str:
    runs = [run for result in results for run in result.runs]
    recorded = {name for result in results for name in result.system.observables}
    derived = {name for result in results for name in result.observables} - recorded
    formulas = _FORMULAS | _OTHER_FORMULAS.get(results[0].parameter, {})
    return rendered(
        "report.html",
        title=", ".join(run.path.name for run in runs),
        complete=all(run.complete for run in runs),
        figures=[(*_CAPTIONS[name], _embedded(figure)) for name, figure in figures.items()],
        formulas={name: formula for name, formula in formulas.items() if name in derived},
        inputs=[(run.path.name, run.header.input.text, tomli_w.dumps(run.header.input.to_dict())) for run in runs],
        per_site=results[0].parameter != "beta",
        units=results[0].units,
        version=__version__,
        **values,
    )


def _embedded(figure: Figure) -> str:
    image = io.BytesIO()
    with rc_context({"svg.hashsalt": "mpt"}):
        figure.savefig(image, format="svg", metadata={"Date": None})
    return "data:image/svg+xml;base64," + base64.b64encode(image.getvalue()).decode()
