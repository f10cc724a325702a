"""A campaign whose side files are lost or spoiled names them, and never ends with samples missing."""

import itertools
import os
import shutil
import subprocess
import sys
from pathlib import Path

import h5py
import pytest

from mpt.cli import main
from mpt.driver import store
from mpt.errors import InputError, RunError
from mpt.runfile import hdf, open_run
from mpt.runfile.sides import SideFolder
from mpt.runfile.status import read_status
from tests.driver.jobs import Killed, at, files, glass, kill, run
from tests.support import assert_same_run, write_input

VALUES = glass(4, sweeps=200)
PATH, FOLDER = Path("run.h5"), Path("run.h5.parts")
COMMANDS = ["status", "run.h5"], ["analyze", "run.h5"], ["run", "run.toml"]


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    return run(VALUES, tmp_path_factory.mktemp("unbroken") / "run.h5").path


@pytest.fixture
def side(tmp_path, monkeypatch):
    """Stop in the third sample, and give the file that holds the second."""
    monkeypatch.chdir(tmp_path)
    run(write_input(Path("run.toml"), VALUES), PATH, watch=at("sampling", 900))
    return next(FOLDER.glob("*-from-1-*.h5"))


def assert_finished(unbroken):
    assert_same_run(PATH, unbroken)
    assert files() == ["run.h5", "run.toml"]


@pytest.mark.parametrize("whole_folder", [False, True])
def test_what_is_missing_is_named_and_run_again(side, unbroken, capsys, whole_folder):
    shutil.rmtree(FOLDER) if whole_folder else side.unlink()
    for command in COMMANDS:
        assert main(command) == 0
        assert f"{FOLDER if whole_folder else side}: missing" in capsys.readouterr().err
    assert_finished(unbroken)


def dangle(path):
    shutil.rmtree(path) if path.is_dir() else path.unlink()
    path.symlink_to("nowhere")


def become_a_folder(path):
    path.unlink()
    path.mkdir()


def cut_short(path):
    path.write_bytes(path.read_bytes()[:1000])


@pytest.mark.parametrize("spoil", [dangle, become_a_folder, cut_short, lambda path: path.write_text("")])
def test_an_unreadable_side_file_is_named_and_costs_only_its_samples(side, unbroken, capsys, spoil):
    spoil(side)
    before = sorted(FOLDER.iterdir())
    for command in COMMANDS:
        assert main(command) == 2
        message = capsys.readouterr().err
        assert f"error: {side}: " in message and "delete it" in message and "--overwrite" not in message
    assert sorted(FOLDER.iterdir()) == before
    side.rmdir() if side.is_dir() else side.unlink()
    assert run(VALUES, PATH).complete
    assert_finished(unbroken)


@pytest.mark.parametrize("spoil", [dangle, lambda path: shutil.rmtree(path) or path.touch()])
def test_a_folder_that_cannot_be_read_is_not_taken_for_an_empty_one(side, capsys, spoil):
    spoil(FOLDER)
    for command in COMMANDS:
        assert main(command) == 2
        assert f"error: {FOLDER}: cannot read" in capsys.readouterr().err


def test_a_side_file_lost_during_the_job_fails_it_and_the_rest_are_kept(side, unbroken):
    with pytest.raises(RunError, match=f"{side}: missing"):
        run(VALUES, PATH, watch=at("sampling", 1, lambda: side.unlink(missing_ok=True)))
    status = read_status(PATH)
    assert (status.complete, status.samples_done) == (False, 3)
    assert run(VALUES, PATH).complete
    assert_finished(unbroken)


def test_the_merge_does_not_depend_on_a_fresh_listing(side, unbroken, monkeypatch):
    stale = SideFolder(PATH, side.name.partition("-")[0]).sample_files()
    monkeypatch.setattr(SideFolder, "sample_files", lambda _: stale)
    assert run(VALUES, PATH).complete
    assert_finished(unbroken)


def test_side_files_stay_if_the_merged_file_cannot_be_read_back(side, monkeypatch):
    def save_badly(path, *rest, save=store.save_header):
        save(path, *rest)
        with h5py.File(path) as file:
            offset = file["samples/measured_sums"].id.get_chunk_info(0).byte_offset
        with path.open("r+b") as file:
            file.seek(offset)
            file.write(b"wrong")

    monkeypatch.setattr(store, "save_header", save_badly)
    for _ in range(2):
        with pytest.raises(InputError, match="damaged"):
            run(VALUES, PATH)
        assert side.exists()


def test_side_files_that_outlive_the_merge_go_with_the_next_job(side, unbroken, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(Killed):
        patch.setattr(store, "clear_merged", lambda _: kill())
        run(VALUES, PATH)
    cut_short(side)
    assert read_status(PATH).complete and run(VALUES, PATH).complete
    assert_finished(unbroken)


@pytest.mark.parametrize("opened_before", range(1, 7))
def test_a_campaign_can_be_read_while_its_side_files_vanish(side, monkeypatch, opened_before):
    opened = itertools.count()

    def open_late(path):
        if next(opened) == opened_before:
            run(VALUES, PATH)
        return hdf.opened(path)

    monkeypatch.setattr("mpt.runfile.read.opened", open_late)
    with open_run(PATH) as stored:
        assert [sample.index for sample in stored.samples()] == [0, 1, 2, 3]


BLIND = """
import mpt
from mpt.parallel.team import world
from mpt.runfile.sides import SideFolder

if not world().root:
    SideFolder.sample_files = SideFolder.listed = lambda _: []
mpt.run("run.toml")
"""


@pytest.mark.mpi
def test_a_rank_with_a_stale_listing_goes_by_the_roots(side, unbroken):
    Path("blind.py").write_text(BLIND)
    script = "from mpt.parallel.launch import ranks_of\nwith ranks_of(2, 'blind') as job: exit(job.wait())"
    env = os.environ | {"PYTHONPATH": f"{Path.cwd()}:{Path(__file__).parents[2]}"}
    subprocess.run([sys.executable, "-c", script], env=env, check=True, timeout=180)
    assert_same_run(PATH, unbroken)
