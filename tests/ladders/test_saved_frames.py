"""Tables as pandas and R save them, and tables whose columns are not one curve against kelvins."""

import numpy as np
import pytest

from mpt.cli import main
from mpt.errors import InputError
from mpt.ladders.spec import LadderSpec
from mpt.ladders.table import table_curve


def heat_capacities(tmp_path, text, temperatures=(1.5, 2.5, 3.0)):
    (path := tmp_path / "table.txt").write_text(text)
    spec = LadderSpec(t_min=temperatures[0], t_max=temperatures[-1], count=3, heat_capacity=str(path))
    return table_curve(spec, None)[0].heat_capacity(np.array(temperatures))


@pytest.mark.parametrize(
    "text",
    [
        ",T,C (K2CuF4)\n0,1.5,7\n1,2.5,8\n2,3,9\n",
        "T,C\n0,1.5,7\n1,2.5,8\n2,3,9\n",
        "     T  C\n0  1.5  7\n1  2.5  8\n2  3.0  9\n",
        '"","T","C"\n"1",1.5,7\n"2",2.5,8\n"3",3,9\n',
        '"T","C"\n"1",1.5,7\n"2",2.5,8\n"3",3,9\n',
        '"T" "C"\n"1" 1.5 7\n"2" 2.5 8\n"3" 3 9\n',
    ],
)
def test_an_index_is_no_temperature(tmp_path, text):
    assert heat_capacities(tmp_path, text) == pytest.approx([7, 8, 9])


def test_fahrenheit(tmp_path):
    text = "T (°F),Cp\n32,7\n122,8\n212,9\n"
    assert heat_capacities(tmp_path, text, (273.15, 323.15, 373.15)) == pytest.approx([7, 8, 9])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("T\tC\n1\t1.5\t7\n2\t2.5\t8\n3\t3\t9\n", "no header with a name for each"),
        ("beta C\n1 7\n2 8\n3 9\n", "cannot tell"),
        ("T,C (J/mol/K^2)\n1,7\n2,8\n3,9\n", "cannot tell"),
        ("# 1/T Cv\n1 7\n2 8\n3 9\n", "cannot tell"),
        ("T P C\n1 0 1\n2 0 2\n3 0 3\n1 5 1.5\n2 5 2.5\n3 5 3.5\n", "--rows p=0"),
        ("# H=0\n1 1\n2 2\n3 3\n# H=1\n1 2\n2 3\n3 4\n", "one for each H"),
    ],
)
def test_refusals(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        heat_capacities(tmp_path, text)


def test_a_measured_pressure_is_no_setting(tmp_path):
    rows = (f"{t} {p} {2 * t}\n" for t, p in zip(np.linspace(1, 3, 30), [1, 3, 2] * 10, strict=True))
    assert heat_capacities(tmp_path, "T P C\n" + "".join(rows)) == pytest.approx([3, 5, 6])


def test_the_ladder_of_an_input_comes_with_its_graphs_notes(tmp_path, capsys):
    (tmp_path / "graph.txt").write_text("1 2 1\n2 1 1\n")
    model = 'kind = "ising"\ngraph = "graph.txt"\nsign = 1'
    (path := tmp_path / "in.toml").write_text(f"[model]\n{model}\n[ladder]\ntemperatures = [1, 2]\n")
    assert main(["ladder", str(path)]) == 0
    assert "listed in both directions" in capsys.readouterr().err
