"""A result as xarray, pandas and ArviZ hold one. mpt needs none of them otherwise."""

from importlib import import_module
from typing import Any

import numpy as np

from mpt.analysis.draws import Inference
from mpt.analysis.result import Analysis
from mpt.analysis.units import unit_of
from mpt.errors import RunError
from mpt.presentation.csv_files import observable_columns


def _library(name: str) -> Any:
    try:
        return import_module(name)
    except ImportError:
        raise RunError(f"to_{name} needs that package: pip install {name}") from None


def dataset(result: Analysis) -> Any:
    axis = result.path.name
    variables: dict[str, Any] = {}
    for name, estimate in result.observables.items():
        axes = axis, *(f"{name}_axis_{number}" for number in range(1, estimate.mean.ndim))
        units = {"units": unit} if (unit := unit_of(name, result)) else {}
        variables |= {name: (axes, estimate.mean, units), f"{name}_error": (axes, estimate.error, units)}
    units = {"units": unit} if (unit := unit_of("parameter", result)) else {}
    facts = {"hamiltonian": result.hamiltonian, "sites": result.sites, "warnings": "\n".join(result.warnings)}
    return _library("xarray").Dataset(variables, {axis: (axis, result.values, units)}, facts)


def data_frame(result: Analysis) -> Any:
    pandas = _library("pandas")
    return pandas.DataFrame(observable_columns(result), pandas.Index(result.values, name=result.path.name))


def inference_data(posterior: Inference) -> Any:
    arviz, length = _library("arviz"), min(map(len, posterior.chains))
    likelihood, *parameters = np.stack([chain[-length:].T for chain in posterior.chains], axis=1)
    names = [name + "_" * (name in ("chain", "draw")) for name in posterior.names]  # those are its axes
    groups = {"posterior": dict(zip(names, parameters, strict=True)), "sample_stats": {"log_l": likelihood}}
    data = arviz.from_dict(**groups) if arviz.__version__.startswith("0.") else arviz.from_dict(groups)
    evidence = posterior.log_evidence
    data.posterior.attrs.update(log_evidence=float(evidence.mean), log_evidence_error=float(evidence.error))
    return data
