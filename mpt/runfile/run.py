"""A run as the analysis sees it, whether it lies in a file or in memory."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from mpt.kernels.arrays import Floats
from mpt.models.base import Shapes
from mpt.models.model import ModelSpec
from mpt.runfile.read import open_run
from mpt.runfile.records import Header, Sample

IN_MEMORY = Path("memory")  # the path of a run that has no file


@dataclass(frozen=True)
class Run:
    """With the first of its samples."""

    path: Path
    header: Header
    complete: bool
    timing: dict[str, float]
    first: Sample | None
    missing: list[Path]  # a campaign's side files
    kept: list[Sample] | None = None  # all of them, if it has no file

    @property
    def ladder(self) -> Floats:
        assert self.header.ladder is not None
        return self.header.ladder

    @property
    def model(self) -> ModelSpec:
        return self.header.input.model

    @property
    def sweeps_per_round(self) -> int:
        return self.header.input.run.sweeps_per_round

    @property
    def tallies(self) -> dict[str, Shapes]:
        return self.header.system.tallies(self.header.input.run.copies)

    @property
    def disorder_seed(self) -> int | None:
        return self.model.disorder_seed if self.model.disordered else None

    def samples(self, histograms: bool) -> Iterator[Sample]:
        """Histograms are most of a file, and only reweighting needs them."""
        if self.kept is not None:
            yield from self.kept
            return
        with open_run(self.path) as file:
            yield from file.samples(histograms)
