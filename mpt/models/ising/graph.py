"""Weighted graphs, from edge lists and from matrices."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mpt.arrays import Floats, Ints
from mpt.errors import InputError
from mpt.matrices import square_matrix
from mpt.models.ising.edge_list import MAX_ROWS, EdgeList, read_edge_list

MAX_SITES = 10_000_000
MAX_WEIGHT = 1e30  # Sums of weights stay finite in single precision.


@dataclass(frozen=True)
class Graph:
    """The terms of sum w_ij s_i s_j + sum w_ii s_i. A site need not have an edge."""

    sites: int
    edges: NDArray[np.int32]  # Shape (M, 2), counted from 0. Each pair of different sites is there once.
    weights: Floats
    fields: Floats  # The diagonal w_ii, one for each site.
    base: int  # The user's number for site 0: 0 or 1.


def read_graph(path: Path) -> Graph:
    """Read an edge list. Its sites count from 0 if it names a site 0, and otherwise from 1.

    The header gives the number of sites; without one, the highest site named is the last.
    """
    edge_list = read_edge_list(path)
    pairs = _site_numbers(edge_list)
    base = min(int(pairs.min()), 1)
    pairs -= base
    diagonal = pairs[:, 0] == pairs[:, 1]
    sites = _count_sites(edge_list, pairs, base)
    _refuse_repeats(edge_list, pairs, base)
    _check_edge_count(edge_list, int(diagonal.sum()))
    weights = _weights(edge_list, diagonal)
    fields = np.zeros(sites)
    fields[pairs[diagonal, 0]] = weights[diagonal]
    return Graph(sites, pairs[~diagonal].astype(np.int32), weights[~diagonal], fields, base)


def graph_from_matrix(matrix: Any) -> Graph:
    """The graph of a dense or scipy sparse matrix: symmetric or triangular, each pair counts once."""
    from scipy import sparse

    matrix = square_matrix(matrix)
    sites = matrix.shape[0]
    if sites > MAX_SITES:
        raise InputError(f"the matrix has {sites:,} sites, more than the limit of {MAX_SITES:,}")
    entries = matrix.nnz if sparse.issparse(matrix) else np.count_nonzero(matrix)
    _check_matrix_edges((entries - sites) // 2)
    matrix = sparse.csr_array(matrix.astype(float))
    matrix.sum_duplicates()
    matrix.eliminate_zeros()
    if not (abs(matrix.data) <= MAX_WEIGHT).all():
        raise InputError(f"the entries of the matrix must be finite, and at most {MAX_WEIGHT:g} in size")
    upper, lower = (sparse.triu(half, 1, format="csr") for half in (matrix, matrix.T))
    if upper.nnz and lower.nnz:
        unequal = abs(upper - lower) > 1e-12 * abs(matrix.data).max()
        if unequal.nnz:
            i, j = (ends[0] for ends in unequal.nonzero())
            raise InputError(
                f"the matrix is neither symmetric nor triangular: "
                f"entry ({i}, {j}) is {matrix[i, j]}, but entry ({j}, {i}) is {matrix[j, i]}"
            )
    half = (upper if upper.nnz else lower).sorted_indices().tocoo()
    _check_matrix_edges(half.nnz)
    return Graph(sites, np.column_stack(half.coords).astype(np.int32), half.data, matrix.diagonal(), 0)


def format_graph(graph: Graph) -> str:
    """An edge list with a header, which `read_graph` reads back exactly."""
    listed = graph.fields != 0
    listed[0] |= not (graph.edges == 0).any()  # Naming the first site shows where the numbers start.
    diagonal = np.flatnonzero(listed)
    first, second = (np.concatenate([ends, diagonal]) + graph.base for ends in graph.edges.T)
    weights = np.concatenate([graph.weights, graph.fields[diagonal]])
    rows = zip(first.tolist(), second.tolist(), weights.tolist(), strict=True)
    lines = (f"{i} {j} {repr(weight).removesuffix('.0')}\n" for i, j, weight in rows)
    return f"{graph.sites} {len(weights)}\n{''.join(lines)}"


def _check_matrix_edges(edges: int) -> None:
    if edges > MAX_ROWS:
        raise InputError(f"the matrix has at least {edges:,} edges, more than the limit of {MAX_ROWS:,}")


def _site_numbers(edge_list: EdgeList) -> Ints:
    pairs = edge_list.values[:, :2]
    for row, end in np.argwhere((pairs < 0) | (pairs > MAX_SITES) | (pairs != np.floor(pairs)))[:1]:
        raise edge_list.error(row, f"a site must be a whole number from 0 to {MAX_SITES:,}, not {pairs[row, end]:.15g}")
    return pairs.astype(np.int64)


def _count_sites(edge_list: EdgeList, pairs: Ints, base: int) -> int:
    header = edge_list.header
    if header is None:
        return int(pairs.max()) + 1
    if not (1 <= header.sites <= MAX_SITES and header.sites.is_integer()):
        raise InputError(
            f"{edge_list.path}, line {header.line}: the header's number of sites must be a whole number "
            f"from 1 to {MAX_SITES:,}, not {header.sites:.15g}"
        )
    sites = int(header.sites)
    for row, end in np.argwhere(pairs >= sites)[:1]:
        raise edge_list.error(
            row,
            f"there is no site {pairs[row, end] + base}: the header on line {header.line} "
            f"gives {sites} sites, which here count from {base}",
        )
    return sites


def _check_edge_count(edge_list: EdgeList, diagonal_rows: int) -> None:
    header, rows = edge_list.header, len(edge_list.values)
    if header and header.edges not in (None, rows, rows - diagonal_rows):
        raise InputError(
            f"{edge_list.path}, line {header.line}: the header gives {header.edges:.15g} edges, "
            f"but the file lists {rows}"
        )


def _refuse_repeats(edge_list: EdgeList, pairs: Ints, base: int) -> None:
    keys = np.minimum(*pairs.T) * (MAX_SITES + 1) + np.maximum(*pairs.T)
    if np.diff(np.sort(keys)).all():
        return
    _, firsts, key_of_row = np.unique(keys, return_index=True, return_inverse=True)
    earlier = firsts[key_of_row]
    row = int((earlier < np.arange(len(keys))).argmax())
    i, j = pairs[row] + base
    term = f"the field on site {i}" if i == j else f"the edge {i} {j}"
    advice = "" if i == j else "; list each pair once, in either order"
    raise edge_list.error(row, f"{term} is already on line {edge_list.lines[earlier[row]]}{advice}")


def _weights(edge_list: EdgeList, diagonal: NDArray[np.bool_]) -> Floats:
    if edge_list.values.shape[1] == 2:
        for row in np.flatnonzero(diagonal)[:1]:
            raise edge_list.error(row, "a site paired with itself is a field, which needs a weight")
        return np.ones(len(diagonal))
    weights = edge_list.values[:, 2]
    for row in np.flatnonzero(abs(weights) > MAX_WEIGHT)[:1]:
        raise edge_list.error(row, f"the weight {weights[row]:g} is past the limit of {MAX_WEIGHT:g}")
    return weights
