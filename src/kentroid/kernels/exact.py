"""Distances from float64 differences. They decide every close call."""

from typing import Any

import numpy as np

from .compiler import helper, kernel
from .loops import spans, walk
from .reading import Source, read_rows
from .simd import LANES, fma, load, minimum, on_stack, splat, sqrt, store, total

EXACT_LANES = 8  # on every processor, so that the order of the additions is fixed
BATCH = 32  # rows read at once


@helper
def squared_distance(a: np.ndarray, i: int, b: np.ndarray, j: int, n_columns: int) -> float:
    """Between a[i] and b[j]. Unfused, and up to 128 columns added in NumPy's order."""
    vectored = n_columns & -EXACT_LANES
    result = 0.0
    if vectored:
        squares = splat(0.0, EXACT_LANES)
        for column in walk(0, vectored, EXACT_LANES):
            gaps = load(a, (i, column), EXACT_LANES) - load(b, (j, column), EXACT_LANES)
            squares += gaps * gaps
        result = total(squares)
    for column in walk(vectored, n_columns, 1):
        gap = a[i, column] - b[j, column]
        result += gap * gap
    return result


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
    rows = on_stack(np.intp, BATCH, (BATCH,))
    for start in walk(first, first + count, len(values)):
        size = minimum(first + count - start, len(values))
        for at in walk(0, size, 1):
            rows[at] = start + at
        read_rows(source, rows, size, values)
        for at in walk(0, size, 1):
            label = labels[start + at]
            costs[start + at] = squared_distance(values, at, centers, label, source.n_columns)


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


@helper
def four_squares(values: np.ndarray, at: int, panels: np.ndarray, panel: int) -> Any:
    """From four rows to the `LANES` centres in `panels[panel, column]`, which share each load."""
    a = b = c = d = splat(0.0, LANES)
    for column in walk(0, panels.shape[1], 1):
        centers = load(panels, (panel, column, 0), LANES)
        gap = centers - values[at, column]
        a = fma(gap, gap, a)
        gap = centers - values[at + 1, column]
        b = fma(gap, gap, b)
        gap = centers - values[at + 2, column]
        c = fma(gap, gap, c)
        gap = centers - values[at + 3, column]
        d = fma(gap, gap, d)
    return a, b, c, d


@kernel
def all_distances(
    tickets: np.ndarray,
    scratch: tuple[np.ndarray, np.ndarray],
    task_rows: int,
    source: Source,
    panels: np.ndarray,
    out: np.ndarray,
) -> bool:
    """From each row to each centre, in the input's units. False if a row has no finite one."""
    values, found = scratch
    rows, unscale, overflow = on_stack(np.intp, BATCH, (BATCH,)), 1 / source.scale, 0.0
    for start, stop in spans(tickets, source.n_rows, task_rows):
        for first in walk(start, stop, len(values)):
            count = minimum(stop - first, len(values))
            for at in range(count):
                rows[at] = first + at
            read_rows(source, rows, count, values)
            for panel in range(len(panels)):
                for at in walk(0, count, 4):
                    a, b, c, d = four_squares(values, at, panels, panel)
                    store(found, (at, panel * LANES), sqrt(a) * unscale)
                    store(found, (at + 1, panel * LANES), sqrt(b) * unscale)
                    store(found, (at + 2, panel * LANES), sqrt(c) * unscale)
                    store(found, (at + 3, panel * LANES), sqrt(d) * unscale)
            for at in range(count):
                for center in range(out.shape[1]):
                    out[first + at, center] = found[at, center]
                overflow += out[first + at, 0] * 0
    return overflow == 0
