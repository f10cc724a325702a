"""On any lattice or graph, the kernels see the bonds that the input has."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

from mpt.errors import InputError
from mpt.models.base import Mix
from mpt.models.vector.layout import COUNT, END_ENTRY, FIRST_ENTRY
from mpt.models.vector.rings import RingLayout
from mpt.models.vector.spec import VectorSpec

AXES = {"chain": 1, "square": 2, "triangular": 2, "honeycomb": 2, "kagome": 2, "cubic": 3, "fcc": 3, "pyrochlore": 3}


def built(kind="heisenberg", **table):
    return VectorSpec.from_table({"kind": kind} | table).resolved(1).build()


@st.composite
def lattices(draw):
    name = draw(st.sampled_from(list(AXES)))
    lengths = st.lists(st.integers(1, (40, 19, 9)[AXES[name] - 1]), min_size=AXES[name], max_size=AXES[name])
    edges = st.lists(st.sampled_from(["periodic", "periodic", "open"]), min_size=AXES[name], max_size=AXES[name])
    return {
        "lattice": name,
        "size": draw(lengths),
        "boundary": draw(edges),
        "coupling": [1.0] * draw(st.integers(1, 3)),
    }


@settings(max_examples=60, derandomize=True, deadline=None)
@given(lattices())
def test_rings_hold_each_bond_from_both_ends_and_no_group_holds_one(table):
    try:
        model = built(**table)
    except InputError:  # a bond joins a site to itself
        return
    layout, edges = RingLayout(model.spec.geometry), model.edges()
    segments, bond_of, slot, seen = layout.segments, layout.bond_of(), 0, []
    assert sorted(layout.order) == [*range(model.sites)]
    group = np.searchsorted(segments.slots, layout.slot, "right")
    assert np.diff(group[edges[model.spec.geometry.has_bond()]]).all()
    for count, first, end in segments.table[:, [COUNT, FIRST_ENTRY, END_ENTRY]]:
        others = layout.site_at[segments.sources[first:end, None] + np.arange(count)]
        rows = np.stack(np.broadcast_arrays(bond_of[first:end, :count], layout.order[slot : slot + count], others), -1)
        seen.append(rows[rows[..., 0] >= 0])
        slot += count
    expected = np.c_[np.tile(np.arange(len(edges)), 2), np.vstack([edges, edges[:, ::-1]])]
    assert np.array_equal(np.unique(np.vstack(seen), axis=0), np.unique(expected, axis=0))
    assert sum(map(len, seen)) == len(expected)


def graph(sites, density):
    return {"graph": sparse.triu(sparse.random_array((sites, sites), density=density, rng=1)), "sign": 1}


MODELS = [
    {"lattice": "cubic", "size": [3, 5, 9]},
    {"lattice": "pyrochlore", "size": 2, "coupling": [-1.0, 0.3]},
    {"lattice": "kagome", "size": 7, "coupling": "gaussian", "boundary": ["open", "periodic"], "dilution": 0.2},
    {"lattice": "square", "size": 17, "coupling": "bimodal", "random_field": 0.5, "field": [0.1, 0.2, 0.3]},
    {"lattice": "complete", "size": 37, "coupling": "gaussian", "field": 0.2},
    {"lattice": "complete", "size": 16, "field": 0.2},
    {"lattice": "bcc", "size": 4, "coupling": np.linspace(1, -0.1, 14).tolist(), "dilution": 0.1},
    graph(50, 0.6),
    graph(700, 0.005),
    {"kind": "xy", "lattice": "triangular", "size": [10, 33], "coupling": -1.0},
]


def batch_of(model, temperatures, **mix):
    count = len(temperatures)
    replicas = model.replicas(
        np.random.SeedSequence(1).spawn(count), model.disorder(0), np.array(temperatures), np.arange(count)
    )
    object.__setattr__(replicas, "mix", Mix(**mix))
    return model.batch(replicas), replicas


def energy(model, disorder, spins):
    spins, (first, second) = spins.reshape(model.sites, -1).astype(float), model.edges().T
    couplings, fields, _ = model.hamiltonian(disorder)
    in_fields = (fields * (spins @ model.spec.field_axis)).sum() + (spins * disorder.get("fields", 0)).sum()
    return -(couplings * (spins[first] * spins[second]).sum(1)).sum() - in_fields


@pytest.mark.parametrize("table", MODELS)
def test_the_energy_is_right_and_over_relaxation_keeps_it(table):
    model = built(**table)
    batch, replicas = batch_of(model, [0.3, 2.0], overrelaxation=7)
    batch.local(20)
    before = batch.configuration(1)["spins"]
    batch.measure(True)
    measured = replicas.values[:, 0].copy()
    batch.moves["overrelaxation"].step(0)
    for replica in range(2):
        spins = batch.configuration(replica)["spins"]
        assert energy(model, replicas.disorder, spins) == pytest.approx(measured[replica], abs=2e-6 * model.sites)
        assert np.linalg.norm(spins, axis=-1).ravel() == pytest.approx(replicas.disorder.get("present", 1), abs=2e-7)
    assert abs(spins - before).mean() > 0.1


@pytest.mark.parametrize("kind", ["xy", "heisenberg"])
def test_lengths_hold_over_many_sweeps(kind):
    batch, _ = batch_of(built(kind, lattice="chain", size=4), [0.01], overrelaxation=10**6)
    batch.local(10**6)
    batch.moves["overrelaxation"].step(0)
    assert np.linalg.norm(batch.configuration(0)["spins"].astype(float), axis=1) == pytest.approx(1, abs=1e-7)
