"""The scalar kernel against exact answers, and the vector kernels against it on lattices too large to enumerate."""

from functools import cache

import numpy as np
import pytest
from scipy.sparse import coo_array

from mpt.lattices.cells import CELLS
from mpt.models.ising import exact, metropolis, uniform
from mpt.models.ising.packing import NEGATIVE, Packing
from mpt.models.ising.spec import IsingSpec
from mpt.models.spins.network import Lists
from tests.lattices.test_lattice import TOYS
from tests.sampling import Enumeration, bonds_of

LIMIT = 4.5  # standard errors
BLOCKS = 40
KERNELS = ["auto", "general"]  # the bit-packed one, and the other


def scalar_chain(edges, couplings, field, temperature, spins):
    """Yields the spins after each sweep."""
    spins, random, couplings = spins.copy(), np.random.default_rng(3), np.broadcast_to(couplings, len(edges))
    matrix = coo_array((couplings.astype(float), edges.T.astype(np.int32)), shape=(len(spins),) * 2)
    matrix, fields = (matrix + matrix.T).tocsr(), np.full(len(spins), field)
    while True:
        metropolis.sweep(
            spins, matrix.indptr, matrix.indices, matrix.data, fields, 1 / temperature, random.random(len(spins))
        )
        yield spins.copy()


def vector_chain(spec, couplings, temperature, spins):
    model, disorder = spec.build(), {"couplings": couplings} if spec.disordered else {}
    seeds = [np.random.SeedSequence(4)]
    batch = model.batch(model.replicas(seeds, disorder, np.array([temperature]), np.zeros(1, int)))
    batch.unpack(0, {"down": np.packbits(spins < 0)})
    while True:
        batch.local(1)
        yield batch.configuration(0)["spins"].ravel()


def measure(chain, edges, couplings, sweeps=800):
    """Means and errors of the bonds' energy per site, the magnetisation, and the share of spins that a sweep flips."""
    series = np.array([next(chain) for _ in range(101 + sweeps)][100:]).T.copy()
    bonds = series[edges[:, 0], 1:] * series[edges[:, 1], 1:] * np.reshape(couplings, (-1, 1)).astype(np.int8)
    each = np.array([-bonds.sum(0) / len(series), series[:, 1:].mean(0), (series[:, 1:] != series[:, :-1]).mean(0)])
    blocks = each.reshape(3, BLOCKS, -1).mean(2)
    return blocks.mean(1), blocks.std(1, ddof=1) / np.sqrt(BLOCKS)


def test_the_scalar_kernel_matches_enumeration():
    edges = bonds_of("triangular", [3, 3])[0]
    couplings = np.random.default_rng(1).choice([-2, -1, 1], len(edges))
    states = Enumeration(9, edges, couplings, 0.6, [2.0])
    expected = states.weights[0] @ -(states.links @ couplings) / 9, states.weights[0] @ states.spins.mean(1)
    mean, error = measure(scalar_chain(edges, couplings, 0.6, 2.0, np.ones(9, np.int8)), edges, couplings, 40_000)
    assert (abs(mean[:2] - expected) < LIMIT * error[:2]).all()


@cache
def reference(spec, temperature):
    model = spec.build()
    edges, couplings = model.spec.geometry.edges(), model.disorder(0).get("couplings", spec.coupling)
    start = np.random.default_rng(2).choice(np.int8([-1, 1]), model.sites)
    return (
        edges,
        couplings,
        start,
        measure(scalar_chain(edges, couplings, spec.field, temperature, start), edges, couplings),
    )


def deviation_from_scalar(kernel, temperature, **model):
    """In standard errors. In equilibrium the share of flips does not depend on the order of the sites."""
    edges, couplings, start, (expected, doubt) = reference(IsingSpec(**model).resolved(1), temperature)
    chain = vector_chain(IsingSpec(kernel=kernel, **model).resolved(1), couplings, temperature, start)
    mean, error = measure(chain, edges, couplings)
    return (abs(mean - expected) / np.hypot(error, doubt)).max()


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize(
    ("lattice", "size", "coupling", "field", "temperature"),
    [
        ("square", 72, "bimodal", 0.0, 2.0),
        ("square", (67, 70), "bimodal", 0.7, 2.0),
        ("cubic", 17, "bimodal", 0.0, 2.8),
        ("triangular", 69, -1.0, 1.5, 1.5),
        ("triangular", (70, 65), "bimodal", 0.0, 2.6),
        ("honeycomb", 48, -1.0, 0.5, 2.2),
        ("honeycomb", (47, 51), "bimodal", 0.0, 1.6),
        ("kagome", (39, 40), "bimodal", 0.3, 2.0),
        ("hypercubic", (3, 3, 3, 3, 2, 2, 2, 2), "bimodal", 1.0, 7.0),
    ],
)
def test_vector_kernels_match_the_scalar_one(lattice, size, coupling, field, temperature, kernel, monkeypatch):
    monkeypatch.setitem(CELLS, "kagome", [TOYS["kagome"]])
    assert (
        deviation_from_scalar(kernel, temperature, lattice=lattice, size=size, coupling=coupling, field=field) < LIMIT
    )


def ferromagnet_energy(lattice, size, temperature):
    """Per site. Houtappel's integrals are for infinite lattices, which away from T_c these are as good as."""
    if lattice == "square":
        return exact.square(size, 1.0).energy(np.array([temperature]))[0] / np.prod(size)
    a, b = 2 * np.pi / 128 * np.indices((128, 128))
    cosines, k = np.cos(a) + np.cos(b) + np.cos(a + b), 1 / temperature + np.array([-1e-5, 1e-5])[:, None, None]
    c, s = np.cosh(2 * k), np.sinh(2 * k)
    log_z = np.log(c**3 + s**3 - s * cosines) / 2 if lattice == "triangular" else np.log(c**3 + 1 - s**2 * cosines) / 4
    return -(log_z[1] - log_z[0]).mean() / 2e-5


def deviation_of_gauged_ferromagnet(kernel, lattice, size, temperature):
    """Turning some spins over, with their bonds, gives a ±J sample that has the ferromagnet's energy."""
    spec = IsingSpec(lattice=lattice, size=size, coupling="bimodal", kernel=kernel or "auto").resolved(1)
    gauge, edges = np.random.default_rng(5).choice(np.int8([-1, 1]), spec.geometry.sites), spec.geometry.edges()
    couplings = gauge[edges[:, 0]] * gauge[edges[:, 1]]
    if kernel:
        chain = vector_chain(spec, couplings, temperature, gauge)
    else:
        chain = scalar_chain(edges, couplings, 0.0, temperature, gauge)
    mean, error = measure(chain, edges, couplings)
    return abs(mean[0] - ferromagnet_energy(lattice, size, temperature)) / error[0]


@pytest.mark.parametrize("kernel", [*KERNELS, pytest.param(None, id="scalar")])
@pytest.mark.parametrize(
    ("lattice", "size", "temperature"),
    [
        ("square", (67, 70), 1.9),
        ("square", (72, 72), 3.0),
        ("triangular", (69, 69), 3.0),
        ("triangular", (70, 65), 5.0),
        ("honeycomb", (48, 48), 1.25),
        ("honeycomb", (47, 51), 2.0),
    ],
)
def test_a_gauge_transformed_ferromagnet_has_the_exact_energy(lattice, size, temperature, kernel):
    assert deviation_of_gauged_ferromagnet(kernel, lattice, size, temperature) < LIMIT


def uphill_too_seldom(monkeypatch):
    monkeypatch.setattr(uniform, "ACCEPTANCE_SCALE", 0.83)


def wrong_signs_in_the_last_spans(monkeypatch):
    def terms(self, signs, right=Packing.terms):
        found, degrees = right(self, signs)
        found.table[-20:, NEGATIVE] = found.table[0, NEGATIVE]
        return found, degrees

    monkeypatch.setattr(Packing, "terms", terms)


def bonds_too_strong(monkeypatch):
    right = Lists.couplings
    monkeypatch.setattr(Lists, "couplings", lambda self, bonds, fields: right(self, 1.02 * bonds, fields))


@pytest.mark.parametrize(
    ("kernel", "fault"),
    [("auto", uphill_too_seldom), ("auto", wrong_signs_in_the_last_spans), ("general", bonds_too_strong)],
)
def test_a_wrong_kernel_fails_both_comparisons(kernel, fault, monkeypatch):
    fault(monkeypatch)
    assert deviation_from_scalar(kernel, 2.0, lattice="square", size=72, coupling="bimodal") > 2 * LIMIT
    assert deviation_of_gauged_ferromagnet(kernel, "triangular", (70, 65), 5.0) > 2 * LIMIT
