"""No wrong bit changes a result in silence."""

import struct

import h5py
import numpy as np
import pytest
import xarray

import mpt
from mpt.models.ising.model import Ising
from mpt.runfile import open_run
from tests.driver.jobs import glass, run
from tests.runfile.flips import KINDS, outcomes, prepare, survey
from tests.support import arrays, ising


@pytest.mark.parametrize("kind", KINDS)
def test_random_flips_are_refused_or_harmless(kind, tmp_path):
    counts = survey(prepare(kind, tmp_path), 10)
    assert counts["silent"] == 0 < counts["refused"]


@pytest.mark.parametrize(
    "target",
    [struct.pack("2d", 1.5, 2.5), b'"warmup":200', b"# long enough", b'"seconds_before"', b'"sites":16'],
    ids=["the ladder", "the input", "a long attribute", "the clock", "the system"],
)
def test_a_flip_in_the_header_is_refused(tmp_path, target):
    source = prepare("single", tmp_path)
    place = (tmp_path / "clean" / "run.h5").read_bytes().index(target) + len(target) - 2
    assert set(outcomes(source, ("run.h5", 8 * place)).values()) == {None}


def test_no_result_depends_on_the_heap_that_hdf5_does_not_check(tmp_path):
    source, path = prepare("campaign", tmp_path), tmp_path / "clean" / "run.h5"
    clean, data = outcomes(source), path.read_bytes()
    assert b"GCOL" in data
    path.write_bytes(data.replace(b"GCOL", b"none"))
    assert outcomes(source) == clean


def test_every_array_has_a_checksum_or_lies_in_a_header_that_has(tmp_path):
    path = run(glass(3, sweeps=200, snapshots=1), tmp_path / "run.h5").path
    with h5py.File(path) as file:
        for name in arrays(path):
            inside = file[name].id.get_create_plist().get_layout() == h5py.h5d.COMPACT
            assert file[name].fletcher32 or inside or not file[name].id.get_storage_size(), name


def test_xarray_opens_every_group_and_text_comes_back(tmp_path, monkeypatch):
    names = np.array(["Zürich", "", "a b"])
    monkeypatch.setattr(Ising, "definition", lambda _: {"names": names, "none": np.zeros(0)})
    path = run(glass(3, sweeps=200), tmp_path / "run.h5").path
    with open_run(path) as stored:
        assert stored.header.definition["names"].tolist() == names.tolist()
    for group in "model", "samples", None:
        found = xarray.load_dataset(path, engine="h5netcdf", group=group)
    assert (found.attrs["format"], found.attrs["seed"], int(found.sweeps)) == ("mpt run", "1", 400)


def test_a_note_added_with_h5py_is_no_damage(tmp_path):
    path = run(ising(), tmp_path / "run.h5").path
    with h5py.File(path, "r+") as file:
        file.attrs["note"] = "for figure 3"
    assert mpt.load(path).complete
