import os
import re
import shutil
from pathlib import Path

import numpy as np
import pytest

import mpt
from mpt.cli import main
from mpt.config import load_input
from mpt.models.spins.table import BOLTZMANN
from mpt.models.vector.polish import energy_of
from tests.models.spins.exchange_files import CUBE, HEXAGONAL, exchange_text
from tests.support import write_input

PUBLISHED = Path(os.environ.get("MPT_TB2J_EXAMPLES", ""))  # a folder with files from mailhexu/TB2J_examples
ONE, HONEYCOMB = [[0, 0, 0]], [[0, 0, 0], [1 / 3, 2 / 3, 0]]
FCC = [[0, 0, 0], [0, 0.5, 0.5], [0.5, 0, 0.5], [0.5, 0.5, 0]]
PLAIN = exchange_text(CUBE, ONE, [5.0, -0.5])


@pytest.fixture
def load(tmp_path):
    def load(text, **model):
        (tmp_path / "exchange.out").write_bytes(text if isinstance(text, bytes) else text.encode())
        return load_input({"model": {"tb2j": tmp_path / "exchange.out", "size": 6} | model}, needs_run=False)

    return load


def twisted(span):
    return np.round(span / 40, 4), np.diag(abs(span) / 20).round(3)


@pytest.mark.parametrize("layout", ["collinear", "old", "new"])
def test_each_bond_counts_twice_and_the_rest_is_named(load, layout):
    given = load(exchange_text(CUBE, ONE, [5.0, -0.5], layout=layout, more=twisted))
    spec, notes = given.model, " ".join(given.notes)
    assert (spec.kind, spec.units, spec.geometry.sites) == ("heisenberg", "meV", 216)
    assert [bond.coupling for bond in spec.cell.bonds] == [10.0] * 3 + [-1.0] * 6
    named = [word in notes for word in ("DMI", "J_ani", "biquadratic", "single-ion")]
    assert named == [layout != "collinear"] * 2 + [layout == "old", layout == "new"]
    assert given.ladder.t_max == pytest.approx(1.2 * (60 - 12) / 3 / BOLTZMANN, rel=0.005)


@pytest.mark.parametrize("layout", ["old", "new"])
def test_the_energy_is_tb2js_sum_over_ordered_pairs(load, layout):
    spec = load(exchange_text(CUBE, ONE, [5.0], layout=layout, more=twisted), size=3, tb2j_terms=["dmi", "j_ani"]).model
    spins = np.random.default_rng(2).normal(size=(3, 3, 3, 3))
    spins /= np.linalg.norm(spins, axis=-1, keepdims=True)
    expected = 0.0
    for step in np.vstack([np.eye(3, dtype=int), -np.eye(3, dtype=int)]):
        others, (dmi, matrix) = np.roll(spins, -step, (0, 1, 2)), twisted(4 * step)
        expected -= 5 * (spins * others).sum() + (spins @ matrix * others).sum() + (np.cross(spins, others) @ dmi).sum()
    model = spec.build()
    found = energy_of(model.sample({}), model.edges(), 27)(spins.reshape(-1, 3))[0]
    assert found * BOLTZMANN == pytest.approx(expected)


def test_a_cutoff(load):
    given = load(PLAIN, tb2j_cutoff=4)
    assert len(given.model.cell.bonds) == 3
    assert "left out 6 bonds beyond 4 Å, with J_iso up to 0.5 meV" in given.notes[1]


@pytest.mark.parametrize(
    "saved",
    [
        PLAIN.replace("\n", "\r\n").encode("utf-8-sig"),
        PLAIN.encode("utf-16"),
        PLAIN.replace("\n", "\n\n").strip(),
        re.sub(r" +-(?=\d)", "-", PLAIN),
        re.sub(r" +", "\t", PLAIN).replace("Cell\t", "Cell "),
    ],
    ids=["windows", "utf-16", "blank lines", "run together", "tabs"],
)
def test_files_as_people_save_them(load, saved):
    assert load(saved).model.cell == load(PLAIN).model.cell


def test_a_file_cut_off_anywhere_is_refused_or_has_whole_shells(load):
    whole = load(PLAIN).model.cell.bonds
    for end in range(1, len(PLAIN), 13):
        try:
            bonds = load(PLAIN[:end]).model.cell.bonds
        except mpt.InputError as error:
            assert re.search(r"exchange\.out, line \d+: ", str(error))
        else:
            assert bonds in (whole, whole[:3])


@pytest.mark.parametrize(
    ("text", "model", "message"),
    [
        (re.sub(r"-+\n.*\(  1,   0,   0\).*\n.*\n", "", PLAIN), {}, r"line 22: this bond has no reverse"),
        (PLAIN.replace("J_iso:  5.0000", "J_iso:  6.0000", 1), {}, "line 23: J_iso differs from the 5.0 on line 22"),
        (PLAIN.replace(" 5.0000 ", " nan ", 1), {}, "line 22: expected a bond's"),
        (PLAIN.replace(" 4.000 ", " 4.400 ", 1), {}, "line 22: the vector or distance disagrees"),
        (PLAIN + PLAIN, {}, "must hold one calculation"),
        (PLAIN + PLAIN[PLAIN.index("---") :], {}, "also on line 22"),
        (PLAIN, {"tb2j_terms": ["dmi"]}, "has no DMI"),
        (PLAIN, {"tb2j_terms": ["dmi"], "kind": "xy"}, "needs model.kind = 'heisenberg'"),
        (PLAIN, {"tb2j_cutoff": 3}, "the shortest is 4.0 Å"),
        (PLAIN, {"lattice": "cubic"}, "replaces model.lattice"),
        (PLAIN, {"size": 1}, "too small.*model.size = 3 would do"),
        (exchange_text(CUBE, ONE, [-5.0]), {"size": 5}, r"q = \[0.5, 0.5, 0.5\].*multiples of \[2, 2, 2\]"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "",
)
def test_refusals(load, text, model, message):
    with pytest.raises(mpt.InputError, match=message):
        load(text, **model)


def test_layers_that_a_cutoff_parts_are_pointed_out(load):
    text = exchange_text(HEXAGONAL, [[0, 0, 0], [0, 0, 0.25]], [3.0, -0.2])
    assert ["separate pieces" in " ".join(load(text, tb2j_cutoff=cutoff).notes) for cutoff in (4, 5)] == [True, False]


def test_a_small_lattice_is_told_what_would_do(load):
    notes = load(exchange_text(CUBE, ONE, [5, 1, 1, 1]), size=4).notes
    assert "model.size = 5, or model.tb2j_cutoff = 6.928," in notes[1]


@pytest.mark.parametrize("size", [6, [6, 6], [1, 6, 6]])
def test_a_layer_has_two_axes_wherever_its_vacuum_is(load, size):
    text = exchange_text(np.roll(HEXAGONAL, 1, 0), np.roll(HONEYCOMB, 1, 1), [-3.0, 0.1], noise=1e-3)
    model = load(text, size=size).model.build()
    assert model.spec.geometry.shape == (6, 6, 2)
    assert "staggered_magnetization" in model.system.observables


def test_a_bilayer_keeps_the_axis_that_tells_its_planes_apart(load):
    spec = load(exchange_text(HEXAGONAL, [[0, 0, 0], [0, 0, 0.25]], [3.0, -0.2])).model
    assert (spec.lengths, spec.order_vector, spec.resized(4).lengths) == ((6, 6, 1), (0, 0, 2), (4, 4, 1))


@pytest.mark.parametrize(
    ("vectors", "sites", "shells", "length", "waves"),
    [
        (np.diag([4, 4, 20]), ONE, [1.0, -1.0], 0.5, 2),  # stripes
        (HEXAGONAL, ONE, [-1.0], 2 / 3, 2),  # 120°
        (CUBE, FCC, [-1.0, 0.3], 1.0, 3),  # type I, outside the first zone
        (CUBE, FCC, [-0.3, -1.0], 0.75**0.5, 4),  # type II
        (CUBE, ONE, [-1.0, 0.2], None, 0),
    ],
)
def test_the_order_and_its_partners_are_found_through_noise(load, vectors, sites, shells, length, waves):
    small, large = (load(exchange_text(vectors, sites, shells, noise=5e-4), size=size) for size in (6, 12))
    assert (small.model.order_vector, small.ladder) == (large.model.order_vector, large.ladder)
    assert len(small.model.order_vectors) == waves
    if length:
        cartesian = np.linalg.solve(small.model.cell.vectors, small.model.order_vector)
        assert 4 * np.linalg.norm(cartesian) == pytest.approx(length, rel=1e-3)


def test_a_spiral_takes_the_best_wave_that_fits(load):
    given = load(exchange_text(np.diag([4, 30, 30]), ONE, [1.0, -0.25 / np.cos(2 * np.pi * 0.11)]), size=100)
    assert abs(given.model.order_vector[0]) == pytest.approx(0.11)
    assert "spiral" in given.notes[-2]


def test_a_run_holds_the_whole_model(tmp_path, capsys):
    (first := tmp_path / "first").mkdir()
    (first / "exchange.out").write_text(PLAIN)
    ladder, run = {"method": "geometric", "count": 3}, {"sweeps": 100, "warmup": 100}
    write_input(
        first / "in.toml", {"seed": 1, "model": {"tb2j": "exchange.out", "size": 4}, "ladder": ladder, "run": run}
    )
    assert main(["run", str(first / "in.toml"), "-o", str(first / "run.h5")]) == 0
    assert "mean-field T_c is 186" in capsys.readouterr().err
    moved = Path(shutil.move(first, tmp_path / "moved"))
    file, output, again = moved / "exchange.out", str(moved / "run.h5"), ["run", str(moved / "in.toml"), "-o"]
    assert main([*again, output, "--set", "run.sweeps=200"]) == 0
    assert main([*again, str(file), "--overwrite"]) == 2
    assert file.read_text() == PLAIN
    capsys.readouterr()
    file.write_text(PLAIN.replace("-0.5000", "-0.6000"))
    assert main([*again, output]) == 2
    assert re.search(r"model.tb2j is 9 bonds with the checksum \w+ there and 9 bonds", capsys.readouterr().err)
    file.unlink()
    assert mpt.load(output).sweeps == 200


@pytest.mark.parametrize(
    ("name", "size", "temperatures", "energies", "errors"),
    [
        ("iron", 10, [600, 1200], [-211.70, -144.18], [0.09, 0.13]),
        ("srmno3", 8, [100, 400], [-29.105, -7.215], [0.014, 0.005]),
    ],
)
def test_published_files_match_plain_metropolis(name, size, temperatures, energies, errors):
    if not (path := PUBLISHED / f"tb2j-{name}.out").exists():
        pytest.skip("needs TB2J's own examples")
    model, run = {"tb2j": path, "size": size}, {"sweeps": 8000, "warmup": 1000, "sweeps_per_round": 2}
    found = mpt.run({"seed": 1, "model": model, "ladder": {"temperatures": temperatures}, "run": run}, output=False)[
        "energy"
    ]
    assert (abs(found.mean - energies) < 4 * np.hypot(found.error, errors)).all()
