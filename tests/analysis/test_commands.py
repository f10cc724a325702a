"""`mpt analyze` and `mpt compare` as users call them."""

import json
import re
import subprocess
import sys

import pytest

import mpt
from mpt.cli import main
from tests.support import ising, mpt_command, write_input

MARKUP = "<script>alert(1)<"


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder, found = tmp_path_factory.mktemp("runs"), []
    for size in 8, 16:
        values = ising(size=size, ladder=[2.1, 2.2, 2.3, 2.4, 2.55], run={"sweeps": 50_000})
        source = write_input(folder / "input.toml", values)
        source.write_text(f"# {MARKUP}/script>\n{source.read_text()}")
        found.append(str(folder / f"{MARKUP}$_{size}$.h5"))
        mpt.run(source, output=found[-1])
    return found


def output(capsys, *args):
    assert main(list(map(str, args))) == 0
    return capsys.readouterr().out


def test_json_table_and_csv(files, capsys, tmp_path):
    values = json.loads(output(capsys, "analyze", files[0], "--json", "--at", "2.2:2.4:3", "--at", "2.5"))
    assert values["temperatures"] == [2.2, 2.3, 2.4, 2.5]
    assert (values["complete"], values["sweeps"], values["sites"]) == (True, 50_000, 64)
    assert "Binder" in output(capsys, "analyze", files[0])
    assert "\n-128.0,0.0," in output(capsys, "analyze", files[0], "--density-of-states")
    table = tmp_path / "table.csv"
    table.write_text(output(capsys, "analyze", files[0], "--csv"))
    ladder = output(capsys, "ladder", "--table", table, "--t-min", 2.1, "--t-max", 2.5, "--count", 4, "--json")
    assert len(json.loads(ladder)["temperatures"]) == 4


@pytest.mark.parametrize(
    "options", ["--at x", "--at 2:3", "--at 2.2:2.3:0", "--at 9", "--discard -1", "--discard nan", "--per-sample"]
)
def test_bad_options_get_one_message(files, capsys, options):
    assert main(["analyze", files[0], *options.split()]) == 2
    captured = capsys.readouterr()
    assert captured.out == "" and len(captured.err.splitlines()) == 1


@pytest.mark.parametrize("command", ["analyze", "compare"])
def test_reports_stand_alone_and_keep_text_as_text(files, capsys, tmp_path, command):
    output(capsys, command, *files[: 1 + (command == "compare")], "--report", tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text(encoding="utf-8")
    assert "<script" not in page and "# &lt;script&gt;" in page
    assert {link[:5] for link in re.findall(r'(?:src|href)="([^"]*)"', page)} == {"data:"}


def test_a_report_never_replaces_a_run_or_an_input(files, tmp_path):
    assert main(["compare", "--report", *files]) == 2
    assert mpt.load(files[0]).complete
    source = write_input(tmp_path / "input.toml", ising())
    assert main(["analyze", files[0], "--report", str(source)]) == 2
    assert source.read_text().startswith("seed")


def test_sizes_cross_near_the_critical_point(files, capsys):
    crossings = json.loads(output(capsys, "compare", *files, "--json"))["crossings"]
    assert [crossing["observable"] for crossing in crossings] == ["binder", "xi_over_length"]
    assert [crossing["temperature"]["mean"] for crossing in crossings] == pytest.approx([2.269] * 2, abs=0.025)


def test_needs_neither_mpi_nor_numba(files):
    code = "import sys, mpt; mpt.load(sys.argv[1]).figures(); assert not {'numba', 'mpi4py'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code, files[0]], check=True, timeout=120)


def test_blas_threads_change_no_bit(files):
    one, two = (mpt_command("analyze", files[1], "--json", env={"OPENBLAS_NUM_THREADS": n}) for n in "12")
    assert one.returncode == 0 and one.stdout == two.stdout
