import numba
import numpy as np
import pytest
from scipy import stats

from mpt.kernels import stream
from mpt.kernels.stream import Stream


def draws(rng, count, span):
    table = np.empty((6, count))
    for i in range(count):
        table[0, i], table[1, i] = rng.random(), rng.uniform(-1.0, 3.0)
        table[2, i], table[3, i] = rng.normal(1.0, scale=2.0), rng.exponential()
        table[4, i], table[5, i] = rng.integers(span), rng.integers(-2, 3)
    return table


compiled = numba.njit(draws)


def test_python_and_compiled_code_draw_the_same_numbers():
    first, second = Stream.seeded(1), Stream.seeded(1)
    assert np.array_equal(draws(first, 5000, 7), compiled(second, 5000, 7))
    assert np.array_equal(first.words, second.words)


def test_each_distribution_is_right_out_into_its_tails():
    # Multiplying without rejection would make multiples of 3 too rare in this span.
    span, count = 3 * 2**61, 2_000_000
    table = compiled(Stream.seeded(2), count, span)
    laws = stats.uniform(), stats.uniform(-1, 4), stats.norm(1, 2), stats.expon(), stats.uniform(0, span)
    tail = np.geomspace(5e-6, 0.01, 12)
    edges = np.concatenate([[0], tail, np.linspace(0.02, 0.98, 200), 1 - tail[::-1], [1]])
    for values, law in zip(table, laws, strict=False):
        assert stats.chisquare(np.histogram(values, law.ppf(edges))[0], count * np.diff(edges)).pvalue > 1e-3
    values, counts = np.unique(table[5], return_counts=True)
    assert values.tolist() == [-2, -1, 0, 1, 2]
    assert stats.chisquare(counts).pvalue > 1e-3
    rng = Stream.seeded(3)
    assert stats.chisquare(np.bincount([rng.integers(span) % 3 for _ in range(9000)])).pvalue > 1e-3


@pytest.mark.parametrize("name", ["NORMAL", "EXPONENTIAL"])
def test_the_ziggurats_layers_have_equal_areas(name):
    edges, floors = getattr(stream, f"_{name}_EDGES"), getattr(stream, f"_{name}_FLOORS")
    np.testing.assert_allclose(edges[1:-1] * np.diff(floors)[1:], edges[0] * floors[1], rtol=1e-9, equal_nan=False)


def test_an_empty_range_is_refused():
    with pytest.raises(ValueError, match="at least one number"):
        Stream.seeded(1).integers(3, 3)
