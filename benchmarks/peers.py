"""The peers, set up for their fastest run of the same job. Each gives a function of the sweeps, or None."""

import mcising
import numpy as np
import peapods
from dimod import BinaryQuadraticModel
from dwave.samplers import SimulatedAnnealingSampler

from mpt.models.ising.spec import IsingSpec


def mcising_run(spec: IsingSpec, temperatures, sweeps_per_round, copies):
    if spec.lattice in (None, "hypercubic") or spec.disordered or len(set(spec.lengths)) > 1:
        return None
    try:
        kind = mcising.LatticeType(spec.lattice)
        lattice = mcising.LatticeConfig(kind, spec.lengths[0], j1=spec.coupling, h=spec.field)
    except mcising.ConfigurationError:  # some lattices must be even
        return None

    def run(sweeps):
        config = mcising.SimulationConfig(
            lattice=lattice,
            temperatures=tuple(temperatures),
            n_sweeps=sweeps,
            n_thermalization=0,
            measurement_interval=sweeps_per_round,
            swap_interval=sweeps_per_round,
            store_configs=False,
            mode=mcising.ExecutionMode.PARALLEL_TEMPERING,
        )
        mcising.Simulation(config).run(show_progress=False)

    return run


def peapods_run(spec: IsingSpec, temperatures, sweeps_per_round, copies):
    if spec.lattice in (None, "honeycomb") or spec.field:
        return None
    kinds = spec.geometry.cell.bonds
    couplings = spec.coupling if spec.disordered else np.full((*spec.lengths, len(kinds)), spec.coupling)
    offsets = [list(step) for _, _, step in kinds] if spec.lattice == "triangular" else None
    model = peapods.Ising(spec.lengths, couplings, temperatures, n_replicas=copies, neighbor_offsets=offsets)
    return lambda sweeps: model.sample(sweeps, pt_interval=sweeps_per_round, warmup_ratio=0, sequential=True)


def dwave_run(spec: IsingSpec, temperatures, sweeps_per_round, copies):
    """The annealer has no ladder. It spends the same sweeps at each temperature, from hot to cold."""
    if spec.lattice is not None:
        return None
    matrix = spec.graph.tocoo()
    vectors = np.zeros(matrix.shape[0]), (matrix.row, matrix.col, spec.sign * matrix.data)
    model, sampler = (BinaryQuadraticModel.from_numpy_vectors(*vectors, 0.0, "SPIN"), SimulatedAnnealingSampler())
    schedule = {"beta_schedule_type": "custom", "beta_schedule": 1 / temperatures[::-1]}
    return lambda sweeps: sampler.sample(model, num_reads=copies, num_sweeps_per_beta=sweeps, **schedule)


PEERS = {"mcising": mcising_run, "peapods": peapods_run, "dwave-samplers": dwave_run}
