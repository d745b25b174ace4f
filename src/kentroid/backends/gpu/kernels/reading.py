"""Reads rows of any dtype and layout as float64, and measures them exactly."""

from typing import Any, NamedTuple

import triton
import triton.language as tl

from .common import kernel, span


class Source(NamedTuple):
    matrix: Any
    row_stride: int
    column_stride: int
    numbers: Any  # int32: the row of `matrix` that each row is
    scales: Any  # float64, by row of `matrix`
    scale_stride: int  # 0 where all rows share one scale


@triton.jit
def locate(source: Source, rows: tl.tensor, live: tl.tensor) -> tl.tuple:
    """Where these rows start, and their scales."""
    numbers = tl.load(source.numbers + rows, live, 0).to(tl.int64)
    scales = tl.load(source.scales + numbers * source.scale_stride, live, 0)
    return numbers * source.row_stride, scales


@triton.jit
def read(source: Source, located: tl.tuple, columns: tl.tensor, mask: tl.tensor) -> tl.tensor:
    starts, scales = located
    cells = starts[:, None] + columns.to(tl.int64)[None, :] * source.column_stride
    return tl.load(source.matrix + cells, mask, 0).to(tl.float64) * scales[:, None]


@triton.jit
def squared_distances(
    source: Source,
    located: tl.tuple,
    centers: tl.tensor,
    labels: tl.tensor,
    live: tl.tensor,
    D: tl.constexpr,
    STEP: tl.constexpr,
) -> tl.tensor:
    """From each row to the centre of its label, by float64 differences."""
    squares = tl.zeros([labels.shape[0], STEP], tl.float64)
    for start in range(0, D, STEP):
        columns = start + tl.arange(0, STEP)
        mask = live[:, None] & (columns < D)[None, :]
        own = tl.load(centers + labels.to(tl.int64)[:, None] * D + columns[None, :], mask, 0)
        gaps = read(source, located, columns, mask) - own
        squares += gaps * gaps
    return tl.sum(squares, 1)


@kernel
def take(
    source: Source,
    out: tl.tensor,
    n: tl.int32,
    D: tl.constexpr,
    ROWS: tl.constexpr,
    STEP: tl.constexpr,
) -> None:
    rows = span(tl.program_id(0), ROWS)
    located = locate(source, rows, rows < n)
    for start in range(0, D, STEP):
        columns = start + tl.arange(0, STEP)
        mask = (rows < n)[:, None] & (columns < D)[None, :]
        values = read(source, located, columns, mask)
        tl.store(out + rows[:, None] * D + columns[None, :], values, mask)


@kernel
def inverse_lengths(
    source: Source,
    out: tl.tensor,
    n: tl.int32,
    D: tl.constexpr,
    ROWS: tl.constexpr,
    STEP: tl.constexpr,
) -> None:
    """0 for a row of zeros, and NaN for one that is not finite.

    Values are first divided by the largest, so that no square overflows or vanishes.
    """
    rows = span(tl.program_id(0), ROWS)
    located = locate(source, rows, rows < n)
    peaks, squares = tl.full([ROWS, STEP], 1e-300, tl.float64), tl.zeros([ROWS, STEP], tl.float64)
    for start in range(0, D, STEP):
        columns = start + tl.arange(0, STEP)
        mask = (rows < n)[:, None] & (columns < D)[None, :]
        peaks = tl.maximum(peaks, tl.abs(read(source, located, columns, mask)))
    shrink = 1 / tl.max(peaks, 1)
    for start in range(0, D, STEP):
        columns = start + tl.arange(0, STEP)
        mask = (rows < n)[:, None] & (columns < D)[None, :]
        shrunk = read(source, located, columns, mask) * shrink[:, None]
        squares += shrunk * shrunk
    lengths = tl.sqrt(tl.sum(squares, 1))
    tl.store(out + rows, tl.where(lengths < 1e-8, 0, shrink / lengths), rows < n)


@kernel
def row_costs(
    source: Source,
    centers: tl.tensor,
    labels: tl.tensor,
    out: tl.tensor,
    n: tl.int32,
    D: tl.constexpr,
    ROWS: tl.constexpr,
    STEP: tl.constexpr,
) -> None:
    rows = span(tl.program_id(0), ROWS)
    live = rows < n
    own = tl.load(labels + rows, live, 0)
    costs = squared_distances(source, locate(source, rows, live), centers, own, live, D, STEP)
    tl.store(out + rows, costs, live)


@kernel
def all_distances(
    source: Source,
    by_column: tl.tensor,
    unscale: tl.tensor,
    out: tl.tensor,
    n: tl.int32,
    k: tl.int32,
    D: tl.constexpr,
    ROWS: tl.constexpr,
    CENTERS: tl.constexpr,
) -> None:
    """From each row to every centre. The centres are stored `[column, centre]`."""
    across = tl.cdiv(k, CENTERS)
    rows, centers = span(tl.program_id(0) // across, ROWS), span(tl.program_id(0) % across, CENTERS)
    starts, scales = locate(source, rows, rows < n)
    values, places = source.matrix + starts, by_column + centers
    squares = tl.zeros([ROWS, CENTERS], tl.float64)
    for _ in tl.range(D, loop_unroll_factor=4):
        column = tl.load(values, rows < n, 0).to(tl.float64) * scales
        gaps = column[:, None] - tl.load(places, centers < k, 0)[None, :]
        squares = tl.fma(gaps, gaps, squares)
        values, places = values + source.column_stride, places + k
    mask = (rows < n)[:, None] & (centers < k)[None, :]
    tl.store(out + rows[:, None] * k + centers[None, :], tl.sqrt(squares) * tl.load(unscale), mask)
