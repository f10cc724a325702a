"""Files that release 0.1.0 wrote, which every later release must open whole and continue."""

import json
import re
import shutil
import sys
import tarfile
from pathlib import Path

import h5py
import numpy as np
import pytest

import mpt
from mpt.runfile import open_run
from mpt.runfile.status import read_status
from tests.driver.jobs import at, run
from tests.runfile.make_format_1 import KINDS, rounding
from tests.support import arrays, ising

FINISHED = Path(__file__).with_name("format-1.h5")
# In a field, the release made these from correlations that were not connected.
UNCONNECTED = {"spin_glass_susceptibility", "overlap_binder", "overlap_xi_over_length"}


def unpacked(kind, folder):
    """The input, the stopped run, and what the release said of it."""
    with tarfile.open(FINISHED.with_suffix(".tar.xz")) as archive:
        for member in archive:
            if member.isfile() and member.name.startswith(f"{kind}/"):
                (folder / member.name).parent.mkdir(exist_ok=True)
                (folder / member.name).write_bytes(archive.extractfile(member).read())
    folder /= kind
    return folder / "input.toml", folder / "run.h5", json.loads((folder / "said.json").read_text())


def assert_close(found, said, name):
    np.testing.assert_allclose(np.array(found, float), np.array(said, float), 1e-7, 1e-9, err_msg=name)


def assert_same_means(result, said, skipped):
    found = result.to_dict()["observables"]
    for name in said["observables"].keys() - skipped:
        assert_close(found[name]["mean"], said["observables"][name]["mean"], name)


def assert_same_arrays(path, unbroken, names, exact):
    """Bit for bit where exp and log round as they did for the release. Elsewhere only integers can be."""
    old, new = arrays(path), arrays(unbroken)
    assert "measured_sums" in names
    for name in (re.sub("state_(streams|_stream)$", "streams_local", name) for name in names):
        if exact or old[name].dtype.kind != "f":
            np.testing.assert_array_equal(old[name], new[name], name, strict=True)
        else:
            assert_close(old[name], new[name], name)


@pytest.mark.parametrize("kind", KINDS)
def test_a_stopped_run_opens_whole(kind, tmp_path):
    _, path, said = unpacked(kind, tmp_path)
    assert said["status"].items() <= vars(read_status(path)).items()
    result, then = mpt.load(path, discard=0), said["result"]
    now = result.to_dict(per_sample=True)
    for name in "complete", "sweeps", "sites", "temperatures", "lowest_energy", "lowest_sweep":
        assert now[name] == then[name], name
    for name, values in then["exchange"].items():
        assert_close(now["exchange"][name], values, name)
    for name in "snapshots", "lowest_state":
        assert {key: values.tolist() for key, values in getattr(result, name).items()} == said[name]
    skipped = UNCONNECTED if kind == "field" else ()
    assert_same_means(result, then, skipped)
    if between := said["between"]:
        assert_same_means(result.at(between["temperatures"]), between, skipped)
    if overlaps := then.get("overlap_distribution"):
        assert_close(result.overlap_distribution.density.mean, overlaps["density"]["mean"], "P(q)")
    if samples := then.get("samples"):
        for name in "index", "round_trips", "lowest_energy":
            assert now["samples"][name] == samples[name]
        assert_close(result.samples.observables["energy"], samples["observables"]["energy"], "each sample")


@pytest.mark.parametrize("kind", KINDS)
def test_a_stopped_run_continues_as_an_unbroken_one(kind, tmp_path):
    source, path, said = unpacked(kind, tmp_path)
    vouched = kind == "own-model" and sys.version_info[:2] != (3, 11)
    assert run(source, path, model_edit_is_harmless=vouched).complete
    assert run(source, tmp_path / "unbroken.h5", overrides=["run.clusters=none"]).complete
    assert_same_arrays(path, tmp_path / "unbroken.h5", said["arrays"], rounding() == said["rounding"])
    assert not path.with_name("run.h5.parts").exists()
    old, new = (mpt.load(name, discard=0) for name in (path, tmp_path / "unbroken.h5"))
    assert_close(old["energy"].mean, new["energy"].mean, "energy")


@pytest.mark.parametrize("kind", ["stiff", "critical"])
def test_a_stopped_run_goes_on_without_clusters_twice_over(kind, tmp_path):
    source, path, said = unpacked(kind, tmp_path)
    assert not run(source, path, watch=at("sampling", 900)).complete
    assert run(source, path).complete
    assert run(source, tmp_path / "none.h5", overrides=["run.clusters=none"]).complete
    assert_same_arrays(path, tmp_path / "none.h5", said["arrays"], rounding() == said["rounding"])
    assert mpt.load(path).moves == {} and mpt.run(source, False).moves != {}


def as_from_another_python(path):
    """A model's hash covers its bytecode, which every version of Python changes."""
    with h5py.File(path, "r+") as file:
        for name, change in ("system", {"fingerprint": "0" * 64}), ("versions", {"python": "3.10.4"}):
            file.attrs[name] = json.dumps(json.loads(file.attrs[name]) | change)


def test_a_cluster_continues_under_another_python(tmp_path):
    source, path, _ = unpacked("lennard-jones", tmp_path)
    as_from_another_python(path)
    assert run(source, path).complete


def test_an_own_model_under_another_python_is_not_simply_called_edited(tmp_path):
    source, path, _ = unpacked("own-model", tmp_path)
    as_from_another_python(path)
    with pytest.raises(mpt.InputError, match=r"began under Python 3\.10.*--model-edit-is-harmless"):
        run(source, path)
    assert run(source, path, model_edit_is_harmless=True).complete


def campaign(samples, sweeps):
    run = {"sweeps": sweeps, "warmup": 100, "copies": 2, "snapshots": 1}
    return ising(coupling="bimodal", samples=samples, ladder=[1.0, 1.6, 2.5], run=run)


def test_a_finished_campaign_opens_whole():
    with open_run(FINISHED) as file:
        samples = list(file.samples())
        assert (file.complete, file.header.input.seed, file.header.temperatures.tolist()) == (True, 1, [1.0, 1.6, 2.5])
    assert [sample.lowest_energy for sample in samples] == [-24.0, -22.0]
    for sample in samples:
        assert sample.measurements.histogram.total()[..., 0].sum() == 6 * 40
        assert sample.overlap_counts.sum() == sample.tallies["overlap"].sums[..., 0].sum() == 3 * 40
        assert sample.snapshots["spins"].shape == (3, 1, 4, 4)
        assert np.abs(sample.disorder["couplings"]).tolist() == [1] * 32
    assert samples[0].rungs.shape == (6, 40)
    assert mpt.load(FINISHED)["energy"].mean == pytest.approx([-1.345833333, -1.1375, -0.854166667])


def test_a_finished_campaign_grows_as_an_unbroken_one(tmp_path):
    shutil.copy(FINISHED, tmp_path / "old.h5")
    for name in "old.h5", "new.h5":
        mpt.run(campaign(3, 1000), tmp_path / name)
    assert_same_arrays(tmp_path / "old.h5", tmp_path / "new.h5", arrays(FINISHED), exact=True)
