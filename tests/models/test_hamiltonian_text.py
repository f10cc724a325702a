"""What a run says of its Hamiltonian."""

import tomllib

import numpy as np
import pytest

import mpt
from mpt.cli import main
from mpt.config import load_input
from tests.support import ising, write_input

DM = [[1, 0.25, 0], [-0.25, 1, 0], [0, 0, 1]]


def text(model):
    spec = load_input(ising() | {"model": model}).resolved(1).model
    return spec.hamiltonian_text(spec.build().definition())


def chain(couplings):
    bonds = [{"from": 0, "to": 0, "offset": [n], "coupling": each} for n, each in enumerate(couplings, 1)]
    return {"cell": {"vectors": [[1]], "sites": [[0]], "bonds": bonds}, "size": 2 * len(bonds) + 1}


@pytest.mark.parametrize(
    ("model", "parts"),
    [
        (
            {"lattice": "square", "size": 6, "coupling": [2, 0, -0.5], "field": 0.3, "units": "meV"},
            ["H = - sum_<ij> J s_i s_j - sum_i h s_i, each bond once\n", "J1 = 2; J3 = -0.5; h = 0.3\n", "meV, T in K"],
        ),
        (
            {"lattice": "cubic", "size": 4, "coupling": "bimodal", "negative_share": 0.2, "dilution": 0.1},
            ["J = 1 or -1 (probabilities 0.8 and 0.2)", "empty with probability 0.1", "Ising", "k_B = 1"],
        ),
        ({"lattice": "complete", "size": 9, "coupling": "gaussian"}, ["sqrt(N) J = Gaussian (mean 0, deviation 1)"]),
        ({"lattice": "complete", "size": 9, "coupling": 3, "units": "meV"}, ["\nN J = 3 between all pairs of N = 9"]),
        (
            {"kind": "xy", "lattice": "chain", "size": 4, "field": -2, "random_field": 0.5, "units": "meV"},
            ["- sum_i h_i.S_i", "h = [-2, 0]", "each component of h_i = Gaussian (mean 0, deviation 0.5)", "XY"],
        ),
        (
            {"kind": "heisenberg", **chain([DM, -3, -3]), "anisotropy": 0.1, "field": [3, 0, 4], "units": "meV"},
            [
                "H = - sum_<ij> S_i.J.S_j - sum_i h.S_i - sum_i D (S_i^z)^2,",
                f"J = {DM} on 1 bond of the cell; J = -3 on 2 bonds",
                "h = [3, 0, 4]; D = 0.1",
            ],
        ),
        (
            {"kind": "heisenberg", **chain([DM, *range(-150, 50)]), "units": "meV"},
            ["201 bonds in the cell, with the isotropic part of J from -150 to 49", "reach 0.25", "with offset [2]"],
        ),
        (
            {"graph": np.array([[0.5, 2, 0], [0, 0, -1], [0, 0, 0]]), "sign": 1, "units": "meV"},
            ["H = sum_<ij> w_ij s_i s_j + sum_i w_ii s_i,", "2 bonds, with w_ij from -1 to 2", "w_ij < 0 is ferro"],
        ),
        (
            {"kind": "xy", "graph": np.array([[0.5, 2], [0, 0.5]]), "sign": -1},
            ["H = - sum_<ij> w_ij S_i.S_j - sum_i w_ii n.S_i,", "1 bond, with w_ij = 2; w_ii = 0.5; n = [1, 0]"],
        ),
        ({"kind": "lennard-jones", "atoms": 13, "radius": 2.5}, ["4 (r^-12 - r^-6)", "13 Lennard-Jones", "2.5"]),
    ],
)
def test_it_has_the_inputs_terms_and_values(model, parts):
    found = text(model)
    assert [part for part in parts if part not in found] == []
    assert found.isascii() and len(lines := found.splitlines()) <= 4 and max(map(len, lines)) <= 110


def test_it_is_shown_before_the_run_and_with_its_results(tmp_path, capsys):
    source, path = write_input(tmp_path / "in.toml", ising(coupling=-1.5)), tmp_path / "run.h5"
    lines, arguments = text(ising(coupling=-1.5)["model"]).splitlines(), ["run", str(source), "-o", str(path)]
    assert main([*arguments, "--dry-run"]) == 0
    dry = capsys.readouterr().out
    assert tomllib.loads(dry)["model"]["coupling"] == -1.5
    assert main(arguments) == 0
    printed, result = capsys.readouterr(), mpt.load(path)
    assert printed.err.splitlines()[:3] == [f"mpt: {line}" for line in lines]
    assert result.to_dict()["hamiltonian"].splitlines() == lines
    result.report(tmp_path / "page.html")
    assert all(lines[1] in shown for shown in (dry, printed.out, (tmp_path / "page.html").read_text()))
