"""The yardstick of the tests against exact answers."""

import numpy as np
import pytest

from tests.sampling import worst_deviation


@pytest.mark.parametrize("bad", [np.nan, np.inf])
@pytest.mark.parametrize("place", range(3), ids=["mean", "error", "exact"])
def test_a_value_that_is_not_finite_fails(place, bad):
    def worst():
        return worst_deviation({"fine": (0.0, np.ones(2)), "other": values[:2]}, {"fine": 1.0, "other": values[2]})

    values = np.array([[3.0, 0.0], [1.0, 1.0], [0.0, 0.0]])
    assert worst() == pytest.approx(3)
    values[place, 1] = bad
    with pytest.raises(AssertionError, match="other"):
        worst()
