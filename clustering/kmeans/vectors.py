"""Vectors of 32 floats for Numba, which LLVM maps to the registers of the CPU at hand.

Numba's own vectoriser keeps running sums in memory and reaches a sixth of this speed. Wherever an operation takes a
vector, later operands may be scalars, which fill all lanes.
"""

from collections.abc import Callable, Sequence
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.core.typing import signature
from numba.extending import intrinsic, models, register_model

LANES = 32
HAS_WIDE_REGISTERS = "+avx512f" in cpu_target.target_context.codegen().magic_tuple()[2]
"""Whether four vectors and their operands fit the registers of the CPU that Numba compiles for."""
_INDEX = ir.IntType(32)


class Vector(types.Type):
    def __init__(self, dtype: types.Float) -> None:
        self.dtype = dtype
        super().__init__(f"Vector({dtype})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Vector) -> None:
        super().__init__(manager, kind, ir.VectorType(manager.lookup(kind.dtype).get_value_type(), LANES))


def _as_vector(context: Any, builder: ir.IRBuilder, value: ir.Value, given: types.Type, wanted: Vector) -> ir.Value:
    llvm_type = context.get_value_type(wanted)
    if given == wanted:
        return value
    if isinstance(given, Vector):
        resize = builder.fpext if given.dtype.bitwidth < wanted.dtype.bitwidth else builder.fptrunc
        return resize(value, llvm_type)
    scalar = context.cast(builder, value, given, wanted.dtype)
    first = builder.insert_element(ir.Constant(llvm_type, ir.Undefined), scalar, _INDEX(0))
    return builder.shuffle_vector(first, first, ir.Constant(ir.VectorType(_INDEX, LANES), [0] * LANES))


def _lanewise(emit: Callable[..., ir.Value], operands: Sequence[types.Type], result: Any = None) -> tuple[Any, Any]:
    """The signature and code of an operation whose operands are brought to the first one's type."""
    kind = operands[0] if isinstance(operands[0], Vector) else Vector(operands[0])

    def generate(context: Any, builder: ir.IRBuilder, typed: Any, values: Sequence[ir.Value]) -> ir.Value:
        pairs = zip(values, typed.args, strict=True)
        return emit(builder, *(_as_vector(context, builder, value, given, kind) for value, given in pairs))

    return signature(kind if result is None else result, *operands), generate


def _call(builder: ir.IRBuilder, name: str, result: ir.Type, vector: ir.Value) -> ir.Value:
    full_name = f"llvm.{name}.v{LANES}{vector.type.element.intrinsic_name}"
    function = cgutils.get_or_insert_function(builder.module, ir.FunctionType(result, [vector.type]), full_name)
    return builder.call(function, [vector], fastmath=("nnan",))


def _row_address(context: Any, builder: ir.IRBuilder, array: types.Array, values: Sequence[ir.Value]) -> ir.Value:
    data = context.make_array(array)(context, builder, values[0]).data
    address = builder.gep(data, [builder.mul(values[1], values[1].type(LANES))])
    return builder.bitcast(address, context.get_value_type(Vector(array.dtype)).as_pointer())


@intrinsic
def load(_: Any, array: Any, row: Any) -> Any:
    """Row `row` of a C-ordered array taken as rows of `LANES` values."""

    def generate(context: Any, builder: ir.IRBuilder, signature: Any, values: Sequence[ir.Value]) -> ir.Value:
        return builder.load(_row_address(context, builder, array, values), align=4)

    return Vector(array.dtype)(array, types.intp), generate


@intrinsic
def store(_: Any, array: Any, row: Any, vector: Any) -> Any:
    def generate(context: Any, builder: ir.IRBuilder, signature: Any, values: Sequence[ir.Value]) -> None:
        converted = _as_vector(context, builder, values[2], vector, Vector(array.dtype))
        builder.store(converted, _row_address(context, builder, array, values), align=4)

    return types.none(array, types.intp, vector), generate


@intrinsic
def fill(_: Any, scalar: Any) -> Any:
    return _lanewise(lambda builder, x: x, [scalar])


@intrinsic
def add(_: Any, x: Any, y: Any) -> Any:
    return _lanewise(lambda builder, x, y: builder.fadd(x, y), [x, y])


@intrinsic
def subtract(_: Any, x: Any, y: Any) -> Any:
    return _lanewise(lambda builder, x, y: builder.fsub(x, y), [x, y])


@intrinsic
def add_product(_: Any, total: Any, x: Any, y: Any) -> Any:
    def emit(builder: ir.IRBuilder, total: ir.Value, x: ir.Value, y: ir.Value) -> ir.Value:
        return builder.fadd(builder.fmul(x, y, flags=["contract"]), total, flags=["contract"])

    return _lanewise(emit, [total, x, y])


@intrinsic
def root(_: Any, x: Any) -> Any:
    return _lanewise(lambda builder, x: _call(builder, "sqrt", x.type, x), [x])


@intrinsic
def where_less(_: Any, x: Any, y: Any, then: Any, otherwise: Any) -> Any:
    def emit(builder: ir.IRBuilder, x: ir.Value, y: ir.Value, then: ir.Value, otherwise: ir.Value) -> ir.Value:
        return builder.select(builder.fcmp_ordered("<", x, y), then, otherwise)

    return _lanewise(emit, [x, y, then, otherwise])


@intrinsic
def minimum(_: Any, x: Any, y: Any) -> Any:
    return _lanewise(lambda builder, x, y: builder.select(builder.fcmp_ordered("<", x, y), x, y), [x, y])


@intrinsic
def maximum(_: Any, x: Any, y: Any) -> Any:
    return _lanewise(lambda builder, x, y: builder.select(builder.fcmp_ordered(">", x, y), x, y), [x, y])


@intrinsic
def interleave(_: Any, x: Any, y: Any) -> Any:
    """The lanes of x and y in turns, as two vectors."""

    def emit(builder: ir.IRBuilder, x: ir.Value, y: ir.Value) -> ir.Value:
        turns = [lane // 2 + lane % 2 * LANES for lane in range(2 * LANES)]
        masks = (ir.Constant(ir.VectorType(_INDEX, LANES), half) for half in (turns[:LANES], turns[LANES:]))
        return cgutils.pack_array(builder, [builder.shuffle_vector(x, y, mask) for mask in masks])

    return _lanewise(emit, [x, y], types.UniTuple(x, 2))


@intrinsic
def lanes_at_most(_: Any, x: Any, y: Any) -> Any:
    """An integer with one bit set for each lane in which x <= y."""

    def emit(builder: ir.IRBuilder, x: ir.Value, y: ir.Value) -> ir.Value:
        return builder.zext(builder.bitcast(builder.fcmp_ordered("<=", x, y), ir.IntType(LANES)), ir.IntType(64))

    return _lanewise(emit, [x, y], types.int64)


@intrinsic
def largest(_: Any, x: Any) -> Any:
    return _lanewise(lambda builder, x: _call(builder, "vector.reduce.fmax", x.type.element, x), [x], x.dtype)


@intrinsic
def smallest(_: Any, x: Any) -> Any:
    return _lanewise(lambda builder, x: _call(builder, "vector.reduce.fmin", x.type.element, x), [x], x.dtype)


@intrinsic
def lane_sum(_: Any, x: Any) -> Any:
    """Add the lanes in a fixed tree, the same on every CPU."""

    def emit(builder: ir.IRBuilder, x: ir.Value) -> ir.Value:
        while (count := x.type.count) > 1:
            halves = (range(count // 2), range(count // 2, count))
            masks = (ir.Constant(ir.VectorType(_INDEX, count // 2), list(half)) for half in halves)
            x = builder.fadd(*(builder.shuffle_vector(x, x, mask) for mask in masks))
        return builder.extract_element(x, _INDEX(0))

    return _lanewise(emit, [x], x.dtype)
