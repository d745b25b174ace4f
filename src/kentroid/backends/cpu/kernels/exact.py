"""Distances from float64 differences. They decide every close call."""

from typing import Any

import numpy as np

from .compiler import helper, kernel
from .loops import spans, walk
from .reading import Source, read_rows
from .simd import LANES, convert, fma, load, minimum, on_stack, splat, sqrt, store, total
from .squares import four_in_a_row

EXACT_LANES = 8  # on every processor, so that the order of the additions is fixed
BATCH = 32  # rows read at once

type Candidate = tuple[float, np.uint32]  # a squared distance, and the centre's label
NO_CENTER = np.inf, np.uint32(0)  # a row that ends with it has no finite distance


@helper
def squared_distance(a: np.ndarray, i: int, b: np.ndarray, j: int, n_columns: int) -> float:
    """Between a[i] and b[j]. Unfused, and up to 128 columns added in NumPy's order."""
    vectored = n_columns & -EXACT_LANES
    result = 0.0
    if vectored:
        squares = splat(0.0, EXACT_LANES)
        for column in walk(0, vectored, EXACT_LANES):
            left, right = load(a, (i, column), EXACT_LANES), load(b, (j, column), EXACT_LANES)
            gaps = convert(left, np.float64) - convert(right, np.float64)
            squares += gaps * gaps
        result = total(squares)
    for column in walk(vectored, n_columns, 1):
        gap = np.float64(a[i, column]) - b[j, column]
        result += gap * gap
    return result


@helper
def candidate(values: np.ndarray, at: int, centers: np.ndarray, center: Any) -> Candidate:
    return squared_distance(values, at, centers, center, centers.shape[1]), np.uint32(center)


@helper
def nearer(one: Candidate, other: Candidate) -> Candidate:
    """The rule for every close call: the lower squared distance, and then the lower label."""
    wins = (other[0] < one[0]) | ((other[0] == one[0]) & (other[1] < one[1]))
    return (other[0] if wins else one[0]), (other[1] if wins else one[1])


@helper
def _read_next(source: Source, start: int, stop: int, values: np.ndarray) -> int:
    """Read as many consecutive rows as `values` holds, up to `BATCH`, and count them."""
    rows, count = on_stack(np.intp, BATCH, (BATCH,)), minimum(stop - start, len(values))
    for at in walk(0, count, 1):
        rows[at] = start + at
    read_rows(source, rows, count, values)
    return count


@helper
def measure_rows(
    source: Source,
    first: int,
    count: int,
    values: np.ndarray,
    centers: np.ndarray,
    labels: np.ndarray,
    costs: np.ndarray,
) -> None:
    """The squared distances of some consecutive rows to their centres. `values` is scratch."""
    for start in walk(first, first + count, len(values)):
        for at in walk(0, _read_next(source, start, first + count, values), 1):
            label = labels[start + at]
            costs[start + at] = squared_distance(values, at, centers, label, source.n_columns)


@kernel
def label_unscaled(X: np.ndarray, centers: np.ndarray, labels: np.ndarray) -> bool:
    """For a few rows, as they are. False if a square is so extreme that a scale would matter."""
    are_ordinary = True
    for row in walk(0, len(X), 1):
        nearest, n_tiny = NO_CENTER, 0
        for center in walk(0, len(centers), 1):
            measured = candidate(X, row, centers, center)
            nearest, n_tiny = nearer(nearest, measured), n_tiny + (measured[0] < 1e-200)
            are_ordinary &= measured[0] < 1e200
        labels[row] = nearest[1]
        are_ordinary &= n_tiny < 2
    return are_ordinary


@kernel
def row_costs(
    tickets: np.ndarray,
    values: np.ndarray,
    task_rows: int,
    source: Source,
    centers: np.ndarray,
    labels: np.ndarray,
    costs: np.ndarray,
) -> None:
    """Each row's squared distance to its centre."""
    for start, stop in spans(tickets, source.n_rows, task_rows):
        measure_rows(source, start, stop - start, values, centers, labels, costs)


@kernel
def label_in_groups(
    tickets: np.ndarray,
    values: np.ndarray,
    task_rows: int,
    source: Source,
    centers: np.ndarray,
    groups: np.ndarray,
    starts: np.ndarray,
    labels: np.ndarray,
) -> None:
    """Label each row with the nearest of its group's centres, which begin at `starts[group]`."""
    for start, stop in spans(tickets, source.n_rows, task_rows):
        for row in walk(start, stop, len(values)):
            for at in walk(0, _read_next(source, row, stop, values), 1):
                first, end = starts[groups[row + at]], starts[groups[row + at] + np.uint32(1)]
                nearest = candidate(values, at, centers, first)
                for center in range(first + np.uint32(1), end):
                    nearest = nearer(nearest, candidate(values, at, centers, center))
                labels[row + at] = nearest[1]


@kernel
def extremes(
    tickets: np.ndarray, scratch: tuple[np.ndarray, np.ndarray], task_rows: int, source: Source
) -> None:
    """By column, the least value, the least negated value, and NaN if any is not finite."""
    values, found = scratch
    for start, stop in spans(tickets, source.n_rows, task_rows):
        for first in walk(start, stop, len(values)):
            count = _read_next(source, first, stop, values)
            for column in walk(0, values.shape[1], 4):
                low, negated = load(found, (0, column), 4), load(found, (1, column), 4)
                check = load(found, (2, column), 4)
                for at in walk(0, count, 1):
                    four = load(values, (at, column), 4)
                    low, negated = minimum(four, low), minimum(0.0 - four, negated)
                    check = fma(four, 0.0, check)
                store(found, (0, column), low)
                store(found, (1, column), negated)
                store(found, (2, column), check)


@kernel
def all_distances(
    tickets: np.ndarray,
    scratch: tuple[np.ndarray, np.ndarray],
    task_rows: int,
    source: Source,
    panels: np.ndarray,
    out: np.ndarray,
) -> bool:
    """From each row to each centre, in the input's units. False if a row has no finite one.

    `panels[p, column]` holds that column of `LANES` centres.
    """
    values, found = scratch
    unscale, overflow = 1 / source.scale, 0.0
    for start, stop in spans(tickets, source.n_rows, task_rows):
        for first in walk(start, stop, len(values)):
            count = _read_next(source, first, stop, values)
            for panel in range(len(panels)):
                for at in walk(0, count, 4):
                    a, b, c, d = four_in_a_row(panels[panel], splat(0.0, LANES), values, at)
                    store(found, (at, panel * LANES), sqrt(a) * unscale)
                    store(found, (at + 1, panel * LANES), sqrt(b) * unscale)
                    store(found, (at + 2, panel * LANES), sqrt(c) * unscale)
                    store(found, (at + 3, panel * LANES), sqrt(d) * unscale)
            for at in range(count):
                for center in range(out.shape[1]):
                    out[first + at, center] = found[at, center]
                overflow += out[first + at, 0] * 0
    return overflow == 0
