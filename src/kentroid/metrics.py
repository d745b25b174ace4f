"""Scores for a partition, with scikit-learn's signatures.

They take sparse input, and `KMeans`'s metrics: haversine is in degrees. As in scikit-learn, the
label -1 is a cluster like any other.
"""

__lazy_modules__ = ["sklearn.metrics"]

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from sklearn.metrics import pairwise_distances

from kentroid._utils.parameters import as_generator, require_integer
from kentroid._utils.threads import count_threads
from kentroid._utils.types import Floats, RandomState
from kentroid.backends.cpu import dense
from kentroid.backends.cpu.blocks import BlockLoader
from kentroid.backends.cpu.loading import for_all_rows, rows_of
from kentroid.backends.cpu.rows import Rows
from kentroid.backends.cpu.shard import MemoryShard, totals_by_label
from kentroid.backends.files import store as file_store
from kentroid.backends.opening import open_rows
from kentroid.backends.validation import as_matrix
from kentroid.core.arrays import as_dense, as_weights, is_dask, is_on_device, require_finite
from kentroid.core.distances import METRICS, Metric, as_metric
from kentroid.core.objectives import objective_for
from kentroid.core.sampling import draw_by_cluster
from kentroid.core.space import space_of
from kentroid.selection.stability import stability_of_labels

from .core import Space, Totals
from .core.arrays import is_dense
from .selection import scores

__all__ = [
    "calinski_harabasz_score",
    "davies_bouldin_score",
    "silhouette_samples",
    "silhouette_score",
    "stability",
]

_FEWEST_SAMPLED = 5  # rows of a cluster
_MOST_GATHERED = 200_000  # rows; all their pairs already take minutes


def silhouette_samples(
    X: Any, labels: Any, *, metric: Any = "euclidean", **kwds: Any
) -> np.ndarray:
    """Each row's (b - a) / max(a, b), for its mean distances to its own and the nearest cluster.

    Exact, in memory linear in the rows. A row alone in its cluster gets 0.

    Parameters
    ----------
    X : array of shape (n_samples, n_features)
    labels : array of shape (n_samples,)
    metric : str, callable or "precomputed"
        Those that `KMeans` lacks go through scikit-learn's `pairwise_distances`.
    **kwds
        For `pairwise_distances`.

    Examples
    --------
    >>> from kentroid import metrics
    >>> metrics.silhouette_samples([[0], [2], [8], [10]], [0, 0, 1, 1]).round(2).tolist()
    [0.78, 0.71, 0.71, 0.78]
    """
    X, codes = _partition(X, labels)
    return _silhouettes(X, codes, np.ones(len(codes)), metric, kwds)


def silhouette_score(
    X: Any,
    labels: Any,
    *,
    metric: Any = "euclidean",
    sample_size: int | None = None,
    random_state: Any = None,
    **kwds: Any,
) -> float:
    """The mean silhouette, from -1 to 1. Higher is better.

    Parameters
    ----------
    X : array of shape (n_samples, n_features)
    labels : array of shape (n_samples,)
    metric, **kwds
        As in `silhouette_samples`.
    sample_size : int or None
        Estimate it from about so many rows, drawn by cluster, some from each.
    random_state : None, int, RandomState or Generator

    Examples
    --------
    >>> from kentroid import metrics
    >>> round(metrics.silhouette_score([[0], [2], [8], [10]], [0, 0, 1, 1]), 2)
    0.75
    """
    X, codes = _partition(X, labels)
    weights = np.ones(len(codes))
    if sample_size is not None:
        require_integer("sample_size", sample_size, 1)
        chosen, weights = draw_by_cluster(
            codes, sample_size, _FEWEST_SAMPLED, as_generator(random_state)
        )
        if not is_dask(X):
            require_finite(X)
        X = X[chosen][:, chosen] if metric == "precomputed" else X[chosen]
        codes = codes[chosen]
    return float(np.average(_silhouettes(X, codes, weights, metric, kwds), weights=weights))


def davies_bouldin_score(X: Any, labels: Any, *, metric: Any = "euclidean") -> float:
    """The mean, over clusters, of the worst ratio of two radii to their gap. Lower is better.

    It is infinite where two clusters have the same centre.

    Parameters
    ----------
    X : array of shape (n_samples, n_features)
    labels : array of shape (n_samples,)
    metric : {"euclidean", "cosine", "haversine"} or callable

    Examples
    --------
    >>> from kentroid import metrics
    >>> metrics.davies_bouldin_score([[0], [2], [8], [10]], [0, 0, 1, 1])
    0.25
    """
    X, codes = _partition(X, labels)
    space, totals, is_filled = _clusters(X, codes, as_metric(metric))
    centers, loader = (
        objective_for(space).update.project(totals.means),
        BlockLoader(space, count_threads(None)),
    )

    def summed_distances(block: Any, own: np.ndarray, first_row: int) -> np.ndarray:
        shard, own = _labelled(loader, block, own, first_row)
        own = (np.cumsum(is_filled) - 1).astype(np.int32)[own]
        distances = np.sqrt(shard.costs(centers, own)) / space.scale if len(own) else np.empty(0)
        return np.bincount(own, space.metric.show_distances(distances), len(centers))

    radii = sum(_by_block(summed_distances, X, codes)) / totals.weights

    def gaps_from(block: slice) -> np.ndarray:
        some = MemoryShard(Rows(centers[block], space.inside(), loader.threads))
        return space.metric.show_distances(some.distances(centers, np.float64) / space.scale)

    return scores.davies_bouldin(radii, gaps_from)


def calinski_harabasz_score(X: Any, labels: Any, *, metric: Any = "euclidean") -> float:
    """The ratio of the variance between clusters to that within them. Higher is better.

    Parameters
    ----------
    X : array of shape (n_samples, n_features)
    labels : array of shape (n_samples,)
    metric : {"euclidean", "cosine", "haversine"}
        Under the last two, the variances are those of unit vectors.

    Examples
    --------
    >>> from kentroid import metrics
    >>> metrics.calinski_harabasz_score([[0], [2], [8], [10]], [0, 0, 1, 1])
    32.0
    """
    if callable(metric):
        raise ValueError("Calinski-Harabasz is a ratio of variances, which a callable lacks.")
    totals = _clusters(*_partition(X, labels), as_metric(metric))[1]
    offsets = totals.means - totals.means[0]
    offsets -= np.average(offsets, axis=0, weights=totals.weights)
    between = (totals.weights * (offsets**2).sum(axis=1)).sum()
    return scores.calinski_harabasz(
        between, totals.scatter.sum(), totals.weights.sum(), len(offsets)
    )


def stability(
    model: Any, X: Any, *, sample_weight: Any = None, random_state: RandomState = 0
) -> Floats:
    """For each cluster, its mean Jaccard agreement with k-means refits on resampled rows.

    Below 0.6 a cluster is not to be trusted, from 0.75 it is stable, and from 0.85 highly so
    (Hennig 2007). A cluster without rows gets 0.

    Parameters
    ----------
    model : a fitted estimator, also one of scikit-learn's
    X : array of shape (n_samples, n_features)
        Of more than 2,000 rows, or 40 a cluster, a sample is resampled.
    sample_weight : array of shape (n_samples,) or None
    random_state : None, int, RandomState or Generator, default=0

    Examples
    --------
    >>> from kentroid import KMeans, metrics
    >>> X = [[x % 2 * 100 + x] for x in range(30)]
    >>> metrics.stability(KMeans(2).fit(X), X).tolist()
    [1.0, 1.0]
    """
    if not hasattr(model, "transform"):
        raise ValueError("stability takes an estimator. The result of a table has `stability`.")
    labels, matrix = np.asarray(model.predict(X)), _on_host(X)
    weights, metric = as_weights(sample_weight, len(labels)), getattr(model, "metric", "euclidean")
    k, rng = len(model.cluster_centers_), as_generator(random_state)
    return stability_of_labels(matrix, weights, labels, k, as_metric(metric), rng)


def _on_host(X: Any) -> Any:
    matrix = open_rows(X).matrix
    if is_on_device(matrix):
        raise ValueError("X is on a GPU, but the scores run on the CPU. Copy it to the host first.")
    if is_dask(matrix):
        from kentroid.backends.dask.store import with_known_sizes

        return with_known_sizes(matrix)
    return matrix


def _partition(X: Any, labels: Any) -> tuple[Any, np.ndarray]:
    X, labels = _on_host(X), np.asarray(labels)
    if labels.shape not in ((X.shape[0],), (X.shape[0], 1)):
        raise ValueError(f"labels has shape {labels.shape}, but X has {X.shape[0]} rows.")
    return X, _encode(labels.ravel())


def _encode(labels: np.ndarray) -> np.ndarray:
    if labels.dtype.kind == "i" and -1 <= labels.min() <= labels.max() < len(labels):
        labels = np.add(labels, 1, dtype=np.intp)  # counting them is quicker than sorting
        ranks = np.cumsum(np.bincount(labels) > 0)
        k, codes = ranks[-1], (ranks - 1)[labels]
    else:
        names = np.unique(labels)
        k, codes = len(names), np.searchsorted(names, labels)
    _require_clusters(k, len(labels))
    return codes


def _require_clusters(k: int, n_rows: float) -> None:
    if not 1 < k < n_rows:
        raise ValueError(
            f"Number of labels is {k}. A score needs from 2 to n_samples - 1 clusters."
        )


def _by_block(function: Callable[..., Any], X: Any, codes: np.ndarray) -> list[Any]:
    """`function(block, its codes, its first row)`, where the blocks are."""
    if is_dask(X):
        from kentroid.backends.dask.store import map_blocks

        return map_blocks(function, X, codes)
    step = file_store.BLOCK_ROWS if is_dense(X) else X.shape[0]
    if step >= X.shape[0]:
        return [function(X, codes, 0)]
    return [function(X[at : at + step], codes[at : at + step], at) for at in range(0, len(X), step)]


def _labelled(
    loader: BlockLoader, block: Any, codes: np.ndarray, first_row: int
) -> tuple[MemoryShard, np.ndarray]:
    """Rows that have no direction under cosine are left out."""
    rows = replace(loader, first_row=first_row).rows(block)
    return MemoryShard(rows), codes if rows.subset is None else codes[rows.subset]


def _clusters(X: Any, codes: np.ndarray, metric: Metric) -> tuple[Space, Totals, np.ndarray]:
    """The totals of the clusters that have rows, and which those are."""
    space, k = space_of(X, metric, None, None, is_embedded=False), int(codes.max()) + 1
    loader = BlockLoader(space, count_threads(None))

    def totals_of(block: Any, own: np.ndarray, first_row: int) -> Totals | None:
        shard, own = _labelled(loader, block, own, first_row)
        return totals_by_label(shard, own, k) if len(own) else None

    parts = list(filter(None, _by_block(totals_of, X, codes)))
    weights = sum((part.weights for part in parts), np.zeros(k))
    _require_clusters(int(np.count_nonzero(weights)), weights.sum())
    whole, is_filled = Totals.merge(parts, parts[0].means), weights > 0
    means, scatter, shifts = (
        each[is_filled] for each in (whole.means, whole.scatter, whole.shifts)
    )
    return space, Totals.of(means, weights[is_filled], scatter, shifts, 0), is_filled


def _silhouettes(
    X: Any, codes: np.ndarray, weights: np.ndarray, metric: Any, kwds: dict[str, Any]
) -> np.ndarray:
    if is_dask(X) and len(X) > _MOST_GATHERED:
        raise ValueError(
            f"The silhouette compares all pairs of rows in one place. Above {_MOST_GATHERED:,} "
            "rows of a Dask collection, give silhouette_score a sample_size up to that."
        )
    X = as_matrix(as_dense(X)) if is_dask(X) else X
    require_finite(X)
    threads = count_threads(kwds.pop("n_jobs", None))
    distances_to: Callable[[np.ndarray], np.ndarray]
    if metric == "precomputed":
        if X.shape[0] != X.shape[1] or abs(X.diagonal()).max() > 1e-5 * abs(X.max()):
            raise ValueError("A precomputed distance matrix must be square, with a zero diagonal.")
        distances_to = partial(_rows_as_columns, X)
    elif kwds or not (callable(metric) or metric in METRICS):
        distances_to = partial(
            _by_scikit_learn, X, metric, kwds or _estimated_parameters(X, metric)
        )
    else:
        shard = MemoryShard(rows := rows_of(X, as_metric(metric), threads))
        is_plain = shard.arithmetic is dense and rows.subset is None and metric != "haversine"
        if is_plain and scores.can_go_by_pairs(len(codes), int(codes.max()) + 1):
            return scores.silhouettes_by_pairs(rows, codes)  # weights are alike within a cluster
        distances_to = partial(_by_kernels, shard)
    return scores.silhouettes(distances_to, codes[None], weights, weights, X.shape[1], threads)[0]


def _rows_as_columns(X: Any, queries: np.ndarray) -> np.ndarray:
    return as_dense(X[queries]).T


def _estimated_parameters(X: Any, metric: Any) -> dict[str, np.ndarray]:
    """From all rows, as SciPy defines them. Estimates from each block would not agree."""
    if metric == "seuclidean":
        return {"V": np.var(as_dense(X), axis=0, ddof=1, dtype=np.float64)}
    if metric == "mahalanobis":
        return {"VI": np.linalg.inv(np.atleast_2d(np.cov(as_dense(X).T))).T}
    return {}


def _by_scikit_learn(X: Any, metric: Any, kwds: dict[str, Any], queries: np.ndarray) -> np.ndarray:
    return pairwise_distances(X, X[queries], metric=metric, **kwds)


def _by_kernels(shard: MemoryShard, queries: np.ndarray) -> np.ndarray:
    rows = shard.rows
    points = replace(rows, subset=None).take(queries)
    if rows.subset is None:
        return scores.shown_distances(shard, points)
    # A row of zeros has a cosine of 0 with everything.
    block = scores.shown_distances(shard, points) if rows.n_rows else np.empty((0, len(points)))
    block[:, ~points.any(axis=1)] = 1
    return for_all_rows(rows, block, 1)
