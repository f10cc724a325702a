"""The rotations and mirrors of all spins at once that leave the Hamiltonian as it is."""

import itertools
from collections.abc import Sequence

import numpy as np
from scipy.linalg import null_space
from scipy.spatial.transform import Rotation

from mpt.kernels.arrays import Floats

_TOLERANCE = 1e-9


class Symmetry:
    def __init__(self, n: int, matrices: Sequence[Floats], vectors: Sequence[Floats]) -> None:
        """`matrices` are the forms of the terms in two spins, and `vectors` the fields' directions. All are about 1."""
        self._matrices, self._vectors = np.reshape(matrices, (-1, n, n)), np.reshape(vectors, (-1, n))
        axes = self._axes()
        # Each is the projector onto a space in which any direction can be reversed, as a cluster's flip does.
        self.mirrors: list[Floats] = []
        for space in (each for size in range(n, 0, -1) for each in itertools.combinations(axes, size)):
            slanted = sum(space) / len(space) ** 0.5
            new = all(np.allclose(known @ slanted, 0) for known in self.mirrors)
            if new and all(self._keeps(_mirror(axis)) for axis in (*space, slanted)):
                self.mirrors.append(_rounded(np.transpose(space) @ space))
        about = np.eye(3)[2:] if n == 2 else axes
        turns = [turn for turn in Rotation.from_rotvec(about).as_matrix()[:, :n, :n] if self._keeps(turn)]
        self.rotates = bool(turns)
        kept = [np.eye(n), *turns, *filter(self._keeps, [-np.eye(n), *map(_mirror, axes)])]
        # What averaging over them all makes of a vector m, and of the squares of its components from all m_a m_b.
        self.mean_vector = _invariant_part(kept)
        self.mean_squares = _invariant_part([np.kron(each, each) for each in kept])[:: n + 1]

    def _axes(self) -> list[Floats]:
        """Any axis of a symmetry is an eigenvector of every term, and so of this mixture of them."""
        matrices, transposed = self._matrices, self._matrices.swapaxes(1, 2)
        odd, vectors = matrices - transposed, self._vectors
        forms = np.concatenate([matrices + transposed, odd @ odd, vectors[:, :, None] * vectors[:, None]])
        return [*np.linalg.eigh(np.tensordot(np.sqrt(np.arange(len(forms)) + np.pi), forms, 1))[1].T]

    def _keeps(self, change: Floats) -> bool:
        differences = change @ self._matrices @ change.T - self._matrices, self._vectors @ change.T - self._vectors
        return all((abs(each) < _TOLERANCE).all() for each in differences)


def _mirror(axis: Floats) -> Floats:
    return np.eye(len(axis)) - 2 * np.outer(axis, axis)


def _invariant_part(changes: list[Floats]) -> Floats:
    identity = np.eye(len(changes[0]))
    fixed = null_space(np.vstack([np.round(each - identity, 12) for each in changes]), 1e-7)
    return _rounded(fixed @ fixed.T)


def _rounded(matrix: Floats) -> Floats:
    """So that no processor's last bits matter."""
    return np.round(matrix, 10) + 0.0
