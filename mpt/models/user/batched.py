"""An `mpt.Model` as the round loop sees it."""

import copy
import hashlib
from contextlib import AbstractContextManager, suppress
from typing import Any

import numpy as np
from msgspec.structs import replace

from mpt.errors import InputError, RunError
from mpt.kernels.step import Step
from mpt.ladders.path import Umbrella
from mpt.models.base import Arrays, Replicas, System, column_names
from mpt.models.model import BatchModel, ModelSpec
from mpt.models.user.adapter import Adapter
from mpt.models.user.blame import Fault, blame
from mpt.models.user.code import CHECKED, INLINED, Code, Copies, JitOptions
from mpt.models.user.model import Model, validated_coordinate, validated_shapes, validated_states
from mpt.models.user.state import StateRow, described
from mpt.models.user.window import measure_in_window, windows_of


class Batched(BatchModel):
    def __init__(self, spec: ModelSpec, model: Model, kernel: tuple[str, int] | None = None) -> None:
        """`kernel` names and numbers code that is mpt's own, which needs no fingerprint and no checks."""
        self.spec, self.model, self._kernel = spec, model, kernel
        self._made: dict[str, Copies] = {}
        with blame(InputError):
            shapes = validated_shapes(model)
            source = vars(model).get("_mpt_source", b"")
            digest = "" if kernel else hashlib.sha256(source + Code(model, shapes).fingerprint().encode()).hexdigest()
            kinetic = float(model.kinetic_heat_capacity)
            self.system = System(int(model.sites), shapes, kinetic_heat_capacity=kinetic, fingerprint=digest)
            self._shapes = shapes
            if isinstance(spec.path, Umbrella):
                recorded = shapes | dict.fromkeys(spec.path.recorded, ())
                self.system = replace(self.system, observables=recorded, coordinate=validated_coordinate(model, shapes))
            self.step_size, self.max_step_size = model.step_size, model.max_step_size
            first = self.disorder(0)
            self._disorder_layout, self.disorder_bytes = described(first), sum(a.nbytes for a in first.values())
            sample = self._sample(first)
            self.system = replace(self.system, infinite_temperature=validated_states(sample, shapes))
            example = sample.initial(np.random.default_rng(0))
            self.state_bytes = self.configuration_bytes = StateRow(example, type(model).__name__).row_bytes

    def _sample(self, disorder: Arrays) -> Any:
        """The model with one sample's disorder as attributes."""
        if (layout := described(disorder)) != self._disorder_layout:
            raise InputError(f"every sample's disorder must have the same names, types and shapes, unlike {layout}")
        vars(self.model).pop("_mpt_code", None)  # globals may have changed since Python last called a method
        if not disorder:
            return self.model
        vars(model := copy.copy(self.model)).update(disorder)
        vars(model)["_mpt_code"] = self._copies(model, {})
        return model

    def _copies(self, model: Any, options: JitOptions) -> Copies:
        """One for all samples, since numba never frees what it has compiled or registered."""
        if repr(options) not in self._made:
            self._made[repr(options)] = Copies(Code(model, ()), options)
        return self._made[repr(options)]

    def batch(self, replicas: Replicas) -> Adapter:
        with blame(InputError):
            model, checked = self._sample(replicas.disorder), replicas.checked and not self._kernel
            copies = self._copies(model, CHECKED if checked else INLINED)
            windows = windows_of(self.spec.path, replicas.ladder)
            adapter = Adapter(model, self._shapes, replicas, copies, windows)
        if self.system.coordinate:
            column = 1 + column_names(self._shapes).index(self.system.coordinate)
            data = {"values": replicas.values, "windows": windows, "rungs": replicas.rungs, "column": column}
            adapter.measure = Step(measure_in_window, measure=adapter.measure, sites=self.system.sites, **data)
        return adapter

    def kernel_versions(self, local: str) -> dict[str, int]:
        return {"own-model": 1} | dict([self._kernel] if self._kernel else [])  # the first is for the streams

    def blame(self) -> AbstractContextManager[None]:
        return blame(RunError, Adapter.interrupted)


def drawn_disorder(model: Any, random: np.random.Generator) -> Arrays:
    with blame(InputError):
        drawn = model.disorder(random)
        with suppress(AttributeError, ValueError):  # not a dict, or ragged lists
            arrays = {name: np.array(values) for name, values in drawn.items()}
            if arrays and all(n.isidentifier() and a.ndim and a.dtype.kind in "biufc" for n, a in arrays.items()):
                return arrays
        raise Fault.at(model.disorder, "must return a dict of arrays of numbers, with keys that are Python names")
