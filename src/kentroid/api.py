"""Public functions. They import scikit-learn only to return an estimator."""

__lazy_modules__ = ["kentroid.estimators.kmeans", "kentroid.estimators.storage"]

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from . import fit
from .estimators.kmeans import KMeans
from .estimators.storage import from_saved
from .files import PathLike
from .inputs import as_dense, as_weights, is_lazy
from .parameters import as_generator, require_integer
from .problem import Problem, Settings
from .saving import read_model, refusing_damage
from .seeding.plusplus import plusplus_rows
from .selection import Choice
from .stores.opening import open_rows
from .threads import count_threads


def choose_k(
    X: Any,
    k_min: int = 1,
    k_max: int | None = None,
    method: str = "auto",
    random_state: Any = None,
    *,
    sample_weight: Any = None,
    **params: Any,
) -> Choice:
    """Choose the number of clusters, say how clear they are, and fit them.

    Without `k_max` the range widens while the evidence points at its edge. `method` is "auto",
    "elbow", "davies-bouldin", "silhouette", "calinski-harabasz", "aic", "bic", "jump", "gap",
    "cross-validation" or "g-means". The last three run only on request, or with "all", where
    "auto" decides. Other parameters, such as `metric`, are those of `KMeans`.
    """

    model = KMeans("auto", random_state=random_state, **params)
    choice = model._fit(X, sample_weight, k_min, k_max, method).choice_
    return replace(choice, model=model.set_params(n_clusters=choice.k))


def steps(
    X: Any,
    k: int,
    init: Any = "k-means++",
    random_state: Any = None,
    *,
    sample_weight: Any = None,
    max_iter: int = 300,
    metric: Any = "euclidean",
    trim: float = 0.0,
) -> Iterator[fit.Step]:
    """Yield each Lloyd iteration, up to and including the one that changes no label.

    A step has `labels`, the `centers` computed from them, their `inertia`, `n_changed`, and the
    centres at its `start`. The parameters are those of `KMeans`.
    """
    X = _matrix(X)
    settings = Settings(k, init, max_iter=max_iter, tol=0, metric=metric, trim=trim)
    return fit.iterate(_problem(X, sample_weight, settings), settings, as_generator(random_state))


def kmeans_plusplus(
    X: Any,
    n_clusters: int,
    *,
    sample_weight: Any = None,
    x_squared_norms: Any = None,
    random_state: Any = None,
    n_local_trials: int | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """Choose rows as initial centres by greedy k-means++; return them and their row numbers.

    Each centre is the best of `n_local_trials` draws, by default 2 + ln(n_clusters).
    `x_squared_norms` is accepted as in scikit-learn, and not needed.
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


def load(path: PathLike) -> Any:
    """A saved model: the estimator that was saved, or a `TableModel` for one of a table."""
    saved = read_model(path)
    with refusing_damage(path):
        if saved.table:
            from .table.model import TableModel

            return TableModel.of(saved)

        return from_saved(saved)


def _matrix(X: Any) -> Any:
    matrix = open_rows(X).matrix
    return as_dense(matrix) if is_lazy(matrix) else matrix


def _problem(X: Any, sample_weight: Any, settings: Settings) -> Problem:
    weights = as_weights(sample_weight, X.shape[0])
    return Problem.to_fit(X, weights, settings, count_threads(None))
