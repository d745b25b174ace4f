"""KMedoids."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike

from kentroid._utils.files import PathLike
from kentroid._utils.parameters import as_generator, require_choice, require_integer
from kentroid._utils.threads import count_threads
from kentroid._utils.types import (
    Counts,
    EffortName,
    Flags,
    Floats,
    Labels,
    MetricFunction,
    RandomState,
    names_in,
)
from kentroid.algorithms.medoids.distances import PRECOMPUTED, Distance
from kentroid.core.arrays import as_dense, as_weights, center_dtype
from kentroid.core.distances import METRICS, Metric
from kentroid.core.sampling import scattered_positions
from kentroid.fitting.medoids import MedoidProblem, fit_medoids
from kentroid.fitting.result import Result
from kentroid.model.centers import Model, lowest_by_label
from kentroid.model.outliers import Spread

from .base import CenterEstimator

_BLOCK_VALUES = 1 << 21  # distances at once


class KMedoids(CenterEstimator):
    """k-medoids: the k rows from which the weighted sum of plain distances is lowest.

    Parameters
    ----------
    n_clusters : int, default=8
    metric : str or callable(row, medoid), default="euclidean"
        "euclidean", "manhattan", "cosine", "haversine", any other name of SciPy's `cdist`, or
        "precomputed", where X[i, j] is the distance from row i to row j as its medoid.
    effort : {"auto", "plain", "fast", "balanced", "thorough"}, default="auto"
        "plain" only swaps while that helps. The others then try more and more random changes.
        "auto" is "plain" for given row numbers, and otherwise "balanced".
    init : {"k-medoids++", "random"} or row numbers, default="k-medoids++"
    fixed : row numbers or None, default=None
        Rows that must be medoids. They come first, and count towards `n_clusters`.
    max_iter : int, default=300
        The most rounds on all rows, where the swaps have seen only a sample.
    random_state, n_jobs
        As in `KMeans`.

    Attributes
    ----------
    medoid_indices_ : array of shape (n_clusters,)
        The medoids' row numbers. `cluster_centers_` are those rows.
    inertia_ : float
        The weighted sum of the rows' distances to their medoids.
    labels_, cluster_sizes_, n_clusters_, n_iter_, converged_
        As in `KMeans`.

    Examples
    --------
    >>> from kentroid import KMedoids
    >>> model = KMedoids(2, metric="manhattan").fit([[1], [2], [4], [20], [21], [29]])
    >>> sorted(model.medoid_indices_.tolist()), model.inertia_
    ([1, 4], 12.0)
    """

    medoid_indices_: Counts
    metric: Any

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        metric: str | MetricFunction = "euclidean",
        effort: EffortName = "auto",
        init: Literal["k-medoids++", "random"] | ArrayLike = "k-medoids++",
        fixed: ArrayLike | None = None,
        max_iter: int = 300,
        random_state: RandomState = None,
        n_jobs: int | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.metric = metric
        self.effort = effort
        self.init = init
        self.fixed = fixed
        self.max_iter = max_iter
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Find the medoids. A weight of 2 counts a row twice, and 0 leaves it out."""
        require_integer("n_clusters", self.n_clusters, 1)
        require_integer("max_iter", self.max_iter, 1)
        require_choice("effort", self.effort, names_in(EffortName))
        start = self.init if isinstance(self.init, str) else None
        effort = self.effort if self.effort != "auto" else "balanced" if start else "plain"
        with self._reading(X, fitting=True, anywhere=False) as matrix:
            n, k, threads = matrix.shape[0], int(self.n_clusters), count_threads(self.n_jobs)
            if n < k:
                raise ValueError(f"n_samples={n} should be >= n_clusters={k}.")
            distance, (given, n_fixed) = Distance.for_rows(self.metric, matrix), self._given(n)
            weights = as_weights(sample_weight, n)
            weights = np.ones(n) if weights is None else weights
            if self.metric == "cosine":  # a row of zeros has no direction
                weights = weights * (METRICS["cosine"].embed_rows(matrix)[1] != 0)
                if np.count_nonzero(weights) < k:
                    raise ValueError(f"Fewer than {k} rows have weight and are not all zeros.")
            problem, rng = (
                MedoidProblem(matrix, weights, distance, threads),
                as_generator(self.random_state),
            )
            found = fit_medoids(
                problem, k, given, n_fixed, start == "random", effort, self.max_iter, rng
            )
            centers = as_dense(matrix[found.indices]).astype(center_dtype(matrix.dtype))
            self._distance, self.medoid_indices_ = distance, found.indices
            model = Model(centers, METRICS[self.metric] if distance.is_built_in else Metric())
            labels, costs = self._assign(matrix, model)
        masses, some = (
            np.bincount(labels + 1, weights, k + 1)[1:],
            scattered_positions(n, max(2000, 40 * k)),
        )
        some = some[labels[some] >= 0]
        embedded = np.array(list(map(model.metric.embed_distance, costs[some])))
        model = replace(model, spread=Spread(labels[some], embedded, weights[some], masses, n))
        sizes, n_occupied = (
            np.bincount(labels + 1, minlength=k + 1)[1:],
            n_fixed + int(np.count_nonzero(masses[n_fixed:])),
        )
        self._publish(
            Result(
                model,
                labels,
                sizes,
                float((costs * weights).sum()),
                found.n_iter,
                found.converged,
                n_occupied,
            )
        )
        return self

    def _given(self, n: int) -> tuple[np.ndarray, int]:
        """The rows that the start begins with, and how many of them are fixed."""
        fixed = _row_numbers("fixed", [] if self.fixed is None else self.fixed, n)
        if len(fixed) > self.n_clusters:
            raise ValueError(f"fixed has {len(fixed)} rows, and n_clusters is {self.n_clusters}.")
        if isinstance(self.init, str):
            require_choice("init", self.init, ("k-medoids++", "random"))
            return fixed, len(fixed)
        first = _row_numbers("init", self.init, n)
        given = np.concatenate([fixed, first[~np.isin(first, fixed)]])
        if len(given) != self.n_clusters:
            raise ValueError(
                f"init and fixed name {len(given)} rows, and n_clusters is {self.n_clusters}."
            )
        return given, len(fixed)

    def predict(self, X: Any) -> Labels:
        """Each row's nearest medoid. If precomputed, X has a column for each fitted row."""
        return self._answers(X)[0]

    def transform(self, X: Any) -> Floats:
        """Each row's distance to every medoid."""
        with self._reading(X, anywhere=False) as matrix:
            self._distance.require_valid(matrix)
            return np.concatenate(
                [
                    each.astype(center_dtype(matrix.dtype))
                    for each in self._blocks(matrix, self._model())
                ]
            )

    def score_samples(self, X: Any) -> Floats:
        """Minus each row's distance to its nearest medoid."""
        return -self._answers(X)[1]

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """Minus the weighted sum of those distances."""
        labels, costs = self._answers(X)
        weights = as_weights(sample_weight, len(costs))
        return -float((costs * (1 if weights is None else weights)).sum(where=labels >= 0))

    def nearest(self, X: Any, m: int) -> tuple[Labels, Floats]:
        """Each row's m nearest medoids, nearest first, and its distances to them."""
        require_integer("m", m, 1)
        if m > (distances := self.transform(X)).shape[1]:
            raise ValueError(f"m is {m}, but there are only {distances.shape[1]} medoids.")
        order = distances.argsort(axis=1, kind="stable")[:, :m].astype(np.int32)
        return order, np.take_along_axis(distances, order, axis=1)

    def representatives(self, X: Any, m: int = 1) -> Counts:
        """For each cluster, the numbers of the m rows of X nearest its medoid, and then -1."""
        require_integer("m", m, 1)
        return lowest_by_label(*self._answers(X), self.n_clusters_, m)

    def outliers(self, X: Any) -> Flags:
        """Whether each row is far beyond its cluster's usual distance, as in `KMeans`."""
        if self.__sklearn_is_fitted__() and not self._distance.is_built_in:
            raise ValueError(
                "outliers() works with the metrics 'euclidean', 'cosine' and 'haversine'."
            )
        return super().outliers(X)

    def save(self, path: PathLike) -> None:
        """Write the model, which is the k medoid rows, for `kentroid.load`."""
        if callable(self.metric):
            raise ValueError("A model file holds no code, so a callable metric cannot be saved.")
        super().save(path)

    def _answers(self, X: Any) -> tuple[Labels, Floats]:
        with self._reading(X, anywhere=False) as matrix:
            self._distance.require_valid(matrix)
            return self._assign(matrix, self._model())

    def _assign(self, X: Any, model: Model) -> tuple[Labels, Floats]:
        found = [(each.argmin(axis=1), each.min(axis=1)) for each in self._blocks(X, model)]
        labels, costs = map(np.concatenate, zip(*found, strict=True))
        if self._distance.is_built_in:  # whose close calls have a rule of their own
            labels = model.predict(X, count_threads(self.n_jobs))
        return labels.astype(np.int32), costs

    def _blocks(self, X: Any, model: Model) -> Iterator[np.ndarray]:
        step, threads = _BLOCK_VALUES // len(model.centers) + 1, count_threads(self.n_jobs)
        for start in range(0, X.shape[0], step):
            if self._distance.metric == PRECOMPUTED:
                yield self._distance.among(X, slice(start, start + step), self.medoid_indices_, 1)
            else:
                yield self._distance.to(X[start : start + step], model.centers, threads)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = tags.input_tags.positive_only = self.metric == PRECOMPUTED
        return tags


def _row_numbers(name: str, given: Any, n: int) -> np.ndarray:
    numbers = np.asarray(given)
    is_valid = numbers.ndim == 1 and (not numbers.size or numbers.dtype.kind in "iu")
    if not (
        is_valid and ((numbers >= 0) & (numbers < n)).all() and len(set(numbers)) == len(numbers)
    ):
        raise ValueError(f"{name} must be different row numbers from 0 to {n - 1}, not {given!r}.")
    return numbers.astype(np.intp)
