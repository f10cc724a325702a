import gc

import numpy as np
import pytest
from scipy import stats

from mpt.kernels.cache import inline
from mpt.kernels.random import draw, keyed, load_state, sfc, to_uniform, xoshiro
from mpt.kernels.step import Step, call, python_step
from mpt.kernels.vector import store


@inline
def _draw_both_ways(_, streams, columns, scalars, vectors):
    state = load_state(columns, 0, 8)
    for index in range(len(scalars)):
        bits, state = xoshiro(state)
        store(vectors, 8 * index, bits)
        scalars[index] = draw(streams, 0)


def test_xoshiro_gives_its_known_sequence_in_scalars_and_lanes():
    streams = np.arange(1, 33, dtype=np.uint64).reshape(8, 4)
    scalars, vectors = np.zeros(4, np.uint64), np.zeros((4, 8), np.uint64)
    Step(_draw_both_ways, streams=streams, columns=streams.T.copy(), scalars=scalars, vectors=vectors)()
    assert scalars.tolist() == vectors[:, 0].tolist() == [41943041, 58720359, 3588806011781223, 3591011842654386]


@inline
def _draw_sfc(_, columns, vectors):
    state = load_state(columns, 0, 8)
    for index in range(len(vectors)):
        bits, state = sfc(state)
        store(vectors, 8 * index, bits)


def test_each_lane_of_sfc_is_numpys_generator():
    theirs, vectors = [np.random.SFC64(seed) for seed in range(8)], np.zeros((1000, 8), np.uint64)
    Step(_draw_sfc, columns=np.stack([each.state["state"]["state"] for each in theirs], 1), vectors=vectors)()
    np.testing.assert_array_equal(vectors.T, [each.random_raw(1000) for each in theirs])


@inline
def _fill(_, key, table):
    for row in range(table.shape[0]):
        for column in range(table.shape[1]):
            table[row, column] = to_uniform(keyed(keyed(key, row), column))


def test_keyed_numbers_are_uniform_and_unrelated_between_rounds_and_rungs():
    table = np.zeros((20_000, 8))
    Step(_fill, key=np.uint64(0), table=table)()
    assert stats.kstest(table.ravel(), "uniform").pvalue > 1e-3
    correlations = np.corrcoef(np.hstack([table[1:], table[:-1]]).T) - np.eye(16)
    assert np.abs(correlations).max() < 4.5 / np.sqrt(len(table))


@inline
def _relay(argument, handle):
    call(handle, argument + 1)


def test_an_exception_passes_through_compiled_code():
    outer = Step(_relay, handle=python_step(lambda number: {}[number]))
    gc.collect()  # only the outer step holds the inner one
    with pytest.raises(KeyError, match="8"):
        outer(7)


def test_data_is_bound_by_name():
    with pytest.raises(TypeError, match="_fill takes key, table, not key, tabel"):
        Step(_fill, key=np.uint64(0), tabel=np.zeros((1, 1)))
