"""Hartigan's single-row moves for many rows and centres.

Each row has a shortlist of centres, made in one pass of the 16-bit tile, and considers only those.
A row that leaves a cluster no longer pulls on its mean. In many dimensions that pull is what keeps
rows where Lloyd's algorithm first put them.
"""

from typing import Any

import numpy as np

from .compiler import helper, kernel
from .loops import spans, walk
from .quantizing import (
    TILE_ROWS,
    Batch,
    Centers,
    four_dots,
    multiply_rows,
    rounded_squares,
    take_in,
)
from .reading import Source
from .simd import (
    bits,
    convert,
    divide,
    first_bit,
    fma,
    gather,
    lane,
    load,
    lowest,
    maximum,
    minimum,
    reinterpret,
    select,
    splat,
    store,
)

LISTED = 16  # nearest centres of each row, among which it may move: one vector's worth
CLASSES = 32  # centres are dealt into this many classes; the best two of each are candidates
_TASK_ROWS = 128  # enough to hide the cost of claiming a task
_LANE = np.arange(CLASSES, dtype=np.int32)
_LAST = np.int32(2**31 - 1)
MAX_K = CLASSES << 11  # a key's low 11 bits hold the centre's place in its class


@helper
def _best_of_classes(centers: Centers, batch: Batch, at: int) -> Any:
    """Keys that order as the distances do: positive floats' bits, with a place in the low ones."""
    best = second = splat(_LAST, CLASSES)
    for first in walk(0, len(centers.label_of), CLASSES):
        norms, steps = load(centers.norms, first, CLASSES), load(centers.steps, first, CLASSES)
        dots = load(batch.dots, (at, first), CLASSES)
        squares = rounded_squares(
            dots, norms, steps, batch.rounded.norms[at], batch.rounded.steps[at]
        )
        keys = (reinterpret(squares, np.int32) & -2048) + first // CLASSES
        best, second = minimum(keys, best), minimum(maximum(keys, best), second)
    return best, second


@kernel
def shortlist(
    tickets: np.ndarray, batch: Batch, source: Source, centers: Centers, lists: np.ndarray
) -> None:
    """List about the nearest `LISTED` centres of each row, the nearest first."""
    k = len(centers.exact)
    for start, stop in spans(tickets, source.n_rows, TILE_ROWS):
        multiply_rows(source, batch, start, stop - start, centers)
        for row in walk(start, stop, 1):
            best, second = _best_of_classes(centers, batch, row - start)
            for rank in walk(0, LISTED, 1):
                key = lowest(best)
                which = first_bit(bits(best == key))
                lists[row, rank] = minimum((key & 2047) * CLASSES + which, k - 1)
                taken = load(_LANE, 0, CLASSES) == which
                best, second = select(taken, second, best), select(taken, _LAST, second)


@helper
def _listed_squares(
    source: Source, batch: Batch, centers: Centers, lists: np.ndarray, row: int
) -> Any:
    rounded, listed = batch.rounded, load(lists, (row, 0), LISTED)
    take_in(source, batch, row, row + 2, rounded, 0)
    for first in walk(0, LISTED, 4):
        dots = four_dots(rounded.shorts, 0, centers.shorts, lists[row], first)
        store(batch.dots, (0, first), dots)
    norms, steps = gather(centers.norms, listed), gather(centers.steps, listed)
    dots = load(batch.dots, (0, 0), LISTED)
    return rounded_squares(dots, norms, steps, rounded.norms[0], rounded.steps[0])


@kernel
def measure_listed(
    tickets: np.ndarray,
    batch: Batch,
    source: Source,
    centers: Centers,
    lists: np.ndarray,
    squares: np.ndarray,
) -> None:
    for start, stop in spans(tickets, source.n_rows, _TASK_ROWS):
        for row in walk(start, stop, 1):
            store(squares, (row, 0), _listed_squares(source, batch, centers, lists, row))


@kernel
def even_out(
    weights: np.ndarray,
    lists: np.ndarray,
    squares: np.ndarray,
    masses: np.ndarray,
    labels: np.ndarray,
    price: float,
) -> None:
    """Give each row in turn its cheapest centre, where a unit of a cluster's weight has a price.

    Each move lowers the cost plus price / 2 times the sum of the clusters' squared weights.
    """
    for row in walk(0, len(lists), 1):
        weight, listed = weights[row] if len(weights) else 1.0, load(lists, (row, 0), LISTED)
        masses[labels[row]] -= weight
        costs = fma(
            gather(masses, listed), price, convert(load(squares, (row, 0), LISTED), np.float64)
        )
        cheapest = bits(costs == lowest(costs))
        if cheapest:
            labels[row] = lane(listed, first_bit(cheapest))
        masses[labels[row]] += weight


@kernel
def reconsider(
    tickets: np.ndarray,
    batch: Batch,
    source: Source,
    weights: np.ndarray,
    centers: Centers,
    masses: np.ndarray,
    lists: np.ndarray,
    labels: np.ndarray,
    part: int,
    n_parts: int,
    push: float,
) -> None:
    """Give the rows of every `n_parts`-th task the label that Hartigan's rule prefers.

    `push` multiplies what a row gains by taking its pull off its own mean.
    """
    n_tasks = (source.n_rows + _TASK_ROWS - 1) // _TASK_ROWS
    for task, _ in spans(tickets, (n_tasks - part + n_parts - 1) // n_parts, 1):
        start = (task * n_parts + part) * _TASK_ROWS
        for row in walk(start, minimum(start + _TASK_ROWS, source.n_rows), 1):
            home, listed = labels[row], load(lists, (row, 0), LISTED)
            weight = np.float32(weights[row] if len(weights) else 1.0)
            if not masses[home] > np.float32(1.001) * weight:
                continue
            if not bits(listed == home):
                lists[row, LISTED - 1] = home
                listed = load(lists, (row, 0), LISTED)
            squares = _listed_squares(source, batch, centers, lists, row)
            others = gather(masses, listed)
            leaving = np.float32(1) + np.float32(push) * weight / (masses[home] - weight)
            costs = squares * select(listed == home, leaving, divide(others, others + weight))
            cheapest = bits(costs == lowest(costs))
            if cheapest:
                labels[row] = lane(listed, first_bit(cheapest))
