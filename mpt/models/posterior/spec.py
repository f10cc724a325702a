"""`kind = "file.py:name"` with no ladder, or from Python an `mpt.Posterior`."""

from collections.abc import Iterable, Mapping
from typing import Any, Self

from msgspec.structs import replace

from mpt.errors import InputError, first_few
from mpt.files.spec import lower_keys
from mpt.ladders.path import Power
from mpt.models.base import Arrays, parameter_names
from mpt.models.model import BatchModel
from mpt.models.posterior.public import Posterior
from mpt.models.user.spec import UserSpec


class PosteriorSpec(UserSpec, frozen=True, kw_only=True):
    """`loaded` is the posterior, and the source of its file."""

    paths = (Power,)
    fingerprinted = "the likelihood, its data or the prior has changed since this run began"

    @staticmethod
    def is_meant(kind: Any, ladder: Mapping[str, Any]) -> bool:
        """A file is not opened yet, but any other model in one needs a ladder with a range."""
        if not isinstance(kind, str):
            return isinstance(kind, Posterior)
        if "parameter" in ladder:
            return str(ladder["parameter"]).lower() == "beta"
        values = ladder.get("values", [0])  # no temperature is 0
        return (
            isinstance(values, Iterable)
            and 0 in [*values]
            and not ladder.keys() & {"t_min", "t_max", "temperatures", "min", "max", "heat_capacity"}
        )

    @classmethod
    def from_table(cls, values: Mapping[str, Any]) -> Self:
        parameters = {key: value for key, value in values.items() if key.lower() != "kind"}
        return cls(kind=lower_keys(values, "model.")["kind"], parameters=parameters)

    @property
    def run_defaults(self) -> dict[str, Any]:
        """Replicas begin where the pilot left its points."""
        return {"warmup": 100, "sweeps_per_round": 1}

    def hamiltonian_text(self, definition: Arrays) -> str:
        names = parameter_names(definition)
        return f"weight = prior * L^beta, for the {len(names)} parameter{'s' * (len(names) > 1)} {first_few(names)}"

    def resolved(self, seed: int) -> Self:
        from mpt.models.user.load import opened_object

        with opened_object(self.kind) as (found, make, source):
            if isinstance(found, type) and not issubclass(found, Posterior):
                raise InputError("the ladder needs both ladder.t_min and ladder.t_max, or ladder.temperatures")
            if isinstance(found, Posterior) and self.parameters:
                raise InputError(f"model.{min(self.parameters)} needs model.kind to name a function that takes it")
            posterior = make(self.parameters) if callable(found) else found
        if not isinstance(posterior, Posterior):
            raise InputError(f"model.kind must name an mpt.Posterior, or a function that makes one, not {posterior!r}")
        return replace(self, loaded=(posterior, source))

    def build(self, kept: Arrays | None = None) -> BatchModel:
        from mpt.models.posterior.model import Tempered

        return Tempered(self, self.loaded[0], self.loaded[1], kept)
