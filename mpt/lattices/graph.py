"""Weighted graphs, from files and from matrices."""

import hashlib
import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from mpt.errors import InputError
from mpt.files.matrices import is_matrix_market, parse_matrix_market, square_matrix
from mpt.files.text import read_text
from mpt.kernels.arrays import Array, Floats, Ints
from mpt.kernels.memory import require_memory
from mpt.lattices.edge_list import EdgeList, StatedSize, parse_edge_list

MAX_GRAPH_SITES = 10_000_000
MAX_ROWS = 10_000_000
MAX_GRAPH_BYTES = 384 * 2**20
MAX_WEIGHT = 1e30  # Sums of weights stay finite in single precision.

_BYTES_PER_LINE = 500
_BINARY = re.compile(
    r"qubo(?![a-z])|vartype\W*binary|binary (variable|optimi|quadratic prog)\w*|0/1 variables"
    r"|\{(?<!weights in \{)(?<!ij in \{)0, ?1\\?\}"
)


class RepeatError(InputError):
    """A pair stands in two rows, and nothing says what that means."""

    def __str__(self) -> str:
        return self.naming("model.repeated_edges")

    def naming(self, option: str) -> str:
        cure = f"list each pair once, or each in both directions with one weight, or set {option} to sum, mean or first"
        return f"{self.args[0]}; {cure}"


@dataclass(frozen=True)
class Graph:
    """The terms of sum w_ij s_i s_j + sum w_ii s_i. A site need not have an edge."""

    sites: int
    edges: NDArray[np.int32]  # Shape (M, 2), counted from 0. Each pair of different sites is there once.
    weights: Floats
    fields: Floats  # The diagonal w_ii, one for each site.
    base: int  # The user's number for site 0: 0 or 1.
    labels: Array | None = None  # Where sites don't just count up from `base`: their numbers, or names in UTF-8.
    notes: tuple[str, ...] = ()  # What the user should know of how the file was read.

    def site_labels(self) -> Array:
        return np.arange(self.base, self.base + self.sites) if self.labels is None else self.labels

    def digest(self) -> str:
        """Of its Hamiltonian."""
        digest = hashlib.sha256()
        for array in self.edges, self.weights, self.fields:
            digest.update(array.tobytes())
        return digest.hexdigest()

    def names(self) -> list[str]:
        """Each site as an edge list writes it."""
        names = (label.decode() if isinstance(label, bytes) else str(label) for label in self.site_labels().tolist())
        return [name if re.fullmatch(r"[\w.:-]+", name) else f'"{name}"' for name in names]

    def arrays(self) -> dict[str, Array]:
        """What a run file keeps."""
        kept = {name: getattr(self, name) for name in ("edges", "weights", "fields", "base", "labels")}
        return {name: np.asarray(values) for name, values in kept.items() if values is not None}

    @staticmethod
    def from_arrays(kept: dict[str, Array]) -> "Graph":
        fields = kept["fields"]
        return Graph(len(fields), kept["edges"], kept["weights"], fields, int(kept["base"]), kept.get("labels"))

    def numbered_like(self, kept: "Graph") -> "Graph":
        """A run of format 1 has an idle site for each number that its file left unused, and goes on with them."""
        if self.labels is None or kept.labels is not None or self.labels[-1].item() != kept.base + kept.sites - 1:
            return self
        places, fields = self.labels - self.base, np.zeros(self.labels[-1] + 1 - self.base)
        fields[places] = self.fields
        return Graph(len(fields), places[self.edges].astype(np.int32), self.weights, fields, self.base)


def read_graph(path: Path, repeated: str | None = None) -> Graph:
    """Read an edge list or a Matrix Market file. `repeated` is the input's `repeated_edges`."""
    text = read_graph_text(path)
    if found := binary_mark(text, path):
        raise InputError(
            f"{found}, but a graph's spins are -1 or +1; convert the model first, as dimod's "
            "bqm.change_vartype('SPIN') does, or use mpt solve. If they are spins, add a line # vartype=SPIN"
        )
    return graph_from_text(text, path, repeated)


def read_graph_text(path: Path) -> str:
    text = read_text(path, MAX_GRAPH_BYTES)
    if (lines := text.count("\n")) > MAX_ROWS + 1000:
        raise InputError(f"{path}: {lines:,} lines are more than the limit of {MAX_ROWS:,}")
    require_memory(_BYTES_PER_LINE * lines, f"{path}: reading {lines:,} lines")
    return text


def graph_from_text(text: str, path: Path, repeated: str | None) -> Graph:
    if not is_matrix_market(text):
        return graph_from_rows(parse_edge_list(text, path), repeated)
    matrix, (line, *entries), pattern = parse_matrix_market(text, path, MAX_GRAPH_SITES, MAX_ROWS)
    try:
        if not sparse.issparse(square_matrix(matrix)):
            return replace(graph_from_matrix(matrix), base=1)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    ends = np.column_stack([matrix.row, matrix.col])[: len(entries)] + 1.0
    weights = None if pattern else matrix.data[: len(entries)].astype(float)
    rows = EdgeList(path, StatedSize(line, float(matrix.shape[0])), ends, weights, np.array(entries))
    return graph_from_rows(rows, repeated)


def graph_from_matrix(matrix: Any) -> Graph:
    """The graph of a dense or scipy sparse matrix: symmetric or triangular, each pair counts once."""
    matrix = square_matrix(matrix)
    sites = matrix.shape[0]
    if sites > MAX_GRAPH_SITES:
        raise InputError(f"the matrix has {sites:,} sites, more than the limit of {MAX_GRAPH_SITES:,}")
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
    """An edge list that `read_graph` reads back as the same Hamiltonian, with the same labels."""
    listed = graph.fields != 0
    listed[0] |= not (graph.edges == 0).any()  # Naming the first site shows where the numbers start.
    if graph.labels is not None:  # No header counts these sites, so each must stand in some row.
        listed |= np.bincount(graph.edges.ravel(), minlength=graph.sites) == 0
    diagonal, names = np.flatnonzero(listed), graph.names()
    pairs = np.concatenate([graph.edges, np.column_stack([diagonal, diagonal])]).tolist()
    weights = np.concatenate([graph.weights, graph.fields[diagonal]]).tolist()
    rows = (f"{names[i]} {names[j]} {repr(w).removesuffix('.0')}\n" for (i, j), w in zip(pairs, weights, strict=True))
    return (f"{graph.sites} {len(weights)}\n" if graph.labels is None else "source target weight\n") + "".join(rows)


def _check_matrix_edges(edges: int) -> None:
    if edges > MAX_ROWS:
        raise InputError(f"the matrix has at least {edges:,} edges, more than the limit of {MAX_ROWS:,}")


def binary_mark(text: str, path: Path) -> str | None:
    """The start of a message, if the file has words which say that its variables are 0 or 1."""
    text = text.lower()
    if not (mark := _BINARY.search(text)) or re.search(r"vartype\W*spin", text):
        return None
    line = text.count("\n", 0, mark.start()) + 1
    return f"{path}, line {line}: these variables are 0 or 1 ({mark[0]!r})"


def graph_from_rows(rows: EdgeList, repeated: str | None) -> Graph:
    pairs, sites, base, labels = _sites(rows)
    loops, notes = pairs[:, 0] == pairs[:, 1], list(rows.notes)
    weights = np.where(loops, 0.0, 1.0) if rows.weights is None else rows.weights
    if rows.weights is None and loops.any():
        notes.append(f"{rows.path}: {loops.sum()} self-loop(s) were left out; with a weight, such a row is a field")
    kept, weights = _merge(rows, pairs, weights, repeated)
    if (heavy := ~(abs(weights) <= MAX_WEIGHT)).any():
        raise rows.error(kept[heavy][0], f"the weight {weights[heavy][0]:g} is past the limit of {MAX_WEIGHT:g}")
    diagonal = loops[kept]
    counts = (None, len(pairs), (~loops).sum(), len(kept), (~diagonal).sum())
    if rows.header and rows.header.edges not in counts:
        where, edges = f"{rows.path}, line {rows.header.line}", rows.header.edges
        raise InputError(f"{where}: the header gives {edges:.15g} edges, but the file lists {len(pairs)}")
    if repeated is None and counts[2] > counts[4]:
        notes.append(f"{rows.path}: every edge is listed in both directions, and counts once")
    pairs, fields = pairs[kept], np.zeros(sites)
    fields[pairs[diagonal, 0]] = weights[diagonal]
    return Graph(sites, pairs[~diagonal].astype(np.int32), weights[~diagonal], fields, base, labels, tuple(notes))


def _sites(rows: EdgeList) -> tuple[Ints, int, int, Array | None]:
    """Each row's sites from 0, their count, the base and the labels. Only a header can add sites that no row names."""
    ends, header = rows.ends, rows.header
    if ends.dtype == object:
        places: dict[str, int] = {}
        pairs = np.array([places.setdefault(name, len(places)) for name in ends.flat]).reshape(-1, 2)
        base, labels = 0, np.array([name.encode() for name in places])
    else:
        if (wrong := (ends < 0) | (ends != np.floor(ends))).any():
            row, end = np.argwhere(wrong)[0]
            raise rows.error(row, f"a site must be a whole number from 0, or a name, not {ends[row, end]:.15g}")
        base = 0 if header and header.from_zero else int(ends.min(initial=1))
        pairs, labels = ends.astype(np.int64) - base, None
        if header is None and not (pairs.max() < pairs.size and np.bincount(pairs.ravel()).all()):
            labels, pairs = np.unique(pairs + base, return_inverse=True)
            pairs = pairs.reshape(-1, 2)
    sites = header.sites if header else pairs.max() + 1.0
    where = f"{rows.path}, line {header.line}" if header else rows.path
    if not (1 <= sites <= MAX_GRAPH_SITES and sites.is_integer()):
        raise InputError(f"{where}: the number of sites must be whole, from 1 to {MAX_GRAPH_SITES:,}, not {sites:.15g}")
    if labels is not None and len(labels) != sites:
        raise InputError(f"{where}: the header gives {sites:.0f} sites, but the rows name {len(labels)}")
    if header and pairs.max(initial=0) >= sites:
        row, end = np.argwhere(pairs >= sites)[0]
        reason = f"the header on line {header.line} gives {sites:.0f} sites, which here count from {base}"
        site = pairs[row, end] + base
        raise rows.error(row, f"there is no site {site}: {reason}; or is it an edge without a weight?")
    return pairs, int(sites), base, labels


def _merge(rows: EdgeList, pairs: Ints, weights: Floats, repeated: str | None) -> tuple[Array, Array]:
    """The first row of each pair of sites, in the file's order, and the pair's weight."""
    keys = np.minimum(*pairs.T) * MAX_GRAPH_SITES + np.maximum(*pairs.T)
    if np.diff(np.sort(keys)).all():
        return np.arange(len(keys)), weights
    _, firsts, pair, counts = np.unique(keys, return_index=True, return_inverse=True, return_counts=True)
    sums, direction = np.bincount(pair, weights), np.sign(pairs[:, 0] - pairs[:, 1])
    if repeated is None:
        mirrored = (counts == 2) & (np.bincount(pair, direction) == 0)
        mirrored &= np.isclose(sums, 2 * weights[firsts], rtol=1e-12, atol=0)
        symmetric = mirrored[direction[firsts] != 0].all()
        fine = np.where(direction == 0, rows.weights is None, symmetric)
        if (again := ~fine & (firsts[pair] < np.arange(len(keys)))).any():
            row = int(again.argmax())
            i, j = (end if isinstance(end, str) else f"{end:.0f}" for end in rows.ends[row])
            term = f"field on site {i}" if i == j else f"edge {i} {j}"
            raise RepeatError(rows.error(row, f"the {term} is already on line {rows.lines[firsts[pair[row]]]}"))
    order = np.argsort(firsts)
    return firsts[order], {"sum": sums, "mean": sums / counts}.get(repeated or "first", weights[firsts])[order]
