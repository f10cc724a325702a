"""What `mpt.load` returns: an analysis that can show itself. matplotlib loads only for a figure."""

import math
import os
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from numpy.typing import ArrayLike

from mpt.analysis.loading import analyse
from mpt.analysis.result import Analysis, checked_values
from mpt.analysis.runs import read_runs
from mpt.errors import InputError
from mpt.files.outputs import PathName
from mpt.presentation import libraries
from mpt.presentation.dicts import analysis_dict

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Result(Analysis):
    def figures(self) -> dict[str, "Figure"]:
        """The report's figures, by name."""
        from mpt.presentation.figures import figures

        return figures(self)

    def report(self, path: PathName) -> None:
        """Write one self-contained HTML page."""
        from mpt.presentation.report import result_page, write_page

        write_page(path, result_page(self), self)

    def _repr_html_(self) -> str:
        from mpt.presentation.pages import notebook_cell

        return notebook_cell(self)

    def to_xarray(self) -> Any:
        """A dataset with each observable and its `_error`, along the parameter."""
        return libraries.dataset(self)

    def to_pandas(self) -> Any:
        """A data frame with the columns of `mpt analyze --csv`, indexed by the parameter."""
        return libraries.data_frame(self)

    def to_arviz(self) -> Any:
        """A posterior's draws for ArviZ, with a chain for each copy of each run, all cut to the shortest."""
        return libraries.inference_data(self._inference)

    def to_dict(self, per_sample: bool = False) -> dict[str, Any]:
        """What `mpt analyze --json` prints."""
        return analysis_dict(self, per_sample)


def load(
    paths: PathName | Iterable[PathName], *more: PathName, at: ArrayLike | None = None, discard: int | None = None
) -> Result:
    """Analyse a run file, or pool several.

    `at` reweights to other values of the parameter. `discard` is the number of measured sweeps to leave out at the
    start of each run; by default, those that still drift.
    """
    if discard is not None and not 0 <= discard < math.inf:
        raise InputError(f"the sweeps to discard must be zero or more, not {discard}")
    discard = None if discard is None else math.ceil(discard)
    runs = read_runs([*([paths] if isinstance(paths, str | os.PathLike) else paths), *more])
    values = None if at is None else checked_values(at, runs[0].model.path)
    return Result(**vars(analyse(runs, values, discard)))
