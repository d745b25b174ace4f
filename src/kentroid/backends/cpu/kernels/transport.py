"""The cheapest assignment of rows to k clusters whose weights have limits: a transport problem.

Each row sits where its cost plus the cluster's price is lowest, which is optimal for the weights
that result. Successive shortest paths then carry surplus weight to where it is lacking, and raise
the prices so that this stays true. The graph has only the clusters for nodes: edge (a, b) is the
cheapest move of a row from a to b. Node k stands for the room between the limits. A cluster with a
positive price is full, one with a negative price is at its least, and the others cost nothing.

Weights and limits are whole numbers, so every path carries at least 1 and the search ends. A row
that weighs more than 1 may end up divided.
"""

from typing import NamedTuple

import numpy as np

from .compiler import helper, kernel
from .loops import walk
from .screening import rank
from .simd import load, lowest, maximum, minimum, select, splat

_WIDTH = 8
_LANE = np.arange(_WIDTH)
_CENTERING_SWEEPS = 30  # each frees one more link of a chain of ties


class Flow(NamedTuple):
    costs: np.ndarray  # float64 [m, k], for a unit of weight
    low: np.ndarray  # float64 [k]
    high: np.ndarray  # float64 [k]
    prices: np.ndarray  # float64 [k + 1]
    members: np.ndarray  # int32 [k, m]: the rows that have some weight in each cluster
    amounts: np.ndarray  # float64 [k, m]: that weight
    counts: np.ndarray  # intp [k]: of members
    edges: np.ndarray  # float64 [k + 1, k + 1]: what the cheapest move adds to the cost
    movers: np.ndarray  # int32 [k + 1, k + 1]: its row
    quotas: np.ndarray  # float64 [k]: the weight that each cluster is to hold, within its limits
    surplus: np.ndarray  # float64 [k + 1]: what it holds beyond that
    distances: np.ndarray  # float64 [2, k + 1]: of the nodes still open, and of those settled
    before: np.ndarray  # intp [k + 1]: each node's predecessor on its shortest path


@kernel
def cheapest(
    costs: np.ndarray, prices: np.ndarray, labels: np.ndarray, margins: np.ndarray
) -> None:
    """Each row's lowest cost plus price, and by how much it beats the next."""
    vectored = costs.shape[1] & -_WIDTH
    for row in walk(0, len(costs), 1):
        best, second, label = np.inf, np.inf, 0
        if vectored:
            bests = seconds = splat(np.inf, _WIDTH)
            labelled = load(_LANE, 0, _WIDTH)
            for first in walk(0, vectored, _WIDTH):
                values = load(costs, (row, first), _WIDTH) + load(prices, first, _WIDTH)
                bests, seconds, labelled = rank(
                    values, load(_LANE, 0, _WIDTH) + first, bests, seconds, labelled
                )
            best = lowest(bests)
            label = lowest(select(bests == best, labelled, vectored))
            second = lowest(select(labelled == label, seconds, bests))
        for cluster in walk(vectored, costs.shape[1], 1):
            value = costs[row, cluster] + prices[cluster]
            label = cluster if value < best else label
            best, second = minimum(value, best), minimum(maximum(value, best), second)
        labels[row], margins[row] = label, second - best


@helper
def _join(flow: Flow, row: int, cluster: int, amount: float) -> None:
    at, own = flow.counts[cluster], flow.costs[row]
    flow.members[cluster, at], flow.amounts[cluster, at] = row, amount
    flow.counts[cluster] += 1
    for other in walk(0, len(own), 1):
        if own[other] - own[cluster] < flow.edges[cluster, other]:
            flow.edges[cluster, other], flow.movers[cluster, other] = own[other] - own[cluster], row


@helper
def _place_of(flow: Flow, row: int, cluster: int) -> int:
    for at in walk(0, flow.counts[cluster], 1):
        if flow.members[cluster, at] == row:
            return at
    return -1


@helper
def _leave(flow: Flow, at: int, cluster: int) -> None:
    row, members = flow.members[cluster, at], flow.members[cluster]
    last = flow.counts[cluster] = flow.counts[cluster] - 1
    members[at], flow.amounts[cluster, at] = members[last], flow.amounts[cluster, last]
    for other in walk(0, len(flow.low), 1):
        if flow.movers[cluster, other] == row:
            floor, least, mover = flow.edges[cluster, other], np.inf, -1
            for index in walk(0, last, 1):
                own = flow.costs[np.uintp(members[index])]
                if own[other] - own[cluster] < least:
                    least, mover = own[other] - own[cluster], members[index]
                    if least <= floor:  # an equal row, which saves the rest of the search
                        break
            flow.edges[cluster, other], flow.movers[cluster, other] = least, mover


@helper
def _set_quota(flow: Flow, cluster: int, quota: float) -> None:
    k, flow.quotas[cluster] = len(flow.low), quota
    flow.edges[cluster, k] = 0 if quota < flow.high[cluster] else np.inf
    flow.edges[k, cluster] = 0 if quota > flow.low[cluster] else np.inf


@kernel
def set_up(flow: Flow, labels: np.ndarray, weights: np.ndarray) -> None:
    """From each row's cheapest cluster, with infinite edges, and zeros for counts and surplus."""
    k = len(flow.low)
    for row in walk(0, len(labels), 1):
        if weights[row]:
            _join(flow, row, labels[row], weights[row])
        flow.surplus[labels[row]] += weights[row]
    for cluster in walk(0, k, 1):
        low, high, price = flow.low[cluster], flow.high[cluster], flow.prices[cluster]
        within = minimum(maximum(flow.surplus[cluster], low), high)
        _set_quota(flow, cluster, high if price > 0 else low if price < 0 else within)
        flow.surplus[cluster] -= flow.quotas[cluster]
        flow.surplus[k] -= flow.surplus[cluster]


@helper
def _shortest_path(flow: Flow, source: int) -> int:
    """Dijkstra's, to the nearest node that lacks weight, or -1. It raises the prices on the way."""
    open_, settled, prices = flow.distances[0], flow.distances[1], flow.prices
    for node in walk(0, len(prices), 1):
        open_[node] = settled[node] = np.inf
    node, distance = source, 0.0
    while flow.surplus[node] >= 0:
        settled[node], open_[node] = distance, np.nan  # which no comparison prefers
        start, edges, nearest, distance = distance - prices[node], flow.edges[node], -1, np.inf
        for other in walk(0, len(prices), 1):
            through = start + edges[other] + prices[other]
            if through < open_[other]:
                open_[other], flow.before[other] = through, node
            if open_[other] < distance:
                nearest, distance = other, open_[other]
        if nearest < 0:
            return -1
        node = nearest
    for other in walk(0, len(prices), 1):
        prices[other] += maximum(distance - settled[other], 0.0)
    return node


@helper
def _room_on(flow: Flow, origin: int, target: int) -> float:
    k = len(flow.low)
    if origin == k:
        return flow.quotas[target] - flow.low[target]
    if target == k:
        return flow.high[origin] - flow.quotas[origin]
    return flow.amounts[origin, _place_of(flow, flow.movers[origin, target], origin)]


@helper
def _carry(flow: Flow, origin: int, target: int, amount: float) -> None:
    k = len(flow.low)
    if origin == k:
        _set_quota(flow, target, flow.quotas[target] - amount)
    elif target == k:
        _set_quota(flow, origin, flow.quotas[origin] + amount)
    else:
        row = flow.movers[origin, target]
        at, known = _place_of(flow, row, origin), _place_of(flow, row, target)
        flow.amounts[origin, at] -= amount
        if flow.amounts[origin, at] <= 0:
            _leave(flow, at, origin)
        if known < 0:
            _join(flow, row, target, amount)
        else:
            flow.amounts[target, known] += amount


@kernel
def even_up(flow: Flow, most_paths: int) -> bool:
    """Carry surplus along so many paths at most. True once none is left that has a way to go."""
    for _ in walk(0, most_paths, 1):
        source = 0
        for node in walk(0, len(flow.surplus), 1):
            source = node if flow.surplus[node] > flow.surplus[source] else source
        end = _shortest_path(flow, source) if flow.surplus[source] > 0 else -1
        if end < 0:
            return True
        amount, node = minimum(flow.surplus[source], -flow.surplus[end]), end
        while node != source:
            amount, node = (
                minimum(_room_on(flow, flow.before[node], node), amount),
                flow.before[node],
            )
        flow.surplus[source] -= amount
        flow.surplus[end] += amount
        while end != source:  # from the end, so that no edge changes before its turn
            _carry(flow, flow.before[end], end, amount)
            end = flow.before[end]
    return False


@kernel
def finish(flow: Flow, labels: np.ndarray, largest: np.ndarray, nudge: float) -> None:
    """Give each row the cluster with most of it, from zeros in `largest`.

    The paths leave rows that tie. Prices move by up to `nudge` to part those that can be parted.
    """
    k, prices = len(flow.low), flow.prices
    for cluster in walk(0, k, 1):
        for at in walk(0, flow.counts[cluster], 1):
            row = flow.members[cluster, at]
            if flow.amounts[cluster, at] > largest[row]:
                labels[row], largest[row] = cluster, flow.amounts[cluster, at]
    for _ in walk(0, _CENTERING_SWEEPS if nudge else 0, 1):
        for node in walk(0, k, 1):
            least, most = prices[node] - nudge, prices[node] + nudge
            for other in walk(0, k + 1, 1):
                if other != node:
                    least = maximum(prices[other] - flow.edges[other, node], least)
                    most = minimum(prices[other] + flow.edges[node, other], most)
            prices[node] = (least + most) / 2
