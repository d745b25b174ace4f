"""Fewer centres, by Ward's rule: merging two clusters costs Wa Wb / (Wa + Wb) |a - b|^2."""

from typing import NamedTuple

import numpy as np

from kentroid._utils import threads
from kentroid.backends.cpu.kernels.partners import find_partners
from kentroid.backends.cpu.kernels.simd import LANES
from kentroid.backends.cpu.pool import as_panels
from kentroid.backends.cpu.rows import round_up
from kentroid.core import Data
from kentroid.core.arrays import as_dense, is_on_device

_HOST_WORK = 1 << 21  # multiplications that take about as long as a call to the GPU


class Merged(NamedTuple):
    centers: np.ndarray
    weights: np.ndarray
    groups: np.ndarray  # for each centre that was given, the one that it went into


class Partners(NamedTuple):
    partners: np.ndarray
    costs: np.ndarray


def best_partners(data: Data, centers: np.ndarray, weights: np.ndarray) -> Partners:
    """For each cluster, the one that is cheapest to merge with, and that cost."""
    if is_on_device(centers) and len(centers) * centers.size > _HOST_WORK:
        from kentroid.backends.gpu.partners import best_partners as on_device

        return Partners(*on_device(centers, weights, data.space.origin))
    (k, d), padded = centers.shape, round_up(len(centers), LANES)
    points, lightness = np.zeros((padded, d)), np.full(padded, np.nan)
    points[:k], lightness[:k] = as_dense(centers), 1 / np.maximum(weights, 1e-300)
    partners, costs = np.empty(padded, np.intp), np.empty(padded)
    args = points, as_panels(points, LANES, np.float64), lightness, partners, costs
    threads.run(find_partners, [None] * data.threads, k * padded * (d + 8) / 16, *args)
    return Partners(partners[:k], costs[:k])


def are_apart(merging_costs: np.ndarray, scatter: np.ndarray) -> bool:
    """Whether any merger would cost more than splitting any cluster could save."""
    return bool(merging_costs.min() > scatter.max())


def merge_down(
    data: Data, centers: np.ndarray, weights: np.ndarray, k: int, noise: np.ndarray | None = None
) -> np.ndarray:
    return merge_weighted(data, centers, weights, k, weights, noise, lookahead=3).centers


def merge_weighted(
    data: Data,
    centers: np.ndarray,
    weights: np.ndarray,
    k: int,
    importance: np.ndarray,
    noise: np.ndarray | None = None,
    lookahead: int = 1,
) -> Merged:
    """Merge cheap pairs, many in each round, until k are left.

    Costs are reckoned with `importance` for weight, and multiplied by any `noise`. The earlier of
    two centres keeps its place. A round looks at `lookahead` clusters for each merge that is still
    due. At 1, it makes no merge that Ward's method would leave out; more takes fewer rounds.
    """
    centers, masses = centers.copy(), np.column_stack([weights, importance])
    groups = np.arange(len(centers))
    while len(centers) > k:
        partners, costs = best_partners(data, centers, masses[:, 1])
        order = np.argsort(costs if noise is None else costs * noise[: len(costs)], kind="stable")
        surplus = len(centers) - k
        touched: set[int] = set()
        pairs: list[list[int]] = []
        for one in order[: min(lookahead * surplus, len(centers) // 2)].tolist():
            pair = sorted((one, int(partners[one])))
            if len(pairs) < surplus and touched.isdisjoint(pair):
                touched.update(pair)
                pairs.append(pair)
        into, gone = np.transpose(pairs)
        masses[into] += masses[gone]
        share = (masses[gone, 0] / np.where(masses[into, 0] > 0, masses[into, 0], 1))[:, None]
        merged = centers[into] + share * (centers[gone] - centers[into])
        centers[into] = merged
        if (is_whole := share[:, 0] == 1).any():
            centers[into[is_whole]] = centers[gone[is_whole]]
        left = np.delete(np.arange(len(centers)), gone)
        places = np.empty(len(centers), np.intp)
        places[left] = np.arange(len(left))
        places[gone] = places[into]
        centers, masses, groups = centers[left], masses[left], places[groups]
    return Merged(centers, masses[:, 0], groups)
