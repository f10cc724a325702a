"""The recipes of docs/architecture.md, each with a toy: a model, a move, a lattice and a method."""

import subprocess
import sys
from typing import Literal

import numpy as np
import pytest

import mpt
from mpt.kernels.cache import inline
from mpt.kernels.random import keyed
from mpt.kernels.step import Step, python_step
from mpt.kernels.stream import Stream
from mpt.models.base import Move
from mpt.models.ising import exact
from mpt.models.ising.batch import MOVES
from mpt.models.model import ModelSpec
from mpt.models.registry import MODELS
from mpt.models.user.batched import Batched
from mpt.tempering.arrival import arrive
from mpt.tempering.methods import METHODS, Method
from mpt.tempering.rule import swaps
from mpt.tempering.saved import Group, Held, Spread
from tests.sampling import Enumeration, bonds_of
from tests.support import arrays, assert_agrees, assert_same_run, ising


def restarted(values, folder):
    """The arrays of a run that was made in two parts, and equals one made in one go."""
    mpt.run(values | {"run": values["run"] | {"sweeps": 730}}, folder / "parts.h5")
    mpt.run(values, folder / "parts.h5")
    mpt.run(values, folder / "whole.h5")
    assert_same_run(folder / "parts.h5", folder / "whole.h5")
    return arrays(folder / "parts.h5")


class TwoLevels(mpt.Model):
    def __init__(self, count, gap):
        self.sites, self.gap = count, gap

    def initial(self, rng):
        return np.zeros(self.sites)

    def energy(self, excited):
        return self.gap * excited.sum()

    def sweep(self, excited, beta, rng):
        before = self.energy(excited)
        excited[:] = [rng.random() * (1 + np.exp(beta * self.gap)) < 1 for _ in excited]
        return self.energy(excited) - before


class TwoLevelsSpec(ModelSpec, frozen=True, kw_only=True):
    kind: Literal["two-levels"]
    count: int
    gap: float = 1.0

    def build(self, kept=None):
        return Batched(self, TwoLevels(self.count, self.gap), kernel=("two-levels", 1))


def test_a_model(monkeypatch, tmp_path):
    monkeypatch.setitem(MODELS, "two-levels", TwoLevelsSpec)
    values = ising(run={"sweeps_per_round": 1}) | {"model": {"kind": "two-levels", "count": 4, "gap": 2}}
    result = mpt.run(values, tmp_path / "run.h5")
    assert_agrees(result["energy"], 2 / (1 + np.exp(2 / result.temperatures)))
    with pytest.raises(mpt.InputError, match=r"model\.gapp; did you mean 'gap'"):
        mpt.run(values, output=False, overrides=["model.gapp=1"])


def turn_over(kernel, replicas):
    """Without a field, flipping every spin costs nothing. Do so half the time."""
    words, row = np.zeros((len(replicas.seeds), 4), np.uint64), np.zeros(kernel.words, np.uint64)
    read, write = (kernel.copier(row, 0, 0, outward) for outward in (True, False))

    def step(now):
        for replica, own in enumerate(words):
            if Stream(own).random() < 0.5:
                read(replica)
                row[:] = kernel.to_row(1 - kernel.to_bits(row))
                write(replica)

    return Move(python_step(step), lambda replica: [words[replica]])


def test_a_move(monkeypatch, tmp_path):
    values = ising(size=8, ladder=[1.0, 1.5], run={"sweeps": 10_000, "snapshots": 50})

    def shares_up():
        return (mpt.run(values, output=False).runs[0].first.snapshots["spins"].sum((2, 3)) > 0).mean()

    assert shares_up() in (0, 1)
    monkeypatch.setitem(MOVES, "turn-over", turn_over)
    assert 0.3 < shares_up() < 0.7
    result = mpt.run(values, output=False)
    assert_agrees(result["energy"], exact.square((8, 8), 1.0).energy(result.temperatures) / 64)
    saved = restarted(ising(size=8, ladder=[1.0, 1.5]), tmp_path)
    assert len(np.unique(saved["streams_turn-over"])) == 2 * 4


def test_a_lattice(pytestconfig):
    """In a new process, since the input's choices are read from the table on import."""
    script = """
from mpt.lattices.cells import CELLS, Cell
CELLS["rails"] = [Cell([(1,)], [(0,), (0,)], [(0, 1, (0,)), (0, 0, (1,)), (1, 1, (1,))])]
from tests.test_extending import check_rails
check_rails()
"""
    subprocess.run([sys.executable, "-c", script], cwd=pytestconfig.rootpath, check=True, timeout=180)


def check_rails():
    result = mpt.run(ising(lattice="rails", size=5, run={"sweeps": 50_000}), output=False)
    ring = bonds_of("chain", [5])[0]
    bonds = np.concatenate([ring, ring + 5, [(site, site + 5) for site in range(5)]])
    assert_agrees(result["energy"], Enumeration(10, bonds, 1, 0, result.temperatures).means()["energy"] / 10)


@inline
def swap_upwards(now, walk, turns):
    """The pairs take turns, one a round. `turns` counts the rounds."""
    pair = turns[0] % len(walk.counts.attempts)
    lower, upper = np.argmax(walk.journeys.rung == pair), np.argmax(walk.journeys.rung == pair + 1)
    turns[0] += 1
    walk.counts.attempts[pair] += 1
    if swaps(walk.places, pair, walk.values[lower, 0], walk.values[upper, 0], keyed(walk.keys[0], now)):
        walk.counts.accepts[pair] += 1
        arrive(walk, lower, pair + 1, now)
        arrive(walk, upper, pair, now)


class InTurn(Method):
    ARRAYS = Group("in_turn_", Spread.COPY, {"turns": ""})
    one_rank = True

    def __init__(self, engine):
        turns = np.zeros(1, np.int64)
        self.exchange = Step(swap_upwards, walk=engine.walk, turns=turns)
        self.holds = [Held(self.ARRAYS, {"turns": turns})]


def test_a_method(monkeypatch, tmp_path):
    monkeypatch.setitem(METHODS, "in-turn", InTurn)
    result = mpt.run(ising(run={"method": "in-turn", "sweeps": 50_000}), output=False)
    assert_agrees(result["energy"], exact.square((4, 4), 1.0).energy(result.temperatures) / 16)
    assert result.exchange.round_trips > 100
    assert restarted(ising(run={"method": "in-turn"}), tmp_path)["in_turn_turns"] == (200 + 2000) // 10
