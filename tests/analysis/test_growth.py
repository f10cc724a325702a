"""Long ladders: the analysis stays right, and its work and memory grow no faster than the rungs."""

import tracemalloc
from contextlib import contextmanager
from unittest.mock import patch

import numpy as np
import pytest

import mpt
from mpt.analysis.blocks import Stretch
from mpt.analysis.exchange import transfer_eigenvalues
from mpt.analysis.peaks import subdivided
from mpt.analysis.result import arithmetic
from mpt.analysis.reweighting import Reweighter
from mpt.ladders.path import potential
from mpt.runfile.histogram import read_histogram
from mpt.runfile.records import Tally
from mpt.tempering.budget import FIRST_SAMPLE
from tests.driver.jobs import run
from tests.support import ising

BLOCKS, BINS, ROUNDS = 3, 16, 100
# The standard deviation of the energy, given the number of rungs.
SHAPES = {"all overlap": lambda _: 4, "dozens overlap": lambda rungs: rungs // 16, "neighbours overlap": lambda n: n}


def gaussian(rungs, deviation):
    """Independent draws from ln g(E) = -E²/(2 deviation²), whose mean energy is -β deviation²."""
    betas = np.linspace(1.5, 0.5, rungs)
    centre, width = -betas * deviation**2, np.full(rungs, float(deviation))
    excess = deviation * np.random.default_rng(1).normal(size=(rungs, BLOCKS, ROUNDS))
    first = centre // width - BINS // 2
    place = ((centre[:, None, None] + excess) // deviation - first[:, None, None]).astype(int)
    dense = np.zeros((rungs, BLOCKS, BINS, 3))
    np.add.at(dense, (*np.indices(place.shape)[:2], place), excess[..., None] ** np.arange(3))
    tally = Tally(centre, ROUNDS, dense.sum(axis=2), ROUNDS, read_histogram(dense, rungs, 3, 0), width, first)
    return Stretch(tally, 1 / betas, 0, BLOCKS * ROUNDS)


@contextmanager
def traced():
    tracemalloc.start()
    try:
        yield lambda: tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def cost(stretch):
    """The entries of all exponentials and potentials, and the peak memory."""
    entries = 0

    def counted(function):
        def call(*arguments, **options):
            nonlocal entries
            found = function(*arguments, **options)
            entries += found.size
            return found

        return call

    asked = patch("mpt.analysis.density.potential", counted(potential))
    with arithmetic(), patch.object(np, "exp", counted(np.exp)), asked, traced() as peak:
        reweighter, grid = Reweighter([stretch]), subdivided(stretch.ladder, 4)
        assert reweighter.supports(grid).all()
        reweighter.moments(np.random.default_rng(1).permutation(grid))
        reweighter.density_of_states()
        transfer_eigenvalues(np.full(len(stretch.ladder) - 1, 0.5))
        return np.array([entries, peak()])


@pytest.mark.parametrize("shape", SHAPES)
def test_eight_times_the_rungs_cost_about_eight_times_as_much(shape):
    short, long = (cost(gaussian(rungs, SHAPES[shape](rungs))) for rungs in (512, 4096))
    assert (long < 11 * short).all()


@pytest.mark.parametrize("shape", SHAPES)
def test_a_long_ladder_solves_the_equations_and_finds_the_exact_energy(shape):
    stretch = gaussian(300, deviation := SHAPES[shape](300))
    with arithmetic():
        reweighter = Reweighter([stretch])
        moments = reweighter.moments(stretch.ladder)
    assert not reweighter.gaps.any()
    betas = 1 / stretch.ladder
    for log_z, density in zip(moments.log_z, reweighter.densities(), strict=True):
        weights = density.log_states - np.outer(betas, density.energy)
        assert np.ptp(np.logaddexp.reduce(weights, axis=1) - density.log_z) < 1e-6
        assert log_z == pytest.approx(deviation**2 * (betas**2 - 1.5**2) / 2, abs=deviation / 60)  # 4 errors
    assert moments.energy[0] == pytest.approx(stretch.tally.centre, abs=0.25 * deviation)


def test_densities_that_are_built_again_give_the_same_bits():
    stretch = gaussian(100, 100)
    with arithmetic():
        kept = Reweighter([stretch]).moments(stretch.ladder)
        with patch("mpt.analysis.reweighting._KEPT_BYTES", 0):
            rebuilt = Reweighter([stretch]).moments(stretch.ladder)
    assert len(np.unique(kept.variance[:, 0])) == BLOCKS + 1
    np.testing.assert_array_equal(kept.variance, rebuilt.variance)


@pytest.fixture(scope="module")
def crowded(tmp_path_factory):
    path = tmp_path_factory.mktemp("crowded") / "run.h5"
    run(ising(ladder=np.linspace(1, 4, 300).tolist(), run={"sweeps": 640}), path)
    return path


def test_the_analysis_needs_far_less_memory_than_the_run(crowded):
    with traced() as peak:
        result = mpt.load(crowded, at=[2.0])
        assert peak() < 300 * FIRST_SAMPLE.bytes_per_rung(len(result.system.observables)) / 3


def test_an_analysis_that_cannot_fit_is_refused_at_the_first_rungs(crowded):
    with (
        patch("mpt.kernels.memory.free_memory", return_value=2**20) as asked,
        pytest.raises(mpt.InputError, match=r"analysis of 300 rungs needs about \d+ MiB .* 1 MiB is free"),
    ):
        mpt.load(crowded)
    assert asked.call_count == 1
