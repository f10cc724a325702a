"""No output replaces a file that was read to make it, and none is left half written."""

import os
import resource
import shutil
from pathlib import Path

import pytest

import mpt
from mpt.cli import main
from tests.driver.jobs import files, run, toy
from tests.support import ising, write_input

LINKS = pytest.mark.parametrize("link", [os.symlink, os.link], ids=["symbolic", "hard"])
TABLE = ["--table", "cv.txt", "--t-min", "1", "--t-max", "3", "--count", "4", "--units", "reduced", "--scale", "1"]


@pytest.fixture(autouse=True)
def inputs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("graph.txt").write_text("3 3\n1 2 1\n2 3 1\n1 3 -1\n")
    Path("cv.txt").write_text("T C\n" + "".join(f"{t / 2} {t}\n" for t in range(1, 9)))
    Path("matrix.txt").write_text("0.5 0.5\n0.5 0.5\n")
    Path("target.txt").write_text("1\n1\n")
    ladder = {"t_min": 1.0, "t_max": 3.0, "count": 4, "heat_capacity": "cv.txt", "units": "reduced", "scale": 1}
    write_input(Path("in.toml"), ising(graph="graph.txt", sign=1, ladder=ladder))
    Path("sibling.py").write_text("from pathlib import Path\nDATA = Path(__file__).with_name('data.txt').read_text()\n")
    Path("data.txt").write_text("1 2 3\n")
    Path("model.py").write_text(Path(toy()["model"]["kind"].removesuffix(":Toy")).read_text() + "\nimport sibling\n")
    write_input(Path("own.toml"), ising() | {"model": {"kind": "model.py:Toy"}})


def assert_refused(arguments, output, capsys, words="is the input file"):
    before = {name: Path(name).read_bytes() for name in files()}
    assert main([*arguments, output]) == 2
    message = capsys.readouterr().err.splitlines()[-1]
    assert words in message and "choose another output" in message
    assert {name: Path(name).read_bytes() for name in files()} == before


@pytest.mark.parametrize("link", [None, os.symlink, os.link], ids=["by name", "symbolic", "hard"])
@pytest.mark.parametrize("read", ["in.toml", "graph.txt", "cv.txt", "model.py", "sibling.py", "data.txt"])
def test_a_run_replaces_nothing_that_it_reads(capsys, read, link):
    if link:
        link(read, "out.h5")
    source = "in.toml" if read in ("in.toml", "graph.txt", "cv.txt") else "own.toml"
    words = "may read it" if read == "data.txt" else "is the input file"
    assert_refused(["run", source, "--overwrite", "-o"], "out.h5" if link else read, capsys, words)


def test_the_lock_is_never_an_input(capsys):
    Path("graph.txt").rename("out.h5.lock")
    assert_refused(["run", "in.toml", "--set", "model.graph='out.h5.lock'", "-o"], "out.h5", capsys)


def test_overwrite_still_replaces_what_is_not_read():
    Path("square").write_text("no input, though a value in it")
    assert run(ising(), Path("square"), overwrite=True).complete
    assert run("own.toml", Path("square"), overwrite=True, max_time=0).path.exists()


@LINKS
@pytest.mark.parametrize(
    ("arguments", "read"),
    [
        (["ladder", *TABLE], "cv.txt"),
        (["ladder", "in.toml"], "in.toml"),
        (["ladder", "in.toml"], "graph.txt"),
        (["ladder", "own.toml"], "sibling.py"),
        (["chain", "matrix.txt"], "matrix.txt"),
        (["chain", "matrix.txt", "--target", "target.txt"], "target.txt"),
    ],
)
def test_a_plot_replaces_nothing_that_was_read(capsys, arguments, read, link):
    link(read, "out.svg")
    assert_refused([*arguments, "--plot"], "out.svg", capsys)


@pytest.fixture
def plain_pages(monkeypatch):
    """Two runs, whose reports need no figures."""
    for name in "result_page", "comparison_page":
        monkeypatch.setattr(f"mpt.presentation.report.{name}", lambda _: "<!DOCTYPE html>\n" + "page " * 1000)
    for seed in 1, 2:
        run("in.toml", Path(f"{seed}.h5"), overrides=[f"seed={seed}"])


@pytest.mark.parametrize("link", [os.symlink, os.link, shutil.move], ids=["symbolic", "hard", "by name"])
@pytest.mark.parametrize("command", ["analyze", "compare"])
def test_a_report_replaces_no_run(plain_pages, capsys, command, link):
    link("2.h5", "out.html")
    assert_refused([command, "1.h5", "2.h5" if Path("2.h5").exists() else "out.html", "--report"], "out.html", capsys)


def test_a_report_from_python_replaces_only_a_report(plain_pages):
    result = mpt.load("1.h5")
    for name in "1.h5", "2.h5", "graph.txt", "in.toml":
        before = Path(name).read_bytes()
        with pytest.raises(mpt.InputError, match="choose another output"):
            result.report(name)
        assert Path(name).read_bytes() == before
    Path("link.html").symlink_to("page")
    for name in "page", "page", "link.html":
        result.report(name)
    assert Path("link.html").is_symlink() and Path("page").read_text().startswith("<!DOCTYPE")


@pytest.mark.parametrize(
    "arguments",
    [["analyze", "1.h5", "--report", "old.html"], ["chain", "matrix.txt", "--plot", "old.svg"]],
    ids=["report", "plot"],
)
def test_a_failed_write_leaves_the_old_file(plain_pages, capsys, arguments):
    assert main(arguments) == 0
    Path(arguments[-1]).write_text("old")
    before, limits = files(), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1000, limits[1]))
    try:
        status = main(arguments)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert status == 2 and "cannot write: File too large" in capsys.readouterr().err
    assert (files(), Path(arguments[-1]).read_text()) == (before, "old")
