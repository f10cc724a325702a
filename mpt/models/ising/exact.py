"""Which Ising inputs have exact thermodynamics."""

from mpt.config import IsingSpec, ModelSpec
from mpt.ladders import Thermo, exact
from mpt.lattices.cells import hypercubic


def _uniform_coupling(spec: IsingSpec, axes: int) -> float | None:
    """The coupling, if the model is a chain (one axis) or a square lattice (two) without disorder."""
    if spec.lattice is None or spec.geometry.cell != hypercubic(axes) or isinstance(spec.coupling, str):
        return None
    return 1.0 if spec.coupling is None else spec.coupling


def exact_thermo(spec: ModelSpec) -> Thermo | None:
    if isinstance(spec, IsingSpec) and (coupling := _uniform_coupling(spec, 1)) is not None:
        return exact.chain(spec.lengths[0], coupling, spec.field)
    if isinstance(spec, IsingSpec) and (coupling := _uniform_coupling(spec, 2)) and not spec.field:
        return exact.square((spec.lengths[0], spec.lengths[1]), coupling)
    return None


def onsager_thermo(spec: ModelSpec) -> Thermo | None:
    """The infinite square lattice, scaled to the model's sites, where that describes the model."""
    if isinstance(spec, IsingSpec) and (coupling := _uniform_coupling(spec, 2)) and not spec.field:
        return exact.onsager(spec.geometry.sites, coupling)
    return None
