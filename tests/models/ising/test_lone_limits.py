"""Running fields against lanes, on the inputs that strain their tables and their number types."""

import numpy as np
import pytest

from mpt.models.ising import general
from mpt.models.ising.spec import IsingSpec

HUGE = 1e10 * np.triu(np.random.default_rng(1).normal(size=(40, 40)), 1)
CASES = {
    "double bonds in a matrix": ({"lattice": "cubic", "size": [2, 6, 6], "coupling": [-1.0, -0.5]}, 2.0),
    "random double bonds": ({"lattice": "cubic", "size": [4, 4, 5], "coupling": ["gaussian"] * 4}, 2.5),
    "costs past single precision": ({"graph": HUGE, "sign": 1}, 1e-29),
    "small fields alone": ({"lattice": "complete", "size": 100, "coupling": 0.0, "field": 0.001}, 0.01),
    "fields whose sum rounds down": ({"lattice": "complete", "size": 100, "coupling": 0.0, "field": 0.01}, 1e-4),
}


@pytest.mark.parametrize("case", CASES)
def test_running_fields_give_the_bits_of_lanes(case, monkeypatch):
    (table, temperature), found = CASES[case], []
    model = IsingSpec.from_table(table).resolved(1).build()
    for in_lanes in 0, 1:
        monkeypatch.setattr(general, "replicas_in_lanes", lambda *_, count=in_lanes: count)
        replicas = model.replicas([np.random.SeedSequence(1)], model.disorder(0), np.array([temperature]), np.arange(1))
        batch = model.batch(replicas)
        batch.local(100)
        batch.measure(1)
        found.append([replicas.values, batch.state(0)])
    np.testing.assert_equal(*found)
