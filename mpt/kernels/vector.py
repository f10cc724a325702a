"""A numba type for SIMD vectors.

LLVM lowers a vector to whatever the processor has, and every operation here but `multiply_add` is exact or
correctly rounded, so results do not depend on the processor. A scalar operand is copied to every lane.
Comparisons give vectors of booleans. Loads and stores check no bounds.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable
from numba.np.arrayobj import populate_array


class VectorType(types.Type):
    def __init__(self, dtype: Any, lanes: int) -> None:
        self.dtype, self.lanes = dtype, lanes
        super().__init__(f"Vector({dtype} x {lanes})")


Vector = Any  # in signatures: a value of some VectorType


@register_model(VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: VectorType) -> None:
        super().__init__(manager, kind, ir.VectorType(manager[kind.dtype].get_value_type(), kind.lanes))


def _lanewise(context: Any, builder: Any, value: Any, source: Any, kind: VectorType) -> Any:
    """`value` as a vector of `kind`: itself, or a scalar in every lane."""
    if isinstance(source, VectorType):
        return value
    empty = ir.Constant(context.get_value_type(kind), ir.Undefined)
    scalar = context.cast(builder, value, source, kind.dtype)
    first = builder.insert_element(empty, scalar, cgutils.int32_t(0))
    return builder.shuffle_vector(first, empty, ir.VectorType(cgutils.int32_t, kind.lanes)(None))


def _common(*kinds: Any) -> Any:
    """The one vector type among the operands, or None."""
    vectors = {kind for kind in kinds if isinstance(kind, VectorType)}
    return vectors.pop() if len(vectors) == 1 else None


def _llvm(builder: Any, name: str, result: Any, args: list[Any]) -> Any:
    """Call one of LLVM's own vector functions."""
    vector = args[0].type
    element = {"float": "f32", "double": "f64"}.get(str(vector.element), str(vector.element))
    signature = ir.FunctionType(result, [arg.type for arg in args])
    full_name = f"llvm.{name}.v{vector.count}{element}"
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, full_name), args)


def _define(function: Any, emit: Callable[..., Any], compares: bool = False) -> None:
    """Give vectors a binary operator, whose instruction `emit(builder, dtype, a, b)` writes."""

    @type_callable(function)
    def _(context: Any) -> Any:
        def result(a: Any, b: Any) -> Any:
            kind = _common(a, b)
            return VectorType(types.boolean, kind.lanes) if kind and compares else kind

        return result

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        kind = _common(*signature.args)
        a, b = (_lanewise(context, builder, *pair, kind) for pair in zip(args, signature.args, strict=True))
        return emit(builder, kind.dtype, a, b)

    for operands in (VectorType, VectorType), (VectorType, types.Number), (types.Number, VectorType):
        lower_builtin(function, *operands)(build)


def _arithmetic(name: str, integer: str, real: str = "") -> None:
    def emit(builder: Any, dtype: Any, a: Any, b: Any) -> Any:
        return getattr(builder, real if isinstance(dtype, types.Float) else integer)(a, b)

    _define(getattr(operator, f"__{name}__"), emit)
    _define(getattr(operator, f"__i{name}__"), emit)


def _comparison(function: Any, symbol: str) -> None:
    def emit(builder: Any, dtype: Any, a: Any, b: Any) -> Any:
        if isinstance(dtype, types.Float):
            return builder.fcmp_ordered(symbol, a, b)
        return (builder.icmp_signed if dtype.signed else builder.icmp_unsigned)(symbol, a, b)

    _define(function, emit, compares=True)


_arithmetic("add", "add", "fadd")
_arithmetic("sub", "sub", "fsub")
_arithmetic("mul", "mul", "fmul")
_arithmetic("truediv", "", "fdiv")
_arithmetic("and", "and_")
_arithmetic("or", "or_")
_arithmetic("xor", "xor")
_arithmetic("lshift", "shl")
_arithmetic("rshift", "lshr")
_comparison(operator.lt, "<")
_comparison(operator.gt, ">")
_comparison(operator.ne, "!=")


@type_callable(operator.invert)
def _type_invert(context: Any) -> Any:
    return lambda a: _common(a)


@lower_builtin(operator.invert, VectorType)
def _lower_invert(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    return builder.not_(args[0])


def _address(context: Any, builder: Any, array: Any, value: Any, index: Any, vector: Any) -> Any:
    data = context.make_array(array)(context, builder, value).data
    return builder.bitcast(builder.gep(data, [index]), vector.as_pointer())


def _count(lanes: Any) -> int:
    return len(lanes) if isinstance(lanes, types.BaseTuple) else int(lanes.literal_value)


@intrinsic(prefer_literal=True)
def load(_: Any, array: Any, index: Any, lanes: Any) -> Any:
    """`array.flat[index : index + lanes]`. `lanes` is a constant, or a tuple of that length."""
    kind = VectorType(array.dtype, _count(lanes))

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vector = context.get_value_type(kind)
        return builder.load(_address(context, builder, array, args[0], args[1], vector), align=1, typ=vector)

    return kind(array, types.intp, lanes), build


@intrinsic
def prefetch(_: Any, array: Any, index: Any) -> Any:
    """Start to bring `array.flat[index]` into the cache. Any index is safe."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address, word = _address(context, builder, array, args[0], args[1], ir.IntType(8)), cgutils.int32_t
        kind = ir.FunctionType(ir.VoidType(), [address.type, word, word, word])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [address, word(0), word(3), word(1)])  # to read, and to keep, as data
        return context.get_dummy_value()

    return types.none(array, types.intp), build


@intrinsic
def store(_: Any, array: Any, index: Any, vector: Any) -> Any:
    """Write the lanes to `array.flat`, from `index` on."""
    assert array.dtype == vector.dtype

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        builder.store(args[2], _address(context, builder, array, args[0], args[1], args[2].type), align=1)
        return context.get_dummy_value()

    return types.none(array, types.intp, vector), build


@intrinsic(prefer_literal=True)
def splat(_: Any, scalar: Any, lanes: Any) -> Any:
    """A vector with `scalar` in every lane."""
    kind = VectorType(types.unliteral(scalar), _count(lanes))

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _lanewise(context, builder, args[0], scalar, kind)

    return kind(scalar, lanes), build


@intrinsic
def select(_: Any, condition: Any, a: Any, b: Any) -> Any:
    """`a` in the lanes where `condition` holds, `b` in the others."""
    kind = _common(a, b) or VectorType(a, condition.lanes)

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        choices = (_lanewise(context, builder, args[i], signature.args[i], kind) for i in (1, 2))
        return builder.select(args[0], *choices)

    return kind(condition, a, b), build


@intrinsic
def astype(_: Any, vector: Any, dtype: Any) -> Any:
    """Each lane's value in another type, as numpy gives it. Reals and integers meet as signed."""
    source, target = vector.dtype, dtype.dtype
    kind = VectorType(target, vector.lanes)
    widens = target.bitwidth > source.bitwidth
    instruction = {
        (True, True): "fpext" if widens else "fptrunc",
        (True, False): "fptosi",
        (False, True): "sitofp",
        (False, False): ("sext" if getattr(source, "signed", False) else "zext") if widens else "trunc",
    }[isinstance(source, types.Float), isinstance(target, types.Float)]

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return args[0] if source == target else getattr(builder, instruction)(args[0], context.get_value_type(kind))

    return kind(vector, dtype), build


@intrinsic
def view(_: Any, vector: Any, dtype: Any) -> Any:
    """The same bits as lanes of another type."""
    target = dtype.instance_type
    kind = VectorType(target, vector.lanes * vector.dtype.bitwidth // target.bitwidth)

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.bitcast(args[0], context.get_value_type(kind))

    return kind(vector, dtype), build


@intrinsic
def to_bits(_: Any, condition: Any) -> Any:
    """The unsigned integer whose bit i is lane i of a vector of booleans."""
    bits = max(condition.lanes, 8)

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.zext(builder.bitcast(args[0], ir.IntType(condition.lanes)), ir.IntType(bits))

    return types.Integer.from_bitwidth(bits, signed=False)(condition), build


@intrinsic
def from_bits(_: Any, bits: Any) -> Any:
    """The inverse of `to_bits`."""
    kind = VectorType(types.boolean, bits.bitwidth)

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.bitcast(args[0], context.get_value_type(kind))

    return kind(bits), build


@intrinsic
def lane(_: Any, vector: Any, index: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.extract_element(*args)

    return vector.dtype(vector, types.intp), build


@intrinsic
def popcount(_: Any, value: Any) -> Any:
    """The number of set bits in an integer, or in each lane."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        if isinstance(value, VectorType):
            return _llvm(builder, "ctpop", args[0].type, list(args))
        return builder.ctpop(args[0])

    return value(value), build


@intrinsic
def square_root(_: Any, vector: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _llvm(builder, "sqrt", args[0].type, list(args))

    return vector(vector), build


@intrinsic
def funnel(_: Any, high: Any, low: Any, shift: Any) -> Any:
    """In each lane, the low half of the double word (high, low) shifted right by less than a word."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        count = _lanewise(context, builder, args[2], shift, low)
        return _llvm(builder, "fshr", args[1].type, [args[0], args[1], count])

    return low(high, low, shift), build


def _product_and_sum(name: str) -> Any:
    def function(_: Any, a: Any, b: Any, c: Any) -> Any:
        kind = _common(a, b, c)

        def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            operands = [_lanewise(context, builder, *pair, kind) for pair in zip(args, signature.args, strict=True)]
            return _llvm(builder, name, operands[0].type, operands)

        return kind(a, b, c), build

    return intrinsic(function)


fused = _product_and_sum("fma")  # a * b + c, rounded once
# The same, rounded once or twice, whichever is quicker. So it is only for estimates whose error is bounded.
multiply_add = _product_and_sum("fmuladd")


@intrinsic
def fence(_: Any, words: Any) -> Any:
    """The same words, of which LLVM then knows nothing. That stops rewrites which look shorter and run slower."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        if not isinstance(words, VectorType):
            return builder.asm(ir.FunctionType(args[0].type, [args[0].type]), "", "=r,0", args, False)
        reals = ir.VectorType(ir.DoubleType(), words.lanes)
        fenced = _llvm(builder, "arithmetic.fence", reals, [builder.bitcast(args[0], reals)])
        return builder.bitcast(fenced, args[0].type)

    return words(words), build


def _fold(builder: Any, value: Any, lanes: int) -> Any:
    add = builder.add if isinstance(value.type.element, ir.IntType) else builder.fadd
    while (half := value.type.count // 2) >= lanes:
        picks = (ir.VectorType(cgutils.int32_t, half)(list(range(at, at + half))) for at in (0, half))
        value = add(*(builder.shuffle_vector(value, value, pick) for pick in picks))
    return value


@intrinsic(prefer_literal=True)
def folded(_: Any, vector: Any, lanes: Any) -> Any:
    """Its halves added, and theirs, down to this many lanes: in the same order on every processor."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _fold(builder, args[0], _count(lanes))

    return VectorType(vector.dtype, _count(lanes))(vector, lanes), build


@intrinsic
def lane_sum(_: Any, vector: Any) -> Any:
    """The sum of the lanes, added as `folded` does."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.extract_element(_fold(builder, args[0], 1), cgutils.int32_t(0))

    return vector.dtype(vector), build


@intrinsic(prefer_literal=True)
def scratch(_: Any, dtype: Any, length: Any) -> Any:
    """An uninitialised array on the stack, of constant length.

    Where all indices are constant after unrolling, its vectors live in registers.
    """
    kind = types.Array(dtype.instance_type, 1, "C")

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        element = context.get_data_type(kind.dtype)
        with builder.goto_entry_block():
            memory = builder.alloca(ir.ArrayType(element, length.literal_value))
        memory.align = 64
        array, size = context.make_array(kind)(context, builder), context.get_abi_sizeof(element)
        data = builder.bitcast(memory, element.as_pointer())
        shape, strides = [cgutils.intp_t(length.literal_value)], [cgutils.intp_t(size)]
        populate_array(array, data, shape, strides, strides[0], meminfo=None)
        return array._getvalue()

    return kind(dtype, length), build


@intrinsic
def rarely(_: Any, condition: Any) -> Any:
    """`condition`, with a hint that keeps the cost of its branch, such as register spills, off the usual path."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        flag = cgutils.bool_t
        expect = cgutils.get_or_insert_function(builder.module, ir.FunctionType(flag, [flag, flag]), "llvm.expect.i1")
        return builder.call(expect, [args[0], cgutils.false_bit])

    return types.boolean(types.boolean), build
