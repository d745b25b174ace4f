"""Hartigan's single-row moves on a pool, in sweeps: a tile of rows against many centres at once.

Where most rows are near a border, this is several times faster than the repair in `swaps`, which
looks at one row at a time. The centres follow after each tile.
"""

from typing import Any, NamedTuple

import numpy as np

from .compiler import helper, kernel
from .loops import set_bits, spans, walk
from .pool import Pool, add_point
from .screening import TILE
from .simd import (
    bits,
    convert,
    divide,
    fma,
    gather,
    load,
    minimum,
    on_stack,
    select,
    splat,
    store,
    total,
)
from .squares import four_squares

# How many times a row's pull on its own mean is overstated. In a small cluster it is large already.
_MOST_HEAT, _HEAT_PER_ROW = np.float32(50), np.float32(0.1)
_ZERO, _ONE = np.float32(0), np.float32(1)
_FAR = np.float32(1e36)


class Partitions(NamedTuple):
    """Several, which are improved side by side."""

    labels: np.ndarray  # int32 [partitions, n padded with 0]
    sums: np.ndarray  # float64 [partitions, k, d + 2]: of weight * row, of weight, and of 1
    centers: np.ndarray  # float32 [partitions, k padded to fours with infinity, d]
    masses: np.ndarray  # float32 [partitions, k padded]
    costs: np.ndarray  # float64 [partitions]


class Choices(NamedTuple):
    """The centres among which each tile's rows may move. They include those rows' own."""

    lists: np.ndarray  # uint32 [lists, a multiple of four]
    list_of: np.ndarray  # uint32 [tiles]


@helper
def _place(sums: np.ndarray, centers: np.ndarray, masses: np.ndarray, cluster: int) -> None:
    own, d = sums[cluster], centers.shape[1]
    masses[cluster], per_mass = own[d], 1 / own[d] if own[d] > 0 else 0.0
    for column in walk(0, d & -4, 4):
        store(centers, (cluster, column), convert(load(own, column, 4) * per_mass, np.float32))
    for column in walk(d & -4, d, 1):
        centers[cluster, column] = own[column] * per_mass


@helper
def _offer(squares: Any, cluster: int, mass: float, homes: Any, weights: Any, so_far: Any) -> Any:
    """Take in one more cluster: the cheapest to join, its cost, and the square to home.

    The factor for joining, W / (W + w), is taken as linear between weights of 0 and 1.
    """
    (targets, cheapest, to_home), is_home = so_far, homes == cluster
    costs = select(is_home, _FAR, squares * fma(weights, -_ONE / (mass + _ONE), _ONE))
    targets = select(costs < cheapest, cluster, targets)
    return targets, minimum(costs, cheapest), select(is_home, squares, to_home)


@helper
def _sweep(
    pool: Pool,
    choices: Choices,
    labels: np.ndarray,
    sums: np.ndarray,
    centers: np.ndarray,
    masses: np.ndarray,
    heat: float,
) -> tuple[float, float]:
    """Gives the cost, as the rows found it, and what their moves have saved."""
    chosen, cost, gain = on_stack(np.int32, TILE, (TILE,)), 0.0, splat(_ZERO, TILE)
    for tile in walk(0, len(pool.tiles), 1):
        homes, weights = load(labels, tile * TILE, TILE), load(pool.weights, tile * TILE, TILE)
        found = homes, splat(_FAR, TILE), splat(_ZERO, TILE)
        listed = choices.lists[choices.list_of[tile]]
        for first in walk(0, len(listed), 4):
            p, q, r, s = listed[first], listed[first + 1], listed[first + 2], listed[first + 3]
            a, b, c, d = four_squares(
                pool.tiles[tile], splat(_ZERO, TILE), centers[p], centers[q], centers[r], centers[s]
            )
            found = _offer(a, p, masses[p], homes, weights, found)
            found = _offer(b, q, masses[q], homes, weights, found)
            found = _offer(c, r, masses[r], homes, weights, found)
            found = _offer(d, s, masses[s], homes, weights, found)
        targets, joining, to_home = found
        own_masses = gather(masses, homes)
        push = fma(minimum(own_masses * _HEAT_PER_ROW, _MOST_HEAT), heat, _ONE)
        leaving = to_home * fma(divide(weights, own_masses - weights), push, _ONE)
        are_movers = (joining < leaving) & (weights > _ZERO) & (leaving < _FAR)
        cost += total(to_home * weights)
        gain = fma(select(are_movers, leaving - joining, _ZERO), weights, gain)
        store(chosen, 0, targets)
        for at in set_bits(bits(are_movers)):
            row, target = tile * TILE + at, np.uintp(chosen[at])
            home, weight = np.uintp(labels[row]), np.float64(pool.weights[row])
            if sums[home, sums.shape[1] - 1] > 1:
                add_point(sums[home], pool.points[row], weight, -1.0)
                add_point(sums[target], pool.points[row], weight, 1.0)
                _place(sums, centers, masses, home)
                _place(sums, centers, masses, target)
                labels[row] = target
    return cost, total(gain)


@kernel
def settle(
    tickets: np.ndarray,
    _: None,
    pool: Pool,
    choices: Choices,
    partitions: Partitions,
    hot_sweeps: int,
    most_sweeps: int,
    least_gain: float,
) -> None:
    """Sweep over each partition until a sweep saves less than this share of its cost.

    The first sweeps overstate what a row gains by leaving, which shakes the partition.
    """
    for at, _stop in spans(tickets, len(partitions.costs), 1):
        sums, centers, masses = partitions.sums[at], partitions.centers[at], partitions.masses[at]
        for cluster in walk(0, len(sums), 1):
            _place(sums, centers, masses, cluster)
        for sweep in walk(0, most_sweeps, 1):
            heat = np.float32(1 - sweep / hot_sweeps if sweep < hot_sweeps else 0)
            cost, gain = _sweep(pool, choices, partitions.labels[at], sums, centers, masses, heat)
            partitions.costs[at] = cost - gain
            if not gain > least_gain * cost:
                break
