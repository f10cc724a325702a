"""Vector spins from input to export."""

import numpy as np
import pytest

import mpt
from mpt.cli import main
from tests.models.vector.exact import trimers, vectors
from tests.support import assert_same_run, ising, mpt_command, write_input

LADDER = [0.5, 0.7, 1.0, 1.4, 2.0]


@pytest.mark.mpi
@pytest.mark.parametrize(
    ("model", "run"),
    [
        ({"kind": "xy", "lattice": "triangular", "size": 7}, {"clusters": "wolff", "structure_factor": True}),
        ({"kind": "heisenberg", "lattice": "cubic", "size": 3, "coupling": "gaussian", "samples": 2}, {"copies": 2}),
        ({"kind": "heisenberg", "lattice": "square", "size": 5, "anisotropy": 0.4}, {"method": "simulated-tempering"}),
    ],
)
def test_the_same_bits_on_any_ranks_and_across_a_restart(model, run, tmp_path):
    source = write_input(tmp_path / "in.toml", vectors(ladder=LADDER, run=run | {"sweeps": 1000}, **model))
    mpt.run(source, tmp_path / "whole.h5")
    for ranks, sweeps in (3, 430), (2, 1000):
        done = mpt_command("run", source, "-o", tmp_path / "parts.h5", "-n", ranks, f"--set=run.sweeps={sweeps}")
        assert done.returncode == 0, done.stderr
    assert_same_run(tmp_path / "whole.h5", tmp_path / "parts.h5")


@pytest.mark.parametrize(
    ("model", "energy"),
    [
        ({"kind": "xy", "lattice": "triangular", "size": 6, "coupling": -1.0}, -1.5 * 36),
        ({"kind": "heisenberg", "lattice": "square", "size": 4, "coupling": -1.0, "field": 4.0}, -3 * 16),
        ({"kind": "heisenberg", "lattice": "chain", "size": 6, "coupling": np.diag([1, 1, 2]), "anisotropy": 0.5}, -15),
    ],
)
def test_the_lowest_state_is_polished_and_written_as_extended_xyz(model, energy, tmp_path, capsys):
    result = mpt.run(
        vectors(ladder=np.geomspace(0.1, 1, 8), run={"sweeps": 3000}, start="random", **model), tmp_path / "run.h5"
    )

    def exported(*options):
        assert main(["export", str(tmp_path / "run.h5"), *options]) == 0
        count, head, *rows = capsys.readouterr().out.splitlines()
        spins = np.array([row.split()[4:7] for row in rows], float)
        assert int(count) == len(rows) == result.sites and np.linalg.norm(spins, axis=1) == pytest.approx(1)
        return float(head.split()[0].removeprefix("energy="))

    assert exported("--as-sampled") == pytest.approx(result.lowest_energy)
    assert exported() == pytest.approx(energy, abs=1e-7) and result.lowest_energy > energy + 0.05


def test_a_diluted_sample_grows_into_a_campaign_with_the_same_moves(tmp_path):
    for name, samples, sweeps in ("parts", 1, 200), ("parts", 3, 400), ("whole", 3, 400):
        model = {"lattice": "square", "size": 6, "dilution": 0.3, "samples": samples}
        assert (
            "wolff"
            in mpt.run(vectors("xy", [0.5, 0.8], run={"sweeps": sweeps}, **model), tmp_path / f"{name}.h5").moves
        )
    assert_same_run(tmp_path / "parts.h5", tmp_path / "whole.h5")


@pytest.mark.parametrize(("diagonal", "staggered"), [([1, 1, -1.5], True), ([-0.6, -0.6, 1], False)])
def test_the_strongest_direction_of_a_matrix_names_the_order(diagonal, staggered):
    result = mpt.run(vectors("heisenberg", [0.1], lattice="square", size=4, coupling=np.diag(diagonal)), output=False)
    assert ("staggered_binder" in result.observables) == staggered
    assert result["staggered_magnetization" if staggered else "abs_magnetization"].mean[0] > 0.9


def test_a_continued_run_may_spell_its_field_either_way(tmp_path):
    for field, sweeps in (0.5, 100), ([0, 0, 0.5], 200):
        values = vectors("heisenberg", [1.0], lattice="chain", size=4, field=field, run={"sweeps": sweeps})
        assert mpt.run(values, tmp_path / "run.h5").sweeps == sweeps


@pytest.mark.parametrize(
    ("kind", "model", "words"),
    [
        ("xy", {"anisotropy": 0.1}, r"model\.anisotropy"),
        ("xy", {"field": [0, 0, 1]}, r"model\.field"),
        ("heisenberg", {"field": [0, 1]}, r"model\.field"),
        ("heisenberg", {"coupling": [[1, 0], [0, 1]]}, "3 rows of 3"),
        ("heisenberg", {"coupling": [1.0, [1, 0, 0]]}, "3 rows of 3"),
        ("xy", {"coupling": [[1, 1], [0, 1]]}, r"not symmetric.*model\.cell"),
        ("ising", {"lattice": None, "cell": trimers([[[1, 0], [0, 1]]])}, r"bonds\[0\]\.coupling is a matrix"),
    ],
)
def test_refusals_name_the_key(kind, model, words):
    with pytest.raises(mpt.InputError, match=words):
        mpt.run(vectors(kind, [1.0], **{"lattice": "square", "size": 4} | model), output=False)


def test_ising_spins_have_no_over_relaxation():
    with pytest.raises(mpt.InputError, match=r"run\.overrelaxation"):
        mpt.run(ising(run={"overrelaxation": 2}), output=False)
