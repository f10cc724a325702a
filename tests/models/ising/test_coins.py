"""The biased coins, and so the generator as the bit-packed kernel uses it."""

import numpy as np
import pytest
from scipy import stats

from mpt.kernels.cache import inline
from mpt.kernels.processor import REGISTER_WORDS
from mpt.kernels.step import Step
from mpt.kernels.vector import load, scratch, store
from mpt.models.ising.coins import ODDS_WORDS, STREAMS, set_odds, thresholds_for, toss
from mpt.models.ising.kernel import ACCEPTANCE_SCALE


@inline
def _toss_many(_, thresholds, rungs, odds, streams, heads, downhill):
    coins = scratch(np.uint64, 8)
    set_odds(odds, (0,), thresholds, rungs, 0, 1)
    for row in range(len(heads)):
        for lane in range(0, 8, REGISTER_WORDS):
            store(downhill, 8 * row + lane, toss(odds, (0,), streams, lane, coins))
            store(heads, 8 * row + lane, load(coins, 0, REGISTER_WORDS))


def tossed(probability, tosses, seed=1):
    """Words of coins with this probability, and of those for downhill moves, by (toss, lane)."""
    streams = np.random.SeedSequence(seed).generate_state(4 * STREAMS, np.uint64).reshape(4, STREAMS)
    heads, downhill = np.zeros((2, tosses, 8), np.uint64)
    data = {"rungs": np.zeros(1, int), "odds": np.zeros(ODDS_WORDS, np.uint64), "streams": streams}
    Step(_toss_many, thresholds=thresholds_for([[probability]]), heads=heads, downhill=downhill, **data)()
    return heads, downhill


def count(words):
    return int(np.unpackbits(words[words != 0].view(np.uint8)).sum())


# The last three lie wholly in the byte after the planes, in the bits past it, and across both.
@pytest.mark.parametrize("probability", [0.0, 1.0, 0.15, 2 / 3, 1 - 3e-4, 2**-8 - 2**-16, 0.9 * 2**-16, 1.5 * 2**-16])
def test_coins_have_their_probability(probability):
    heads, downhill = tossed(probability, 200_000)
    for words, expected in (heads, probability), (downhill, ACCEPTANCE_SCALE):
        total = 64 * words.size
        assert abs(count(words) - total * expected) <= 4.5 * np.sqrt(total * expected * (1 - expected))


@pytest.mark.parametrize("probability", [0.37, 0.0039])
def test_sites_and_tosses_are_independent(probability):
    """The smaller probability is all decided after the planes, where the sites of a byte take turns."""
    bits = np.unpackbits(tossed(probability, 40_000)[0].view(np.uint8), axis=1).astype(np.float32)
    scaled = (bits - probability) / np.sqrt(probability * (1 - probability) * len(bits))
    assert stats.kstest(scaled.sum(0), "norm").pvalue > 1e-3
    apart = np.subtract.outer(range(512), range(512))
    for lag in 0, 1, 2:
        products = (scaled[lag:].T @ scaled[: len(bits) - lag] * np.sqrt(len(bits)))[apart >= (lag == 0)]
        distances = apart[apart >= (lag == 0)]
        by_distance = np.bincount(distances, products)[1:256] / np.sqrt(np.bincount(distances)[1:256])
        assert abs(by_distance).max() < 4.5 and products.std() == pytest.approx(1, abs=0.02)
