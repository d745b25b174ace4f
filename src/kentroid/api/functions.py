"""Public functions. They import scikit-learn only to return an estimator."""

__lazy_modules__ = ["kentroid.estimators.kmeans"]

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kentroid._utils.parameters import as_generator, require_integer
from kentroid._utils.threads import count_threads
from kentroid._utils.types import Floats, MethodName, MetricFunction, MetricName, RandomState
from kentroid.algorithms.init import Init
from kentroid.algorithms.init.plusplus import plusplus_rows
from kentroid.backends.opening import open_rows
from kentroid.core.arrays import as_dense, as_weights, is_dask
from kentroid.estimators.kmeans import KMeans
from kentroid.fitting.problem import Problem
from kentroid.fitting.settings import Settings
from kentroid.fitting.steps import Step, iterate
from kentroid.selection import Choice


def choose_k(
    X: Any,
    k_min: int = 1,
    k_max: int | None = None,
    method: MethodName = "auto",
    random_state: RandomState = None,
    *,
    sample_weight: Any = None,
    **params: Any,
) -> Choice:
    """Choose the number of clusters, say how clear they are, and fit them.

    Parameters
    ----------
    X : array of shape (n_samples, n_features), or any input of `KMeans`
    k_min, k_max : int
        The range to try. Without `k_max` it widens while the evidence points at its edge.
    method : str, default="auto"
        The rule that decides: "auto", "elbow", "davies-bouldin", "silhouette",
        "calinski-harabasz", "aic", "bic", "jump", "gap", "cross-validation" or "g-means". The last
        three run only on request, or with "all", where "auto" decides.
    random_state : None, int, RandomState or Generator
    sample_weight : array of shape (n_samples,) or None
    **params
        Those of `KMeans`, such as `metric`.

    Returns
    -------
    Choice
        With `k`, `verdict`, `runners_up`, every rule's `picks` and `scores`, and a fitted `model`.

    Examples
    --------
    >>> from sklearn.datasets import make_blobs
    >>> from kentroid import choose_k
    >>> choice = choose_k(make_blobs(600, 5, centers=4, random_state=0)[0], random_state=0)
    >>> choice.k, choice.verdict
    (4, 'clear groups')
    """

    model = KMeans("auto", random_state=random_state, **params)
    choice = model._fit(X, sample_weight, k_min, k_max, method).choice_
    return replace(choice, model=model.set_params(n_clusters=choice.k))


def steps(
    X: Any,
    k: int,
    init: Init = "k-means++",
    random_state: RandomState = None,
    *,
    sample_weight: Any = None,
    max_iter: int = 300,
    metric: MetricName | MetricFunction = "euclidean",
    trim: float = 0.0,
) -> Iterator[Step]:
    """Yield each Lloyd iteration, up to and including the one that changes no label.

    Parameters
    ----------
    X : array of shape (n_samples, n_features)
    k : int
    sample_weight : array of shape (n_samples,) or None
    init, random_state, max_iter, metric, trim
        As in `KMeans`.

    Yields
    ------
    Step
        With `labels`, the `centers` computed from them, their `inertia`, `n_changed`, and the
        centres at its `start`.

    Examples
    --------
    >>> from kentroid import steps
    >>> for step in steps([[1], [2], [8], [9]], 2, init=[[1], [2]]):
    ...     print(step.labels)
    [0 1 1 1]
    [0 0 1 1]
    [0 0 1 1]
    """
    X = _matrix(X)
    settings = Settings(k, init, max_iter=max_iter, tol=0, metric=metric, trim=trim)
    return iterate(_problem(X, sample_weight, settings), settings, as_generator(random_state))


def kmeans_plusplus(
    X: Any,
    n_clusters: int,
    *,
    sample_weight: Any = None,
    x_squared_norms: Any = None,
    random_state: RandomState = None,
    n_local_trials: int | None = None,
) -> tuple[Floats, NDArray[np.intp]]:
    """Choose rows as initial centres by greedy k-means++.

    Parameters
    ----------
    X : array of shape (n_samples, n_features)
    n_clusters : int
    sample_weight : array of shape (n_samples,) or None
    x_squared_norms
        Accepted as in scikit-learn, and not needed.
    random_state : None, int, RandomState or Generator
    n_local_trials : int or None
        Each centre is the best of so many draws, by default 2 + ln(n_clusters).

    Returns
    -------
    centers : array of shape (n_clusters, n_features)
    indices : their row numbers

    Examples
    --------
    >>> from kentroid import kmeans_plusplus
    >>> centers, indices = kmeans_plusplus([[1], [1], [9]], 2, random_state=0)
    >>> sorted(centers.ravel().tolist())
    [1.0, 9.0]
    """
    X = _matrix(X)
    if n_local_trials is not None:
        require_integer("n_local_trials", n_local_trials, 1)
    if x_squared_norms is not None and len(x_squared_norms) != X.shape[0]:
        raise ValueError(
            f"The length of x_squared_norms {len(x_squared_norms)} should be equal to the length "
            f"of n_samples {X.shape[0]}."
        )
    data = _problem(X, sample_weight, Settings(n_clusters)).data
    _, indices = plusplus_rows(data, int(n_clusters), as_generator(random_state), n_local_trials)
    return as_dense(X[indices]).astype(data.center_dtype), indices


def _matrix(X: Any) -> Any:
    matrix = open_rows(X).matrix
    return as_dense(matrix) if is_dask(matrix) else matrix


def _problem(X: Any, sample_weight: Any, settings: Settings) -> Problem:
    weights = as_weights(sample_weight, X.shape[0])
    return Problem.to_fit(X, weights, settings, count_threads(None))
