"""Problems from Python's objects: matrices, dicts, networkx graphs and dimod's models."""

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from mpt.errors import InputError, suggestion
from mpt.files.matrices import square_matrix
from mpt.kernels.arrays import Array
from mpt.lattices.graph import MAX_GRAPH_SITES, MAX_ROWS, MAX_WEIGHT, graph_from_matrix
from mpt.search.problem import KINDS, Problem


def settled_kind(given: str | None, stated: str | None, where: object) -> str:
    """A max-cut problem may come as spins. No other disagreement is allowed."""
    kind = given or stated
    if kind is None:
        raise InputError(f"{where} does not say what its problem is; choose one of {', '.join(KINDS)} with --problem")
    if kind not in KINDS:
        raise InputError(f"there is no problem {kind!r}; {suggestion(str(kind), KINDS)}")
    if stated and (stated == "qubo") != (kind == "qubo"):
        raise InputError(f"{where} says that its problem is {stated}, not {kind}")
    return kind


def from_object(source: Any, given: str | None) -> Problem:
    if hasattr(source, "to_numpy_vectors"):
        return from_dimod(source, given, "the model")
    if hasattr(source, "adj") and hasattr(source, "is_directed"):
        return _from_networkx(source, settled_kind(given, None, "a graph"))
    if isinstance(source, Mapping):
        if bad := [key for key in source if not (isinstance(key, tuple) and len(key) == 2)]:
            raise InputError(f"a dict's keys must be pairs (i, j), not {bad[0]!r}")
        rows = [(*pair, weight) for pair, weight in source.items()]
        labels = dict.fromkeys(end for pair in source for end in pair)
        return _from_triples(settled_kind(given, None, "a dict"), labels, rows, "each item counts once")
    problem = from_matrix(source, settled_kind(given, None, "a matrix"))
    if not hasattr(source, "columns"):
        return problem
    if list(source.columns) != list(source.index) or len(set(source.index)) < len(source.index):
        raise InputError("a data frame's rows and columns must have the same distinct labels; or pass its to_numpy()")
    return replace(problem, labels=list(source.index))


def from_matrix(matrix: Any, kind: str, base: int = 0) -> Problem:
    """A QUBO is x·Qx, with every entry. A graph's matrix is symmetric or triangular, as for `mpt.run`."""
    if kind != "qubo":
        graph = graph_from_matrix(matrix)
        labels = range(base, base + graph.sites)
        return Problem(kind, labels, graph.edges, graph.weights, graph.fields, "each pair counts once")
    matrix = square_matrix(matrix)
    _check_size(matrix.shape[0], int(matrix.nnz if sparse.issparse(matrix) else np.count_nonzero(matrix)) // 2)
    entries = sparse.coo_array(matrix, dtype=float)
    diagonal, kept = entries.diagonal(), entries.row != entries.col
    if (entries.row < entries.col).any() and (entries.row > entries.col).any():  # Half as many pairs are quicker.
        entries = (entries + entries.T).tocoo()
        kept = entries.row < entries.col
    ends = np.column_stack([entries.row[kept], entries.col[kept]])
    counting = "every entry of the matrix counts, on both sides of the diagonal"
    return _checked(Problem(kind, range(base, base + len(diagonal)), ends, entries.data[kept], diagonal, counting))


def from_dimod(model: Any, given: str | None, where: object) -> Problem:
    kind = settled_kind(given, {"SPIN": "ising", "BINARY": "qubo"}[model.vartype.name], where)
    labels = list(model.variables)
    linear, (first, second, weights), offset = model.to_numpy_vectors(labels)
    ends = np.column_stack([first, second]).astype(np.int64)
    offset = 0.0 if kind == "maxcut" else float(offset)
    return _checked(Problem(kind, labels, ends, _reals(weights), _reals(linear), "each pair counts once", offset))


def _from_networkx(graph: Any, kind: str) -> Problem:
    if graph.is_directed() and kind != "qubo":
        raise InputError("the graph is directed; say what its arcs mean by making it undirected")
    return _from_triples(kind, graph, list(graph.edges(data="weight", default=1)), "each edge counts once")


def _from_triples(kind: str, labels: Iterable[Hashable], rows: list[tuple[Any, ...]], counting: str) -> Problem:
    places = {label: place for place, label in enumerate(labels)}
    ends = np.array([places[end] for row in rows for end in row[:2]], np.int64).reshape(-1, 2)
    weights, loops = _reals([row[2] for row in rows]), ends[:, 0] == ends[:, 1]
    diagonal = np.bincount(ends[loops, 0], weights[loops], len(places)).astype(float)
    return _checked(Problem(kind, list(places), ends[~loops], weights[~loops], diagonal, counting))


def _reals(values: Any) -> Array:
    try:
        if not np.iscomplexobj(values):
            return np.array(values, float).reshape(len(values))
    except (TypeError, ValueError, OverflowError):
        pass
    raise InputError("every weight must be a real number")


def _check_size(sites: int, pairs: int) -> None:
    if sites > MAX_GRAPH_SITES or pairs > MAX_ROWS:
        raise InputError(f"the problem is past the limit of {MAX_GRAPH_SITES:,} variables or of {MAX_ROWS:,} pairs")


def _checked(problem: Problem) -> Problem:
    _check_size(len(problem.labels), len(problem.weights))
    if not (abs(np.concatenate([problem.weights, problem.diagonal, [problem.offset]])) <= MAX_WEIGHT).all():
        raise InputError(f"the weights must be finite, and at most {MAX_WEIGHT:g} in size")
    return problem
