"""Spins on a magnet, as the round loop sees them, whatever their kind."""

import math
from abc import abstractmethod
from functools import cached_property
from typing import Self

from mpt.kernels.arrays import Array
from mpt.models.base import Arrays, Batch, Replicas, Shapes, Start, System, column_names
from mpt.models.model import BatchModel
from mpt.models.spins.hamiltonian import Hamiltonian
from mpt.models.spins.magnet import Magnet, fits_waves
from mpt.models.spins.observables import Observed
from mpt.models.spins.table import SpinTable

_MAX_OVERLAP_BINS = 129


class SpinModel(BatchModel):
    spec: SpinTable
    _ground: tuple[float, Array | None] | None = None  # the last that was asked for

    def __init__(self, spec: SpinTable, magnet: Magnet) -> None:
        self.spec, self.magnet, self.notes = spec, magnet, magnet.notes
        self.sites, self.bonds, self.observed = math.prod(magnet.shape), magnet.bonds, magnet.observed
        self.compared = Observed(self.observed.signed, staggered=False, waves=fits_waves(spec))
        self.disorder_bytes = 8 * self.bonds * bool(spec.distributions)
        self.disorder_bytes += self.sites * (8 * spec.components * bool(spec.random_fields) + bool(spec.dilution))

    def _system(self, observables: Shapes, overlaps: Shapes, constants: dict[str, float]) -> System:
        """With these beside what all spins have."""
        return System(
            self.sites,
            observables=dict.fromkeys(self.observed.names(), ())
            | observables
            | dict.fromkeys(self.spec.path.recorded, ()),
            overlaps=dict.fromkeys(self.compared.overlap_names(), ()) | overlaps,
            overlap_bins=min(self.sites + 1, _MAX_OVERLAP_BINS),
            connected=dict.fromkeys(self.compared.connected_names(), ()),
            constants=self.magnet.constants | constants,
            fingerprint=self.magnet.fingerprint,
        )

    def hamiltonian(self, disorder: Arrays) -> Hamiltonian:
        return self.magnet.hamiltonian(disorder)

    def edges(self) -> Array:
        return self.magnet.edges()

    def ground_state(self, field: float = 0.0) -> Array | None:
        """As `Magnet.ground_state`."""
        if self._ground is None or self._ground[0] != field:
            self._ground = field, self.magnet.ground_state(field)
        return self._ground[1]

    def _along_path(self, batch: Batch, replicas: Replicas) -> Batch:
        if self.spec.scans_field:
            from mpt.kernels.step import Step
            from mpt.models.spins.in_field import measure_in_field

            column = 1 + column_names(self.system.observables).index(self.spec.path.recorded[0])
            measured = {"measure": batch.measure, "values": replicas.values}
            batch.measure = Step(measure_in_field, sites=self.sites, column=column, **measured)
        return batch

    @cached_property
    def other_starts(self) -> dict[Start, float]:  # type: ignore[override]
        unfrustrated = self.ground_state() is not None
        # Where all bonds are alike and satisfied, any trap is a defect, which only costs energy.
        alike = self.spec.graph is None and not self.spec.dilution and self.spec.magnitude is not None
        alike = alike and not (self.spec.scans_field and any(kind.strength < 0 for kind in self.spec.kinds))
        starts = {Start.SCATTERED: 0.0 if unfrustrated and alike else self.sites * math.log(2)}
        return starts | ({Start.MIRRORED: 0.0} if unfrustrated and self.observed.signed else {})

    def definition(self) -> Arrays:
        return self.magnet.definition()

    def for_sample(self, sample: int) -> Self:
        return self._on(self.magnet.for_sample(sample))

    def _on(self, magnet: Magnet) -> Self:
        if magnet is self.magnet:
            return self
        model = type(self)(self.spec, magnet)
        model.system = self.system
        return model

    def memory(self, replicas: int) -> int:
        return self._on(self.magnet.largest()).batch_bytes(replicas) + self.magnet.held_bytes

    @abstractmethod
    def batch_bytes(self, replicas: int) -> int: ...
