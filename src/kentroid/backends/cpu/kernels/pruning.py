"""Each row's nearest among very many centres, exactly, from a few of the coordinates.

A projection never lengthens a distance, and nor does pulling a point into a ball. So the distance
along the centres' leading principal axes is a lower bound, and most centres are already too far
there. Rows and centres share one step in that projection, which makes the test a comparison of
integers inside the tile. The centres that pass are measured by the 16-bit screen, and close calls
by differences. Each better centre tightens the row's test for those that follow.
"""

from typing import Any, NamedTuple

import numpy as np

from .compiler import helper, kernel
from .exact import candidate, nearer
from .loops import set_bits, spans, walk
from .quantizing import (
    PANEL,
    TILE_ROWS,
    Batch,
    Centers,
    blur_of,
    four_dots,
    lower_bounds,
    panel_dots,
    take_in,
    tile_dots,
    upper_bound,
)
from .reading import Source, read_rows
from .simd import (
    LANES,
    bits,
    convert,
    fma,
    gather,
    lane,
    load,
    maximum,
    minimum,
    reinterpret,
    splat,
    sqrt,
    store,
    total,
)

TASK_ROWS = 128  # whose projections stay in the first-level cache, while the centres pass once
RADIUS = 16000  # of the ball, in steps: twice its square fits int32
CHUNK = 256  # centres, after which the tests are tightened
_INFINITY = np.float32(np.inf)
_UP, _DOWN = np.float32(1 + 2.0**-22), np.float32(1 - 2.0**-22)  # round a float32 outwards
_ROUNDER = 1.5 * 2**52  # adding it and taking it away again rounds to a whole number
_NO_TEST = np.int32(-(2**31))


class Projection(NamedTuple):
    axes: np.ndarray  # int32 [m / PANEL, d padded / 2, PANEL]: pairs of int16, as in the panels
    axis_step: float  # times this, they lengthen nothing
    per_unit: float  # steps to a unit of distance
    labels: np.ndarray  # uint32 [slots]: the centres, shuffled, and padded with repeats
    panels: np.ndarray  # int32 [slots / PANEL, m / 2, PANEL]: their projections
    halves: np.ndarray  # int32 [slots]: minus half their squared norms, rounded up


class Scratch(NamedTuple):
    batch: Batch
    row: np.ndarray  # float64 [1, d]
    projected: np.ndarray  # int16 [TASK_ROWS, m]
    norms: np.ndarray  # float64 [TASK_ROWS]: of those, squared
    tests: np.ndarray  # int32 [TASK_ROWS]: what a product less half the centre's norm must reach
    masks: np.ndarray  # uint8 [TASK_ROWS, CHUNK / 8 + 8]: the centres that passed
    listed: np.ndarray  # uint32 [TASK_ROWS * (CHUNK + 4) + 8]: the same, as labels
    ends: np.ndarray  # intp [TASK_ROWS + 1]: of each row's in that list
    lower: np.ndarray  # float32 [TASK_ROWS]: bounds on the distance to the best centre so far
    upper: np.ndarray  # float32 [TASK_ROWS]


@helper
def _project(projection: Projection, scratch: Scratch, count: int) -> None:
    batch, m = scratch.batch, scratch.projected.shape[1]
    for first in walk(0, count, TILE_ROWS):
        places = batch.places[first : minimum(first + TILE_ROWS, count)]
        tile_dots(batch.rounded.shorts, places, projection.axes, m // PANEL, batch.dots)
        for index in walk(0, len(places), 1):
            at, squares = first + index, splat(0.0, LANES)
            for axis in walk(0, m, LANES):
                dots = convert(load(batch.dots, (index, axis), LANES), np.float64)
                squares = fma(dots, dots, squares)
            scale = np.float64(batch.rounded.steps[at]) * projection.axis_step * projection.per_unit
            scale, squares = minimum(scale, RADIUS / (sqrt(total(squares)) + 1)), splat(0.0, LANES)
            for axis in walk(0, m, LANES):
                dots = convert(load(batch.dots, (index, axis), LANES), np.float64)
                whole = fma(dots, scale, _ROUNDER) - _ROUNDER
                store(scratch.projected, (at, axis), convert(convert(whole, np.int32), np.int16))
                squares = fma(whole, whole, squares)
            scratch.norms[at] = total(squares)


@helper
def _test_of(projection: Projection, scratch: Scratch, at: int, blur: float) -> np.int32:
    """|y - z|^2 <= r^2 is y.z - |z|^2 / 2 >= (|y|^2 - r^2) / 2."""
    distance = np.float64(scratch.upper[at]) + scratch.batch.rounded.steps[at] * blur
    reach = distance * projection.per_unit * (1 + 1e-6) + 2 * blur_of(scratch.projected.shape[1])
    return np.int32((scratch.norms[at] - reach * reach) / 2 - 2) if reach < 2 * RADIUS else _NO_TEST


@helper
def _note(scratch: Scratch, at: int, byte: int, left: Any, right: Any) -> None:
    passed = bits(left > scratch.tests[at]) | bits(right > scratch.tests[at]) << LANES
    mask = reinterpret(splat(np.uint32(passed), 1), np.uint8)
    store(scratch.masks, (at, byte), mask)  # the next panel overwrites what lies past this one


@helper
def _test_chunk(
    projection: Projection, scratch: Scratch, count: int, first: int, size: int
) -> None:
    rows = scratch.projected
    for slot in walk(first, first + size, PANEL):
        panel, byte = projection.panels[slot // PANEL], (slot - first) // 8
        left, right = (
            load(projection.halves, slot, LANES),
            load(projection.halves, slot + LANES, LANES),
        )
        for at in walk(0, count, 4):
            a, b, c, d, e, f, g, h = panel_dots(
                rows[at], rows[at + 1], rows[at + 2], rows[at + 3], panel
            )
            _note(scratch, at, byte, a + left, b + right)
            _note(scratch, at + 1, byte, c + left, d + right)
            _note(scratch, at + 2, byte, e + left, f + right)
            _note(scratch, at + 3, byte, g + left, h + right)


@helper
def _list_passed(
    projection: Projection, scratch: Scratch, count: int, first: int, size: int, k: int
) -> None:
    end = 0
    for at in walk(0, count, 1):
        start = end
        for offset in walk(0, size, 64):
            word = lane(reinterpret(load(scratch.masks, (at, offset >> 3), 8), np.int64), 0)
            for bit in set_bits(word):
                scratch.listed[np.uintp(end)] = projection.labels[first + offset + bit]
                end += 1
        store(scratch.listed, end, splat(np.uint32(k), 4))  # a slot without a centre
        end = scratch.ends[at + 1] = end + (start - end) % 4


@helper
def _offer(
    source: Source,
    centers: Centers,
    scratch: Scratch,
    labels: np.ndarray,
    row: int,
    at: int,
    center: int,
    lower: float,
    blur: float,
) -> None:
    """A centre that may be nearer than the row's best so far."""
    rounded = scratch.batch.rounded
    upper = upper_bound(lower, centers, center, rounded.norms[at], rounded.steps[at], blur)
    if not upper < scratch.lower[at]:  # a close call
        scratch.batch.single[0] = row
        read_rows(source, scratch.batch.single, 1, scratch.row)
        best = candidate(scratch.row, 0, centers.exact, center)
        if labels[row] < len(centers.exact):
            best = nearer(candidate(scratch.row, 0, centers.exact, labels[row]), best)
        if not best[0] < np.inf:
            return
        center, distance = best[1], np.float32(sqrt(best[0]))
        scratch.lower[at], scratch.upper[at] = distance * _DOWN, distance * _UP + np.float32(1e-37)
    else:
        scratch.lower[at], scratch.upper[at] = lower, upper
    labels[row] = center


@kernel
def label_pruned(
    tickets: np.ndarray,
    scratch: Scratch,
    source: Source,
    centers: Centers,
    projection: Projection,
    labels: np.ndarray,
) -> bool:
    """The centres' slots are their labels. False if some row has no finite distance."""
    batch, rounded, k = scratch.batch, scratch.batch.rounded, len(centers.exact)
    blur, finite = blur_of(source.n_columns), True
    for start, stop in spans(tickets, source.n_rows, TASK_ROWS):
        count = stop - start
        for at in walk(0, count, 1):
            take_in(source, batch, start + at, start + at + 1, rounded, at)
            labels[start + at], scratch.tests[at] = k, _NO_TEST
            scratch.lower[at] = scratch.upper[at] = _INFINITY
        _project(projection, scratch, count)
        first = 0
        while first < len(projection.labels):
            size = minimum(minimum(maximum(first, 64), CHUNK), len(projection.labels) - first)
            _test_chunk(projection, scratch, count, first, size)
            _list_passed(projection, scratch, count, first, size, k)
            for at in walk(0, count, 1):
                norm, step = rounded.norms[at], rounded.steps[at]
                for index in walk(scratch.ends[at], scratch.ends[at + 1], 4):
                    four = load(scratch.listed, index, 4)
                    dots = four_dots(rounded.shorts, at, centers.shorts, scratch.listed, index)
                    norms, steps = gather(centers.norms, four), gather(centers.steps, four)
                    lower = lower_bounds(dots, norms, steps, norm, step, blur)
                    for which in set_bits(~bits(lower > scratch.upper[at]) & bits(four < k)):
                        if not lane(lower, which) > scratch.upper[at]:
                            center = lane(four, which)
                            _offer(
                                source,
                                centers,
                                scratch,
                                labels,
                                start + at,
                                at,
                                center,
                                lane(lower, which),
                                blur,
                            )
                            scratch.tests[at] = _test_of(projection, scratch, at, blur)
            first += size
        for row in walk(start, stop, 1):
            finite &= labels[row] < k
    return finite
