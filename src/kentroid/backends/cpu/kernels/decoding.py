"""Loading values of any NumPy dtype as vectors of floats."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import from_dtype, types
from numba.extending import intrinsic, models, register_model

from kentroid.core.arrays import is_bfloat16, reading_dtype

from .compiler import CONVERTS_FLOAT16
from .emitter import Emitter, Vector, operation
from .numba_internals import cgutils


class Stored(types.Type):
    """The address of values of one NumPy dtype, including those that Numba lacks."""

    def __init__(self, code: str) -> None:
        self.code = code
        super().__init__(f"Stored({code})")


register_model(Stored)(models.OpaqueModel)


def reading_type(dtype: np.dtype) -> Any:
    return from_dtype(reading_dtype(dtype))


def _decode(e: Emitter, raw: Any, dtype: np.dtype) -> Any:
    """Turn a vector of stored bit patterns into floats."""
    b = e.builder

    def of(element: Any) -> Any:
        return ir.VectorType(element, raw.type.count)

    floats = of(e.llvm(reading_type(dtype)))
    if not dtype.isnative:
        raw = e.call("bswap", raw.type, raw)
    if is_bfloat16(dtype):  # the upper half of a float32
        words = b.zext(raw, of(ir.IntType(32)))
        return b.bitcast(b.shl(words, words.type([16] * raw.type.count)), floats)
    if dtype.kind != "f":
        return (b.sitofp if dtype.kind == "i" else b.uitofp)(raw, floats)
    if dtype.itemsize == 2 and CONVERTS_FLOAT16:
        return b.fpext(b.bitcast(raw, of(ir.HalfType())), floats)
    word = of(ir.IntType(32))
    if dtype.itemsize == 2:
        # By hand: without hardware for float16, LLVM calls a routine that Numba does not link.
        def each(value: float, kind: Any = word) -> Any:
            return kind([value] * kind.count)

        half = b.zext(raw, word)
        size = b.and_(half, each(0x7FFF))
        rebias = b.select(b.icmp_signed(">", size, each(0x7BFF)), each(224 << 23), each(112 << 23))
        normal = b.add(b.shl(size, each(13)), rebias)
        subnormal = b.bitcast(b.fmul(b.sitofp(size, floats), each(2.0**-24, floats)), word)
        magnitude = b.select(b.icmp_signed("<", size, each(0x400)), subnormal, normal)
        raw = b.or_(magnitude, b.shl(b.xor(half, size), each(16)))
    return b.bitcast(raw, floats)


@intrinsic(prefer_literal=True)
def fetch(_: Any, stored: Any, offset: Any, lanes: Any) -> Any:
    """Adjacent values at a byte offset, or the values at a vector of byte offsets."""
    if not isinstance(lanes, types.IntegerLiteral):
        return None
    dtype, count = np.dtype(stored.code), lanes.literal_value

    def emit(e: Emitter) -> Any:
        b, raw = e.builder, ir.VectorType(ir.IntType(8 * dtype.itemsize), count)

        def read(at: Any, kind: Any) -> Any:
            return b.load(b.bitcast(b.gep(e.values[0], [at]), kind.as_pointer()), align=1)

        if not isinstance(offset, Vector):
            return _decode(e, read(e.values[1], raw), dtype)
        vector = raw(ir.Undefined)
        for at in map(ir.IntType(32), range(count)):
            value = read(b.extract_element(e.values[1], at), raw.element)
            vector = b.insert_element(vector, value, at)
        return _decode(e, vector, dtype)

    return operation(Vector(reading_type(dtype), count), (stored, offset, lanes), emit)


@intrinsic
def fetch_four(_: Any, stored: Any, offsets: Any) -> Any:
    """The four adjacent values at each of a vector of byte offsets, as a vector for each column."""
    dtype, lanes = np.dtype(stored.code), offsets.lanes

    def emit(e: Emitter) -> Any:
        b, four = e.builder, ir.VectorType(ir.IntType(8 * dtype.itemsize), 4)

        def joined(rows: range) -> Any:
            if len(rows) > 1:
                left, right = joined(rows[: len(rows) // 2]), joined(rows[len(rows) // 2 :])
                return e.shuffle(left, right, range(2 * left.type.count))
            start = b.gep(e.values[0], [b.extract_element(e.values[1], ir.IntType(32)(rows[0]))])
            return b.load(b.bitcast(start, four.as_pointer()), align=1)

        p, q, r, s = (_decode(e, joined(range(at, lanes, 4)), dtype) for at in range(4))
        (pq, pq_high), (rs, rs_high) = e.interleave(p, q, 1), e.interleave(r, s, 1)
        return cgutils.pack_array(b, [*e.interleave(pq, rs, 2), *e.interleave(pq_high, rs_high, 2)])

    return operation(types.UniTuple(Vector(reading_type(dtype), lanes), 4), (stored, offsets), emit)


@intrinsic
def advanced(_: Any, stored: Any, offset: Any) -> Any:
    return operation(stored, (stored, offset), lambda e: e.builder.gep(e.values[0], [e.values[1]]))


@intrinsic
def item_size(_: Any, stored: Any) -> Any:
    size = np.dtype(stored.code).itemsize
    return operation(types.intp, (stored,), lambda e: e.llvm(types.intp)(size))
