"""The random stream that authors of models draw from, in compiled code and in plain Python alike.

Its methods are those of numpy's `Generator`, for one number at a time.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import types
from numba.extending import NativeValue, intrinsic, models, overload_method, register_model, typeof_impl, unbox

from mpt.kernels.arrays import Floats, Words
from mpt.kernels.cache import inline, jit
from mpt.kernels.random import to_uniform, xoshiro
from mpt.kernels.vector import rarely

_U = np.uint64
_LAYERS = 1024


class Stream:
    """A xoshiro256++ stream that advances `words`, four contiguous 64-bit numbers, in place."""

    def __init__(self, words: Words) -> None:
        self.words = words
        self._address = words.ctypes.data

    @classmethod
    def seeded(cls, seed: int | np.random.SeedSequence) -> "Stream":
        sequence = seed if isinstance(seed, np.random.SeedSequence) else np.random.SeedSequence(seed)
        return cls(sequence.generate_state(4, np.uint64).view(np.uint64))

    def random(self) -> float:
        """Uniform in [0, 1)."""
        return _real_for_python(self._address, _UNIFORM)

    def uniform(self, low: float = 0.0, high: float = 1.0) -> float:
        return low + (high - low) * self.random()

    def normal(self, loc: float = 0.0, scale: float = 1.0) -> float:
        return loc + scale * _real_for_python(self._address, _NORMAL)

    def exponential(self, scale: float = 1.0) -> float:
        return scale * _real_for_python(self._address, _EXPONENTIAL)

    def integers(self, low: int, high: int | None = None) -> int:
        """Uniform from `low` to `high - 1`, or from 0 to `low - 1`."""
        if high is None:
            return _below_for_python(self._address, int(low))
        return int(low) + _below_for_python(self._address, int(high) - int(low))


class _StreamType(types.Type):
    """Compiled code holds only the words' address, so words on its stack can live in registers."""


_STREAM = _StreamType("Stream")
_POINTER = ir.IntType(64).as_pointer()
typeof_impl.register(Stream)(lambda value, context: _STREAM)
register_model(_StreamType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _POINTER))


@unbox(_StreamType)
def _unbox(kind: Any, stream: Any, context: Any) -> Any:
    address = context.pyapi.object_getattr_string(stream, "_address")
    pointer = context.builder.bitcast(context.pyapi.long_as_voidptr(address), _POINTER)
    context.pyapi.decref(address)
    return NativeValue(pointer)


@intrinsic
def stream_over(_: Any, words: Any) -> Any:
    """The stream whose words are in this array, or at this address."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        if isinstance(words, types.Array):
            return context.make_array(words)(context, builder, args[0]).data
        return builder.inttoptr(args[0], _POINTER)

    return _STREAM(words), build


@intrinsic
def _words(_: Any, stream: Any) -> Any:
    return types.CPointer(types.uint64)(stream), lambda context, builder, signature, args: args[0]


@intrinsic
def _high_product(_: Any, a: Any, b: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        wide = ir.IntType(128)
        product = builder.mul(builder.zext(args[0], wide), builder.zext(args[1], wide))
        return builder.trunc(builder.lshr(product, wide(64)), args[0].type)

    return types.uint64(types.uint64, types.uint64), build


@inline
def _bits(stream: Any) -> Any:
    words = _words(stream)
    bits, (words[0], words[1], words[2], words[3]) = xoshiro((words[0], words[1], words[2], words[3]))
    return bits


@inline
def _below(stream: Any, count: int) -> Any:
    """Lemire's multiplication, without bias."""
    if count < 1:
        raise ValueError("rng.integers needs a range with at least one number in it")
    span = _U(count)
    while True:
        bits = _bits(stream)
        if not rarely(bits * span < span) or bits * span >= (_U(0) - span) % span:
            return np.int64(_high_product(bits, span))


def _ziggurat(
    density: Callable[[float], float], inverse: Callable[[float], float], base: float, tail: float
) -> tuple[Floats, Floats]:
    """The right edges and the floors of layers of equal area under a falling density (Marsaglia and Tsang).

    The lowest layer stands for the rectangle out to `base` and the area `tail` beyond it.
    """
    area = base * density(base) + tail
    edges = [area / density(base), base]
    while len(edges) < _LAYERS:
        edges.append(inverse(density(edges[-1]) + area / edges[-1]))
    edges.append(0.0)
    return np.array(edges), np.array([density(edge) for edge in edges])


# With these bases the top layer ends at the density's peak.
_NORMAL_BASE, _EXPONENTIAL_BASE = 4.038849846109504, 9.256164544265545
_NORMAL_EDGES, _NORMAL_FLOORS = _ziggurat(
    lambda x: math.exp(-x * x / 2),
    lambda y: math.sqrt(-2 * math.log(y)),
    _NORMAL_BASE,
    math.sqrt(math.pi / 2) * math.erfc(_NORMAL_BASE / math.sqrt(2)),
)
_EXPONENTIAL_EDGES, _EXPONENTIAL_FLOORS = _ziggurat(
    lambda x: math.exp(-x), lambda y: -math.log(y), _EXPONENTIAL_BASE, math.exp(-_EXPONENTIAL_BASE)
)


@inline
def _height(stream: Any, floors: Floats, layer: int) -> float:
    return floors[layer] + (floors[layer + 1] - floors[layer]) * to_uniform(_bits(stream))


@inline
def _exponential(stream: Any) -> float:
    start = 0.0
    while True:
        bits = _bits(stream)
        layer = np.int64(bits & _U(_LAYERS - 1))
        x = to_uniform(bits) * _EXPONENTIAL_EDGES[layer]
        if not rarely(x >= _EXPONENTIAL_EDGES[layer + 1]):
            return start + x
        if layer == 0:
            start += _EXPONENTIAL_BASE  # the tail is the whole distribution again
        elif _height(stream, _EXPONENTIAL_FLOORS, layer) < math.exp(-x):
            return start + x


@inline
def _normal(stream: Any) -> float:
    while True:
        bits = _bits(stream)
        layer = np.int64(bits & _U(_LAYERS - 1))
        x = (np.int64(bits) >> 10) * 2.0**-53 * _NORMAL_EDGES[layer]
        if not rarely(abs(x) >= _NORMAL_EDGES[layer + 1]):
            return x
        while layer == 0:
            beyond = math.log1p(-to_uniform(_bits(stream))) / -_NORMAL_BASE
            if to_uniform(_bits(stream)) < math.exp(-beyond * beyond / 2):
                return math.copysign(_NORMAL_BASE + beyond, x)
        if _height(stream, _NORMAL_FLOORS, layer) < math.exp(-x * x / 2):
            return x


_UNIFORM, _NORMAL, _EXPONENTIAL = range(3)


@jit
def _real_for_python(address: int, distribution: int) -> float:
    stream = stream_over(address)
    if distribution == _UNIFORM:
        return to_uniform(_bits(stream))
    return _normal(stream) if distribution == _NORMAL else _exponential(stream)


@jit
def _below_for_python(address: int, count: int) -> int:
    return _below(stream_over(address), count)


def _method(name: str) -> Any:
    return overload_method(_StreamType, name, strict=False, jit_options={"forceinline": True})


@_method("random")
def _random_method(stream: Any) -> Any:
    return lambda stream: to_uniform(_bits(stream))


@_method("uniform")
def _uniform_method(stream: Any, low: Any = 0.0, high: Any = 1.0) -> Any:
    return lambda stream, low=0.0, high=1.0: low + (high - low) * to_uniform(_bits(stream))


@_method("normal")
def _normal_method(stream: Any, loc: Any = 0.0, scale: Any = 1.0) -> Any:
    return lambda stream, loc=0.0, scale=1.0: loc + scale * _normal(stream)


@_method("exponential")
def _exponential_method(stream: Any, scale: Any = 1.0) -> Any:
    return lambda stream, scale=1.0: scale * _exponential(stream)


@_method("integers")
def _integers_method(stream: Any, low: Any, high: Any = None) -> Any:
    if high is None or isinstance(high, types.Omitted | types.NoneType):
        return lambda stream, low, high=None: _below(stream, np.int64(low))
    return lambda stream, low, high=None: np.int64(low) + _below(stream, np.int64(high) - np.int64(low))
