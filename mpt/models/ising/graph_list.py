"""A campaign whose samples are a list of graph files."""

from msgspec.structs import replace

from mpt.errors import InputError
from mpt.lattices.graph import Graph
from mpt.lattices.graph_list import is_list, joined, one_of, read_graphs
from mpt.models.base import Arrays
from mpt.models.ising.model import GraphIsing
from mpt.models.ising.table import IsingTable


class GraphListIsing(GraphIsing):
    """Itself the model of the first sample, which pilots use."""

    def __init__(self, spec: IsingTable, kept: Arrays | None) -> None:
        assert spec.sign
        self._graphs = graphs = read_graphs(spec.graph_files, spec.repeated_edges)
        # The list may have grown since the run began, so its graphs are compared one by one.
        if kept and is_list(kept):
            for sample, (path, graph, _) in enumerate(zip(spec.graph_files, graphs, kept["base"], strict=False)):
                if graph.digest() != Graph.from_arrays(one_of(kept, sample)).digest():
                    raise InputError(
                        f"{path}: is not the graph of sample {sample} in the run that is to be continued. "
                        "Choose another output, or start again with --overwrite"
                    )
        signed = any((graph.fields != spec.sign * spec.field).any() for graph in graphs)
        super().__init__(spec, graphs[0], signed)
        self.notes = tuple(note for graph in graphs for note in graph.notes)[:5]
        # Every sample has a cut of its own, and nothing says that their fields have no mean.
        constants = {"random_field_has_mean": 1.0} if any(graph.fields.any() for graph in graphs) and signed else {}
        self.system = replace(self.system, constants=constants, fingerprint=f"{self.system.fingerprint} {signed:d}")

    def for_sample(self, sample: int) -> GraphIsing:
        model = GraphIsing(self.spec, self._graphs[sample], self.observed.signed)
        model.system = self.system
        return model

    def definition(self) -> Arrays:
        return joined(self._graphs)

    def memory(self, replicas: int) -> int:
        largest = max(range(len(self._graphs)), key=lambda sample: len(self._graphs[sample].edges))
        held = sum(16 * len(graph.edges) + 8 * graph.sites for graph in self._graphs)
        return self.for_sample(largest).memory(replicas) + 3 * held  # as read, as stored, and as the run file had them
