"""The table of models."""

from collections.abc import Mapping
from typing import Any

from mpt.errors import InputError, suggestion
from mpt.files.spec import lower_keys
from mpt.models.ising.spec import IsingSpec
from mpt.models.lennard_jones.spec import LennardJonesSpec
from mpt.models.model import ModelSpec
from mpt.models.posterior.spec import PosteriorSpec
from mpt.models.user.spec import UserSpec
from mpt.models.vector.spec import VectorSpec

MODELS: dict[str, type[ModelSpec]] = {
    "ising": IsingSpec,
    "xy": VectorSpec,
    "heisenberg": VectorSpec,
    "lennard-jones": LennardJonesSpec,
}


def spec_for(values: Mapping[str, Any], ladder: Mapping[str, Any]) -> type[ModelSpec]:
    """The model that a `[model]` table names, beside this `[ladder]`."""
    values = lower_keys(values, "model.")
    kind = values.get("kind", "heisenberg" if "tb2j" in values else "ising")
    if not isinstance(kind, str) or ":" in kind:
        return PosteriorSpec if PosteriorSpec.is_meant(kind, ladder) else UserSpec
    if kind.lower() not in MODELS:
        raise InputError(f"model.kind = {kind!r} is unknown; {suggestion(kind, [*MODELS, 'file.py:ClassName'])}")
    return MODELS[kind.lower()]
