"""Cached code and fingerprints must follow everything that a model's code depends on."""

import numba
import numpy as np
import pytest
from numba.core import event

import mpt
from mpt.models.user.code import Code
from tests.models.user.own import load_model, springs, values_after

HELPERS = """
import numpy as np
from numba import njit, vectorize
from numba.extending import overload, register_jitable

NUMBER = 1.0
TABLE = np.array([2.0])
UNUSED = 0.0

@register_jitable
def plain(): return 3.0

def stub(): pass

@overload(stub)
def implementation(): return lambda: 4.0

@vectorize
def lanewise(x): return 5.0 * x

def make(value):
    return njit(lambda: value)

closed = make(6.0)

@njit
def inner(default=7.0): return NUMBER + TABLE[0] + default

@njit(fastmath=False)
def total(): return inner() + plain() + stub() + lanewise(1.0) + closed() + 8.0
"""
USES_HELPERS = {"import math": "import helpers", "return x[0]": "return helpers.total()"}


def with_helpers(folder, old="", new=""):
    (folder / "helpers.py").write_text(HELPERS.replace(old, new))
    return springs(folder, USES_HELPERS, ["first"])


def hashes(model):
    return Code(model.model, []).compiled[0], model.system.fingerprint


@pytest.mark.parametrize("old", [*(f"{n}.0" for n in range(1, 9)), "False"])
def test_any_edit_to_a_helper_changes_both_hashes(tmp_path, old):
    before, after = hashes(with_helpers(tmp_path)), hashes(with_helpers(tmp_path, old, "True"))
    assert before[0] != after[0]
    assert before[1] != after[1]
    assert hashes(with_helpers(tmp_path, "UNUSED = 0", "UNUSED = 9")) == before


def test_an_edited_helper_gives_the_new_physics(tmp_path):
    assert values_after(with_helpers(tmp_path))[0, 1] == 36
    assert values_after(with_helpers(tmp_path, "NUMBER = 1.0", "NUMBER = 2.0"))[0, 1] == 37


def test_the_fingerprint_follows_source_and_values_but_not_the_folder(tmp_path):
    (moved := tmp_path / "moved").mkdir()
    same = springs(tmp_path).system.fingerprint
    assert springs(moved).system.fingerprint == same
    assert springs(moved, {"-3.0": "-2.0"}).system.fingerprint != same
    assert springs(moved, stiffness=2).system.fingerprint != same


def test_new_values_need_no_compiling_nor_does_the_system(tmp_path):
    soft = values_after(springs(tmp_path, compiled=["energy"]), sweeps=0)
    with event.install_recorder("numba:compile") as compiled:
        springs(tmp_path, compiled=["energy", "sweep", "first"])
        stiff = values_after(springs(tmp_path, compiled=["energy"], stiffness=2), sweeps=0)
    assert not compiled.buffer
    assert np.array_equal(stiff[:, 0], 2 * soft[:, 0])


def test_a_notebooks_changed_global_is_seen_by_a_helper_that_numba_has_frozen():
    cell = """
@numba.njit
def field(): return FIELD

class Cell(mpt.Model):
    sites = 1
    def initial(self, rng): return np.zeros(1)
    def sweep(self, x, beta, rng): return 0.0
    @numba.njit
    def energy(self, x): return field()
"""
    notebook = {"numba": numba, "mpt": mpt, "np": np, "FIELD": 1.0, "__name__": "__main__"}
    exec(compile(cell, "<cell>", "exec"), notebook)
    assert notebook["field"]() == 1
    model = notebook["Cell"]()
    assert values_after(load_model(model))[0, 0] == 1
    notebook["FIELD"] = 2.0
    assert values_after(load_model(model))[0, 0] == 2
