import re

import numpy as np
import pytest

from mpt import InputError
from mpt.config import load_input, parse_input
from tests.support import ising, write_input

RANGE = ising(ladder={"t_min": 1, "t_max": 3})


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("model.sise=4", "unknown key model.sise; did you mean 'size'?"),
        ("model.lattice=sqare", "did you mean 'square'?"),
        ("model.kind=isign", "did you mean 'ising'?"),
        ("sweeps=5", "unknown key sweeps; it belongs under [run]"),
        ("run.seed=5", "unknown key run.seed; it belongs at the top"),
        ("model.sweeps=5", "unknown key model.sweeps; it belongs under [run]"),
        ("ladder.t_min=nan", "ladder.t_min must be finite"),
        ("ladder.t_min=-1", "ladder.t_min must be positive"),
        ("ladder.t_min=3", "must be below ladder.t_max"),
        ("ladder.pilot_sweeps=10", "ladder.pilot_sweeps = 10: expected int >= 1000"),
        ("ladder.value_column=0", "ladder.value_column = 0: expected int >= 1"),
        ("ladder.scale=0", "ladder.scale = 0: expected float > 0"),
        ("ladder.kinetic_dof=-1", "ladder.kinetic_dof = -1: expected float >= 0"),
        ("model.size=1", "model.size must be at least 2"),
        ("model.size=[4,4,4]", "model.size needs 2"),
        ("model.size=100000", "the limit is 268,435,456"),
        ("model.size=4.5", "model.size = 4.5"),
        ("model.coupling=1e200", "model.coupling"),
        ("model.field=-1e200", "model.field"),
        ("model.samples=4", "model.samples needs disorder"),
        ("model.graph=a.txt", "model.graph replaces model.lattice"),
        ("run.sweeps=0", "run.sweeps = 0"),
        ("run.sweeps=true", "run.sweeps = True"),
        ("run.walkers=3", "run.walkers needs"),
        ("seed=-1", "seed = -1"),
        ("run", "expected KEY=VALUE"),
    ],
)
def test_a_bad_value_is_named_with_its_file(override, message, tmp_path):
    path = write_input(tmp_path / "in.toml", RANGE)
    with pytest.raises(InputError, match=f"in.toml: .*{re.escape(message)}"):
        load_input(path, [override])


def test_a_syntax_error_names_its_line(tmp_path):
    (tmp_path / "in.toml").write_text("seed = 1\n[ladder]\nt_min = 0,1\n")
    with pytest.raises(InputError, match=r"in\.toml: .*line 3"):
        load_input(tmp_path / "in.toml")


@pytest.mark.parametrize(
    "resave",
    [
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.encode("utf-16"),
        lambda text: f"# été\n{text}".replace("\n", "\r\n\r\n").encode("latin-1"),
        lambda text: text.upper().encode(),
        lambda text: text.replace("2000", "2e3").encode(),
    ],
)
def test_an_input_saved_another_way_means_the_same(resave, tmp_path):
    clean = write_input(tmp_path / "clean.toml", RANGE)
    (tmp_path / "other.toml").write_bytes(resave(clean.read_text()))
    assert load_input(tmp_path / "other.toml").to_dict() == load_input(clean).to_dict()


def test_a_dict_may_hold_numpy_values_and_survives_storing():
    values = ising(size=np.int64(6), coupling="bimodal", seed=None) | {"ladder": {"temperatures": np.arange(1, 4)}}
    resolved = load_input(values).resolved(7)
    assert (resolved.seed, resolved.model.disorder_seed, resolved.ladder.temperatures) == (7, 7, (1, 2, 3))
    assert parse_input(resolved.to_dict()) == resolved
    assert "disorder_seed" not in values["model"]


def test_paths_are_relative_to_the_input(tmp_path):
    path = write_input(tmp_path / "in.toml", ising(graph="edges.txt", sign=1))
    assert load_input(path).model.graph == str(tmp_path / "edges.txt")


def test_a_tilde_that_names_no_user_is_part_of_the_name(tmp_path):
    path = write_input(tmp_path / "in.toml", ising(graph="~edges.txt", sign=1))
    assert load_input(path).model.graph == str(tmp_path / "~edges.txt")


def test_single_moves_need_a_pair_of_rungs():
    with pytest.raises(InputError, match="at least two temperatures"):
        load_input(ising(ladder=[2.0], run={"protocol": "sabo2008", "exchange": "random-pair"}))
