"""Several graphs on equally many sites, as the samples of one campaign."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from mpt.errors import InputError
from mpt.kernels.arrays import Array
from mpt.lattices.graph import MAX_ROWS, Graph, read_graph

MAX_LISTED = 5 * MAX_ROWS  # sites and edges, of all the graphs together


def read_graphs(paths: Sequence[str], repeated: str | None) -> list[Graph]:
    if len({Path(path).resolve() for path in paths}) < len(paths):
        seen: dict[Path, int] = {}
        again = next(path for n, path in enumerate(paths) if seen.setdefault(Path(path).resolve(), n) != n)
        raise InputError(f"model.graph lists {again} twice, so that sample would count twice")
    graphs, listed = [], 0
    for path in paths:
        graphs.append(graph := read_graph(Path(path), repeated))
        if graph.sites != graphs[0].sites:
            raise InputError(
                f"{path}: has {graph.sites:,} sites, and {paths[0]} has {graphs[0].sites:,}. The samples of a campaign "
                "need equally many; a header can add sites that have no edge"
            )
        if (listed := listed + graph.sites + len(graph.edges)) > MAX_LISTED:
            raise InputError(f"{path}: brings the graphs' sites and edges past the limit of {MAX_LISTED:,} in all")
    return graphs


def joined(graphs: Sequence[Graph]) -> dict[str, Array]:
    """What a run file keeps: `Graph.arrays` with a first axis for the sample, but with the edges end to end."""
    kept = {name: np.concatenate([getattr(graph, name) for graph in graphs]) for name in ("edges", "weights")}
    kept |= {name: np.array([getattr(graph, name) for graph in graphs]) for name in ("fields", "base")}
    if any(graph.labels is not None for graph in graphs):
        kept["labels"] = np.array([graph.site_labels() for graph in graphs])
    return kept | {"edge_starts": np.cumsum([0, *(len(graph.edges) for graph in graphs)])}


def is_list(kept: dict[str, Array]) -> bool:
    return "edge_starts" in kept


def one_of(kept: dict[str, Array], sample: int) -> dict[str, Array]:
    """One sample's `Graph.arrays`, from `joined`."""
    own = slice(*kept["edge_starts"][sample : sample + 2])
    arrays = {name: kept[name][sample] for name in ("fields", "base", "labels") if name in kept}
    return arrays | {name: kept[name][own] for name in ("edges", "weights")}
