"""Explicit vectors for Numba, in generic LLVM operations that serve any instruction set.

A vector may be wider than a register: LLVM splits it. Arithmetic and comparison operators work
lane by lane, and a scalar beside a vector stands for that value in every lane.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic, lower_builtin

from .compiler import IS_ARM, VECTOR_BITS
from .emitter import I32, I64, Emitter, Vector, operation, widest
from .numba_internals import AbstractTemplate, cgutils, infer_global

LANES = VECTOR_BITS // 32  # float32 values in a register
PRODUCT_LANES = 2 * LANES if IS_ARM else LANES


# Memory. Indices are not wrapped or checked, and nothing need be aligned.


@intrinsic(prefer_literal=True)
def load(_: Any, array: Any, index: Any, lanes: Any) -> Any:
    """The elements from `array[index]` on: `lanes` of them, or as many as that vector has."""
    if not isinstance(lanes, types.IntegerLiteral | Vector):
        return None
    vector = Vector(array.dtype, lanes.lanes if isinstance(lanes, Vector) else lanes.literal_value)
    return operation(
        vector, (array, index, lanes), lambda e: e.builder.load(e.address(e.llvm(vector)), align=1)
    )


@intrinsic
def store(_: Any, array: Any, index: Any, vector: Any) -> Any:
    """Write a vector of the array's dtype from `array[index]` on."""
    if vector.dtype != array.dtype:
        return None
    return operation(
        types.none,
        (array, index, vector),
        lambda e: e.builder.store(e.values[2], e.address(e.llvm(vector)), align=1),
    )


@intrinsic(prefer_literal=True)
def on_stack(_: Any, dtype: Any, capacity: Any, shape: Any) -> Any:
    """An uninitialised array of up to `capacity` values, which lasts until the kernel returns."""
    if not isinstance(capacity, types.IntegerLiteral):
        return None
    kind = types.Array(dtype.instance_type, len(shape), "C")

    def emit(e: Emitter) -> Any:
        data = cgutils.alloca_once(e.builder, e.llvm(kind.dtype), capacity.literal_value)
        data.align = 64
        extents, strides = cgutils.unpack_tuple(e.builder, e.values[2]), list[Any]()
        stride = size = I64(kind.dtype.bitwidth // 8)
        for extent in reversed(extents):
            strides.insert(0, stride)
            stride = e.builder.mul(stride, extent)
        array = e.context.make_array(kind)(e.context, e.builder)
        return e.context.populate_array(
            array, data=data, shape=extents, strides=strides, itemsize=size, meminfo=None
        )._getvalue()

    return operation(kind, (dtype, capacity, shape), emit)


@intrinsic
def gather(_: Any, array: Any, indices: Any) -> Any:
    """The elements of a 1-D array at a vector of unsigned indices."""

    def emit(e: Emitter) -> Any:
        data, vector = e.array(0).data, e.llvm(e.result)(ir.Undefined)
        for at in map(I32, range(indices.lanes)):
            index = e.builder.zext(e.builder.extract_element(e.values[1], at), I64)
            value = e.builder.load(e.builder.gep(data, [index]))
            vector = e.builder.insert_element(vector, value, at)
        return vector

    return operation(Vector(array.dtype, indices.lanes), (array, indices), emit)


@intrinsic
def scatter(_: Any, array: Any, indices: Any, vector: Any) -> Any:
    """Write the lanes into a 1-D array at a vector of unsigned indices."""

    def emit(e: Emitter) -> None:
        data = e.array(0).data
        for at in map(I32, range(indices.lanes)):
            index = e.builder.zext(e.builder.extract_element(e.values[1], at), I64)
            e.builder.store(
                e.builder.extract_element(e.values[2], at), e.builder.gep(data, [index])
            )

    return operation(types.none, (array, indices, vector), emit)


# Row b lists the set bits of the byte b.
_SET_BITS = np.argsort(~np.arange(256)[:, None] >> np.arange(8) & 1, kind="stable").astype(np.uint8)


@intrinsic
def append_set_bits(_: Any, array: Any, end: Any, mask: Any, base: Any) -> Any:
    """Append base + the position of each of a mask's 32 bits that is set; give the new end.

    It has no branches, and may write 8 more elements than it appends. The array is uint32.
    """

    def emit(e: Emitter) -> Any:
        b, eight = e.builder, Vector(types.uint32, 8)
        table = e.context.insert_const_bytes(b.module, _SET_BITS.tobytes(), "set_bits")
        table = b.bitcast(table, ir.VectorType(ir.IntType(8), 8).as_pointer())
        data, at, offsets = e.array(0).data, e.argument(1, types.int64), e.argument(3, eight)
        for shift in range(0, 32, 8):
            byte = b.and_(b.lshr(e.argument(2, types.int64), I64(shift)), I64(255))
            found = b.add(b.zext(b.load(b.gep(table, [byte]), align=1), offsets.type), offsets)
            b.store(found, b.bitcast(b.gep(data, [at]), found.type.as_pointer()), align=1)
            at, offsets = b.add(at, b.ctpop(byte)), b.add(offsets, offsets.type([8] * 8))
        return at

    return operation(types.int64, (array, end, mask, base), emit)


@intrinsic
def prefetch(_: Any, address: Any) -> Any:
    """Start loading the cache line at an address, which need not be valid."""

    def emit(e: Emitter) -> None:
        pointer = e.values[0]
        if isinstance(address, types.Integer):
            pointer = e.builder.inttoptr(pointer, cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [pointer.type, I32, I32, I32])
        function = cgutils.get_or_insert_function(e.builder.module, kind, "llvm.prefetch.p0")
        e.builder.call(function, [pointer, I32(0), I32(2), I32(1)])  # read, into L2, data

    return operation(types.none, (address,), emit)


# Making and converting vectors.


@intrinsic(prefer_literal=True)
def splat(_: Any, value: Any, lanes: Any) -> Any:
    """A value in every lane."""
    if not isinstance(lanes, types.IntegerLiteral):
        return None
    vector = Vector(types.unliteral(value), lanes.literal_value)
    return operation(vector, (value, lanes), lambda e: e.argument(0, vector))


@intrinsic
def pack(_: Any, a: Any, b: Any, c: Any, d: Any) -> Any:
    """Four float64 values as a vector."""

    def emit(e: Emitter) -> Any:
        vector = e.llvm(e.result)(ir.Undefined)
        for at in range(4):
            vector = e.builder.insert_element(vector, e.argument(at, types.float64), I32(at))
        return vector

    return operation(Vector(types.float64, 4), (a, b, c, d), emit)


@intrinsic
def convert(_: Any, vector: Any, dtype: Any) -> Any:
    """Each lane as another type. A float must fit the integer it is cut down to."""
    source, target = vector.dtype, dtype.instance_type

    def emit(e: Emitter) -> Any:
        b, narrower = e.builder, target.bitwidth < source.bitwidth
        if source == target:
            return e.values[0]
        if isinstance(source, types.Float) and isinstance(target, types.Float):
            cast = b.fptrunc if narrower else b.fpext
        elif isinstance(source, types.Float):
            cast = b.fptosi
        elif isinstance(target, types.Float):
            cast = b.sitofp if source.signed else b.uitofp
        else:
            cast = b.trunc if narrower else b.sext if source.signed else b.zext
        return cast(e.values[0], e.llvm(e.result))

    return operation(Vector(target, vector.lanes), (vector, dtype), emit)


@intrinsic
def reinterpret(_: Any, vector: Any, dtype: Any) -> Any:
    """The same bits as a vector of another type."""
    target = dtype.instance_type
    result = Vector(target, vector.lanes * vector.dtype.bitwidth // target.bitwidth)
    return operation(
        result, (vector, dtype), lambda e: e.builder.bitcast(e.values[0], e.llvm(result))
    )


# Arithmetic.


def _define_operator(function: Any, emit: Callable[..., Any], is_test: bool) -> None:
    @infer_global(function)
    class Template(AbstractTemplate):
        def generic(self, arguments: Any, _: Any) -> Any:
            vectors = {kind for kind in arguments if isinstance(kind, Vector)}
            if len(vectors) != 1:
                return None
            vector = vectors.pop()
            return (Vector(types.boolean, vector.lanes) if is_test else vector)(*arguments)

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        e, vector = Emitter(context, builder, signature, values), widest(*signature.args)
        return emit(e, e.argument(0, vector), e.argument(1, vector), vector)

    for pair in (Vector, Vector), (Vector, types.Number), (types.Number, Vector):
        lower_builtin(function, *pair)(generate)


def _arithmetic(name: str) -> Callable[..., Any]:
    def emit(e: Emitter, left: Any, right: Any, vector: Vector) -> Any:
        prefix = "f" if isinstance(vector.dtype, types.Float) else ""
        return getattr(e.builder, prefix + name)(left, right)

    return emit


def _comparison(symbol: str) -> Callable[..., Any]:
    return lambda e, left, right, vector: e.compare(symbol, left, right, vector)


for _name in "add", "sub", "mul":
    _define_operator(getattr(operator, _name), _arithmetic(_name), is_test=False)
    _define_operator(getattr(operator, "i" + _name), _arithmetic(_name), is_test=False)
_define_operator(operator.and_, _arithmetic("and_"), is_test=False)
for _name, _symbol in {"lt": "<", "le": "<=", "gt": ">", "eq": "==", "ne": "!="}.items():
    _define_operator(getattr(operator, _name), _comparison(_symbol), is_test=True)


@intrinsic
def fma(_: Any, a: Any, b: Any, c: Any) -> Any:
    """a * b + c, fused where the processor can."""
    kind = widest(a, b, c)
    return operation(
        kind,
        (a, b, c),
        lambda e: e.call("fmuladd", e.llvm(kind), *(e.argument(at, kind) for at in range(3))),
    )


@intrinsic
def fused(_: Any, a: Any, b: Any, c: Any) -> Any:
    """a * b + c with a single rounding, in software if need be."""
    return operation(a, (a, b, c), lambda e: e.call("fma", e.llvm(a), *e.values))


@intrinsic
def divide(_: Any, a: Any, b: Any) -> Any:
    kind = widest(a, b)
    return operation(
        kind, (a, b), lambda e: e.builder.fdiv(e.argument(0, kind), e.argument(1, kind))
    )


@intrinsic
def sqrt(_: Any, value: Any) -> Any:
    return operation(value, (value,), lambda e: e.call("sqrt", e.llvm(value), e.values[0]))


def _extreme(symbol: str, a: Any, b: Any) -> Any:
    kind = widest(a, b)
    return operation(
        kind, (a, b), lambda e: e.pick(symbol, e.argument(0, kind), e.argument(1, kind), kind)
    )


@intrinsic
def minimum(_: Any, a: Any, b: Any) -> Any:
    """The smaller, or b where either is NaN. Two scalars give the type of a."""
    return _extreme("<", a, b)


@intrinsic
def maximum(_: Any, a: Any, b: Any) -> Any:
    """The larger, or b where either is NaN. Two scalars give the type of a."""
    return _extreme(">", a, b)


@intrinsic
def select(_: Any, mask: Any, a: Any, b: Any) -> Any:
    """a where the mask is set, else b."""
    kind = widest(a, b)
    return operation(
        kind,
        (mask, a, b),
        lambda e: e.builder.select(e.values[0], e.argument(1, kind), e.argument(2, kind)),
    )


@intrinsic
def saturating_add(_: Any, vector: Any, other: Any) -> Any:
    """An unsigned sum that stops at the largest value."""
    return operation(
        vector,
        (vector, other),
        lambda e: e.call("uadd.sat", e.llvm(vector), e.values[0], e.argument(1, vector)),
    )


@intrinsic
def short_products(_: Any, a: Any, b: Any) -> Any:
    """For two registers of int16, their products in `PRODUCT_LANES` int32 sums.

    x86 adds neighbouring products as it multiplies (pmaddwd). ARM instead adds each product to a
    lane of its own (smlal), and pairing them at every step would double its instructions.
    """

    def emit(e: Emitter) -> Any:
        wide = ir.VectorType(I32, a.lanes)
        products = e.builder.mul(*(e.builder.sext(value, wide) for value in e.values))
        return products if IS_ARM else e.builder.add(*e.evens_and_odds(products))

    return operation(Vector(types.int32, PRODUCT_LANES), (a, b), emit)


@intrinsic
def in_pairs(_: Any, products: Any) -> Any:
    """Sums of `short_products`, with one lane for each pair of neighbours."""
    return operation(
        Vector(types.int32, LANES),
        (products,),
        lambda e: e.builder.add(*e.evens_and_odds(e.values[0])) if IS_ARM else e.values[0],
    )


# Across lanes.


@intrinsic
def lane(_: Any, vector: Any, index: Any) -> Any:
    """The value in one lane."""
    return operation(vector.dtype, (vector, index), lambda e: e.builder.extract_element(*e.values))


@intrinsic
def total(_: Any, vector: Any) -> Any:
    """The sum of the lanes, in a fixed order."""
    add = "fadd" if isinstance(vector.dtype, types.Float) else "add"
    return operation(vector.dtype, (vector,), lambda e: e.fold(getattr(e.builder, add)))


@intrinsic
def totals(_: Any, a: Any, b: Any, c: Any, d: Any) -> Any:
    """The sums of four integer vectors, as one vector."""

    def emit(e: Emitter) -> Any:
        pairs = (e.builder.add(*e.interleave(e.values[at], e.values[at + 1], 1)) for at in (0, 2))
        sums = e.builder.add(*e.interleave(next(pairs), next(pairs), 2))
        while (half := sums.type.count // 2) >= 4:
            sums = e.builder.add(*(e.shuffle(sums, sums, range(at, at + half)) for at in (0, half)))
        return sums

    return operation(Vector(a.dtype, 4), (a, b, c, d), emit)


def _extreme_lane(symbol: str, vector: Vector) -> Any:
    return operation(
        vector.dtype, (vector,), lambda e: e.fold(lambda a, b: e.pick(symbol, a, b, vector))
    )


@intrinsic
def lowest(_: Any, vector: Any) -> Any:
    return _extreme_lane("<", vector)


@intrinsic
def highest(_: Any, vector: Any) -> Any:
    return _extreme_lane(">", vector)


@intrinsic
def bits(_: Any, mask: Any) -> Any:
    """A mask as an integer, with lane 0 in the lowest bit."""

    def emit(e: Emitter) -> Any:
        return e.builder.zext(e.builder.bitcast(e.values[0], ir.IntType(mask.lanes)), I64)

    return operation(types.int64, (mask,), emit)


@intrinsic
def first_bit(_: Any, value: Any) -> Any:
    """The position of the lowest set bit, or 64 for none."""
    return operation(
        types.int64, (value,), lambda e: e.builder.cttz(e.values[0], cgutils.false_bit)
    )


@intrinsic
def count_bits(_: Any, value: Any) -> Any:
    return operation(types.int64, (value,), lambda e: e.builder.ctpop(e.values[0]))
