"""The means of Ward's clusters (1963) of a sample."""

__lazy_modules__ = ["scipy.cluster.hierarchy", "scipy.spatial.distance"]

import numpy as np
from scipy.cluster.hierarchy import fcluster, ward
from scipy.spatial.distance import squareform

from kentroid.algorithms.coresets import dense_sample
from kentroid.backends.cpu.points import distances_between
from kentroid.core import Data
from kentroid.core.sampling import stratified_chances

from .random_rows import fill_up

_SAMPLE_ROWS = 2000  # Ward's method takes time and memory quadratic in them
_MAX_K = 2500  # Ward's method holds the distances between all pairs of 2k rows


def hierarchical(data: Data, k: int, rng: np.random.Generator) -> np.ndarray:
    if k > _MAX_K:
        raise ValueError(f"init='hierarchical' takes up to {_MAX_K} clusters. Use 'k-means++'.")
    if data.space.metric.function:
        raise ValueError(
            "init='hierarchical' is Ward's method, which cannot use a callable metric."
        )
    size = max(_SAMPLE_ROWS, 2 * k)
    sample = dense_sample(data, size, rng)
    if np.ptp(sample.weights) > 0:  # SciPy takes no weights, so they become repeats
        sample = data.draw_by_weight(stratified_chances(size, rng))
    points = sample.points
    pairs = squareform(distances_between(data, points, points), checks=False)
    labels = fcluster(ward(pairs), k, "maxclust") if len(points) > 1 else np.ones(1)
    means = [points[labels == label].mean(axis=0) for label in np.unique(labels)]
    return fill_up(data, np.array(means), k, rng)
