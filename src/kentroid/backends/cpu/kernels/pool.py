"""Greedy k-means++ on a pool: a bounded number of weighted rows, held in float32 tiles.

Nothing here decides a label, so float32 is enough.
"""

from typing import Any, NamedTuple

import numpy as np

from .compiler import helper, kernel
from .loops import spans, walk
from .screening import TILE
from .simd import convert, fma, load, minimum, select, splat, store, total
from .squares import four_in_a_row

_TASK_TILES = 8  # enough to hide the cost of claiming a task
_ZERO = np.float32(0)
_FAR = np.float32(1e30)


class Pool(NamedTuple):
    points: np.ndarray  # float32 [n, d], about the origin
    tiles: np.ndarray  # float32 [n padded / TILE, d, TILE]: the same
    weights: np.ndarray  # float32 [n padded with 0], at most 1


@helper
def four_distances(tiles: np.ndarray, tile: int, points: np.ndarray, first: int) -> Any:
    """Squared, from the rows of one tile to the four points from `first` on."""
    a, b, c, d = four_in_a_row(tiles[tile], splat(_ZERO, TILE), points, first)
    return minimum(a, _FAR), minimum(b, _FAR), minimum(c, _FAR), minimum(d, _FAR)


@kernel
def measure(
    tickets: np.ndarray, _: None, tiles: np.ndarray, points: np.ndarray, out: np.ndarray
) -> None:
    """Squared distances, `out[point, row]`. The points are padded to a multiple of four."""
    for start, stop in spans(tickets, len(tiles), minimum(1024 // tiles.shape[1] + 1, _TASK_TILES)):
        for first in walk(0, len(points), 4):
            for tile in walk(start, stop, 1):
                a, b, c, d = four_distances(tiles, tile, points, first)
                store(out, (first, tile * TILE), a)
                store(out, (first + 1, tile * TILE), b)
                store(out, (first + 2, tile * TILE), c)
                store(out, (first + 3, tile * TILE), d)


@kernel
def label(
    tickets: np.ndarray, _: None, tiles: np.ndarray, points: np.ndarray, labels: np.ndarray
) -> None:
    """Each row's nearest point. The points are padded to fours by repeating the last."""
    for start, stop in spans(tickets, len(tiles), _TASK_TILES):
        for tile in walk(start, stop, 1):
            best, winner = splat(np.float32(np.inf), TILE), splat(np.int32(0), TILE)
            for first in walk(0, len(points), 4):
                a, b, c, d = four_distances(tiles, tile, points, first)
                best, winner = minimum(a, best), select(a < best, first, winner)
                best, winner = minimum(b, best), select(b < best, first + 1, winner)
                best, winner = minimum(c, best), select(c < best, first + 2, winner)
                best, winner = minimum(d, best), select(d < best, first + 3, winner)
            store(labels, tile * TILE, winner)


@helper
def add_point(sums: np.ndarray, point: np.ndarray, weight: float, sign: float) -> None:
    """To one cluster's sums: of weight * point, of the weights, and of 1."""
    d = len(point)
    for column in walk(0, d & -4, 4):
        values = convert(load(point, column, 4), np.float64)
        store(sums, column, fma(values, sign * weight, load(sums, column, 4)))
    for column in walk(d & -4, d, 1):
        sums[column] += sign * weight * point[column]
    sums[d] += sign * weight
    sums[d + 1] += sign * (weight > 0)


@kernel
def add_up(points: np.ndarray, weights: np.ndarray, labels: np.ndarray, sums: np.ndarray) -> None:
    for row in walk(0, len(points), 1):
        add_point(sums[np.uintp(labels[row])], points[row], np.float64(weights[row]), 1.0)


@helper
def accumulate_costs(weights: np.ndarray, costs: np.ndarray, running: np.ndarray) -> float:
    """Fill `running` with the cost up to each tile's end, and give all of it."""
    cost = 0.0
    for tile in walk(0, len(running), 1):
        cost += total(load(weights, tile * TILE, TILE) * load(costs, tile * TILE, TILE))
        running[tile] = cost
    return cost


@helper
def draw_by_cost(weights: np.ndarray, costs: np.ndarray, running: np.ndarray, chance: float) -> int:
    """The row at a share `chance` of all cost."""
    target = chance * running[len(running) - 1]
    low, high = 0, len(running) - 1
    while low < high:
        middle = (low + high) >> 1
        if running[middle] > target:
            high = middle
        else:
            low = middle + 1
    found, left = low * TILE, running[low] - target
    for at in range(TILE):
        row = (low + 1) * TILE - 1 - at
        if left > 0 and weights[row] * costs[row] > 0:
            found = row
            left -= weights[row] * costs[row]
    return found


@kernel
def choose(
    weights: np.ndarray,
    costs: np.ndarray,
    distances: np.ndarray,
    trials: int,
    candidates: np.ndarray,
    chosen: np.ndarray,
    chances: np.ndarray,
    running: np.ndarray,
) -> tuple[int, float]:
    """Keep the best of each `trials` measured candidates, then draw new ones, one a chance.

    Gives how many were kept, and the cost that is left. A run of trials in which none lowers
    the cost keeps none.
    """
    n_chosen = 0
    for first in walk(0, len(distances), trials):
        best, most = 0, _ZERO
        for trial in walk(first, first + trials, 1):
            gains = splat(_ZERO, TILE)
            for row in walk(0, len(costs), TILE):
                old = load(costs, row, TILE)
                saved = old - minimum(load(distances, (trial, row), TILE), old)
                gains = fma(saved, load(weights, row, TILE), gains)
            if total(gains) > most:
                best, most = trial, total(gains)
        if most > 0:
            chosen[n_chosen] = candidates[best]
            n_chosen += 1
            for row in walk(0, len(costs), TILE):
                nearer = minimum(load(distances, (best, row), TILE), load(costs, row, TILE))
                store(costs, row, nearer)
    cost = accumulate_costs(weights, costs, running)
    for at in range(len(chances)):
        candidates[at] = draw_by_cost(weights, costs, running, chances[at])
    return n_chosen, cost
