import pytest

import mpt
from mpt.config import load_input


def limits(**model):
    return load_input({"model": {"size": 8} | model}, needs_run=False).ladder.limits


@pytest.mark.parametrize(
    ("model", "mean_field", "critical"),
    [
        ({"lattice": "square"}, 4, 2.269),
        ({"lattice": "honeycomb", "coupling": -1}, 3, 1.519),
        ({"lattice": "cubic", "size": [8, 8, 1], "boundary": "open"}, 4, 2.269),
        ({"lattice": "cubic", "dilution": 0.2}, 4.8, 3.50),
        ({"lattice": "cubic", "coupling": "bimodal"}, 6**0.5, 1.10),
        ({"lattice": "complete"}, 1, 1),
        ({"lattice": "square", "kind": "xy"}, 2, 0.893),
        ({"lattice": "cubic", "kind": "heisenberg"}, 2, 1.443),
        ({"lattice": "cubic", "kind": "heisenberg", "units": "meV"}, 23.21, 16.75),
        ({"lattice": "fcc", "kind": "heisenberg", "coupling": -1}, 4 / 3, 0.446),
        ({"lattice": "square", "kind": "heisenberg", "anisotropy": 1000}, 4, 2.269),
        ({"lattice": "square", "kind": "xy", "coupling": [[1, 0], [0, 1.000001]]}, 2, 0.893),
    ],
)
def test_the_range_holds_the_transition(model, mean_field, critical):
    low, high = limits(**model)
    assert high == pytest.approx(1.2 * mean_field, rel=0.01)
    assert 0.25 * critical < low < 0.92 * critical


def test_free_spins_have_no_range():
    with pytest.raises(mpt.InputError, match="needs both"):
        limits(lattice="square", coupling=0, field=1)


def test_a_run_needs_no_ladder():
    result = mpt.run({"seed": 1, "model": {"lattice": "square", "size": 8}, "run": {"sweeps": 20_000}}, output=False)
    assert result.warnings == []
    assert 0 < result["heat_capacity"].mean.argmax() < len(result.temperatures) - 1
