"""Rows with few entries among many columns. Work goes by entries, with centres across the lanes."""

from typing import Any, NamedTuple

import numpy as np

from .compiler import helper, kernel
from .loops import set_bits, spans, walk
from .pairs import add_pairs, exact_sum
from .simd import (
    LANES,
    bits,
    count_bits,
    divide,
    fma,
    highest,
    lane,
    load,
    lowest,
    maximum,
    minimum,
    splat,
    sqrt,
    store,
)

_TASK_ROWS = 256  # enough to hide the cost of claiming a task
_CANCELLED = 1e-2  # an expanded square below this share of its terms is measured by differences


class Entries(NamedTuple):
    """Row r has the values `values[starts[r]:stops[r]] * scales[r]`, in rising columns."""

    values: np.ndarray
    columns: np.ndarray
    starts: np.ndarray
    stops: np.ndarray
    scales: np.ndarray


@kernel
def square_norms(tickets: np.ndarray, _: None, centers: np.ndarray, norms: np.ndarray) -> None:
    """As pairs, `norms[0] + norms[1]`. `norms[2]` counts the coordinates that are not 0."""
    for center, _stop in spans(tickets, len(centers), 1):
        vectored, zeros = centers.shape[1] & -LANES, splat(0.0, LANES)
        by_lane, norm, count = (zeros, zeros), (0.0, 0.0), 0
        for column in walk(0, vectored, LANES):
            values = load(centers, (center, column), LANES)
            by_lane = add_pairs(by_lane, (values * values, zeros))
            count += count_bits(bits(values != 0.0))
        for at in walk(0, LANES, 1):
            norm = add_pairs(norm, (lane(by_lane[0], at), lane(by_lane[1], at)))
        for column in walk(vectored, centers.shape[1], 1):
            norm = add_pairs(norm, (centers[center, column] * centers[center, column], 0.0))
            count += centers[center, column] != 0
        norms[0, center], norms[1, center], norms[2, center] = norm[0], norm[1], count


@kernel
def transpose(tickets: np.ndarray, _: None, centers: np.ndarray, out: np.ndarray) -> None:
    for start, stop in spans(tickets, centers.shape[1], 64):
        for center in walk(0, len(centers), 1):
            for column in walk(start, stop, 1):
                out[column, center] = centers[center, column]


@helper
def _squared_distance(
    rows: Entries, row: int, centers: np.ndarray, norms: np.ndarray, center: int
) -> float:
    """Differences in the row's columns, plus the centre's squares in all the others."""
    inside, covered, n_covered = 0.0, (0.0, 0.0), 0
    for entry in walk(rows.starts[row], rows.stops[row], 1):
        coordinate = centers[center, rows.columns[entry]]
        gap = rows.values[entry] * rows.scales[row] - coordinate
        inside += gap * gap
        if coordinate:
            covered = add_pairs(covered, (coordinate * coordinate, 0.0))
            n_covered += 1
    high, low = exact_sum(norms[0, center], -covered[0])
    outside = maximum(high + (low + (norms[1, center] - covered[1])), 0.0)
    return inside if n_covered == norms[2, center] else inside + outside


@helper
def _dots(rows: Entries, row: int, transposed: np.ndarray, dots: np.ndarray) -> float:
    """With every column of `transposed`. Gives the row's squared norm."""
    for first in walk(0, len(dots), LANES):
        store(dots, first, splat(0.0, LANES))
    norm = 0.0
    for entry in walk(rows.starts[row], rows.stops[row], 1):
        value, column = rows.values[entry] * rows.scales[row], rows.columns[entry]
        norm += value * value
        for first in walk(0, len(dots), LANES):
            products = fma(
                load(transposed, (column, first), LANES), value, load(dots, first, LANES)
            )
            store(dots, first, products)
    return norm


@kernel
def assign(
    tickets: np.ndarray,
    scores: np.ndarray,
    rows: Entries,
    centers: np.ndarray,
    transposed: np.ndarray,
    norms: np.ndarray,
    labels: np.ndarray,
) -> bool:
    """Screen by |c|^2 - 2 x.c, and decide close calls by differences. Padded norms are infinite.

    False if some row has no finite distance.
    """
    finite = True
    for start, stop in spans(tickets, len(rows.starts), _TASK_ROWS):
        for row in walk(start, stop, 1):
            norm = _dots(rows, row, transposed, scores)
            error = (rows.stops[row] - rows.starts[row] + 8) * 2.0**-51  # of |x|^2 + |c|^2
            least = splat(np.inf, LANES)
            for first in walk(0, len(scores), LANES):
                squares, dots = load(norms, (0, first), LANES), load(scores, first, LANES)
                store(scores, first, fma(dots, -2.0, squares * (1 - error)))
                least = minimum(fma(dots, -2.0, squares * (1 + error)), least)
            limit = lowest(least) + 2 * error * norm
            label, nearest, n_close = 0, np.inf, 0
            for first in walk(0, len(scores), LANES):
                for at in set_bits(bits(load(scores, first, LANES) <= limit)):
                    label, n_close = first + at, n_close + 1
            if n_close != 1 or not limit < np.inf:
                label = 0
                for center in walk(0, len(centers), 1):
                    if not scores[center] > limit:
                        square = _squared_distance(rows, row, centers, norms, center)
                        if square < nearest:
                            label, nearest = center, square
                finite &= nearest < np.inf
            labels[row] = label
    return finite


@kernel
def row_costs(
    tickets: np.ndarray,
    _: None,
    rows: Entries,
    centers: np.ndarray,
    norms: np.ndarray,
    labels: np.ndarray,
    costs: np.ndarray,
) -> None:
    for start, stop in spans(tickets, len(rows.starts), _TASK_ROWS):
        for row in walk(start, stop, 1):
            center, square = labels[row], norms[0, labels[row]]
            for entry in walk(rows.starts[row], rows.stops[row], 1):
                value = rows.values[entry] * rows.scales[row]
                square += value * (value - 2 * centers[center, rows.columns[entry]])
            if not square > _CANCELLED * norms[0, center]:
                square = _squared_distance(rows, row, centers, norms, center)
            costs[row] = square


@kernel
def all_distances(
    tickets: np.ndarray,
    dots: np.ndarray,
    rows: Entries,
    centers: np.ndarray,
    transposed: np.ndarray,
    norms: np.ndarray,
    unscale: float,
    out: np.ndarray,
) -> None:
    """Expanded, or by differences where the expansion would cancel."""
    for start, stop in spans(tickets, len(rows.starts), _TASK_ROWS):
        for row in walk(start, stop, 1):
            norm = _dots(rows, row, transposed, dots)
            for first in walk(0, len(dots), LANES):
                squares = fma(load(dots, first, LANES), -2.0, load(norms, (0, first), LANES) + norm)
                store(dots, first, sqrt(squares) * unscale)
                for at in set_bits(bits(squares > _CANCELLED * norm) ^ (2**LANES - 1)):
                    if first + at < len(centers):
                        square = _squared_distance(rows, row, centers, norms, first + at)
                        dots[first + at] = sqrt(square) * unscale
            for center in walk(0, len(centers), 1):
                out[row, center] = dots[center]


@helper
def _are_equal(rows: Entries, row: int, other: int) -> bool:
    offset = rows.starts[other] - rows.starts[row]
    equal = rows.stops[other] - rows.stops[row] == offset
    for entry in walk(rows.starts[row], rows.stops[row] if equal else 0, 1):
        equal &= rows.columns[entry] == rows.columns[entry + offset]
        value, other_value = rows.values[entry], rows.values[entry + offset]
        equal &= value * rows.scales[row] == other_value * rows.scales[other]
    return equal


@kernel
def average(
    rows: Entries,
    weights: np.ndarray,
    labels: np.ndarray,
    masses: np.ndarray,
    firsts: np.ndarray,
    is_mixed: np.ndarray,
    means: np.ndarray,
) -> None:
    """Add up the means, from zeros. A cluster of identical rows gets exactly that row.

    `firsts` starts at -1 and `is_mixed` at False. Label k is no cluster.
    """
    for row in walk(0, len(rows.starts), 1):
        label = labels[row]
        if label < len(means) and weights[row] > 0:
            if firsts[label] < 0:
                firsts[label] = row
            is_mixed[label] = is_mixed[label] or not _are_equal(rows, row, firsts[label])
            share = weights[row] / masses[label] * rows.scales[row]
            for entry in walk(rows.starts[row], rows.stops[row], 1):
                means[label, rows.columns[entry]] += rows.values[entry] * share
    for label in walk(0, len(means), 1):
        row = firsts[label]
        if row >= 0 and not is_mixed[label]:
            for entry in walk(rows.starts[row], rows.stops[row], 1):
                means[label, rows.columns[entry]] = rows.values[entry] * rows.scales[row]


@kernel
def add_rows(rows: Entries, weights: np.ndarray, labels: np.ndarray, sums: np.ndarray) -> None:
    """Into `sums[column, label]`."""
    for row in walk(0, len(labels), 1):
        for entry in walk(rows.starts[row], rows.stops[row], 1):
            value = weights[row] * rows.values[entry] * rows.scales[row]
            sums[rows.columns[entry], labels[row]] += value


@helper
def _worth(norms: Any, masses: Any, on_sphere: bool) -> Any:
    """What a cluster takes off the cost, given |S|^2 for the sum S of its rows."""
    return sqrt(maximum(norms, 0.0)) if on_sphere else divide(norms, maximum(masses, 1e-300))


@kernel
def move_rows(
    rows: Entries,
    weights: np.ndarray,
    order: np.ndarray,
    labels: np.ndarray,
    sums: np.ndarray,
    facts: np.ndarray,
    dots: np.ndarray,
    margins: np.ndarray,
    on_sphere: bool,
) -> int:
    """Hartigan's rule: move each row to where it adds most worth. Count the moves.

    `sums` is [d, k padded]. `facts` holds each cluster's |S|^2, weight and worth, and has room for
    a row's gains. The padding's worth is infinite. `margins` takes by how much each row stayed.
    """
    norms, masses, worths, gained, n_moved = facts[0], facts[1], facts[2], facts[3], 0
    for row in order:
        home, weight = labels[row], weights[row]
        if not masses[home] > weight * (1 + 1e-9):
            continue
        own = weight * weight * _dots(rows, row, sums, dots)
        norm_without = norms[home] - 2 * weight * dots[home] + own
        worth_without = _worth(norm_without, masses[home] - weight, on_sphere)
        worth, worths[home] = worths[home], np.inf
        tops = splat(-np.inf, LANES)
        for first in walk(0, len(dots), LANES):
            joined = fma(load(dots, first, LANES), 2 * weight, load(norms, first, LANES)) + own
            gains = _worth(joined, load(masses, first, LANES) + weight, on_sphere)
            gains -= load(worths, first, LANES)
            store(gained, first, gains)
            tops = maximum(gains, tops)
        worths[home], most = worth, highest(tops)
        margins[row] = (worth - worth_without - most) / weight
        if worth - worth_without + 1e-13 * worth < most:
            target = 0
            while gained[target] != most:
                target += 1
            norms[home], worths[home] = norm_without, worth_without
            norms[target] += 2 * weight * dots[target] + own
            masses[home] -= weight
            masses[target] += weight
            worths[target] = _worth(norms[target], masses[target], on_sphere)
            labels[row], n_moved = target, n_moved + 1
            for entry in walk(rows.starts[row], rows.stops[row], 1):
                value = weight * rows.values[entry] * rows.scales[row]
                sums[rows.columns[entry], target] += value
                sums[rows.columns[entry], home] -= value
    return n_moved
