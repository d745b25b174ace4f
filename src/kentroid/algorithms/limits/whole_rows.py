"""Size limits for rows of unequal weights, which may not be divided. That is bin packing.

The best division splits a few rows. Where giving those whole to one side breaks a limit, the limit
is drawn in and the problem solved again. What is left is mended by moves and exchanges of rows.
"""

import numpy as np

from kentroid.backends.cpu.transport import GRAINS, ROUNDING, solve

_ROUNDS = 12  # of drawing limits in
_OWN, _OTHERS = 96, 768  # rows of a cluster and of the others, among which exchanges are sought


def solve_whole(
    costs: np.ndarray, weights: np.ndarray, low: np.ndarray, high: np.ndarray, prices: np.ndarray
) -> tuple[np.ndarray | None, np.ndarray]:
    """The labels, or None where none were found, and the new prices."""
    inner_low, inner_high, total, grain = low, high, weights.sum(), weights.mean() / GRAINS
    for _ in range(_ROUNDS):
        labels, prices = solve(costs, weights, inner_low, inner_high, prices)
        sizes = np.bincount(labels, weights, len(low))
        if _breach(sizes, low, high).max() <= ROUNDING * total:
            return labels, prices
        inner_low = inner_low + np.where(sizes < low, low - sizes + grain, 0)
        inner_high = inner_high - np.where(sizes > high, sizes - high + grain, 0)
        if (inner_low > inner_high).any() or not inner_low.sum() <= total <= inner_high.sum():
            break
    return _mend(costs + prices, weights, low, high, labels), prices


def _breach(sizes: np.ndarray, low: np.ndarray, high: np.ndarray) -> np.ndarray:
    return np.maximum(np.maximum(low - sizes, sizes - high), 0)


def _mend(
    costs: np.ndarray, weights: np.ndarray, low: np.ndarray, high: np.ndarray, labels: np.ndarray
) -> np.ndarray | None:
    k, tiny = len(low), ROUNDING * weights.sum()
    for _ in range(20 * k + 100):
        sizes = np.bincount(labels, weights, k)
        breaches = _breach(sizes, low, high)
        worst = np.argsort(-breaches, kind="stable")[: np.count_nonzero(breaches > tiny)]
        if not len(worst):
            return labels
        if not any(_exchange(costs, weights, low, high, labels, sizes, each) for each in worst):
            return None
    return None


def _exchange(
    costs: np.ndarray,
    weights: np.ndarray,
    low: np.ndarray,
    high: np.ndarray,
    labels: np.ndarray,
    sizes: np.ndarray,
    cluster: int,
) -> bool:
    """Make the move or exchange with this cluster that lowers the squared breaches most cheaply.

    Squares let a breach be shared out among neighbours, until it reaches one that has room.
    """
    k, extra = len(low), costs - costs[np.arange(len(labels)), labels, None]
    own, others = np.flatnonzero(labels == cluster), np.flatnonzero(labels != cluster)
    own = own[np.argsort(np.delete(extra[own], cluster, axis=1).min(axis=1), kind="stable")[:_OWN]]
    others = others[np.argsort(extra[others, cluster], kind="stable")[:_OTHERS]]
    # A last own row, and k last others, stand for no row: they turn an exchange into a move.
    partners = np.r_[labels[others], np.arange(k)]
    shed = np.r_[weights[own], 0][:, None] - np.r_[weights[others], np.zeros(k)]
    added = np.r_[weights[own, None] * extra[own][:, partners], np.zeros((1, len(partners)))]
    added += np.r_[weights[others] * extra[others, cluster], np.zeros(k)]
    squares = _breach(sizes, low, high) ** 2
    gains = (
        squares[cluster]
        + squares[partners]
        - _breach(sizes[cluster] - shed, low[cluster], high[cluster]) ** 2
    )
    gains -= _breach(sizes[partners] + shed, low[partners], high[partners]) ** 2
    is_useful = (gains > 1e-9 * squares[cluster]) & (partners != cluster)
    if not is_useful.any():
        return False
    is_useful &= gains >= gains[is_useful].max() / 4  # or tiny steps would take for ever
    ratios = np.where(is_useful, added / np.where(is_useful, gains, 1), np.inf)
    leaving, joining = np.unravel_index(ratios.argmin(), ratios.shape)
    labels[own[leaving : leaving + 1]] = partners[joining]
    labels[others[joining : joining + 1]] = cluster
    return True
