"""Local search on a pool: single-row moves, and centre swaps that those moves repair.

Moving a row of weight w shifts both means. So leaving a cluster of weight W saves
w d^2 W / (W - w), and joining one costs w d^2 W / (W + w) (Hartigan and Wong 1979). Only a
cluster that has changed can offer a new move, so repair stays near the swap.
"""

from typing import NamedTuple

import numpy as np

from .compiler import helper, kernel
from .loops import spans, walk
from .pool import Pool, accumulate_costs, draw_by_cost
from .screening import TILE
from .simd import (
    LANES,
    append_set_bits,
    bits,
    divide,
    first_bit,
    fma,
    lane,
    load,
    lowest,
    minimum,
    select,
    splat,
    sqrt,
    store,
    total,
)

RIVALS = 5  # at most so many random centres compete for being the one that is moved
_SETBACK = 0.025  # go on from a swap that costs up to this share of one cluster more than the best
# A repair is given up once its recent pace would not win back the swap's cost in this many visits.
_VISITS_AHEAD = 20
_MIN_VISITS = 3  # to clusters, before a swap's pace can be judged
_MAX_VISITS = 100  # for each cluster

_ZERO, _ONE = np.float32(0), np.float32(1)
_ALONE = np.float32(1e-5)  # a row that leaves less of its cluster's weight behind must stay
_FAR = np.float32(1e36)
_CLEARLY = np.float32(1 - 2e-5)  # a move must win by more than rounding, or rows could cycle
_LANE = np.arange(LANES, dtype=np.int32)


class Partition(NamedTuple):
    """Views of one buffer, so that a copy of it saves them all."""

    sums: np.ndarray  # float64 [k, d + 2]: of weight * row, of weight, and of 1
    centers: np.ndarray  # float32 [d, k padded with infinity]
    masses: np.ndarray  # float32 [k padded with 1e30]: the clusters' weights
    labels: np.ndarray  # int32 [n padded with -1]
    savings: np.ndarray  # float32 [n padded]: for a unit of weight, if the row left its cluster
    scatter: np.ndarray  # float32 [k padded]
    merging: np.ndarray  # float32 [k padded]: the cost of a merger with the best neighbour


class Scratch(NamedTuple):
    changed: np.ndarray  # bool [k]
    queue: np.ndarray  # int32 [a power of two above k]: the changed clusters, oldest first
    ends: np.ndarray  # int64 [2]: how many have left the queue, and how many have entered
    rows: np.ndarray  # uint32 [n padded + 32]
    running: np.ndarray  # float64 [n padded / TILE]


class Chain(NamedTuple):
    """One sequence of swaps. Several run side by side."""

    state: Partition
    buffers: np.ndarray  # float32 [3, size]: that state, the one to go on from, and the best so far
    scratch: Scratch


@helper
def _note_change(scratch: Scratch, cluster: int) -> None:
    if not scratch.changed[cluster]:
        scratch.changed[cluster] = True
        scratch.queue[scratch.ends[1] & (len(scratch.queue) - 1)] = cluster
        scratch.ends[1] += 1


@helper
def _shift(
    points: np.ndarray,
    state: Partition,
    scratch: Scratch,
    row: int,
    cluster: int,
    weight: float,
    sign: float,
) -> None:
    """Add a row to a cluster, or take it away."""
    sums, d = state.sums[cluster], points.shape[1]
    sums[d + 1] += sign
    mass = sums[d] = sums[d] + sign * weight if sums[d + 1] else 0.0
    state.masses[cluster] = mass
    per_mass = 1 / mass if mass > 0 else 0.0
    for column in walk(0, d, 1):
        sums[column] = sums[column] + sign * weight * points[row, column] if mass > 0 else 0.0
        state.centers[column, cluster] = sums[column] * per_mass
    _note_change(scratch, cluster)


@helper
def _cheapest_join(
    point: np.ndarray, weight: float, state: Partition, home: int
) -> tuple[int, float, float, float]:
    """The other cluster that is cheapest to join, and the cost for a unit of weight.

    Also the squared distances to home and to the nearest other centre.
    """
    cheapest = nearest = splat(_FAR, LANES)
    which, to_home = splat(np.int32(0), LANES), splat(_ZERO, LANES)
    for first in walk(0, state.centers.shape[1], LANES):
        squares = splat(_ZERO, LANES)
        for column in walk(0, len(point), 1):
            gap = load(state.centers, (column, first), LANES) - point[column]
            squares = fma(gap, gap, squares)
        clusters, masses = load(_LANE, 0, LANES) + first, load(state.masses, first, LANES)
        to_home = select(clusters == home, squares, to_home)
        squares = select(clusters == home, np.inf, squares)
        costs = squares * divide(masses, masses + weight)
        which = select(costs < cheapest, clusters, which)
        cheapest, nearest = minimum(costs, cheapest), minimum(squares, nearest)
    cost = lowest(cheapest)
    return lane(which, first_bit(bits(cheapest == cost))), cost, total(to_home), lowest(nearest)


@helper
def _list_movers(pool: Pool, state: Partition, rows: np.ndarray, cluster: int, safe: float) -> int:
    """Renew what a changed cluster's members would save. List all who may leave or join it.

    A member whose saving is below `safe` stays for certain.
    """
    count, mass, scatter = 0, state.masses[cluster], splat(_ZERO, TILE)
    for tile in walk(0, len(pool.tiles), 1):
        squares, first = splat(_ZERO, TILE), tile * TILE
        for column in walk(0, pool.tiles.shape[1], 1):
            gap = load(pool.tiles, (tile, column, 0), TILE) - state.centers[column, cluster]
            squares = fma(gap, gap, squares)
        inside, weights = (
            load(state.labels, first, TILE) == cluster,
            load(pool.weights, first, TILE),
        )
        after = mass + select(inside, _ZERO - weights, weights)
        values = select(after > mass * _ALONE, squares * divide(mass, after), _ZERO)
        savings = select(inside, values, load(state.savings, first, TILE))
        store(state.savings, first, savings)
        scatter = fma(select(inside, squares, _ZERO), weights, scatter)
        movers = bits(select(inside, safe, values) < savings)
        if movers:
            count = append_set_bits(rows, count, movers, first)
    state.scatter[cluster] = total(scatter)
    return count


@helper
def _copy(buffers: np.ndarray, source: int, target: int) -> None:
    for at in walk(0, buffers.shape[1], TILE):
        store(buffers, (target, at), load(buffers, (source, at), TILE))


@helper
def _survey(state: Partition, cluster: int) -> float:
    """Renew a cluster's cost of merging. Give the saving below which its members stay.

    With the nearest centre at distance s, and f^2 the lowest factor for joining, a member at
    distance u pays at least f^2 (s - u)^2 to join another. Weights are at most 1.
    """
    mass = state.masses[cluster]
    _, merging, _, nearest = _cheapest_join(state.centers[:, cluster], mass, state, cluster)
    state.merging[cluster] = merging * mass
    masses = splat(_FAR, LANES)
    for first in walk(0, len(state.masses), LANES):
        masses = minimum(load(state.masses, first, LANES), masses)
    f = sqrt(lowest(masses) / (lowest(masses) + _ONE))
    return nearest * f * f / ((_ONE + f) * (_ONE + f))


@helper
def _swap_and_repair(
    pool: Pool, state: Partition, scratch: Scratch, lost: int, newcomer: int
) -> tuple[bool, float]:
    """Dissolve cluster `lost`, restart it from one row, and move rows until none wants to.

    With `lost` at -1 there is no swap. Gives whether the repair came to its end, and the work.
    """
    points, k, d = pool.points, len(state.sums), pool.points.shape[1]
    visits = 0
    excess = pace = work = 0.0  # the cost above that before the swap, and a visit's recent gain
    while lost >= 0 or scratch.ends[0] < scratch.ends[1]:
        cluster, safe = lost, -_ONE
        if lost < 0:
            visits += 1
            if visits > _MAX_VISITS * k or (visits > _MIN_VISITS and excess > _VISITS_AHEAD * pace):
                return False, work
            cluster = scratch.queue[scratch.ends[0] & (len(scratch.queue) - 1)]
            scratch.ends[0] += 1
            scratch.changed[cluster] = False
            safe = _survey(state, cluster)
        count = _list_movers(pool, state, scratch.rows, cluster, safe)
        work += (len(pool.tiles) * 1.2 + count * k / 20) * (d + 8) + count * 24
        scratch.rows[count] = newcomer
        gain = 0.0
        for at in walk(0, count + (lost >= 0), 1):
            row = scratch.rows[at]
            home, weight = state.labels[row], pool.weights[row]
            target, joining, to_home, _ = _cheapest_join(points[row], weight, state, home)
            mass = state.masses[home]
            leaving = to_home * mass / (mass - weight) if mass - weight > mass * _ALONE else _ZERO
            if at == count:
                target, joining = lost, _ZERO
            if at == count or home == lost or joining < leaving * _CLEARLY:
                gain += weight * (leaving - joining)
                for side in walk(0, 2, 1):
                    _shift(
                        points,
                        state,
                        scratch,
                        row,
                        target if side else home,
                        weight,
                        2.0 * side - 1,
                    )
                state.labels[row], work = target, work + 3 * d
        excess -= gain
        pace = 0.0 if lost >= 0 else 0.8 * pace + 0.2 * gain
        lost = -1
    return True, work


@helper
def _try_swaps(
    pool: Pool, chain: Chain, chances: np.ndarray, best: float, budget: float
) -> tuple[float, float, int]:
    state, buffers, scratch = chain
    k, work, swap = len(state.sums), 0.0, 0
    while swap < len(chances) and work < budget:
        newcomer = draw_by_cost(pool.weights, state.savings, scratch.running, chances[swap, 0])
        # Lose the cheapest of a few centres: often of just one, so that none is safe.
        lost = int(chances[swap, 1] * k)
        for rival in walk(3, 3 + int(chances[swap, 2] * chances[swap, 2] * RIVALS), 1):
            other = int(chances[swap, rival] * k)
            lost = other if state.merging[other] < state.merging[lost] else lost
        is_first = best == np.inf
        if is_first:
            for cluster in walk(0, k, 1):
                _note_change(scratch, cluster)
        ended, spent = _swap_and_repair(pool, state, scratch, -1 if is_first else lost, newcomer)
        work, swap = work + spent, swap + 1
        scratch.ends[0] = scratch.ends[1]
        cost = 0.0
        for cluster in walk(0, k, 1):
            scratch.changed[cluster] = False
            cost += state.scatter[cluster]
        if is_first or (ended and cost < best * (1 + _SETBACK / k)):
            _copy(buffers, 0, 1)
            accumulate_costs(pool.weights, state.savings, scratch.running)
            if cost < best * (1 - 1e-6):
                best = cost
                _copy(buffers, 0, 2)
        else:
            _copy(buffers, 1, 0)
    return best, work, swap


@kernel
def try_swaps(
    tickets: np.ndarray,
    _: None,
    pool: Pool,
    chains: tuple[Chain, ...],
    chances: np.ndarray,
    budget: float,
    outcomes: np.ndarray,
) -> None:
    """In each chain, try a swap for each row of `chances[chain]`, until the budget is spent.

    `outcomes[chain]` holds its best cost, and takes the work and the number of swaps. While that
    cost is infinite, the first step only repairs. Work is in nanoseconds, as counts suggest them.
    """
    for at, _stop in spans(tickets, len(chances), 1):
        found = _try_swaps(pool, chains[at], chances[at], outcomes[at, 0], budget)
        outcomes[at, 0], outcomes[at, 1], outcomes[at, 2] = found
