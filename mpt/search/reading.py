"""A problem from a file or an object, with the user's word on its conventions."""

import json
import os
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from mpt.errors import InputError
from mpt.files.matrices import is_matrix_market, parse_matrix_market
from mpt.kernels.arrays import Floats
from mpt.lattices import graph as graphs
from mpt.lattices.edge_list import EdgeList, parse_edge_list
from mpt.lattices.qubo_files import or_library_rows, qbsolv_rows, stated_problem
from mpt.search.problem import Problem
from mpt.search.sources import from_dimod, from_matrix, from_object, settled_kind

REPEATS = {
    "sum": "each row counts once",
    "mean": "each pair counts once, with the mean of its rows",
    "first": "each pair counts once, with its first row",
    None: "each pair counts once",
}
_LEAST_WEIGHT = 1e-100  # Products of temperatures must not vanish.
_DIMOD_MAGIC = b"DIMODBQM"


@dataclass(frozen=True)
class Conventions:
    problem: str | None = None
    symmetric: bool = False
    maximize: bool = False
    instance: int | None = None
    repeated_edges: str | None = None


def read_problem(source: Any, conventions: Conventions) -> Problem:
    if conventions.repeated_edges not in REPEATS:
        raise InputError(f"--repeated-edges must be sum, mean or first, not {conventions.repeated_edges!r}")
    if isinstance(source, str | os.PathLike):
        problem = _from_file(Path(source), conventions)
    else:
        _refuse_instance(conventions, "the input")
        problem = from_object(source, conventions.problem)
    if conventions.symmetric:
        counting = f"{problem.counting}, and then twice if i and j differ"
        counting = counting.replace("counts once, and then twice if i and j differ", "counts twice if i and j differ")
        problem = replace(problem, weights=2 * problem.weights, counting=counting)
    if problem.kind == "maxcut" and problem.diagonal.any():
        note = "weights with i = j were left out, since no cut holds a self-loop; as fields they need --problem ising"
        problem = replace(problem, diagonal=0 * problem.diagonal, notes=(*problem.notes, note))
    if 0 < max(abs(problem.weights).max(initial=0), abs(problem.diagonal).max(initial=0)) < _LEAST_WEIGHT:
        raise InputError(f"all the weights are below {_LEAST_WEIGHT:g} in size; scale them up")
    return replace(problem, turned=conventions.maximize)


def _refuse_instance(conventions: Conventions, where: object) -> None:
    if conventions.instance not in (None, 1):
        raise InputError(f"{where} holds one problem, so there is no --instance {conventions.instance}")


def _from_file(path: Path, conventions: Conventions) -> Problem:
    text = None if _is_dimods(path) else graphs.read_graph_text(path)
    if text is None or (text.lstrip()[:1] == "{" and '"bqm_schema"' in text):
        _refuse_instance(conventions, path)
        return from_dimod(_dimod_model(path, text), conventions.problem, path)
    stated = stated_problem(text)
    kind = settled_kind(conventions.problem, stated, path)
    if kind != "qubo" and (found := graphs.binary_mark(text, path)):
        raise InputError(f"{found}, so use --problem qubo. If they are spins, add a line # vartype=SPIN")
    notes: tuple[str, ...] = ()
    if not (rows := or_library_rows(text, path, conventions.instance)):
        _refuse_instance(conventions, path)
    elif kind == "qubo" and not (conventions.symmetric and conventions.maximize):
        notes = (f"{path} has the OR-Library's form, whose own problems need --symmetric --maximize",)
    # A file that holds half of a symmetric matrix must not be doubled twice.
    matrix: Any = _dense_matrix(text, path)
    if is_matrix_market(text) and kind == "qubo" and not conventions.symmetric:
        matrix = parse_matrix_market(text, path, graphs.MAX_GRAPH_SITES, graphs.MAX_ROWS).matrix
    if matrix is not None:
        if conventions.symmetric and np.tril(matrix, -1).any():
            raise InputError(f"{path} holds a whole matrix, so leave out --symmetric")
        try:
            return from_matrix(matrix, kind, base=1)
        except InputError as error:
            raise InputError(f"{path}: {error}") from None
    if not is_matrix_market(text):
        rows = rows or qbsolv_rows(text, path) or parse_edge_list(text, path)

    def read(repeated: str | None) -> Problem:
        graph = graphs.graph_from_rows(rows, repeated) if rows else graphs.graph_from_text(text, path, repeated)
        labels = [label.decode() if isinstance(label, bytes) else label for label in graph.site_labels().tolist()]
        said = graph.notes + notes
        if repeated == "sum" and not conventions.repeated_edges and kind != "qubo" and _is_mirrored(rows):
            said += (f"{path} has every edge in both directions, and both count; --repeated-edges first counts one",)
        return Problem(kind, labels, graph.edges, graph.weights, graph.fields, REPEATS[repeated], notes=said)

    # A QUBO's rows add up, and so do dimod's. A graph may list each edge in both directions.
    try:
        return read(conventions.repeated_edges or ("sum" if kind == "qubo" or kind == stated == "ising" else None))
    except graphs.RepeatError as error:
        if kind == "maxcut":
            raise InputError(error.naming("--repeated-edges")) from None
        notes += (f"{error.args[0]}; such rows add up",)
        return read("sum")


def _dense_matrix(text: str, path: Path) -> Floats | None:
    """N, and then N rows of N numbers."""
    size, _, rest = text.strip().partition("\n")
    matrix = np.zeros((0, 0))
    if size.strip().isdecimal() and len(rest.lstrip().partition("\n")[0].split()) == int(size) > 2:
        with suppress(ValueError):
            matrix = np.loadtxt(rest.splitlines(), ndmin=2)
    if len(matrix) == 3 and np.array_equal(matrix, matrix.T):
        raise InputError(f"{path}: this may be a matrix or three edges; write it as edges, under the line '3 3'")
    return matrix if len(matrix) > 3 and len(matrix) == int(size) else None


def _is_mirrored(rows: EdgeList | None) -> bool:
    pairs = {(i, j) for i, j in rows.ends.tolist() if i != j} if rows else set()
    return bool(pairs) and all((j, i) in pairs for i, j in pairs)


def _is_dimods(path: Path) -> bool:
    """A pipe is left alone, since it can be read only once."""
    try:
        if path.is_file():
            with path.open("rb") as file:
                return file.read(len(_DIMOD_MAGIC)) == _DIMOD_MAGIC
    except OSError:
        pass
    return False


def _dimod_model(path: Path, text: str | None) -> Any:
    """From `bqm.to_file()`, or the JSON of `bqm.to_serializable()`."""
    try:
        from dimod import BinaryQuadraticModel
    except ImportError:
        raise InputError(f"{path}: this is one of dimod's own formats, and needs 'pip install dimod'") from None
    try:
        if text is not None:
            return BinaryQuadraticModel.from_serializable(json.loads(text))
        with path.open("rb") as file:
            return BinaryQuadraticModel.from_file(file)
    except Exception as error:  # dimod has no one error for a damaged file
        raise InputError(f"{path}: dimod cannot read this model ({type(error).__name__}: {error})") from None
