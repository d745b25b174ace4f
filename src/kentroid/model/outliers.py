"""How far from its centre a row may lie before it is an outlier."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

_FEW = 8  # sampled rows, below which a cluster borrows the spread of all


@dataclass(frozen=True)
class Spread:
    """A sample of the fitted rows, and the clusters' sizes."""

    labels: np.ndarray
    distances: np.ndarray
    weights: np.ndarray
    cluster_weights: np.ndarray
    n_rows: int

    @cached_property
    def limits(self) -> np.ndarray:
        """By cluster, the distance that is far beyond the usual one."""
        order = np.argsort(self.distances)
        order = order[self.weights[order] > 0]
        distances, labels, weights = self.distances[order], self.labels[order], self.weights[order]
        pooled = _limits(distances, weights, np.array([len(order)]))[0] if len(order) else 0
        order, counts = np.argsort(labels, kind="stable"), np.bincount(labels)
        own = np.zeros(len(self.cluster_weights))
        own[np.flatnonzero(counts)] = _limits(distances[order], weights[order], counts[counts > 0])
        own[np.flatnonzero(counts < _FEW)] = 0
        return np.where(own > 0, own, pooled or 2 * distances.max(initial=0))

    @cached_property
    def are_tiny(self) -> np.ndarray:
        """Under a tenth of a typical row's cluster, and at most 1% of all, or 10 rows up to 5%."""
        sizes = self.cluster_weights
        typical = np.quantile(sizes, 0.5, weights=sizes, method="inverted_cdf")
        share = max(0.01, min(10 / self.n_rows, 0.05))
        return (sizes < typical / 10) & (sizes <= share * sizes.sum())


def _limits(distances: np.ndarray, weights: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """For each run of rising distances: 4.5 deviations above its median, and at least twice that.

    For a Gaussian group in any dimension, distance ** (2/3) is nearly normal (Wilson and Hilferty
    1931). The deviation comes from quantiles, and the margin grows where few rows make it rough.
    """
    ends = np.cumsum(counts)
    starts = ends - counts
    # Each run's shares add up to 1, so its quantile q is where the running sum reaches run + q.
    running = np.cumsum(weights / np.repeat(np.add.reduceat(weights, starts), counts))
    targets = np.arange(len(counts)) + np.array([[0.25], [0.5], [0.75], [0.9]]) - 1e-9
    low, middle, high, top = distances[np.searchsorted(running, targets)] ** (2 / 3)
    deviation = np.where(high > low, (high - low) / 1.349, (top - middle) / 1.282)
    margin = 4.5 + 8 / np.sqrt(counts)
    return np.maximum((middle + margin * deviation) ** 1.5, 2 * middle**1.5)
