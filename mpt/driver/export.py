"""A run's lowest state and its couplings, as text for other programs."""

import io
from dataclasses import replace

import numpy as np

from mpt.config import IsingSpec, LennardJonesSpec
from mpt.errors import InputError
from mpt.models.ising.graph import Graph, format_graph
from mpt.runfile import RunFile, Sample


def _sample(run: RunFile, index: int) -> Sample:
    sample = run.sample(index)
    if sample is None:
        samples = run.header.input.samples
        reason = "has not started" if 0 <= index < samples else f"is not one of 0 to {samples - 1}"
        raise InputError(f"{run.path}: sample {index} {reason}")
    return sample


def lowest_state_text(run: RunFile, index: int, minimise: bool) -> str:
    """XYZ for a cluster, a row for each site of an Ising model, and otherwise each array as a table."""
    sample, header = _sample(run, index), run.header
    if not sample.lowest_state:
        raise InputError(f"{run.path}: no round has ended yet")
    if isinstance(header.input.model, LennardJonesSpec):
        from mpt.models.lennard_jones.structure import to_xyz

        title, comment, atoms = to_xyz(sample.lowest_state["positions"], minimise).split("\n", 2)
        return f"{title}\n{comment} complete={'T' if sample.finished else 'F'}\n{atoms}"
    facts = {"energy": sample.lowest_energy, "first_seen_at_sweep": sample.lowest_sweep}
    if (cut := header.system.cut(sample.lowest_energy)) is not None:
        facts["cut"] = cut
    text = io.StringIO()
    text.writelines(f"# {name} = {value:.15g}\n" for name, value in facts.items())
    text.write(f"# complete = {str(sample.finished).lower()}\n")
    if isinstance(header.input.model, IsingSpec):
        spins = sample.lowest_state["spins"].ravel().tolist()
        sites = range(len(spins)) if header.input.model.lattice else Graph.from_arrays(header.definition).names()
        text.write("# site spin\n")
        text.writelines(f"{site} {spin:.0f}\n" for site, spin in zip(sites, spins, strict=True))
    else:
        for name, values in sample.lowest_state.items():
            rows = values.reshape(-1, values.shape[-1] if values.ndim > 1 else 1)
            np.savetxt(text, rows, "%.17g", header=f"{name}, shape {values.shape}")
    return text.getvalue()


def couplings_text(run: RunFile, index: int) -> str:
    """An edge list that `model.graph` reads back, with the `sign` that its first line gives."""
    spec, stored = run.header.input.model, run.header.definition
    if not isinstance(spec, IsingSpec):
        raise InputError(f"{run.path}: only an Ising model has couplings")
    if spec.lattice is None:
        assert spec.sign
        graph = Graph.from_arrays(stored)
        graph = replace(graph, fields=graph.fields - spec.sign * spec.field)
        return f"# sign = {spec.sign}\n{format_graph(graph)}"
    lattice = spec.geometry
    couplings = _sample(run, index).disorder["couplings"] if spec.disordered else np.full(lattice.bonds, spec.coupling)
    # An axis of length 2 has two bonds between the same sites, and an edge list may name them once.
    edges, edge_of_bond = np.unique(np.sort(lattice.edges(), axis=1), axis=0, return_inverse=True)
    weights = np.bincount(edge_of_bond, couplings).astype(float)
    return f"# sign = -1\n{format_graph(Graph(lattice.sites, edges, weights, np.full(lattice.sites, spec.field), 0))}"
