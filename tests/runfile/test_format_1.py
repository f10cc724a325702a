"""A file of format version 1, which every later release must open whole and continue."""

import shutil
from pathlib import Path

import numpy as np
import pytest

import mpt
from mpt.runfile import open_run
from tests.support import assert_same_run, ising

FIXTURE = Path(__file__).with_name("format-1.h5")


def campaign(samples, sweeps):
    run = {"sweeps": sweeps, "warmup": 100, "copies": 2, "snapshots": 1}
    return ising(coupling="bimodal", samples=samples, ladder=[1.0, 1.6, 2.5], run=run)


def test_it_opens_whole():
    with open_run(FIXTURE) as run:
        samples = list(run.samples())
        assert (run.complete, run.header.input.seed, run.header.temperatures.tolist()) == (True, 1, [1.0, 1.6, 2.5])
    assert [sample.lowest_energy for sample in samples] == [-24.0, -22.0]
    for sample in samples:
        assert sample.measurements.histogram[..., 0].sum() == 6 * 40
        assert sample.overlap_counts.sum() == sample.overlaps.sums[..., 0].sum() == 3 * 40
        assert sample.snapshots["spins"].shape == (3, 1, 4, 4)
        assert np.abs(sample.disorder["couplings"]).tolist() == [1] * 32
    assert samples[0].paths.shape == (6, 40)
    assert mpt.load(FIXTURE)["energy"].mean == pytest.approx([-1.345833333, -1.1375, -0.854166667])


def test_it_continues_as_an_unbroken_run(tmp_path):
    shutil.copy(FIXTURE, tmp_path / "old.h5")
    for name in "old.h5", "new.h5":
        mpt.run(campaign(3, 1000), tmp_path / name)
    assert_same_run(tmp_path / "old.h5", tmp_path / "new.h5")
