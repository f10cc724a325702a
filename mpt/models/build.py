"""From the `[model]` table to a model."""

from mpt.config import IsingSpec, LennardJonesSpec, ModelSpec
from mpt.models.base import Arrays, BatchModel


def build_model(spec: ModelSpec, kept: Arrays | None = None) -> BatchModel:
    """`kept` is the model's `definition` in a run file that is to be continued."""
    # Each import waits for its turn, because every rank pays for it.
    if isinstance(spec, IsingSpec):
        from mpt.models.ising.model import GraphIsing, LatticeIsing

        return LatticeIsing(spec) if spec.graph is None else GraphIsing(spec, kept)
    if isinstance(spec, LennardJonesSpec):
        from mpt.models.lennard_jones import LennardJones

        return LennardJones(spec)
    from mpt.models.user import load_model

    return load_model(spec)
