"""Each row's nearest centre, from one pass that keeps no bounds.

Both kernels also give the rows' costs, while those rows are in the cache, unless `costs` is empty.
They give False if some row has no finite distance.
"""

import numpy as np

from .compiler import helper, kernel
from .exact import NO_CENTER, Candidate, candidate, measure_rows, nearer
from .loops import set_bits, spans, walk
from .pool import four_distances
from .quantizing import (
    PANEL,
    Batch,
    Centers,
    blur_of,
    lower_bounds,
    multiply_rows,
    rounded_squares,
    upper_bound,
)
from .reading import Source, prefetch_rows, read_rows, read_transposed
from .screening import ALL_LANES, MAX_COLUMNS, TILE, at_least, at_most, rank, slack_of, two_lowest
from .simd import (
    LANES,
    bits,
    fma,
    load,
    minimum,
    on_stack,
    select,
    splat,
    sqrt,
    store,
)

_TILE_VALUES = TILE * MAX_COLUMNS
_ZERO = np.float32(0)
_INFINITY = np.float32(np.inf)
_ROW = np.arange(TILE)


@kernel
def screen_centers(centers: np.ndarray, origin: np.ndarray, screened: np.ndarray) -> None:
    for center in walk(0, len(screened), 1):
        for column in walk(0, len(origin), 1):
            is_real = center < len(centers)
            screened[center, column] = (
                centers[center, column] - origin[column] if is_real else np.inf
            )


@kernel
def label_narrow(
    tickets: np.ndarray,
    _: None,
    task_rows: int,
    source: Source,
    centers: np.ndarray,
    screened: np.ndarray,
    labels: np.ndarray,
    costs: np.ndarray,
) -> bool:
    """Rows lie across the lanes. The screened centres are padded with infinity to fours.

    The labels are padded to whole tiles, and what lies past the rows becomes k.
    """
    d, finite = source.n_columns, True
    rows = on_stack(np.intp, TILE, (TILE,))
    tile = on_stack(np.float32, _TILE_VALUES, (1, d, TILE))
    values = on_stack(np.float64, _TILE_VALUES, (TILE, d))
    for start, stop in spans(tickets, source.n_rows, task_rows):
        for first in walk(start, stop, TILE):
            numbers = load(_ROW, 0, TILE) + first
            store(rows, 0, minimum(numbers, stop - 1))
            read_transposed(source, rows, TILE, tile)
            prefetch_rows(source, first + TILE + TILE * (d < 32), TILE)
            norms = splat(_ZERO, TILE)
            for column in walk(0, d, 1):
                norms = fma(
                    load(tile, (0, column, 0), TILE), load(tile, (0, column, 0), TILE), norms
                )
            best = second = splat(_INFINITY, TILE)
            winner = splat(np.uint32(0), TILE)
            for center in walk(0, len(screened), 4):
                a, b, c, e = four_distances(tile, 0, screened, center)
                best, second, winner = rank(a, center, best, second, winner)
                best, second, winner = rank(b, center + 1, best, second, winner)
                best, second, winner = rank(c, center + 2, best, second, winner)
                best, second, winner = rank(e, center + 3, best, second, winner)
            store(labels, first, select(numbers < stop, winner, len(centers)))
            slack = slack_of(norms)
            close_calls = bits(at_most(best, slack) < at_least(second, slack)) ^ ALL_LANES
            for at in set_bits(close_calls & bits(numbers < stop)):
                rows[0] = first + at
                read_rows(source, rows, 1, values)
                nearest = NO_CENTER
                for center in walk(0, len(centers), 1):
                    nearest = nearer(nearest, candidate(values, 0, centers, center))
                labels[first + at] = nearest[1]
                finite &= nearest[0] < np.inf
            if len(costs):
                count = minimum(stop - first, TILE)
                measure_rows(source, first, count, values, centers, labels, costs)
    return finite


@helper
def _two_nearest(centers: Centers, batch: Batch, at: int) -> tuple[int, float, float]:
    """The nearest rounded centre, and the two lowest rounded distances."""
    norm, step = batch.rounded.norms[at], batch.rounded.steps[at]
    best = second = splat(_INFINITY, PANEL)
    winner = splat(np.uint32(0), PANEL)
    for first in walk(0, len(centers.exact), PANEL):
        norms, steps = load(centers.norms, first, PANEL), load(centers.steps, first, PANEL)
        dots = load(batch.dots, (at, first), PANEL)
        squares = rounded_squares(dots, norms, steps, norm, step)
        best, second, winner = rank(squares, first, best, second, winner)
    slot, least, runner_up = two_lowest(best, second, winner)
    return slot, sqrt(least), sqrt(runner_up)


@helper
def _decide(
    centers: Centers, batch: Batch, at: int, values: np.ndarray, upper: float, blur: float
) -> Candidate:
    """By differences, among the centres that may lie within `upper` of the row in `values`."""
    k, nearest, rounded = len(centers.exact), NO_CENTER, batch.rounded
    for first in walk(0, k, LANES):
        norms, steps = load(centers.norms, first, LANES), load(centers.steps, first, LANES)
        dots = load(batch.dots, (at, first), LANES)
        lower = lower_bounds(dots, norms, steps, rounded.norms[at], rounded.steps[at], blur)
        for offset in set_bits(bits(lower > upper) ^ (2**LANES - 1)):
            if first + offset < k:
                nearest = nearer(nearest, candidate(values, 0, centers.exact, first + offset))
    return nearest


@kernel
def label_wide(
    tickets: np.ndarray,
    scratch: tuple[Batch, np.ndarray],
    task_rows: int,
    source: Source,
    centers: Centers,
    largest_step: float,
    labels: np.ndarray,
    costs: np.ndarray,
) -> bool:
    """Centres lie across the lanes, in the order of their labels."""
    batch, values = scratch
    blur, finite = blur_of(source.n_columns), True
    for start, stop in spans(tickets, source.n_rows, task_rows):
        for first in walk(start, stop, len(batch.places)):
            count = minimum(stop - first, len(batch.places))
            multiply_rows(source, batch, first, count, centers)
            for at in walk(0, count, 1):
                label, best, second = _two_nearest(centers, batch, at)
                norm, step = batch.rounded.norms[at], batch.rounded.steps[at]
                lower = best - (centers.steps[label] + step) * blur
                upper = upper_bound(lower, centers, label, norm, step, blur)
                if not second - (np.float32(largest_step) + step) * blur > upper:
                    batch.single[0] = first + at
                    read_rows(source, batch.single, 1, values)
                    square, label = _decide(centers, batch, at, values, upper, blur)
                    finite &= square < np.inf
                labels[first + at] = label
            if len(costs):
                measure_rows(source, first, count, values, centers.exact, labels, costs)
    return finite
