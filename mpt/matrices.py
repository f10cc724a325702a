"""Matrices that users pass from Python."""

from typing import Any

import numpy as np
from scipy import sparse

from mpt.errors import InputError


def square_matrix(matrix: Any) -> Any:
    """The matrix as a numpy or scipy sparse array, refused unless it is square and real."""
    if not sparse.issparse(matrix):
        try:
            matrix = np.asarray(matrix)
            if matrix.dtype in (object, np.float16):  # fractions, and the one float that scipy lacks
                matrix = matrix.astype(float)
        except (TypeError, ValueError):
            raise InputError("the matrix must have rows of numbers, all of one length") from None
    if matrix.dtype.kind not in "biuf":
        raise InputError(f"the matrix must hold real numbers, not {matrix.dtype}")
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1] or not matrix.shape[0]:
        raise InputError(f"the matrix must be square and not empty, but its shape is {matrix.shape}")
    return matrix
