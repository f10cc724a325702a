"""Random numbers for compiled code: streams of xoshiro256++ (Blackman and Vigna) or SFC64, and keyed numbers."""

from typing import Any

import numpy as np

from mpt.kernels.arrays import Words
from mpt.kernels.cache import inline
from mpt.kernels.vector import fence, load, store

_U = np.uint64


@inline
def _rotate(word: Any, bits: int) -> Any:
    return (word << _U(bits)) | (word >> _U(64 - bits))


@inline
def xoshiro(state: Any) -> Any:
    """The next 64 bits and the next state. A state is four words, or four vectors of separate streams."""
    a, b, c, d = state
    bits = _rotate(a + d, 23) + a
    c ^= a
    d ^= b
    return bits, (a ^ d, b ^ c, c ^ (b << _U(17)), _rotate(d, 45))


@inline
def sfc(state: Any) -> Any:
    """As `xoshiro`, by Doty-Humphrey's SFC64. With AVX2 it takes 9 instructions, where xoshiro256++ takes 14."""
    a, b, c, counter = state
    bits = fence(a + counter) + b
    return bits, (b ^ (b >> _U(11)), fence(c + (c << _U(3))), _rotate(c, 24) + bits, fence(counter + _U(1)))


@inline
def load_state(words: Words, first: int, lanes: int) -> Any:
    """The state of `lanes` streams from `first` on, from an array of four rows with a column for each."""
    row = words.size // 4
    a, b = load(words, first, lanes), load(words, first + row, lanes)
    return a, b, load(words, first + 2 * row, lanes), load(words, first + 3 * row, lanes)


@inline
def store_state(words: Words, first: int, state: Any) -> None:
    for index in range(4):
        store(words, first + index * (words.size // 4), state[index])


@inline
def draw(streams: Words, index: int) -> Any:
    """The next 64 bits of the stream in row `index` of an array with four columns."""
    bits, state = xoshiro((streams[index, 0], streams[index, 1], streams[index, 2], streams[index, 3]))
    streams[index, 0], streams[index, 1], streams[index, 2], streams[index, 3] = state
    return bits


@inline
def to_uniform(bits: Any) -> float:
    """A number in [0, 1) from the top 53 bits."""
    return np.int64(bits >> _U(11)) * 2.0**-53


@inline
def _mix(word: Any) -> Any:
    """SplitMix64's finaliser."""
    word = (word ^ (word >> _U(30))) * _U(0xBF58476D1CE4E5B9)
    word = (word ^ (word >> _U(27))) * _U(0x94D049BB133111EB)
    return word ^ (word >> _U(31))


@inline
def keyed(key: Any, counter: int) -> Any:
    """64 bits that anyone with the key can compute. They can serve as the key for another counter."""
    return _mix(key + _U(counter) * _U(0x9E3779B97F4A7C15))
