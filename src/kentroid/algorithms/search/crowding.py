"""A start in a few large steps: fit far too many centres on a sample, and thin them out to k.

With a crowd of centres nearly every group gets one, even in many dimensions, where a row's cost
says little about whether its group has a centre yet.
"""

import numpy as np

from kentroid.algorithms.coresets import coreset
from kentroid.algorithms.init import Start
from kentroid.algorithms.init.plusplus import plusplus
from kentroid.algorithms.merging import best_partners
from kentroid.core import Data, Totals

from .effort import Effort

_CROWD = 2  # centres for each one wanted
_DRAWS = 3  # each is a pass over the sample, and aims at what the ones before have missed
_WIDE, _WORTH_A_SEARCH = 1.5, 0.005  # times the median variance; a share of the cost


def crowded_start(
    data: Data, k: int, start: Start, effort: Effort, rng: np.random.Generator
) -> np.ndarray:
    """A start that the user chose supplies the first k of the crowd."""
    size = effort.sample * k // 4
    if start is plusplus:
        first = data.draw_by_weight(rng.random(k // 4)).points
    else:
        first = start(coreset(data, size, rng), k, rng)
    # Drawing by cost reaches small remote groups.
    rows = coreset(data, size, rng, first)
    centers = first
    for count in np.diff(np.linspace(len(first), _CROWD * k, _DRAWS + 1, dtype=int)):
        drawn = rows.draw(rng.random(count), centers, dense=False)
        centers = centers if drawn is None else np.concatenate([centers, drawn.points])
    if len(centers) <= k:
        return start(data, k, rng)
    for _ in range(effort.cell_rounds + 1):
        totals = rows.assign(centers, once=True)
        centers = totals.means
    return _thin_out(data, centers, totals.weights, k)


def has_wide_clusters(totals: Totals) -> bool:
    """Whether some cost far more a row than most do, as where two groups share a centre."""
    variances = totals.scatter / np.maximum(totals.weights, 1e-300)
    excess = np.maximum(variances - _WIDE * np.median(variances), 0)
    return bool((excess * totals.weights).sum() > _WORTH_A_SEARCH * totals.scatter.sum())


def _thin_out(data: Data, centers: np.ndarray, weights: np.ndarray, k: int) -> np.ndarray:
    """Let light clusters give way to heavier ones, cheapest by Ward's rule first.

    Unlike merging in pairs, one cluster can take in many at once, so a few rounds are enough.
    """
    while (surplus := len(centers) - k) > 0:
        partners, costs = best_partners(data, centers, weights)
        ranks = np.argsort(np.argsort(weights, kind="stable"))
        cheapest = np.argsort(costs, kind="stable")[: surplus * 3 // 2 + k // 32]
        willing = cheapest[ranks[cheapest] < ranks[partners[cheapest]]][:surplus]
        gone = willing if len(willing) else cheapest[:1]
        left = np.delete(np.arange(len(centers)), gone)
        weights = weights + np.bincount(partners[gone], weights[gone], len(weights))
        centers, weights = centers[left], weights[left]
    return centers
