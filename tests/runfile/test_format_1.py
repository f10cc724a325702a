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
from mpt.models.ising import exact
from mpt.runfile import open_run
from mpt.runfile.status import read_status
from tests.driver.jobs import run
from tests.runfile.make_format_1 import KINDS, LADDER, rounding
from tests.support import arrays, assert_agrees, assert_same_run, ising

FINISHED = Path(__file__).with_name("format-1.h5")
# In a field, the release made these from correlations that were not connected.
UNCONNECTED = {"spin_glass_susceptibility", "overlap_binder", "overlap_xi_over_length"}


def unpacked(kind, folder):
    """The input, the stopped run, and what the release said of it."""
    with tarfile.open(FINISHED.with_suffix(".tar.xz")) as archive:
        for member in archive:
            if member.isfile() and member.name.startswith(f"{kind}/"):
                (folder / member.name).parent.mkdir(parents=True, exist_ok=True)
                (folder / member.name).write_bytes(archive.extractfile(member).read())
    folder /= kind
    return folder / "input.toml", folder / "run.h5", json.loads((folder / "said.json").read_text())


def assert_close(found, said, name):
    np.testing.assert_allclose(np.array(found, float), np.array(said, float), 1e-7, 1e-9, err_msg=name)


def assert_same_means(result, said, skipped):
    found = result.to_dict()["observables"]
    for name in said["observables"].keys() - skipped:
        assert_close(found[name]["mean"], said["observables"][name]["mean"], name)


def assert_same_arrays(path, unbroken, names, rounds_alike):
    """Bit for bit where exp and log round as they did for the release. Elsewhere only integers can be."""
    old, new = arrays(path), arrays(unbroken)
    assert "measured_sums" in names
    for name in (re.sub("state_(streams|_stream)$", "streams_local", name) for name in names):
        if rounds_alike or old[name].dtype.kind != "f":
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


SAME_KERNEL = ["lennard-jones", "own-model", "warm-up"]


@pytest.mark.parametrize("kind", SAME_KERNEL)
def test_a_stopped_run_continues_as_an_unbroken_one(kind, tmp_path):
    source, path, said = unpacked(kind, tmp_path)
    vouched = kind == "own-model" and sys.version_info[:2] != (3, 11)
    assert run(source, path, model_edit_is_harmless=vouched).complete
    assert run(source, tmp_path / "unbroken.h5").complete
    assert_same_arrays(path, tmp_path / "unbroken.h5", said["arrays"], rounding() == said["rounding"])


@pytest.mark.parametrize("kind", sorted(KINDS.keys() - SAME_KERNEL))
def test_a_stopped_run_continues_on_the_new_kernel_with_nothing_lost(kind, tmp_path, caplog):
    """In one go or in two, without the cluster moves that a new run would make."""
    (source, path, _), (_, other, _) = (unpacked(kind, tmp_path / name) for name in "ab")
    before = mpt.load(path, discard=0)
    assert run(source, path).complete and "bit for bit" in caplog.text
    assert not run(source, other, max_time=0).complete
    assert run(source, other).complete
    assert_same_run(path, other)
    assert not path.with_name("run.h5.parts").exists()
    after, fresh = mpt.load(path, discard=0), mpt.run(source, False, overrides=["run.clusters=none"])
    assert after.moves == {} and after.sweeps == 1000
    with open_run(path) as file:
        for sample in file.samples():
            assert (
                sample.measurements.sums[..., 0].sum() == 100 * len(after.temperatures) * file.header.input.run.copies
            )
    if before.sweeps:
        assert after.lowest_energy <= before.lowest_energy
    assert after["energy"].mean == pytest.approx(fresh["energy"].mean, abs=0.35)


def test_a_continued_run_keeps_its_sums_and_is_right(tmp_path):
    source, path, _ = unpacked("packed", tmp_path)
    old = arrays(path)
    assert not run(source, path, max_time=0).complete
    new, blocks = arrays(path), np.flatnonzero(old["measured_sums"][0, :, 0])
    np.testing.assert_array_equal(new["measured_sums"][:, blocks], old["measured_sums"][:, blocks])
    run(source, path, overrides=["run.sweeps=200000"])
    assert_agrees(mpt.load(path)["energy"], exact.square((4, 4), 1.0).energy(np.array(LADDER)) / 16)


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
        assert (file.complete, file.header.input.seed, file.header.ladder.tolist()) == (True, 1, [1.0, 1.6, 2.5])
    assert [sample.lowest_energy for sample in samples] == [-24.0, -22.0]
    for sample in samples:
        assert sample.measurements.histogram.total()[..., 0].sum() == 6 * 40
        assert sample.overlap_counts.sum() == sample.tallies["overlap"].sums[..., 0].sum() == 3 * 40
        assert sample.snapshots["spins"].shape == (3, 1, 4, 4)
        assert np.abs(sample.disorder["couplings"]).tolist() == [1] * 32
    assert samples[0].rungs.shape == (6, 40)
    assert mpt.load(FINISHED)["energy"].mean == pytest.approx([-1.345833333, -1.1375, -0.854166667])


def test_a_finished_campaign_grows_in_samples_and_then_in_sweeps(tmp_path):
    """After the first step, one file holds samples with the old kernel's streams and with the new one's."""
    for name, steps in ("twice.h5", [(3, 400), (3, 1000)]), ("once.h5", [(3, 1000)]):
        shutil.copy(FINISHED, tmp_path / name)
        for step in steps:
            result = mpt.run(campaign(*step), tmp_path / name)
            assert result.complete and result.samples.lowest_energy[:2].tolist() == [-24.0, -22.0]
    assert_same_run(tmp_path / "twice.h5", tmp_path / "once.h5")
