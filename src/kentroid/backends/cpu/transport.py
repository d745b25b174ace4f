"""Assigns a matrix of costs within limits on the clusters' weights. See `kernels.transport`."""

import numpy as np

from kentroid.core.sampling import scattered_positions

from .kernels import transport

ROUNDING = 1e-12  # of all weight, by which a sum may miss a limit
GRAINS = 64  # that a row of average weight is divided into, where weights are unequal
_FEW_PATHS = 12  # for each cluster; more are worth finding prices on a sample first
_SAMPLE = 6  # one row in so many


def cheapest(costs: np.ndarray, prices: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each row's label under these prices, and by how much it beats the next."""
    labels, margins = np.empty(len(costs), np.int32), np.empty(len(costs))
    transport.cheapest(costs, prices, labels, margins)
    return labels, margins


def misplaced(sizes: np.ndarray, low: np.ndarray, high: np.ndarray, prices: np.ndarray) -> float:
    """About how much weight must move before these sizes are optimal."""
    quotas = np.where(prices > 0, high, np.where(prices < 0, low, np.clip(sizes, low, high)))
    return float(abs(sizes - quotas).sum() / 2)


def solve(
    costs: np.ndarray,
    weights: np.ndarray,
    low: np.ndarray,
    high: np.ndarray,
    prices: np.ndarray,
    parts_ties: bool = False,
) -> tuple[np.ndarray, np.ndarray]:
    """The labels and the new prices. A row that is best divided goes where most of it is.

    Unequal weights are rounded, and limits are rounded outwards, so they may be missed by a little.
    """
    (m, k), labels, is_even = (
        costs.shape,
        cheapest(costs, prices)[0],
        weights.min() == weights.max(),
    )
    whole = np.ones(m) if is_even else np.rint(weights * (GRAINS / weights.mean()))
    total, ratio = whole.sum(), whole.sum() / weights.sum()
    low, high = np.floor(low * ratio + 1e-6), np.ceil(high * ratio - 1e-6)
    n_paths = misplaced(np.bincount(labels, whole, k), low, high, prices) * m / total
    if n_paths > _FEW_PATHS * k + 100 and m > 4 * _SAMPLE * k:
        some = scattered_positions(m, m // _SAMPLE)
        own = weights[some] * (total / weights[some].sum())
        prices = solve(costs[some], own, low, high, prices)[1]
        labels = cheapest(costs, prices)[0]
    flow = transport.Flow(
        costs,
        low,
        high,
        prices=np.append(prices, 0.0),
        members=np.empty((k, m), np.int32),
        amounts=np.empty((k, m)),
        counts=np.zeros(k, np.intp),
        edges=np.full((k + 1, k + 1), np.inf),
        movers=np.full((k + 1, k + 1), -1, np.int32),
        quotas=np.empty(k),
        surplus=np.zeros(k + 1),
        distances=np.empty((2, k + 1)),
        before=np.empty(k + 1, np.intp),
    )
    transport.set_up(flow, labels, whole)
    while not transport.even_up(flow, 10**8 // (k * k + 8 * m) + 1):  # Ctrl-C is heard here
        pass
    nudge = 1e-9 * (costs[np.arange(m), labels].mean() + abs(prices).max()) if parts_ties else 0.0
    labels = labels if whole.all() else cheapest(costs, flow.prices[:k])[0]
    transport.finish(flow, labels, np.zeros(m), nudge)
    is_free = (flow.edges[:k, k] == 0) & (flow.edges[k, :k] == 0)
    return labels, np.where(is_free, 0, flow.prices[:k] - flow.prices[k])
