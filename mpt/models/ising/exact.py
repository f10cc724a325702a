"""Which Ising inputs have exact thermodynamics."""

from mpt.config import IsingSpec, ModelSpec
from mpt.ladders import Thermo, exact


def _uniform_coupling(spec: ModelSpec, axes: int) -> float | None:
    """The coupling, if the model is a chain (one axis) or a square lattice (two) without disorder."""
    if not isinstance(spec, IsingSpec) or spec.lattice not in ("chain", "square", "hypercubic"):
        return None
    if len(spec.lengths) != axes or isinstance(spec.coupling, str):
        return None
    return 1.0 if spec.coupling is None else spec.coupling


def exact_thermo(spec: ModelSpec) -> Thermo | None:
    if not isinstance(spec, IsingSpec):
        return None
    if (coupling := _uniform_coupling(spec, 1)) is not None:
        return exact.chain(spec.lengths[0], coupling, spec.field)
    if (coupling := _uniform_coupling(spec, 2)) and not spec.field:
        return exact.square((spec.lengths[0], spec.lengths[1]), coupling)
    return None


def onsager_thermo(spec: ModelSpec) -> Thermo | None:
    """The infinite square lattice, scaled to the model's sites, where that describes the model."""
    if isinstance(spec, IsingSpec) and (coupling := _uniform_coupling(spec, 2)) and not spec.field:
        return exact.onsager(spec.sites, coupling)
    return None
