"""Each decision of the kernels for real couplings against exact arithmetic on the same random numbers."""

import math

import numpy as np
import pytest
from scipy import sparse

from mpt.kernels.cache import inline
from mpt.kernels.step import Step
from mpt.kernels.vector import load, store
from mpt.models.ising import general, lone, rough
from mpt.models.ising.kernel import ACCEPTANCE_SCALE
from mpt.models.ising.spec import IsingSpec

SEEDS = np.random.SeedSequence(7).spawn(3)
TEMPERATURES = np.array([0.7, 2.0, 9.0])


@inline
def _allowances(_, levels, scale, allowed, doubts):
    for first in range(0, len(levels), 16):
        found = rough.allowance(load(levels, first, 16), scale)
        store(allowed, first, found[0])
        store(doubts, first, found[1])


@pytest.mark.parametrize("scale", [ACCEPTANCE_SCALE, 1.0])
def test_every_level_is_within_its_stated_doubt(scale):
    levels, (allowed, doubts) = np.arange(rough.LEVELS), np.zeros((2, rough.LEVELS), np.float32)
    Step(_allowances, levels=levels.astype(np.uint16), scale=scale, allowed=allowed, doubts=doubts)()
    live = slice(1, int(scale * rough.LEVELS))
    for unseen in 0, 1:
        exact = -np.log((levels[live] + unseen) / (scale * rough.LEVELS))
        assert (abs(allowed[live] - exact) < doubts[live] - 1e-5).all()  # which leaves room for later roundings
    assert doubts[0] > 1e38 and (allowed[live.stop :] == -np.inf).all()


def wide_graph(sites, degree, kind):
    random = np.random.default_rng(sites)
    matrix = np.triu(random.normal(size=(sites, sites)) * (random.random((sites, sites)) < degree / sites))
    if kind == "whole":
        return np.rint(3 * matrix)
    if kind == "wide":
        matrix *= 10.0 ** random.uniform(-6, 1, matrix.shape)
        # Fields hold sites 1 and 2 up, so their huge bonds cancel at site 0 and leave it to its small ones.
        matrix[0, 1:3], matrix[1, 1], matrix[2, 2] = (1e12, -1e12), 3e12, 3e12
    return matrix


def kernel_of(model, count=3):
    replicas = model.replicas(SEEDS[:count], model.disorder(0), TEMPERATURES, np.arange(count))
    batch = model.batch(replicas)
    return batch, replicas


def levels_from(words, count):
    """The next 16-bit numbers of one stream, by numpy's own generator."""
    generator = np.random.SFC64()
    generator.state = generator.state | {"state": {"state": np.array(words)}}
    return generator.random_raw(count).view(np.uint16).reshape(count, 4)


def exact_sweep(spins, matrix, fields, beta, levels, visits):
    """Returns how many decisions the levels left open. The kernel's own spins should then be taken."""
    ties = 0
    for site in visits:
        entries = slice(*matrix.indptr[site : site + 2])
        field = math.fsum([fields[site], *(matrix.data[entries] * spins[matrix.indices[entries]])])
        room = ACCEPTANCE_SCALE * rough.LEVELS * math.exp(-max(2 * beta * spins[site] * field, 0)) - int(levels[site])
        ties += 0 < room < 1
        spins[site] *= -1 if room >= 1 else 1
    return ties


def wrong_sweeps(batch, replicas, matrix, fields, levels_of, sweeps):
    """How many sweeps end in other spins, or another energy, than exact arithmetic gives."""
    visits, wrong, upper = np.argsort(batch._kernel.position), 0, sparse.triu(matrix).tocoo()
    for _ in range(sweeps):
        before = [(batch.configuration(replica)["spins"].ravel(), batch.state(replica)[1]) for replica in range(3)]
        batch.local(1)
        batch.measure(0)
        for replica, (spins, streams) in enumerate(before):
            ties = exact_sweep(spins, matrix, fields, 1 / TEMPERATURES[replica], levels_of(streams["local"]), visits)
            found = batch.configuration(replica)["spins"].ravel()
            terms = np.r_[upper.data * found[upper.row] * found[upper.col], fields * found]
            off = abs(replicas.values[replica, 0] + math.fsum(terms)) > 2.0**-50 * abs(terms).sum()
            wrong += off or (not ties and (spins != found).any())
    return wrong


def wrong_sweeps_on_a_graph(sites, degree, kind, in_lanes, monkeypatch, sweeps=60):
    monkeypatch.setattr(general, "replicas_in_lanes", lambda *_: in_lanes)
    weights = wide_graph(sites, degree, kind)
    batch, replicas = kernel_of(IsingSpec(graph=weights, sign=-1).build())
    bonds, position = np.triu(weights, 1), batch._kernel.position

    def levels_of(streams):
        return levels_from(streams[0], sites // 4 + 1).ravel()[position]

    return wrong_sweeps(batch, replicas, sparse.csr_array(bonds + bonds.T), weights.diagonal(), levels_of, sweeps)


@pytest.mark.parametrize("in_lanes", [0, 2, 3])
@pytest.mark.parametrize("kind", ["gaussian", "whole", "wide"])
@pytest.mark.parametrize(("sites", "degree"), [(203, 5), (70, 70)], ids=["sparse", "dense"])
def test_graphs_decide_as_exact_arithmetic_does(sites, degree, kind, in_lanes, monkeypatch):
    assert wrong_sweeps_on_a_graph(sites, degree, kind, in_lanes, monkeypatch) == 0


def test_a_kernel_that_trusts_its_rough_fields_fails(monkeypatch):
    monkeypatch.setattr(lone, "sum_error", lambda *_: np.float32(0))
    monkeypatch.setattr(lone, "single", lambda values: rough.single(values) * (values.max() < 1e3))
    assert wrong_sweeps_on_a_graph(203, 5, "wide", 0, monkeypatch) > 10


WIDE_CELL = {
    "vectors": [[1, 0], [0, 1]],
    "sites": [[0, 0]],
    "bonds": [
        {"from": 0, "to": 0, "offset": offset, "coupling": coupling}
        for offset, coupling in [([1, 0], 1e12), ([2, 0], -1e12), ([0, 1], 0.8), ([1, 1], 1e-6)]
    ],
}


@pytest.mark.parametrize(
    "table",
    [
        {"lattice": "cubic", "size": 7, "coupling": "gaussian", "field": 0.3},
        {"lattice": "kagome", "size": [11, 8], "boundary": "open", "coupling": [-1.0, 0.4], "random_field": 1.0},
        {"cell": WIDE_CELL, "size": [17, 16]},
    ],
)
def test_lattices_decide_as_exact_arithmetic_does(table):
    model = IsingSpec.from_table(table).resolved(1).build()
    assert "ising-weighted" in model.kernel_versions("sweep")
    (batch, replicas), edges = kernel_of(model), model.edges()
    couplings, fields, _ = model.hamiltonian(replicas.disorder)
    bonds = sparse.coo_array((couplings.astype(float), edges.T), shape=(model.sites,) * 2)
    blocks = np.unique(batch._kernel.position // 32, return_inverse=True)[1]

    def levels_of(streams):
        drawn = np.stack([levels_from(words, blocks.max() + 1) for words in streams[:8]], 1).reshape(-1, 32)
        return drawn[blocks, batch._kernel.position % 32]

    fields = np.broadcast_to(fields, model.sites)
    assert wrong_sweeps(batch, replicas, (bonds + bonds.T).tocsr(), fields, levels_of, 60) == 0


@pytest.mark.parametrize("kind", ["gaussian", "whole", "wide"])
@pytest.mark.parametrize(("sites", "degree"), [(203, 5), (70, 70)], ids=["sparse", "dense"])
def test_lanes_and_running_fields_give_the_same_bits(sites, degree, kind, monkeypatch):
    """Long enough for hundreds of ties, which draw from the spare stream."""
    found = []
    for in_lanes in 0, 3:
        monkeypatch.setattr(general, "replicas_in_lanes", lambda *_, count=in_lanes: count)
        batch, replicas = kernel_of(IsingSpec(graph=wide_graph(sites, degree, kind), sign=-1).build())
        spare = batch.state(2)[1]["local"][1]
        batch.local(20_000)
        batch.measure(1)
        assert (batch.state(2)[1]["local"][1] != spare).any()
        found.append([replicas.values, *map(batch.state, range(3))])
    np.testing.assert_equal(*found)


def test_no_running_field_has_drifted_after_a_billion_updates():
    model = IsingSpec(graph=wide_graph(1000, 4, "wide"), sign=-1).build()
    (old, old_replicas), (new, new_replicas) = kernel_of(model, 1), kernel_of(model, 1)
    for _ in range(1000):
        old.local(1000)
        old.measure(0)
    new.restore(0, *old.state(0))
    for batch in old, new:
        batch.local(1)
        batch.measure(0)
    np.testing.assert_array_equal(old._kernel._lone._running.fields, new._kernel._lone._running.fields)
    assert old_replicas.values[0, 0] == new_replicas.values[0, 0]
