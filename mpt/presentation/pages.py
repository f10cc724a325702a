"""HTML from templates, in which users' text stays text."""

from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from mpt.analysis.result import Analysis
from mpt.presentation.tables import result_tables, summary


def rendered(template: str, **values: Any) -> str:
    loader = PackageLoader("mpt.presentation")
    environment = Environment(loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    return environment.get_template(template).render(**values)


def notebook_cell(result: Analysis) -> str:
    tables = result_tables(result) if result.sweeps else []
    return rendered("notebook.html", tables=tables, facts=summary(result), warnings=result.warnings)
