"""Moving the bits of a word: single instructions where the processor has them."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic

from mpt.kernels.cache import inline
from mpt.kernels.processor import HAS_BMI2
from mpt.kernels.vector import popcount

_U, _WORD = np.uint64, ir.IntType(64)


def _instruction(name: str, order: tuple[int, ...]) -> Any:
    @intrinsic
    def apply(_: Any, word: Any, other: Any) -> Any:
        def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            function = cgutils.get_or_insert_function(
                builder.module, ir.FunctionType(_WORD, [_WORD] * len(order)), name
            )
            return builder.call(function, [args[place] for place in order])

        return types.uint64(types.uint64, types.uint64), build

    return apply


@inline
def gather_bits(word: Any, mask: Any) -> Any:
    """The word's bits under the mask, moved together at the low end."""
    found, place = _U(0), _U(0)
    while mask:
        found |= _U(word & mask & ~(mask - _U(1)) != 0) << place
        mask, place = mask & (mask - _U(1)), place + _U(1)
    return found


@inline
def scatter_bits(word: Any, mask: Any) -> Any:
    """The word's low bits, spread out to the places of the mask."""
    found = _U(0)
    while mask:
        found |= (mask & ~(mask - _U(1))) * (word & _U(1))
        mask, word = mask & (mask - _U(1)), word >> _U(1)
    return found


@inline
def lowest_bit(word: Any) -> Any:
    """The place of the lowest set bit."""
    return popcount(~word & (word - _U(1)))


rotate = _instruction("llvm.fshl.i64", (0, 0, 1))  # to the left, by the second word's low six bits
extract = _instruction("llvm.x86.bmi.pext.64", (0, 1)) if HAS_BMI2 else gather_bits
deposit = _instruction("llvm.x86.bmi.pdep.64", (0, 1)) if HAS_BMI2 else scatter_bits
