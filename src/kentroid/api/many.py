"""`k_means_many`."""

__lazy_modules__ = ["sklearn.exceptions"]

import warnings
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from kentroid._utils.parameters import as_generator
from kentroid._utils.threads import count_threads, for_each
from kentroid._utils.types import EffortName, Floats, Labels, MetricName, RandomState
from kentroid.backends.validation import as_matrix
from kentroid.core.arrays import BadValueError, as_weights, center_dtype, from_tensor, is_cuda
from kentroid.fitting.kmeans import fit_kmeans
from kentroid.fitting.settings import Settings


def k_means_many(
    X: Any,
    n_clusters: int,
    *,
    sample_weight: Any = None,
    init: Any = "k-means++",
    n_init: int | str = "auto",
    max_iter: int = 300,
    tol: float = 1e-4,
    effort: EffortName = "auto",
    metric: MetricName = "euclidean",
    balance: float = 0.0,
    random_state: RandomState = None,
    n_jobs: int | None = None,
) -> tuple[Floats, Labels, Floats]:
    """Fit many arrays of one shape, each by itself, as for the codebooks of a product quantiser.

    Parameters
    ----------
    X : array of shape (n_arrays, n_samples, n_features)
        A view will do, such as `vectors.reshape(n, 48, 8).transpose(1, 0, 2)`.
    n_clusters : int
    sample_weight : array of shape (n_samples,) or (n_arrays, n_samples), or None
    init : str, or array of shape (n_arrays, n_clusters, n_features)
    effort : {"auto", "plain", "fast", "balanced", "thorough"}
        As in `KMeans`, except that "auto" is "fast" unless the centres are given.
    n_init, max_iter, tol, metric, balance, random_state, n_jobs
        As in `KMeans`.

    Returns
    -------
    centers, labels, inertias : arrays that each have n_arrays first

    Examples
    --------
    >>> from kentroid import k_means_many
    >>> centers, labels, inertias = k_means_many([[[1], [2], [9]], [[5], [0], [5]]], 2)
    >>> centers.shape, inertias.tolist()
    ((2, 2, 1), [0.5, 0.0])
    """
    if is_cuda(X):
        raise ValueError("k_means_many runs on the CPU. Copy X to the host first.")
    arrays = np.asarray(from_tensor(X))
    if arrays.ndim != 3 or not arrays.size:
        raise ValueError(
            f"X must have shape (n_arrays, n_samples, n_features), not {arrays.shape}."
        )
    b, n, d = arrays.shape
    is_given = not isinstance(init, str)
    starts = _one_each("init", np.asarray(init), b, 3) if is_given else [init] * b
    weights = (
        [sample_weight] * b
        if np.ndim(sample_weight) < 2
        else _one_each("sample_weight", sample_weight, b, 2)
    )
    effort = "fast" if effort == "auto" and not is_given else effort
    settings = [
        Settings(n_clusters, each, n_init, max_iter, tol, effort, metric, balance=balance)
        for each in starts
    ]
    seeds, threads = as_generator(random_state).integers(2**63, size=b), count_threads(n_jobs)
    centers = np.empty((b, n_clusters, d), center_dtype(arrays.dtype))
    labels, inertias, n_occupied = np.empty((b, n), np.int32), np.empty(b), np.empty(b, int)

    def fit(at: int) -> None:
        rows, rng = as_matrix(arrays[at], f"X[{at}]"), np.random.default_rng(seeds[at])
        if rows.strides[0] > 2 * d * rows.itemsize:  # each row would take a cache line to itself
            rows = np.ascontiguousarray(rows)
        try:
            result = fit_kmeans(
                rows, as_weights(weights[at], n), settings[at], rng, max(threads // b, 1)
            )
        except BadValueError as error:
            error.matrix += f"[{at}]"
            raise
        centers[at], labels[at], inertias[at] = result.model.centers, result.labels, result.inertia
        n_occupied[at] = result.n_occupied

    for_each(fit, range(b), threads)
    if len(short := np.flatnonzero(n_occupied < n_clusters)):
        warnings.warn(
            f"{len(short)} of the arrays, X[{short[0]}] first, have fewer distinct points than "
            f"n_clusters ({n_clusters}).",
            ConvergenceWarning,
            stacklevel=2,
        )
    return centers, labels, inertias


def _one_each(name: str, values: Any, count: int, ndim: int) -> Any:
    if np.ndim(values) != ndim or len(values) != count:
        raise ValueError(
            f"{name} has shape {np.shape(values)}, where each of {count} arrays needs its own."
        )
    return values
