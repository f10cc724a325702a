"""A campaign whose samples are a list of graph files."""

from mpt.errors import InputError
from mpt.lattices.graph import Graph
from mpt.lattices.graph_list import is_list, joined, one_of, read_graphs
from mpt.models.base import Arrays
from mpt.models.spins.magnet import GraphMagnet
from mpt.models.spins.table import SpinTable


class GraphListMagnet(GraphMagnet):
    """Itself that of the first sample, which pilots use."""

    def __init__(self, spec: SpinTable, kept: Arrays | None) -> None:
        self._graphs = graphs = read_graphs(spec.graph_files, spec.repeated_edges)
        # The list may have grown since the run began, so its graphs are compared one by one.
        if kept and is_list(kept):
            for sample, (path, graph, _) in enumerate(zip(spec.graph_files, graphs, kept["base"], strict=False)):
                if graph.digest() != Graph.from_arrays(one_of(kept, sample)).digest():
                    raise InputError(
                        f"{path}: is not the graph of sample {sample} in the run that is to be continued. "
                        "Choose another output, or start again with --overwrite"
                    )
        signed = any(spec.graph_terms(graph)[1].any() for graph in graphs)
        super().__init__(spec, graphs[0], signed)
        self.notes = tuple(note for graph in graphs for note in graph.notes)[:5]
        if signed and any(graph.fields.any() for graph in graphs):  # nothing says that their fields have no mean
            self.constants = {"random_field_has_mean": 1.0}
        self.fingerprint += f" {signed:d}"
        # As read, as stored, and as the run file had them.
        self.held_bytes = 3 * sum(16 * len(graph.edges) + 8 * graph.sites for graph in graphs)

    def for_sample(self, sample: int) -> GraphMagnet:
        return GraphMagnet(self.spec, self._graphs[sample], self.observed.signed)

    def largest(self) -> GraphMagnet:
        return self.for_sample(max(range(len(self._graphs)), key=lambda sample: len(self._graphs[sample].edges)))

    def definition(self) -> Arrays:
        return joined(self._graphs)
