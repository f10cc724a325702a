import json

import pytest

from mpt.cli import main


@pytest.fixture
def chain(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def chain(arguments, status=0):
        assert main(["chain", *arguments.split()]) == status
        printed = capsys.readouterr()
        return printed.err if status else json.loads(printed.out) if "--json" in arguments else printed.out

    return chain


def test_the_chain_of_the_lecture(chain):
    result = chain("v-shaped --sites 8 --json")
    assert (result["states"], result["mixing_time"]) == (16, 18)
    assert result["conductance"] == pytest.approx(0.078125)
    assert (result["global_balance"], result["detailed_balance"]) == (True, False)
    assert "(α=0 x=1) to (α=0 x=4), (α=1 x=1) to (α=1 x=4)" in chain("v-shaped --sites 8")


def test_bounds_are_labelled(chain, tmp_path):
    result = chain("v-shaped --sites 16 --lifted --json")
    assert (result["conductance"], result["mixing_time"]) == (None, 17)
    assert 0 < result["conductance_bounds"][0] < result["conductance_bounds"][1]
    assert max(result["eigenvalues"]["imag"]) > 0.1
    assert "bounds" in chain("v-shaped --sites 16 --lifted --plot p.svg")
    assert "≤ Φ ≤" in (tmp_path / "p.svg").read_text()


def test_a_file_with_a_start_and_a_target(chain, tmp_path):
    (tmp_path / "p.txt").write_text("0.9 0.1\n0.3 0.7\n")
    (tmp_path / "right.txt").write_text("3 1\n")
    (tmp_path / "wrong.txt").write_text("1\n3\n")
    result = chain("p.txt --start 1 --target right.txt --json")
    assert (result["mixing_time"], result["global_balance"]) == (3, True)
    assert chain("p.txt --target wrong.txt --json")["global_balance"] is False


@pytest.mark.parametrize(("text", "note"), [("0 1\n1 0", "periodic"), ("1 0\n0 1", "reducible")])
def test_a_chain_that_never_mixes_is_explained(chain, tmp_path, text, note):
    (tmp_path / "p.txt").write_text(text)
    assert f"Note: the chain is {note}" in chain("p.txt --plot p.svg")
    assert chain("p.txt --json")["mixing_time"] is None


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("v-shaped", "needs --sites"),
        ("v-shaped --sites 7", "must be even"),
        ("v-shaped --sites 1000000000000", "limit"),
        ("v-shaped --sites 8 --p-copy 2", "p_copy must be a probability"),
        ("v-shaped --sites 8 --p-lift 0.1", "only to a lifted chain"),
        ("v-shaped --sites 8 --alone --p-copy 0.1", "--p-copy does not apply"),
        ("v-shaped --sites 8 --start 16", "from 0 to 15"),
        ("v-shaped --sites 8 --plot p.doc", "p.doc"),
        ("missing.npy", "missing.npy: No such file"),
        ("p.txt --lifted", "--lifted does not apply"),
    ],
)
def test_bad_arguments(chain, arguments, message):
    assert message in chain(arguments, status=2)
