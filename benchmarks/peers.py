"""The peers, set up for their fastest run of the same job.

Each gives None if it can't do the job. Otherwise it gives a function of the sweeps, which returns the energy per site
at the last temperature.
"""

import mcising
import numpy as np
import peapods
from dimod import BinaryQuadraticModel
from dwave.samplers import SimulatedAnnealingSampler

import mpt

# peapods takes one site to a cell, so it gets these lattices in primitive cells, with as many sites.
_PRIMITIVE = {"bcc": (1, 1, 2), "fcc": (1, 2, 2)}


def mcising_run(model, temperatures, sweeps_per_round, copies):
    spec, kinds = model.spec, [kind.value for kind in mcising.LatticeType]
    if spec.lattice not in kinds or spec.disordered or not spec.whole or len(set(spec.lengths)) > 1:
        return None
    couplings = dict(zip(("j1", "j2", "j3"), np.atleast_1d(spec.coupling).tolist(), strict=False))
    try:
        lattice = mcising.LatticeConfig(mcising.LatticeType(spec.lattice), spec.lengths[0], h=spec.field, **couplings)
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
            mode=mcising.ExecutionMode("parallel_tempering" if len(temperatures) > 1 else "independent"),
        )
        return np.mean(mcising.Simulation(config).run(show_progress=False).energy[temperatures[-1]])

    return run


def peapods_run(model, temperatures, sweeps_per_round, copies):
    spec, (couplings, fields, _) = model.spec, model.hamiltonian(model.disorder(0))
    if not spec.has_geometry or np.any(fields):
        return None
    if spec.lattice in _PRIMITIVE and np.ndim(couplings) == 0:
        shape, options = np.multiply(spec.lengths, _PRIMITIVE[spec.lattice]).tolist(), {"geometry": spec.lattice}
    elif spec.geometry.basis == 1:
        shape, options = spec.lengths, {"neighbor_offsets": [list(step) for *_, step in spec.geometry.cell.bonds]}
    else:
        return None
    couplings = np.broadcast_to(couplings, spec.geometry.bonds).reshape(*shape, -1)
    sampler = peapods.Ising(shape, couplings, temperatures, n_replicas=copies, **options)

    @np.errstate(all="ignore")
    def run(sweeps):
        swaps = {"pt_interval": sweeps_per_round} if len(temperatures) > 1 else {}
        sampler.sample(sweeps, warmup_ratio=0, sequential=True, **swaps)
        return -sampler.energies_avg[-1]

    return run


def dwave_run(model, temperatures, sweeps_per_round, copies):
    """The annealer has no ladder. It spends the same sweeps at each temperature, from hot to cold."""
    if model.sites > 10**6:  # it is far behind the others there, and takes minutes to start
        return None
    (couplings, fields, _), edges = model.hamiltonian(model.disorder(0)), model.edges()
    couplings, fields = np.broadcast_to(couplings, len(edges)).astype(float), np.zeros(model.sites) + fields
    bonds = (*edges[couplings != 0].T, -couplings[couplings != 0])
    problem, sampler = BinaryQuadraticModel.from_numpy_vectors(-fields, bonds, 0.0, "SPIN"), SimulatedAnnealingSampler()
    schedule = {"beta_schedule_type": "custom", "beta_schedule": 1 / temperatures[::-1], "num_reads": copies}
    return lambda sweeps: (
        sampler.sample(problem, num_sweeps_per_beta=sweeps, **schedule).record.energy.mean() / model.sites
    )


PEERS = {"mcising": mcising_run, "peapods": peapods_run, "dwave-samplers": dwave_run}


def check_answers(model, table):
    """Each peer must give mpt's energy, at a temperature where any start is soon forgotten."""
    if model.sites > 10**5:
        return  # the smaller cases have checked them
    couplings = np.broadcast_to(model.hamiltonian(model.disorder(0)).couplings, len(model.edges())).astype(float)
    degree = 2 * np.count_nonzero(couplings) / model.sites
    hot = np.sqrt(2 * (couplings**2).sum() / model.sites) * min(np.sqrt(degree), 3)
    values = {"seed": 1, "model": table, "ladder": {"temperatures": [hot]}, "run": {"sweeps": 4000, "warmup": 200}}
    ours = mpt.run(values, output=False)["energy"].mean[0]
    for name, make in PEERS.items():
        if run := make(model, np.array([hot]), 10, 16 if name == "dwave-samplers" else 1):
            theirs = run(30 if name == "dwave-samplers" else 1000)
            assert abs(theirs - ours) < 0.02 * abs(ours) + hot / np.sqrt(model.sites), (name, table, theirs, ours)
