import numpy as np
import pytest

from mpt.errors import InputError, RunError
from tests.models.user.own import load_model, springs, values_after, write_springs


def test_parameters_take_any_case_and_their_declared_types(tmp_path):
    model = springs(tmp_path, COUNT=4.0, Stiffness=2).model
    assert (repr(model.sites), repr(model.stiffness)) == ("4", "2.0")


def test_a_dataclass_is_a_model(tmp_path):
    edits = {
        "class Springs": "from dataclasses import dataclass\n@dataclass(frozen=True)\nclass Springs",
        "def __init__(self, count: int = 3, stiffness=1.0):": "sites: int = 3\n    stiffness: float = 1.0",
        "self.sites, self.stiffness = count, stiffness": "",
    }
    expected = values_after(springs(tmp_path, count=5))
    assert np.array_equal(values_after(springs(tmp_path, edits, sites=5)), expected)


@pytest.mark.parametrize(
    ("edits", "parameters", "message"),
    [
        ({}, {"stifness": 1}, "unknown key model.stifness; did you mean 'stiffness'"),
        ({}, {"count": 2.5}, "model.count = 2.5: expected int"),
        ({}, {"stiffness": "hard"}, "model.stiffness = 'hard': expected float"),
        ({"count: int = 3": "count"}, {}, "model.count is required by Springs"),
        ({"class Springs": "class Spring"}, {}, "no class 'Springs'; did you mean 'Spring'"),
        ({"(mpt.Model)": ""}, {}, "Springs is not a subclass of mpt.Model"),
        ({}, {"count": 0}, "must set self.sites"),
        ({"def energy": "def energie"}, {}, r"needs a method energy\(self, state\)"),
        ({"beta, rng)": "beta, rng, step)"}, {}, "`step` goes with a step_size"),
        ({'["first"]': '["second"]'}, {}, r"needs a method second\(self, state\)"),
        ({'["first"]': '["energy"]'}, {}, "which mpt works out itself"),
        ({'["first"]': '["temperature"]'}, {}, "already a column"),
        ({'["first"]': '["first", "first_error"]'}, {}, "already a column"),
        ({'["first"]': '{"first": -1}'}, {}, "needs observables like"),
        ({"observables =": "disorder = 1; observables ="}, {}, r"needs a method disorder\(self, rng\)"),
        ({"import math": "import maths"}, {}, r"line 2: ModuleNotFoundError.*\n    import maths$"),
        ({"import math": "import math as"}, {}, r"line 2: SyntaxError.*\n    import math as$"),
        ({"import math": "raise SystemExit(3)"}, {}, "line 2: SystemExit: 3"),
        ({"= count,": "= 1 // 0,"}, {}, "line 11: ZeroDivisionError"),
    ],
)
def test_mistakes_are_named_on_loading(tmp_path, edits, parameters, message):
    with pytest.raises(InputError, match=message):
        springs(tmp_path, edits, **parameters)


@pytest.mark.parametrize("compiled", [(), ["sweep"]])
def test_indexing_a_state_by_name_gets_the_cure(tmp_path, compiled):
    edits = {"rng.normal(size=self.sites)": "{'x': np.zeros(3)}", "change = 0.0": "change = x['x'][0]"}
    with pytest.raises((InputError, RunError), match=r"line 25: .*write state\.x"):
        values_after(springs(tmp_path, edits, compiled))


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(InputError, match=r"absent\.py: No such file"):
        load_model(f"{tmp_path}/absent.py:Model")


def test_an_instance_is_used_as_it_is(tmp_path):
    model = springs(tmp_path).model
    assert load_model(model).model is model
    with pytest.raises(InputError, match=r"model\.count can't apply"):
        load_model(model, count=2)
    with pytest.raises(InputError, match="an instance of mpt"):
        load_model(type(model))


def test_a_file_saved_on_windows_is_the_same_model(tmp_path):
    kind, path = write_springs(tmp_path), tmp_path / "springs.py"
    expected = load_model(kind).system
    path.write_bytes(path.read_text().replace("\n", "\r\n").encode("utf-8-sig"))
    assert load_model(kind).system == expected


def test_each_model_imports_its_own_neighbours(tmp_path):
    edits = {"import math": "import constants", "count, stiffness\n": "count, constants.K\n"}
    for value in 2, 3:
        folder = tmp_path / str(value)
        folder.mkdir()
        (folder / "constants.py").write_text(f"K = {value}")
        assert springs(folder, edits).model.stiffness == value
