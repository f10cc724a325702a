"""The plain Houdayer move, against the clusters that scipy finds."""

import numba
import numpy as np
import pytest
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components

from mpt.models.ising import houdayer

move = numba.njit(houdayer.move.py_func)


@pytest.mark.parametrize("seed", range(20))
def test_each_cluster_is_swapped_in_proportion_to_its_size_and_the_total_energy_stays(seed):
    random, sites = np.random.default_rng(seed), 24
    listed = np.triu(random.random((sites, sites)) < 0.2, 1)
    present = random.random(sites) < 0.9
    couplings = listed * random.normal(size=listed.shape) * (random.random(listed.shape) < 0.8)
    couplings = (couplings + couplings.T) * np.outer(present, present)
    lists, fields = csr_array(listed | listed.T), random.normal(size=sites)
    before = (random.choice([-1, 1], (2, sites)) * present).astype(np.int8)
    before[1] = before[1] if seed else before[0]

    def energies(spins):
        return -((spins @ couplings) * spins).sum(1) / 2 - spins @ fields

    differ = before[0] != before[1]
    labels = connected_components(couplings * np.outer(differ, differ) != 0)[1]
    for place, site in enumerate(np.flatnonzero(differ) if differ.any() else [0]):
        after, members, cluster = before.copy(), np.zeros(sites, np.int32), differ & (labels == labels[site])
        uniform = (place + 0.5) / max(differ.sum(), 1)
        size = move(*after, lists.indptr, lists.indices, couplings[lists.nonzero()], uniform, members)
        assert np.array_equal(after, np.where(cluster, before[::-1], before))
        assert sorted(members[:size]) == np.flatnonzero(cluster).tolist()
        assert energies(after).sum() == pytest.approx(energies(before).sum(), abs=1e-12)
