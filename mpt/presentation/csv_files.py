"""A result as CSV."""

import csv
import io
import math

import numpy as np

from mpt.analysis.result import Analysis
from mpt.kernels.arrays import Floats
from mpt.ladders.path import Isothermal


def csv_text(result: Analysis, per_sample: bool = False) -> str:
    """Every observable. `mpt ladder --table` reads this."""
    facts = {
        "sites": result.sites,
        "kinetic_heat_capacity": f"{result.system.kinetic_heat_capacity:.17g}",
        "complete": str(result.complete).lower(),
        "sweeps": result.sweeps,
        "discarded_sweeps": result.discarded_sweeps,
    }
    if isinstance(result.path, Isothermal):
        facts["temperature"] = result.path.temperature
    if result.entropy_anchor and result.entropy_anchor.needs_t_max:
        facts["entropy_needs_t_max"] = result.entropy_anchor.needs_t_max
    if per_sample and (samples := result.samples):
        count = len(result.values)
        columns = {name: np.repeat(values, count) for name, values in vars(samples).items() if name != "observables"}
        columns[result.path.name] = np.tile(result.values, len(samples.index))
        for name, values in samples.observables.items():
            columns |= _columns(name, {"": np.concatenate(values)})
    else:
        columns = {result.path.name: result.values} | observable_columns(result)
    return _csv(result, facts, columns)


def observable_columns(result: Analysis) -> dict[str, Floats]:
    columns: dict[str, Floats] = {}
    for name, estimate in result.observables.items():
        columns |= _columns(name, {"": estimate.mean, "_error": estimate.error})
    return columns


def density_of_states_csv(result: Analysis) -> str:
    states = result.density_of_states()
    log_g = {"log_g": states.log_g.mean, "log_g_error": states.log_g.error}
    columns = {"energy": states.energy, "width": states.width} | log_g
    return _csv(result, {"sites": result.sites, "complete": str(result.complete).lower()}, columns)


def profile_csv(result: Analysis) -> str:
    profile = result.profile
    assert profile
    columns = _columns(result.system.coordinate, {"": profile.coordinate})
    columns |= _columns("free_energy", {"": profile.free_energy.mean, "_error": profile.free_energy.error})
    return _csv(result, {"width": profile.width, "complete": str(result.complete).lower()}, columns)


def draws_csv(result: Analysis) -> str:
    posterior = result.posterior
    assert posterior
    columns: dict[str, Floats] = {}
    for name, values in zip(posterior.names, posterior.draws.T, strict=True):
        columns |= _columns(name, {"": values})
    own = {"log_likelihood": np.concatenate(posterior.chains)[:, 0]}
    return _csv(result, {"complete": str(result.complete).lower()}, own | columns)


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
