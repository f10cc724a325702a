"""`kind = "file.py:ClassName"`, or from Python an instance of `mpt.Model`."""

import sys
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
from msgspec.structs import replace

from mpt.files.spec import convert, lower_keys
from mpt.ladders import path as ladder_paths
from mpt.models.base import Arrays, InfiniteTemperature, System
from mpt.models.model import BatchModel, ModelSpec, named_energy

_CAMPAIGN_KEYS = ("samples", "disorder_seed")  # for a class without `disorder`, ordinary parameters
_MARK = "draws-disorder"  # with a hyphen, so that it is no parameter's name


class UserSpec(ModelSpec, frozen=True, kw_only=True):
    parameters: dict[str, Any] = {}  # noqa: RUF012, since msgspec copies it
    draws_disorder: bool = False  # recorded, since a run file is read without the class
    loaded: Any = None  # the instance, once resolved

    paths: ClassVar[tuple[type[ladder_paths.Path], ...]] = ladder_paths.Temperature, ladder_paths.Umbrella
    closed, size_keys = False, None
    fingerprinted = "the source of model.kind has changed since this run began"

    @classmethod
    def from_table(cls, values: Mapping[str, Any]) -> Self:
        parameters = {key: value for key, value in values.items() if key.lower() != "kind"}
        spec = cls(kind=lower_keys(values, "model.")["kind"], parameters=parameters)
        return spec._with_disorder() if parameters.get(_MARK) is True else spec

    def _with_disorder(self) -> Self:
        own = {key: value for key, value in self.parameters.items() if key.lower() in _CAMPAIGN_KEYS}
        campaign = convert(own | {"kind": ""}, ModelSpec, "model")
        others = {key: value for key, value in self.parameters.items() if key not in (*own, _MARK)}
        numbers = {key: getattr(campaign, key) for key in _CAMPAIGN_KEYS}
        return replace(self, parameters=others, draws_disorder=True, **numbers)

    def table(self) -> dict[str, Any]:
        kind = self.kind if isinstance(self.kind, str) else f"python:{type(self.kind).__name__}"
        campaign = {key: getattr(self, key) for key in _CAMPAIGN_KEYS} | {_MARK: True}
        return {"kind": kind} | self.parameters | (campaign if self.draws_disorder else {})

    def spelt_alike(self) -> dict[str, Any]:
        return {"kind": Path(self.table()["kind"]).name}

    def hamiltonian_text(self, definition: Arrays) -> str:
        text = named_energy(self.spelt_alike()["kind"].removeprefix("python:"), self.parameters)
        if isinstance(path := self.path, ladder_paths.Umbrella):
            period = f", for a coordinate of period {path.period:g}" if path.period else ""
            text += (
                f"\neach window adds {path.stiffness:g} (coordinate - centre)^2 / 2{period}; T = {path.temperature:g}"
            )
        return text

    def located(self, locate: Callable[[Any], str]) -> Self:
        return replace(self, kind=locate(self.kind)) if isinstance(self.kind, str) else self

    def files(self) -> Iterable[Any]:
        """It may read any that its parameters name, and any module."""
        modules = [getattr(module, "__dict__", {}).get("__file__") for module in list(sys.modules.values())]
        return self.table()["kind"].rpartition(":")[0], self.parameters, modules

    def resolved(self, seed: int) -> Self:
        from mpt.models.user.load import opened_model

        with opened_model(self.kind) as (model_class, make):
            spec = self._with_disorder() if hasattr(model_class, "disorder") and not self.draws_disorder else self
            return ModelSpec.resolved(replace(spec, loaded=make(spec.parameters)), seed)

    def build(self, kept: Arrays | None = None) -> BatchModel:
        from mpt.models.user.batched import Batched

        return Batched(self, self.loaded)

    def infinite_temperature(self, system: System, definition: Arrays, disorder: Arrays) -> InfiniteTemperature | None:
        """A sample's arrays of the same names take the place of the model's attributes."""
        if not (known := system.infinite_temperature):
            return None
        cumulants = np.array(disorder.get("energy_cumulants", known.cumulants), float).tolist()
        return InfiniteTemperature(float(np.sum(disorder.get("log_states", known.log_states))), tuple(cumulants))

    @property
    def disordered(self) -> bool:
        return self.draws_disorder

    def draw_disorder(self, random: np.random.Generator) -> Arrays:
        from mpt.models.user.batched import drawn_disorder

        return drawn_disorder(self.loaded, random)
