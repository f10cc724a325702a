"""What must never cost data: bad files, second jobs and failed writes."""

import errno
import fcntl
import io
import itertools
import os
import resource
import subprocess
import sys
from pathlib import Path

import h5py
import pytest
import xarray

import mpt
from mpt.cli import main
from mpt.errors import InputError
from mpt.runfile import lock, open_run
from mpt.runfile.status import read_status
from tests.driver.jobs import at, files, glass, run
from tests.support import assert_same_run, ising, write_input


@pytest.fixture
def path(tmp_path, monkeypatch):
    """An unfinished run of run.toml, in the current folder."""
    monkeypatch.chdir(tmp_path)
    run(write_input(tmp_path / "run.toml", ising()), tmp_path / "run.h5", watch=at("sampling", 300))
    return tmp_path / "run.h5"


def truncate(path):
    path.write_bytes(path.read_bytes()[:-100])


def foreign(path):
    with h5py.File(path, "w") as file:
        file["x"] = [1, 2]


def newer(path):
    with h5py.File(path, "r+") as file:
        file.attrs["format_version"] += 1


def lose(name):
    def change(path):
        with h5py.File(path, "r+") as file:
            del file[name]

    return change


def corrupt(path):
    with h5py.File(path) as file:
        offset = file["measured_sums"].id.get_chunk_info(0).byte_offset
    with path.open("r+b") as file:
        file.seek(offset + 20)
        file.write(b"\xff" * 8)


@pytest.mark.parametrize(
    ("spoil", "words", "commands"),
    [
        (truncate, "truncated", "run status analyze"),
        (lambda path: path.write_text("my notes"), "not a run file", "run status analyze"),
        (lambda path: path.write_text(""), "not a run file", "run status analyze"),
        (foreign, "not written by mpt", "run status analyze"),
        (newer, "upgrade mpt", "run status analyze"),
        (lose("reached_target"), "damaged", "run status analyze"),
        (lose("measured_sums"), "damaged", "run analyze"),
        (corrupt, "damaged", "run analyze"),
    ],
)
def test_a_bad_file_gets_one_message_and_is_left_untouched(path, capsys, spoil, words, commands):
    spoil(path)
    before = path.read_bytes()
    for command in commands.split():
        assert main([command, "run.toml" if command == "run" else "run.h5"]) == 2
        message = capsys.readouterr().err.splitlines()[-1]
        assert "run.h5" in message and words in message
    assert path.read_bytes() == before
    assert sorted(file.name for file in path.parent.iterdir()) == ["run.h5", "run.toml"]


def test_a_second_job_is_refused_by_any_name_and_the_first_keeps_its_claim(path, capsys, monkeypatch):
    monkeypatch.setattr(lock, "_WAIT_FOR_LOCK", 0)
    path.with_name("link.h5").symlink_to(path)
    with lock.claimed(path):
        for options in [], ["--overwrite"], ["-o", "link.h5"]:
            assert main(["run", "run.toml", *options]) == 2
            assert "in use by another job" in capsys.readouterr().err
        assert read_status(path).running
    assert not read_status(path).running


def python(script):
    """What a script prints in a process of its own."""
    head = "import os\nfrom pathlib import Path\nfrom mpt.files import outputs\nfrom mpt.runfile import lock\n"
    return subprocess.run([sys.executable, "-c", head + script], capture_output=True, text=True, timeout=120).stdout


def test_what_a_killed_job_leaves_blocks_nothing_and_does_not_pile_up(path):
    kill = "both = [outputs.aside(Path(name)) for name in ('run.h5', 'run.h5', 'other.h5')]\n"
    python(kill + "with lock.claimed(Path('run.h5')), both[0], both[1], both[2]: os._exit(1)")
    assert len(list(path.parent.glob("run.h5.*.writing"))) == 2  # each writer has a name of its own
    assert path.with_name("run.h5.lock").exists() and not read_status(path).running
    assert run(ising(), path).complete
    assert [name.partition(".")[0] for name in files()] == ["other", "run", "run"]


def test_the_lock_is_the_kind_that_holds_across_nodes_and_outlasts_a_look_at_it(path):
    """On GPFS that is a POSIX lock, which its holder loses on closing any descriptor of the file."""
    attempt = "import fcntl\ntry: fcntl.lockf(os.open('run.h5.lock', os.O_RDWR), fcntl.LOCK_EX | fcntl.LOCK_NB)\n"
    attempt += "except (BlockingIOError, PermissionError): print('refused', lock.in_use(Path('run.h5')))"
    with lock.claimed(path):
        assert read_status(Path("run.h5")).running
        assert python(attempt).split() == ["refused", "True"]


def test_a_file_system_without_locks_gets_a_warning(path, monkeypatch, caplog):
    def refuse(*_):
        raise OSError(errno.ENOSYS, "Function not implemented")

    monkeypatch.setattr(fcntl, "lockf", refuse)
    assert run(ising(), path).complete
    assert "no locks" in caplog.text


@pytest.mark.parametrize(
    ("output", "words"),
    [("nowhere/run.h5", "cannot write"), ("/", "is a folder"), ("x" * 300, "too long"), ("loop", "symbolic links")],
    ids=["no folder", "folder", "long name", "loop"],
)
def test_an_output_that_cannot_be_written_is_refused_at_once(tmp_path, output, words):
    (tmp_path / "loop").symlink_to("loop")
    with pytest.raises(InputError, match=words):
        run(ising(run={"sweeps": 10**12}), tmp_path / output)
    assert main(["status", str(tmp_path / output)]) == 2


def test_an_unfinished_campaign_is_the_same_through_a_link(tmp_path):
    path, link = tmp_path / "run.h5", tmp_path / "link.h5"
    link.symlink_to(path)
    run(glass(3, sweeps=200), link, watch=at("sampling", 500))
    assert read_status(path).samples_done > 0
    assert read_status(link) == read_status(path)


@pytest.mark.parametrize("values", [ising(), glass(3)], ids=["one sample", "campaign"])
def test_a_file_size_limit_ends_the_job_with_the_last_file_intact(tmp_path, monkeypatch, capsys, values):
    monkeypatch.chdir(tmp_path)
    path, limits = tmp_path / "run.h5", resource.getrlimit(resource.RLIMIT_FSIZE)
    run(write_input(tmp_path / "run.toml", values), tmp_path / "whole.h5")
    run(values, path, watch=at("sampling", 300))
    before = read_status(path)
    resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, limits[1]))
    try:
        status = main(["run", "run.toml"])
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert status == 1
    assert capsys.readouterr().err.count("cannot write: File too large") == 1
    assert read_status(path) == before
    assert not list(tmp_path.rglob("*.writing"))
    run(values, path)
    assert_same_run(path, tmp_path / "whole.h5")


def test_a_full_disk_ends_the_job_with_the_last_file_intact(path, capsys, monkeypatch):
    def refuse(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    before = path.read_bytes()
    monkeypatch.setattr(os, "fsync", refuse)  # where a network file system first says so
    assert main(["run", "run.toml"]) == 1
    assert "No space left on device" in capsys.readouterr().err
    assert path.read_bytes() == before


def test_a_checkpoint_keeps_the_files_permissions(path):
    path.chmod(0o600)
    run(ising(), path)
    assert path.stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("holder", ["r", "r+", "xarray"])
def test_a_file_that_this_process_has_open_is_not_called_damaged(path, holder):
    with xarray.open_dataset(path, engine="h5netcdf") if holder == "xarray" else h5py.File(path, holder):
        assert not mpt.load(path).complete
        assert mpt.run(ising(), path).complete


def failing_reads(monkeypatch, number, fails):
    """Make the reads of run files fail whose count `fails` accepts, as a network file system would."""
    reads, real = itertools.count(), Path.open

    class File(io.FileIO):
        def readinto(self, buffer):
            if fails(next(reads)):
                raise OSError(number, os.strerror(number))
            return super().readinto(buffer)

    def fake(path, *how, **options):
        return io.BufferedReader(File(path)) if path.suffix == ".h5" else real(path, *how, **options)

    monkeypatch.setattr(Path, "open", fake)
    return reads


@pytest.mark.parametrize("values", [ising(), glass(3, sweeps=200)], ids=["one sample", "campaign"])
def test_a_checkpoint_renamed_under_a_reader_on_nfs_is_read_again(tmp_path, monkeypatch, values):
    def contents():
        with open_run(tmp_path / "run.h5") as stored:
            return [sample.measurements.sums.tobytes() for sample in (*stored.samples(), stored.sample(0))]

    run(values, tmp_path / "run.h5", watch=at("sampling", 900))
    with monkeypatch.context() as patch:
        reads, whole = failing_reads(patch, errno.ESTALE, lambda _: False), contents()
    count = next(reads)
    assert count > 10
    for stale in range(0, count, 1 + count // 20):
        with monkeypatch.context() as patch:
            failing_reads(patch, errno.ESTALE, stale.__eq__)
            assert contents() == whole


@pytest.mark.parametrize("number", [errno.EIO, errno.ESTALE])
@pytest.mark.parametrize("first", [0, 1, 3])
def test_a_failing_file_system_is_not_taken_for_damage(path, monkeypatch, capsys, number, first):
    monkeypatch.setattr("mpt.runfile.read._PAUSES", (0, 0))
    failing_reads(monkeypatch, number, first.__le__)
    assert main(["run", "run.toml"]) == 2
    assert capsys.readouterr().err.splitlines()[-1] == f"mpt: error: run.h5: {os.strerror(number)}"


def test_a_run_deletes_no_file_that_it_did_not_write(path):
    names = ["run.h5.lock", "run.h5.writing", "run.h5.0123456789abcdef.writing", "run.h5.parts/notes.txt"]
    names += ["run.h5.parts/0123456789abcdef-1.h5", "run.h5.parts/running", "run.h5.parts/more/1.h5"]
    for name in names:
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text("mine")
    run(ising(), path)
    run(glass(3, sweeps=200), path, overwrite=True, watch=at("sampling", 500))
    assert run(glass(3, sweeps=200), path).complete
    assert run(glass(3, sweeps=200), path).complete and read_status(path).complete
    assert {str(file) for file in Path().rglob("*") if file.is_file()} == {"run.h5", "run.toml", *names}
    assert {Path(name).read_text() for name in names} == {"mine"}


def test_the_longest_name_that_has_a_lock_has_checkpoints(tmp_path):
    assert run(ising(), tmp_path / ("x" * 250)).complete
