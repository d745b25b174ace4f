"""Silhouettes, from each row's summed distances to each cluster."""

import numpy as np

from .compiler import helper, kernel
from .loops import spans, walk
from .reading import Source, read_rows, read_transposed
from .simd import LANES, fma, load, maximum, minimum, on_stack, pack, splat, sqrt, store, total
from .squares import four_in_a_row

QUERIES = 32  # rows whose silhouettes are found at once
_LANE = np.arange(LANES)


@helper
def _silhouette(sums: np.ndarray, at: int, home: int, sizes: np.ndarray, unit: float) -> float:
    outside = np.inf
    for label in walk(0, len(sizes), 1):
        if label != home and sizes[label] > 0:
            outside = minimum(sums[label, at] / sizes[label], outside)
    others = sizes[home] - unit
    inside = sums[home, at] / others
    is_defined = others > 1e-9 * unit and 0 < maximum(inside, outside) < np.inf
    return (outside - inside) / maximum(inside, outside) if is_defined else 0.0


@kernel
def from_distances(
    tickets: np.ndarray,
    sums: np.ndarray,
    distances: np.ndarray,
    start: int,
    weights: np.ndarray,
    units: np.ndarray,
    labelings: np.ndarray,
    masses: np.ndarray,
    out: np.ndarray,
) -> None:
    """Under each labeling, for the rows from `start` on, whose distances are the columns.

    A row's unit is the weight of one observation of it: itself, which its own mean leaves out.
    """
    for task, _ in spans(tickets, len(labelings) * (distances.shape[1] // QUERIES), 1):
        which, offset = task % len(labelings), task // len(labelings) * QUERIES
        first = start + offset
        labels, sizes = labelings[which], masses[which]
        for label in walk(0, len(sizes), 1):
            store(sums, (label, 0), splat(0.0, QUERIES))
        for row in walk(0, len(distances), 1):
            at = labels[row], 0
            terms = load(distances, (row, offset), QUERIES)
            store(sums, at, fma(terms, weights[row], load(sums, at, QUERIES)))
        for row in walk(first, minimum(first + QUERIES, len(labels)), 1):
            out[which, row] = _silhouette(sums, row - first, labels[row], sizes, units[row])


@kernel
def from_sums(sums: np.ndarray, labels: np.ndarray, sizes: np.ndarray, out: np.ndarray) -> None:
    for row in walk(0, len(labels), 1):
        out[row] = _silhouette(sums, row, labels[row], sizes, 1.0)


@kernel
def add_distances(
    tickets: np.ndarray,
    scratch: tuple[np.ndarray, np.ndarray],
    source: Source,
    labels: np.ndarray,
    weights: np.ndarray,
    matches: np.ndarray,
    squared: bool,
    sums: np.ndarray,
) -> None:
    """Measure each matched pair of blocks once, and add to `sums[label, row]` for both of them.

    Rows come by label, each label filled up to whole vectors with rows of weight 0.
    """
    values, panels = scratch
    rows, size = on_stack(np.intp, LANES, (LANES,)), len(panels) * LANES
    for match, _ in spans(tickets, len(matches), 1):
        start, other = matches[match, 0] * size, matches[match, 1] * size
        n_panels = minimum(source.n_rows - other, size) // LANES
        for panel in walk(0, n_panels, 1):
            store(rows, 0, load(_LANE, 0, LANES) + (other + panel * LANES))
            read_transposed(source, rows, LANES, panels[panel])
        for row in walk(start, minimum(start + size, source.n_rows), 4):
            store(rows, 0, load(_LANE, 0, LANES) + row)
            read_rows(source, rows, 4, values)
            p = q = r = s = splat(0.0, LANES)
            for panel in walk(0, n_panels, 1):
                a, b, c, d = four_in_a_row(panels[panel], splat(0.0, LANES), values, 0)
                if not squared:
                    a, b, c, d = sqrt(a), sqrt(b), sqrt(c), sqrt(d)
                first = other + panel * LANES
                terms = fma(
                    a,
                    weights[row],
                    fma(b, weights[row + 1], load(sums, (labels[row], first), LANES)),
                )
                terms = fma(c, weights[row + 2], fma(d, weights[row + 3], terms))
                store(sums, (labels[row], first), terms)
                if start == other:
                    continue
                theirs, label = load(weights, first, LANES), labels[first]
                p, q, r, s = (
                    fma(a, theirs, p),
                    fma(b, theirs, q),
                    fma(c, theirs, r),
                    fma(d, theirs, s),
                )
                if panel + 1 == n_panels or labels[first + LANES] != label:
                    four = pack(total(p), total(q), total(r), total(s))
                    store(sums, (label, row), load(sums, (label, row), 4) + four)
                    p = q = r = s = splat(0.0, LANES)
