"""Reading rows of any dtype and memory layout into scratch space.

Only the small reader is compiled for each dtype. Kernels call it through its address, so one
compiled copy of each kernel serves all input.
"""

from functools import cache
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import from_dtype, types
from numba.extending import intrinsic

from kentroid.core.arrays import is_bfloat16
from kentroid.core.stacked import Stacked

from .compiler import callback, helper
from .decoding import Stored, advanced, fetch, fetch_four, item_size, reading_type
from .emitter import Emitter, Vector, operation
from .loops import walk
from .numba_internals import cgutils
from .simd import LANES, bits, lane, load, minimum, prefetch, splat

MAX_COUNT = 64  # rows in one read
_CACHE_LINE = 64
_LANE = np.arange(LANES)


class Source(NamedTuple):
    """Where rows lie, and how they map into the working space.

    Read as float64 a value is `x * scale`, which is exact because the scale is a power of two.
    Read as float32, for screening, it is `x * scale - origin`. Rows may have scales of their own.
    """

    address: int
    row_stride: int  # or, for compressed sparse rows, the address of the row starts
    column_stride: int  # or the address of the column numbers
    n_columns: int
    scale: float
    origin_address: int
    subset_address: int  # of the numbers of the rows to use, or 0 to use all
    row_scales_address: int  # or 0
    row_table_address: int  # of each row's own address, where they are not evenly spaced; or 0
    float64_reader: int
    float32_reader: int
    n_rows: int


def source_of(
    X: Any,
    scale: float,
    origin: np.ndarray,
    subset: np.ndarray | None,
    row_scales: np.ndarray | None,
) -> Source:
    """Describe an array or a CSR matrix to the kernels. The caller keeps the arrays alive.

    The origin has the float_type dtype, which must also hold the scale.
    """
    table, index_dtype = None, None
    if isinstance(X, np.ndarray):
        values, (row_stride, column_stride) = X, X.strides
    elif isinstance(X, Stacked):
        values, row_stride, column_stride, table = None, 1, X.dtype.itemsize, X.addresses
    else:
        values, index_dtype = X.data, X.indices.dtype
        row_stride, column_stride = _address(X.indptr), _address(X.indices)
    exact, screened = _readers(X.dtype, index_dtype)
    return Source(
        _address(values),
        row_stride,
        column_stride,
        X.shape[1],
        scale,
        _address(origin),
        _address(subset),
        _address(row_scales),
        _address(table),
        exact.address,
        screened.address,
        X.shape[0] if subset is None else len(subset),
    )


def _address(array: np.ndarray | None) -> int:
    return 0 if array is None else array.ctypes.data


@intrinsic
def _put(_: Any, out: Any, index: Any, values: Any, scale: Any, origin: Any) -> Any:
    """Store values times the float64 scale, and less the origin where `out` is float32."""
    target = Vector(out.dtype, values.lanes)

    def emit(e: Emitter) -> None:
        b, value, factor = (
            e.builder,
            e.values[2],
            e.argument(3, Vector(types.float64, values.lanes)),
        )
        if out.dtype == types.float64:
            value = b.fmul(b.fpext(value, factor.type), factor)
        else:
            if values.dtype == types.float32:  # a factor that would lose digits must screen nothing
                least, nan = (factor.type([each] * values.lanes) for each in (2.0**-126, np.nan))
                factor = b.select(b.fcmp_ordered("<", factor, least), nan, factor)
            value = b.fsub(b.fmul(value, b.fptrunc(factor, value.type)), e.argument(4, values))
            value = b.fptrunc(value, e.llvm(target))
        b.store(value, e.address(value.type), align=1)

    return operation(types.none, (out, index, values, scale, origin), emit)


@intrinsic
def _room_for(_: Any, dtype: Any) -> Any:
    kind = dtype.instance_type
    return operation(
        types.CPointer(kind),
        (dtype,),
        lambda e: cgutils.alloca_once(e.builder, e.llvm(kind), MAX_COUNT),
    )


@intrinsic
def _element(_: Any, address: Any, position: Any, dtype: Any) -> Any:
    def emit(e: Emitter) -> Any:
        array = e.builder.inttoptr(e.values[0], e.llvm(e.result).as_pointer())
        return e.builder.load(e.builder.gep(array, [e.argument(1, types.intp)]))

    return operation(dtype.instance_type, (address, position, dtype), emit)


@helper
def _look_up(
    subset: int, row_scales: int, scale: float, wanted: Any, count: int, rows: Any, scales: Any
) -> None:
    for at in walk(0, count, 1):
        rows[at] = _element(subset, wanted[at], np.intp) if subset else wanted[at]
        scales[at] = _element(row_scales, rows[at], np.float64) if row_scales else scale


def _copy_rows(
    stored: Any,
    row_stride: int,
    column_stride: int,
    n_columns: int,
    scale: float,
    origin: Any,
    subset: int,
    row_scales: int,
    row_table: int,
    rows: Any,
    count: int,
    out: Any,
    row_step: int,
    column_step: int,
) -> None:
    scales = _room_for(np.float64)
    if subset or row_scales or row_table:
        wanted, rows = rows, _room_for(np.intp)
        _look_up(subset, row_scales, scale, wanted, count, rows, scales)
        for at in walk(0, count if row_table else 0, 1):
            rows[at] = _element(row_table, rows[at], np.intp)
    if column_step > 1:  # transposed: a vector holds one column of several rows
        for at in walk(0, count, LANES):
            starts = load(rows, at, LANES) * row_stride
            factors = load(scales, at, LANES) if row_scales else splat(scale, LANES)
            blocked = n_columns & -4 if column_stride == item_size(stored) else 0
            for column in walk(0, blocked, 4):
                a, b, c, d = fetch_four(advanced(stored, column * column_stride), starts)
                _put(out, column * column_step + at, a, factors, origin[column])
                _put(out, (column + 1) * column_step + at, b, factors, origin[column + 1])
                _put(out, (column + 2) * column_step + at, c, factors, origin[column + 2])
                _put(out, (column + 3) * column_step + at, d, factors, origin[column + 3])
            first = lane(starts, 0)
            are_adjacent = not bits(starts != load(_LANE, 0, LANES) * item_size(stored) + first)
            for column in walk(blocked, n_columns, 1):
                if are_adjacent:  # too many columns for the processor to follow them all ahead
                    prefetch(advanced(stored, column * column_stride + first + 4 * _CACHE_LINE))
                    values = fetch(stored, column * column_stride + first, LANES)
                else:
                    values = fetch(advanced(stored, column * column_stride), starts, LANES)
                _put(out, column * column_step + at, values, factors, origin[column])
        return
    if n_columns >= LANES:
        offsets = load(_LANE, 0, LANES) * column_stride
        for at in walk(0, count, 1):
            start, factor = rows[at] * row_stride, scales[at] if row_scales else scale
            for first in walk(0, n_columns, LANES):
                column = minimum(first, n_columns - LANES)  # the last may overlap the one before
                if column_stride == item_size(stored):
                    values = fetch(stored, start + column * item_size(stored), LANES)
                else:
                    values = fetch(advanced(stored, start + column * column_stride), offsets, LANES)
                _put(out, at * row_step + column, values, factor, load(origin, column, LANES))
        return
    for column in walk(0, n_columns, 1):
        for at in walk(0, count, 1):
            value = fetch(stored, rows[at] * row_stride + column * column_stride, 1)
            factor = scales[at] if row_scales else scale
            _put(out, at * row_step + column, value, factor, origin[column])


def _scatter_rows(
    stored: Any,
    starts: Any,
    columns: Any,
    n_columns: int,
    scale: float,
    origin: Any,
    subset: int,
    row_scales: int,
    _row_table: int,
    wanted: Any,
    count: int,
    out: Any,
    row_step: int,
    column_step: int,
) -> None:
    rows, scales = _room_for(np.intp), _room_for(np.float64)
    _look_up(subset, row_scales, scale, wanted, count, rows, scales)
    for at in walk(0, count, 1):
        for column in walk(0, n_columns, 1):
            zero = load(origin, column, 1) * 0
            _put(out, at * row_step + column * column_step, zero, 1.0, origin[column])
        for entry in walk(starts[rows[at]], starts[rows[at] + 1], 1):
            column = columns[entry]
            value = fetch(stored, entry * item_size(stored), 1)
            _put(out, at * row_step + column * column_step, value, scales[at], origin[column])


@cache
def _readers(dtype: np.dtype, index_dtype: np.dtype | None) -> list[Any]:
    size, pointer = types.intp, types.CPointer
    function = _copy_rows if index_dtype is None else _scatter_rows
    layout = size if index_dtype is None else pointer(from_dtype(index_dtype))
    source = (
        Stored(dtype.name if is_bfloat16(dtype) else dtype.str),
        layout,
        layout,
        size,
        types.float64,
        pointer(reading_type(dtype)),
        size,
        size,
        size,
    )
    return [
        callback(function, types.void(*source, pointer(size), size, pointer(out), size, size))
        for out in (types.float64, types.float32)
    ]


def _reading(transposed: bool, source: Any, rows: Any, count: Any, out: Any) -> Any:
    def emit(e: Emitter) -> None:
        fields = cgutils.unpack_tuple(e.builder, e.values[0])
        reader = fields[Source._fields.index(f"{out.dtype}_reader")]
        target = e.array(3)
        steps = [cgutils.unpack_tuple(e.builder, target.shape)[-1], e.llvm(types.intp)(1)]
        arguments = [
            *fields[: Source._fields.index("float64_reader")],
            e.array(1).data,
            e.argument(2, types.intp),
            target.data,
            *(steps[::-1] if transposed else steps),
        ]
        kind = ir.FunctionType(ir.VoidType(), [argument.type for argument in arguments])
        e.builder.call(e.builder.inttoptr(reader, kind.as_pointer()), arguments)

    return operation(types.none, (source, rows, count, out), emit)


@intrinsic
def read_rows(_: Any, source: Any, rows: Any, count: Any, out: Any) -> Any:
    """Read the first `count` of `rows` into `out[row, column]`."""
    return _reading(False, source, rows, count, out)


@intrinsic
def read_transposed(_: Any, source: Any, rows: Any, count: Any, out: Any) -> Any:
    """Read the first `count` of `rows` into `out[column, row]`, in whole vectors."""
    return _reading(True, source, rows, count, out)


@helper
def row_address(source: Source, row: int) -> Any:
    number = (
        _element(source.subset_address, row, np.intp) if source.subset_address else np.intp(row)
    )
    if source.row_table_address:
        return _element(source.row_table_address, number, np.intp)
    return source.address + number * source.row_stride


@helper
def prefetch_rows(source: Source, first: int, count: int) -> None:
    """Consecutive ones, where they are one stretch of memory."""
    are_in_order = not (source.subset_address or source.row_table_address)
    if are_in_order and source.row_stride == source.n_columns * source.column_stride:
        for offset in walk(0, count * source.row_stride, _CACHE_LINE):
            prefetch(source.address + first * source.row_stride + offset)


@helper
def prefetch_row(source: Source, row: int) -> None:
    if source.column_stride <= 8:
        start = row_address(source, row)
        for offset in walk(0, source.n_columns * source.column_stride, _CACHE_LINE):
            prefetch(start + offset)
