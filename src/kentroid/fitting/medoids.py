"""A k-medoids fit: seed and swap on the rows, or on a sample that is then refined on all."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from kentroid.algorithms.medoids.distances import PRECOMPUTED, Distance
from kentroid.algorithms.medoids.swapping import REACH, swap_medoids
from kentroid.core.sampling import stratified_chances

EFFORTS = {"plain": 0.0, "fast": 0.2, "balanced": 1.0, "thorough": 40.0}
_MOST_PAIRS, _SLOW_PAIRS = 1e8, 2e6  # whose distances the swaps take; fewer for a Python function
_MOST_LISTED = 1.2e7  # of those pairs, at 16 bytes each
_KEPT_PAIRS = 1 << 22  # 34 MB, up to which all distances are kept
_BLOCK_VALUES = 1 << 21  # distances at once, in passes over all rows
_CANDIDATES = 96  # for a cluster's medoid, in each round on all rows
_LEAST_GAIN = 1e-5  # of the cost, that such a round must bring


class Medoids(NamedTuple):
    indices: np.ndarray
    n_iter: int
    converged: bool


@dataclass(frozen=True)
class MedoidProblem:
    X: Any
    weights: np.ndarray
    distance: Distance
    threads: int

    def among(self, rows: Any, medoids: np.ndarray) -> np.ndarray:
        return self.distance.among(self.X, rows, medoids, self.threads)

    def nearest(self, medoids: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each row's label and distance."""
        n, step = len(self.weights), _BLOCK_VALUES // len(medoids) + 1
        labels, costs = np.empty(n, np.int32), np.empty(n)
        for start in range(0, n, step):
            block = self.among(rows := slice(start, start + step), medoids)
            labels[rows], costs[rows] = block.argmin(axis=1), block.min(axis=1)
        return labels, costs


def fit_medoids(
    problem: MedoidProblem,
    k: int,
    given: np.ndarray,
    n_fixed: int,
    is_random: bool,
    effort: str,
    max_iter: int,
    rng: np.random.Generator,
) -> Medoids:
    """The `given` rows are the first medoids, or all of them, and the first `n_fixed` stay."""
    points, weights = _sample(problem, k, given, rng)
    n, is_whole = len(points), len(points) == len(problem.weights)
    kept = None
    if n * n <= _KEPT_PAIRS and not (is_whole and problem.distance.metric == PRECOMPUTED):
        kept = problem.among(points, points)

    def among(rows: Any, medoids: np.ndarray) -> np.ndarray:
        if kept is not None:
            return Distance(PRECOMPUTED).among(kept, rows, medoids, 1)
        return problem.among(rows if is_whole else points[rows], points[medoids])

    medoids = _seed(among, weights, np.searchsorted(points, given), k, is_random, rng)
    found = points[
        swap_medoids(among, weights, medoids, n_fixed, EFFORTS[effort], problem.threads, rng)
    ]
    if n >= np.count_nonzero(problem.weights):
        return Medoids(found, 1, converged=True)
    return _refine(problem, found, n_fixed, max_iter, rng)


def _sample(
    problem: MedoidProblem, k: int, given: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Rising row numbers, with the given ones, and the weights that they stand for."""
    weights, pairs = problem.weights, _SLOW_PAIRS if problem.distance.is_slow else _MOST_PAIRS
    size = max(int(math.sqrt(min(pairs, _MOST_LISTED * max(k / REACH, 1)))), 4 * k)
    if np.count_nonzero(weights) > size:
        ends = np.cumsum(weights)
        drawn = np.searchsorted(ends, stratified_chances(size, rng) * ends[-1], side="right")
        heaviest = np.argsort(-weights, kind="stable")[:k] if len(np.unique(drawn)) < k else given
        weights = np.bincount(np.minimum(drawn, len(ends) - 1), minlength=len(ends)).astype(float)
        given = np.r_[given, heaviest]
    points = np.union1d(np.flatnonzero(weights), given)
    if len(points) < k:  # rows without weight fill up
        points = np.union1d(
            points, np.setdiff1d(np.arange(len(weights)), points)[: k - len(points)]
        )
    return points, weights[points]


def _seed(
    among: Any,
    weights: np.ndarray,
    given: np.ndarray,
    k: int,
    is_random: bool,
    rng: np.random.Generator,
) -> np.ndarray:
    """By weight and, unless at random, by the distance from those before, many at a time."""
    medoids, costs, new = given, np.full(len(weights), np.inf), given
    while len(medoids) < k:
        if len(new) and not is_random:
            costs = np.minimum(costs, among(slice(None), new).min(axis=1))
        odds = weights * costs if costs[0] < np.inf else weights
        with np.errstate(divide="ignore", over="ignore"):
            keys = np.minimum(rng.exponential(size=len(odds)) / (odds / (odds.max() or 1)), 1e300)
        keys[medoids] = np.inf
        new = np.argsort(keys, kind="stable")[: min(len(medoids) // 4 + 1, k - len(medoids))]
        medoids = np.concatenate([medoids, new])
    return medoids


def _refine(
    problem: MedoidProblem,
    medoids: np.ndarray,
    n_fixed: int,
    max_iter: int,
    rng: np.random.Generator,
) -> Medoids:
    """Give each cluster the best of some of its rows: those nearest its medoid, and others."""
    weights, last_cost = problem.weights, np.inf
    for n_iter in range(1, max_iter + 1):
        labels, costs = problem.nearest(medoids)
        cost = float((costs * weights).sum())
        if last_cost - cost <= _LEAST_GAIN * cost:
            return Medoids(medoids, n_iter, converged=True)
        order, last_cost = np.lexsort([costs, labels]), cost
        order = order[weights[order] > 0]
        clusters = np.split(order, np.searchsorted(labels[order], np.arange(1, len(medoids))))
        for cluster, members in enumerate(clusters):
            if cluster >= n_fixed and len(members):
                ranks = (rng.random(_CANDIDATES // 2) ** 3 * len(members)).astype(np.intp)
                tried = np.setdiff1d(np.r_[members[: _CANDIDATES // 2], members[ranks]], medoids)
                tried, step = np.r_[medoids[cluster], tried], _BLOCK_VALUES // _CANDIDATES
                parts = (members[at : at + step] for at in range(0, len(members), step))
                sums = sum(
                    np.einsum("i,ij->j", weights[each], problem.among(each, tried))
                    for each in parts
                )
                medoids[cluster] = tried[np.argmin(sums)]
    return Medoids(medoids, max_iter, converged=False)
