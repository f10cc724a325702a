import numpy as np
import pytest

import mpt
from mpt.cli import main
from mpt.lattices.graph import read_graph
from tests.support import ising


def exported(capsys, folder, *arguments):
    assert main(["export", str(folder / "run.h5"), *arguments]) == 0
    path = folder / f"{arguments[0]}.txt"
    path.write_text(capsys.readouterr().out)
    lines = [line[2:].split(" = ") for line in path.read_text().splitlines() if " = " in line]
    return path, dict(lines)


MATRIX = np.triu(np.random.default_rng(1).integers(-3, 4, (9, 9)))


@pytest.mark.parametrize(
    ("model", "sample"),
    [
        ({"size": [2, 5], "coupling": "gaussian", "field": 0.3, "samples": 3}, 2),
        ({"lattice": "honeycomb", "coupling": "bimodal"}, 0),
        ({"lattice": "triangular", "coupling": -1}, 0),
        ({"graph": MATRIX, "sign": 1, "field": 0.5}, 0),
        ({"graph": np.triu(MATRIX, 1), "sign": -1}, 0),
        ({"graph": np.triu(MATRIX, 1), "sign": 1}, 0),
    ],
)
def test_the_exported_state_has_its_energy_in_the_exported_couplings(model, sample, tmp_path, capsys):
    mpt.run(ising(**model), tmp_path / "run.h5")
    state, facts = exported(capsys, tmp_path, "lowest", f"--sample={sample}")
    edges, convention = exported(capsys, tmp_path, "couplings", f"--sample={sample}")
    graph, spins = read_graph(edges), np.loadtxt(state)[:, 1]
    links = spins[graph.edges].prod(1)
    assert int(convention["sign"]) * (graph.weights @ links + graph.fields @ spins) == pytest.approx(
        float(facts["energy"])
    )
    if model.get("sign") == 1 and "field" not in model:
        assert graph.weights[links < 0].sum() == float(facts["cut"])
    else:
        assert "cut" not in facts
    assert facts["complete"] == "true"


def test_a_missing_sample_is_named(tmp_path, capsys):
    mpt.run(ising(), tmp_path / "run.h5")
    assert main(["export", str(tmp_path / "run.h5"), "--sample=3"]) == 2
    assert "sample 3 is not one of 0 to 0" in capsys.readouterr().err
