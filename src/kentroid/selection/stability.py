"""How well each cluster comes back when the rows are resampled (Hennig 2007)."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np

from kentroid._utils.threads import count_threads
from kentroid.algorithms import lloyd
from kentroid.algorithms.init.plusplus import plusplus
from kentroid.algorithms.search import EFFORTS, search
from kentroid.backends.cpu.loading import rows_of
from kentroid.backends.cpu.points import only_shard
from kentroid.backends.cpu.shard import MemoryShard
from kentroid.core import Data
from kentroid.core.arrays import as_dense, is_dask, read_only
from kentroid.core.distances.metric import Metric
from kentroid.core.objectives import objective_for
from kentroid.core.sampling import draw_by_cluster

STABLE, HIGHLY_STABLE, DOUBTFUL = 0.75, 0.85, 0.6  # Hennig's reading of the mean Jaccard index
RESAMPLES = 24  # the mean then errs by about 0.03
POOL_ROWS = 6000  # that resamples are drawn from, so that no figure rests on one lucky sample
_DRAWN_ROWS = 2000  # more add time, and only raise the figures

_ROWS_PER_CLUSTER, _LEAST_PER_CLUSTER = 40, 20  # so that a small cluster is not judged by luck
_WORK, _LEAST_RESAMPLES = 2e9, 4  # rows times centres times columns: some seconds of refits
# Enough search that a refit differs for its rows, and not for an unlucky start.
_EFFORT = replace(EFFORTS["balanced"], swaps=0.25, breaths=0, sweeps=0, converges=False)
_RULE = lloyd.Rule(max_iter=100, tol=1e-3)


def in_words(jaccard: float) -> str:
    shown = round(jaccard, 2)  # so that the word agrees with the number beside it
    if shown >= STABLE:
        return "very stable" if shown >= HIGHLY_STABLE else "stable"
    return "doubtful" if shown >= DOUBTFUL else "unstable"


def stability_of_labels(
    X: Any,
    weights: np.ndarray | None,
    labels: np.ndarray,
    k: int,
    metric: Metric,
    rng: np.random.Generator,
) -> np.ndarray:
    """By cluster. Rows with label -1 or without weight take no part."""
    counted = np.flatnonzero((labels >= 0) & (True if weights is None else weights > 0))
    if not len(counted):
        return np.zeros(k)
    size = max(POOL_ROWS, _ROWS_PER_CLUSTER * k)
    chosen, standing_for = draw_by_cluster(labels[counted], size, _LEAST_PER_CLUSTER, rng)
    chosen = counted[chosen]
    own_weights = read_only(standing_for * (1 if weights is None else weights[chosen]))
    sample = as_dense(X[chosen]) if is_dask(X) else X[chosen]
    rows = rows_of(sample, metric, count_threads(None))
    shard, objective = MemoryShard(rows, own_weights), objective_for(rows.space)
    data = Data([shard], rows.n_rows, rows.space, objective, np.dtype(float), rows.threads)
    count = int(np.clip(_WORK / (len(chosen) * k * X.shape[1]), _LEAST_RESAMPLES, RESAMPLES))
    return mean_agreement(list(islice(agreements(data, labels[chosen], k, rng), count)))


def agreements(
    data: Data, labels: np.ndarray, k: int, rng: np.random.Generator
) -> Iterator[np.ndarray]:
    """For endless bootstrap samples, each cluster's best Jaccard index with a cluster of the refit.

    It is NaN for a cluster that has no row in the sample.
    """
    shard, n = only_shard(data), len(labels)
    n_filled, size = len(np.unique(labels)), min(n, max(_DRAWN_ROWS, _ROWS_PER_CLUSTER * k))
    while True:
        present, times = np.unique(rng.integers(n, size=size), return_counts=True)
        weights = shard.weights_at(present)
        resampled = data.of(shard.part(present, weights * times))
        centers = search(resampled, n_filled, plusplus, _EFFORT, _RULE, rng).centers
        pairs = labels[present].astype(np.intp) * n_filled + only_shard(resampled).nearest(centers)
        shared = np.bincount(pairs, weights, k * n_filled).reshape(k, n_filled)
        sizes = shared.sum(axis=1)
        either = np.maximum(sizes[:, None] + shared.sum(axis=0) - shared, 1e-300)
        yield np.where(sizes > 0, (shared / either).max(axis=1), np.nan)


def mean_agreement(found: list[np.ndarray]) -> np.ndarray:
    return np.minimum(np.nansum(found, axis=0) / np.maximum(np.isfinite(found).sum(axis=0), 1), 1)
