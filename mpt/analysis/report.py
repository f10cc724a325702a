"""Self-contained HTML pages."""

import base64
import io
import json
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib import rc_context
from matplotlib.figure import Figure

from mpt import __version__
from mpt.analysis import tables
from mpt.analysis.comparison import Comparison
from mpt.analysis.figures import comparison_figures, figures
from mpt.analysis.quantities import FORMULAS
from mpt.analysis.result import Result
from mpt.files.outputs import REPORT_SUFFIXES, PathName, write_output

_CAPTIONS = {
    "curves": ("Curves", "Per site. Bars and bands are one standard error."),
    "arrays": ("Array observables", "The mean at each temperature."),
    "overlap_distribution": ("Overlap distribution", "Between two copies at one temperature."),
    "histograms": (
        "Energy histograms",
        "Of the first run and sample. Exchange and reweighting need neighbours to overlap.",
    ),
    "exchange": ("Exchange", "In a good ladder the fraction moving up falls evenly from one to zero."),
    "paths": ("Replica paths", "Each replica should wander from end to end, many times."),
    "crossings": ("Crossings", "Dotted lines mark where the curves of successive sizes cross."),
    "comparison": ("Ladders", "Errors are scaled to the largest run's sweeps, counted over all replicas."),
}


def result_page(result: Result) -> str:
    return _page(
        [result],
        warnings=result.warnings,
        facts=[fact for fact in tables.summary(result) if fact[0] != "Verdict"],
        figures=figures(result),
        tables=[tables.main_table(result)],
    )


def comparison_page(comparison: Comparison) -> str:
    return _page(
        comparison.results,
        warnings=comparison.warnings,
        facts=[],
        figures=comparison_figures(comparison),
        tables=[comparison.table(), comparison.crossing_table()],
    )


def write_page(path: PathName, page: str, *results: Result) -> None:
    """Write it, but not over a file that these results came from."""
    reads: list[PathName] = []
    for run in (run for result in results for run in result.runs):
        reads += [run.path, *run.header.input.files()]
    write_output(Path(path), page.encode(errors="replace"), REPORT_SUFFIXES, reads)


def _page(results: list[Result], figures: dict[str, Figure], **values: Any) -> str:
    runs = [run for result in results for run in result.runs]
    recorded = {name for result in results for name in result.system.observables}
    derived = {name for result in results for name in result.observables} - recorded
    environment = Environment(
        loader=PackageLoader("mpt.analysis"), autoescape=True, undefined=StrictUndefined, trim_blocks=True
    )
    return environment.get_template("report.html").render(
        title=", ".join(run.path.name for run in runs),
        complete=all(run.complete for run in runs),
        figures=[(*_CAPTIONS[name], _embedded(figure)) for name, figure in figures.items()],
        formulas={name: formula for name, formula in FORMULAS.items() if name in derived},
        inputs=[(run.path.name, run.header.input.text, _resolved(run.header.input.to_dict())) for run in runs],
        version=__version__,
        **values,
    )


def _resolved(values: dict[str, Any], prefix: str = "") -> str:
    return "".join(
        _resolved(value, f"{prefix}{key}.")
        if isinstance(value, dict)
        else f"{prefix}{key} = {json.dumps(value, ensure_ascii=False)}\n"
        for key, value in values.items()
    )


def _embedded(figure: Figure) -> str:
    image = io.BytesIO()
    with rc_context({"svg.hashsalt": "mpt"}):
        figure.savefig(image, format="svg", metadata={"Date": None})
    return "data:image/svg+xml;base64," + base64.b64encode(image.getvalue()).decode()
