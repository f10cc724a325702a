"""The coupling of one kind of bond."""

from typing import Any, NamedTuple

import numpy as np

from mpt.errors import InputError
from mpt.lattices.keys import Matrix


class Kind(NamedTuple):
    """This strength, times a random number if it has a distribution, times its matrix if it has one."""

    strength: float
    distribution: str | None
    matrix: Matrix | None = None  # its largest entry is ±1, and along its strongest direction it is positive

    @property
    def has_sense(self) -> bool:
        """Whether it matters which end of the bond comes first, as with a Dzyaloshinskii–Moriya term."""
        return self.matrix is not None and self.matrix != tuple(zip(*self.matrix, strict=True))


def shells_of(coupling: Any, components: int) -> list[Any]:
    """`model.coupling` as a list by shell. A list of rows of numbers is one matrix."""
    if not isinstance(coupling, tuple):
        return [coupling]
    rows = [entry for entry in coupling if isinstance(entry, tuple) and not any(isinstance(x, tuple) for x in entry)]
    return [coupling] if rows and components > 1 else list(coupling)


def kind_of(coupling: Any, components: int, key: str, has_sense: bool) -> Kind:
    """`has_sense` says whether the input tells the bond's first site from its second."""
    if not isinstance(coupling, tuple):
        return Kind(1.0, coupling) if isinstance(coupling, str | None) else Kind(float(coupling), None)
    if components == 1:
        raise InputError(f"{key} is a matrix, which needs model.kind = 'xy' or 'heisenberg'")
    rows = [row for row in coupling if isinstance(row, tuple) and all(isinstance(x, float) for x in row)]
    if len(rows) < len(coupling) or [*map(len, rows)] != [components] * components:
        raise InputError(f"{key}: a matrix for these spins has {components} rows of {components} numbers")
    matrix = np.array(rows, float)
    if (matrix == matrix[0, 0] * np.eye(components)).all():
        return Kind(rows[0][0], None)
    lowest, *_, highest = np.linalg.eigvalsh(matrix + matrix.T)
    leaning = matrix.trace() if np.isclose(highest, -lowest, atol=0) else highest + lowest
    strength = float(abs(matrix).max()) * (-1 if leaning < 0 else 1)
    kind = Kind(strength, None, tuple(map(tuple, (matrix / strength + 0.0).tolist())))
    if kind.has_sense and not has_sense:
        raise InputError(f"{key} is not symmetric, so each bond needs a direction; list them in [model.cell]")
    return kind
