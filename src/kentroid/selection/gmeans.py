"""G-means (Hamerly and Elkan 2003): split clusters until each looks Gaussian."""

__lazy_modules__ = ["scipy.special"]

import numpy as np
from scipy.special import log_ndtr

from kentroid.algorithms import lloyd
from kentroid.algorithms.init.plusplus import plusplus
from kentroid.backends.cpu.points import data_like
from kentroid.core import Data

from .sweep import Summary

_ROWS = 8000  # with more, the test rejects every real cluster as not quite Gaussian
_FEWEST_ROWS = 8  # below which the statistic's correction does not hold
CRITICAL = 1.8692  # Gaussian rows exceed it about once in 10,000 times
_RULE = lloyd.Rule(max_iter=100, tol=1e-3)


def g_means(summary: Summary, k_min: int, k_max: int, rng: np.random.Generator) -> int:
    points = summary.as_repeats(_ROWS, rng)
    data = data_like(summary.data, points)
    centers = plusplus(data, k_min, rng)
    while len(centers) < k_max:
        centers = lloyd.run(data, centers, _RULE).centers
        labels = data.labels().copy()
        trials = [_try_split(data, points[labels == at], rng) for at in range(len(centers))]
        order = np.argsort([-statistic for statistic, _ in trials], kind="stable")
        chosen = [at for at in order[: k_max - len(centers)] if trials[at][0] > CRITICAL]
        if not chosen:
            break
        centers = np.concatenate([np.delete(centers, chosen, 0), *(trials[at][1] for at in chosen)])
    return len(centers)


def _try_split(
    data: Data, points: np.ndarray, rng: np.random.Generator
) -> tuple[float, np.ndarray]:
    """How un-Gaussian the points are along the line of a split, and that split's two centres.

    In many columns a line that is fitted to some rows shows two humps in those very rows. So each
    half of the rows is placed on the line that the other half gives.
    """
    if len(points) < _FEWEST_ROWS or (points == points[0]).all():
        return 0, points
    centers = _two_means(data, points, rng)
    # Copies of one row stay together, or each would vouch for the other.
    distinct = np.unique(points, axis=0, return_inverse=True)[1]
    is_first = rng.permutation(distinct.max() + 1)[distinct] % 2 == 0
    placed = []
    for held_out in is_first, ~is_first:
        ends = _two_means(data, points[~held_out], rng)
        line = (ends[0] - ends[1]) * (
            1 if (ends[0] - ends[1]) @ (centers[0] - centers[1]) > 0 else -1
        )
        along = (points[held_out] - points.mean(axis=0)) @ line
        placed.append(along / (np.linalg.norm(line) or 1))
    values = np.concatenate(placed)
    return anderson_darling(values) if np.ptp(values) else 0, centers


def _two_means(data: Data, points: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """From a start along the principal axis."""
    mean, axis = points.mean(axis=0), rng.normal(size=points.shape[1])
    offsets = points - mean
    for _ in range(20):
        axis = offsets.T @ (offsets @ axis)
        axis /= np.linalg.norm(axis) or 1
    step = axis * np.sqrt(2 * (offsets @ axis).var() / np.pi)
    return lloyd.run(data_like(data, points), np.array([mean + step, mean - step]), _RULE).centers


def anderson_darling(values: np.ndarray) -> float:
    """Against a normal of fitted mean and variance, with Stephens's correction for size."""

    n, z = len(values), np.sort(values - values.mean()) / values.std(ddof=1)
    statistic = -n - ((2 * np.arange(n) + 1) * (log_ndtr(z) + log_ndtr(-z[::-1]))).mean()
    return float(statistic * (1 + 4 / n - 25 / n**2))
