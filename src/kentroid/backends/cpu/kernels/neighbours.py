"""Each row's several nearest centres, in order, from the 16-bit screen.

Any m centres bound the m-th lowest distance from above. The centres are dealt into classes, whose
minima give a first such bound. The few centres within it give a tighter one, and those that the
screen cannot rule out then are measured by differences.
"""

from typing import NamedTuple

import numpy as np

from .compiler import helper, kernel
from .exact import candidate
from .loops import spans, walk
from .quantizing import PANEL, Batch, Centers, blur_of, multiply_rows, rounded_squares, upper_bound
from .reading import Source, read_rows
from .simd import (
    LANES,
    append_set_bits,
    bits,
    count_bits,
    lane,
    load,
    maximum,
    minimum,
    reinterpret,
    splat,
    sqrt,
    store,
)

CLASS_STEP = 32  # classes and slots come in multiples of this
_ALL = 2**CLASS_STEP - 1
_INFINITY = np.float32(np.inf)
_LAST = np.int32(2**31 - 1)
_UP = np.float32(1 + 2.0**-20)  # rounds a few float32 operations upwards


class Scratch(NamedTuple):
    batch: Batch
    row: np.ndarray  # float64 [1, d]
    squares: np.ndarray  # float32 [slots]: rounded
    minima: np.ndarray  # float32 [classes]
    listed: np.ndarray  # uint32 [slots + 8]: the centres within the first bound
    values: np.ndarray  # float32 [slots]: their squares
    keys: np.ndarray  # int32 [slots + LANES]
    order: np.ndarray  # intp [slots]


@helper
def _rough_order(values: np.ndarray, count: int, keys: np.ndarray, order: np.ndarray) -> None:
    """Sort the positions of values that are not negative, but for their last few bits.

    Each one's rank is counted, which has no branch to mispredict.
    """
    place_bits = 1
    while place_bits < count:
        place_bits *= 2
    for at in walk(0, count, 1):
        keys[at] = lane(reinterpret(load(values, at, 1), np.int32), 0) & -place_bits | at
    store(keys, count, splat(_LAST, LANES))
    for at in walk(0, count, 1):
        rank = 0
        for first in walk(0, count, LANES):
            rank += count_bits(bits(load(keys, first, LANES) < keys[at]))
        order[np.uintp(rank)] = at


@helper
def _limit(
    values: np.ndarray,
    order: np.ndarray,
    m: int,
    centers: Centers,
    coarsest: int,
    norm: float,
    step: float,
    blur: float,
) -> float:
    """The highest rounded square of a centre that may be as near as one of the first m."""
    square, slack = np.float32(0), (centers.steps[coarsest] + step) * blur
    for at in walk(0, m, 1):
        square = maximum(values[np.uintp(order[at])], square)
    reach = upper_bound(sqrt(square) - slack, centers, coarsest, norm, step, blur) + slack
    return reach * reach * _UP


@helper
def _screen(centers: Centers, scratch: Scratch, at: int, norm: float, step: float) -> None:
    n_classes = len(scratch.minima)
    for start in walk(0, n_classes, PANEL):
        least = splat(_INFINITY, PANEL)
        for first in walk(start, len(centers.label_of), n_classes):
            norms, steps = load(centers.norms, first, PANEL), load(centers.steps, first, PANEL)
            dots = load(scratch.batch.dots, (at, first), PANEL)
            squares = rounded_squares(dots, norms, steps, norm, step)
            store(scratch.squares, first, squares)
            least = minimum(squares, least)
        store(scratch.minima, start, least)


@helper
def _insert(found: np.ndarray, count: int, square: float, label: int) -> None:
    """Among the first `count` of m labels, and of their squares, which follow them."""
    m, at = len(found) // 2, count
    while at and (square, label) < (found[m + at - 1], found[at - 1]):
        if at < m:
            found[at], found[m + at] = found[at - 1], found[m + at - 1]
        at -= 1
    if at < m:
        found[at], found[m + at] = label, square


@kernel
def several_nearest(
    tickets: np.ndarray,
    scratch: Scratch,
    task_rows: int,
    source: Source,
    centers: Centers,
    coarsest: int,
    out: np.ndarray,
) -> bool:
    """Fill `out[row]` with m labels and then their squares. False if a row has no finite one.

    `coarsest` is the centre with the largest step, and so the largest errors.
    """
    batch, keys, order, values = scratch.batch, scratch.keys, scratch.order, scratch.values
    k, m, blur, finite = len(centers.exact), out.shape[1] // 2, blur_of(source.n_columns), True
    for start, stop in spans(tickets, source.n_rows, task_rows):
        for first in walk(start, stop, len(batch.places)):
            n_rows = minimum(stop - first, len(batch.places))
            multiply_rows(source, batch, first, n_rows, centers)
            for at in walk(0, n_rows, 1):
                norm, step = batch.rounded.norms[at], batch.rounded.steps[at]
                _screen(centers, scratch, at, norm, step)
                _rough_order(scratch.minima, len(scratch.minima), keys, order)
                limit = _limit(scratch.minima, order, m, centers, coarsest, norm, step, blur)
                count = 0
                for slot in walk(0, k, CLASS_STEP):
                    within = bits(load(scratch.squares, slot, CLASS_STEP) > limit) ^ _ALL
                    if within:
                        count = append_set_bits(scratch.listed, count, within, slot)
                while scratch.listed[count - 1] >= k:
                    count -= 1
                for index in walk(0, count, 1):
                    values[index] = scratch.squares[scratch.listed[index]]
                _rough_order(values, count, keys, order)
                limit = _limit(values, order, m, centers, coarsest, norm, step, blur)

                batch.single[0], found, n_found = first + at, out[first + at], 0
                read_rows(source, batch.single, 1, scratch.row)
                for index in order[:count]:
                    if not values[index] > limit:
                        square, label = candidate(
                            scratch.row, 0, centers.exact, scratch.listed[index]
                        )
                        _insert(found, n_found, square, np.float64(label))
                        n_found = minimum(n_found + 1, m)
                finite &= found[m] < np.inf
    return finite
