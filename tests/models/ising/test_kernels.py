"""Properties of the kernels that need no statistics."""

import os
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import mpt
from mpt.models.ising.packing import Packing
from mpt.models.ising.spec import IsingSpec
from tests.support import assert_same_run, ising, mpt_command, write_input

LATTICES = st.one_of(
    st.tuples(st.just("chain"), st.tuples(st.integers(2, 3000))),
    st.tuples(st.sampled_from(["square", "triangular", "honeycomb"]), st.tuples(*[st.integers(2, 90)] * 2)),
    st.tuples(st.just("cubic"), st.tuples(*[st.integers(2, 18)] * 3)),
)
QUICK = settings(max_examples=60, deadline=None, derandomize=True)


def batch_of(model, numbers):
    seeds = [np.random.SeedSequence(number) for number in numbers]
    replicas = model.replicas(seeds, model.disorder(0), np.linspace(1.5, 5, 40), np.array(numbers))
    return model.batch(replicas), replicas


@QUICK
@given(LATTICES)
def test_no_span_holds_two_neighbours(shape):
    packing = Packing(IsingSpec(lattice=shape[0], size=shape[1]).geometry)
    spans = packing.position[packing.lattice.edges()] // (64 * packing.span)
    assert (spans[:, 0] != spans[:, 1]).all()
    assert len(set(packing.position)) == packing.lattice.sites


@QUICK
@given(LATTICES, st.sampled_from([1.0, -0.5, "bimodal", "gaussian"]), st.sampled_from(["auto", "general"]))
def test_measurements_are_those_of_the_configuration(shape, coupling, kernel):
    model = IsingSpec(lattice=shape[0], size=shape[1], coupling=coupling, kernel=kernel).resolved(1).build()
    batch, replicas = batch_of(model, list(range(30, 39)))
    batch.local(3)
    batch.measure(1)
    spins, edges = batch.configuration(8)["spins"].ravel().astype(float), model.spec.geometry.edges()
    measured = dict(zip(["energy", *model.system.observables], replicas.values[8], strict=True))
    energy = -(replicas.disorder.get("couplings", coupling) * spins[edges].prod(1)).sum()
    assert measured["energy"] == pytest.approx(energy, rel=0, abs=1e-10 * (coupling == "gaussian"))
    assert measured["abs_magnetization"] == pytest.approx(abs(spins.mean()))
    if coupling == 1 and shape[0] != "honeycomb":
        mode = np.fft.fft(spins.reshape(shape[1][0], -1).mean(1), norm="forward")[1]
        assert np.sqrt(measured["structure_factor"]) == pytest.approx(abs(mode), abs=3e-6)


@pytest.mark.parametrize("kernel", ["auto", "general"])
@pytest.mark.parametrize("coupling", [1.0, "gaussian"])
@pytest.mark.parametrize("size", [6, 16, 20, 37])
def test_a_replica_does_not_depend_on_its_batch(size, coupling, kernel):
    model = IsingSpec(lattice="square", size=size, coupling=coupling, kernel=kernel).resolved(1).build()
    (crowd, _), (alone, _), (moved, _) = (batch_of(model, numbers) for numbers in (range(35), [18], [3, 18]))
    crowd.local(300)
    alone.local(101)
    moved.restore(1, *alone.state(0))
    moved.local(199)
    np.testing.assert_equal(moved.state(1), crowd.state(18))


def test_unfrustrated_graphs_start_in_their_ground_state():
    random = np.random.default_rng(2)
    gauge = random.choice([-1, 1], 30)
    weights = np.triu(random.random((30, 30)) * (random.random((30, 30)) < 0.2), 1)
    matrix = weights * np.outer(gauge, gauge) + np.diag(0.1 * gauge)
    batch, _ = batch_of(IsingSpec(graph=matrix, sign=-1).build(), [0])
    np.testing.assert_array_equal(batch.configuration(0)["spins"], gauge)


@pytest.mark.parametrize(
    ("model", "energy", "states"),
    [
        ({"coupling": -1.0, "field": 0.5}, -72, 2),
        ({"field": -0.5}, -90, 1),
        ({"coupling": "bimodal", "negative_share": 0}, -72, 2),
    ],
)
def test_unfrustrated_lattices_start_in_each_of_their_ground_states(model, energy, states):
    batch, replicas = batch_of(IsingSpec(lattice="square", size=6, **model).resolved(1).build(), range(20))
    batch.measure(0)
    assert (replicas.values[:, 0] == energy).all()
    assert len({batch.configuration(replica)["spins"].tobytes() for replica in range(20)}) == states


@pytest.mark.parametrize(
    "model",
    [
        {"size": 22},
        {"size": 17, "coupling": "gaussian"},
        {"size": 6, "coupling": "gaussian"},
        {"kind": "xy", "size": 9},
    ],
)
def test_the_trajectory_is_the_same_on_a_plainer_processor(model, tmp_path):
    path = write_input(tmp_path / "in.toml", ising(**model))
    plain = {"NUMBA_CPU_NAME": "generic", "NPY_DISABLE_CPU_FEATURES": "X86_V4 AVX512_ICL AVX512_SPR"}
    for name, env in ("native", {}), ("plain", plain):
        assert mpt_command("run", path, "-o", tmp_path / f"{name}.h5", env=env).returncode == 0
    assert_same_run(tmp_path / "native.h5", tmp_path / "plain.h5")


@pytest.mark.parametrize("model", [{"size": 14, "field": 0.2}, {"size": 20, "coupling": "gaussian"}])
def test_the_trajectory_is_the_same_with_registers_of_the_other_width(model, tmp_path):
    """LLVM splits or joins vectors as it must, so any processor can run both layouts."""
    path = write_input(tmp_path / "in.toml", ising(ladder=[1.5, 2, 2.5, 3, 3.5], run={"copies": 2}, **model))
    script = (
        "import mpt, sys; from mpt.kernels import processor; processor.REGISTER_WORDS = 32 // processor.REGISTER_WORDS;"
        "mpt.run(*sys.argv[1:])"
    )
    environment = os.environ | {"MPT_CACHE_DIR": f"{os.environ['MPT_CACHE_DIR']}-other-width"}
    subprocess.run(
        [sys.executable, "-c", script, path, tmp_path / "other.h5"], env=environment, check=True, timeout=200
    )
    mpt.run(path, tmp_path / "native.h5")
    assert_same_run(tmp_path / "native.h5", tmp_path / "other.h5")
