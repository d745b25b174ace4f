"""MiniBatchKMeans."""

import warnings
from dataclasses import replace
from typing import Any, Literal, Self

import numpy as np
from sklearn.callback import with_callbacks

from kentroid._utils.parameters import as_generator, require_integer, require_number
from kentroid._utils.threads import count_threads
from kentroid._utils.types import MetricName, RandomState
from kentroid.algorithms.init import Init
from kentroid.algorithms.minibatch import Batching
from kentroid.algorithms.stream import Stream
from kentroid.core.arrays import as_weights
from kentroid.fitting.minibatch import fit_minibatch, start_stream
from kentroid.fitting.problem import Problem
from kentroid.fitting.result import finish
from kentroid.model.centers import Model

from .base import CenterEstimator
from .callbacks import calling_back


class MiniBatchKMeans(CenterEstimator):
    """k-means from small random batches or from a stream, as a drop-in for scikit-learn's.

    With all rows in one array, `KMeans(effort="fast")` usually reaches a lower cost as quickly.

    Parameters
    ----------
    batch_size : int, default=1024
    max_iter : int, default=100
        The most passes' worth of batches.
    tol : float, default=0.0
        Stop once a batch shifts the centres by less, in the sense of `KMeans`.
    max_no_improvement : int or None, default=10
        Stop once the smoothed cost has not fallen for this many batches.
    init_size : int or None, default=None
        Rows in the sample for the start: by default three batches, or 80 for each cluster.
    compute_labels : bool, default=True
        Without, there is no `labels_`, and `inertia_` is an estimate.
    reassignment_ratio
        Accepted as in scikit-learn. A centre is never moved for having few rows.
    metric : {"euclidean", "cosine", "haversine"}, default="euclidean"
    n_clusters, init, n_init, verbose, random_state, n_jobs
        As in `KMeans`.

    Attributes
    ----------
    n_steps_ : int
        The batches taken in. The other attributes are those of `KMeans`.

    Examples
    --------
    >>> from kentroid import MiniBatchKMeans
    >>> model = MiniBatchKMeans(2, init=[[0], [9]])
    >>> for batch in [[1], [8]], [[2], [9]]:
    ...     model = model.partial_fit(batch)
    >>> model.predict([[0], [7]]).tolist()
    [0, 1]
    """

    n_steps_: int

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        init: Init = "k-means++",
        max_iter: int = 100,
        batch_size: int = 1024,
        verbose: int = 0,
        compute_labels: bool = True,
        random_state: RandomState = None,
        tol: float = 0.0,
        max_no_improvement: int | None = 10,
        init_size: int | None = None,
        n_init: int | Literal["auto"] = "auto",
        reassignment_ratio: float = 0.01,
        metric: MetricName = "euclidean",
        n_jobs: int | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.init = init
        self.max_iter = max_iter
        self.batch_size = batch_size
        self.verbose = verbose
        self.compute_labels = compute_labels
        self.random_state = random_state
        self.tol = tol
        self.max_no_improvement = max_no_improvement
        self.init_size = init_size
        self.n_init = n_init
        self.reassignment_ratio = reassignment_ratio
        self.metric = metric
        self.n_jobs = n_jobs

    @with_callbacks
    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Find the centres from batches drawn by weight."""
        settings, rng = self._variant_settings(), as_generator(self.random_state)
        batching = self._batching()
        with (
            self._observed(X, sample_weight) as progress,
            self._reading(X, fitting=True, anywhere=False) as matrix,
        ):
            problem = self._problem(matrix, sample_weight, settings)
            found = fit_minibatch(problem, settings, batching, rng, progress)
            if self.compute_labels:
                self._publish(finish(problem, found.centers, found.n_iter, found.converged))
            else:
                self._publish_centers(problem, found.centers)
                self.inertia_, self.n_iter_ = found.inertia, found.n_iter
                self.converged_ = found.converged
        self._stream, self._rng, self.n_steps_ = found.stream, rng, found.n_steps
        return self

    @with_callbacks
    def partial_fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Update the centres from one batch, of any size. `labels_` and `inertia_` describe it."""
        settings, is_first = self._variant_settings(), not hasattr(self, "_stream")
        rng = as_generator(self.random_state) if is_first else self._rng
        with (
            calling_back(self, X, sample_weight, None),
            self._reading(X, fitting=is_first, anywhere=False) as matrix,
        ):
            weights = as_weights(sample_weight, matrix.shape[0])
            threads = count_threads(self.n_jobs)
            known = None if is_first else self._current_stream()
            problem = Problem.of(
                matrix, weights, settings, threads, known.centers if known else None
            )
            data = problem.data
            if known:
                stream = known.take_in(data, rng, settings.has_given_centers)
                data = replace(data, center_dtype=self.cluster_centers_.dtype)
            else:
                stream = start_stream(problem, settings, self._batching().init_size, rng)
            problem, centers = replace(problem, data=data), data.space.enter(stream.centers)
            if self.compute_labels:
                self._publish(finish(problem, centers, 1, False, refill=False), is_final=False)
            else:
                self._publish_centers(problem, centers)
        self._stream, self._rng = stream, rng
        self.n_steps_ = 1 if is_first else self.n_steps_ + 1
        return self

    def _current_stream(self) -> Stream:
        """With the centres that a user has set, if any, and else with all their digits."""
        stream, shown = self._stream, self._checked_centers()
        if shown.shape != stream.centers.shape:
            raise ValueError(f"cluster_centers_ must keep its shape, {stream.centers.shape}.")
        is_same = np.array_equal(stream.centers.astype(shown.dtype), shown)
        return stream if is_same else replace(stream, centers=shown.astype(np.float64))

    def _publish_centers(self, problem: Problem, centers: np.ndarray) -> None:
        space = problem.data.space
        self._fitted = Model(space.leave(centers, problem.data.center_dtype), space.metric)
        self.cluster_centers_, self.n_clusters_ = self._fitted.centers, len(centers)
        for stale in "labels_", "cluster_sizes_":
            self.__dict__.pop(stale, None)

    def _batching(self) -> Batching:
        require_integer("batch_size", self.batch_size, 1)
        require_number("reassignment_ratio", self.reassignment_ratio)
        for name, least in ("max_no_improvement", 0), ("init_size", 1):
            if getattr(self, name) is not None:
                require_integer(name, getattr(self, name), least)
        init_size = self.init_size or max(3 * self.batch_size, 80 * self.n_clusters)
        if init_size < self.n_clusters:
            warnings.warn(
                f"init_size={init_size} should be larger than n_clusters={self.n_clusters}. "
                "Three rows for each cluster are used.",
                RuntimeWarning,
                stacklevel=3,
            )
            init_size = 3 * self.n_clusters
        return Batching(
            int(self.batch_size), int(init_size), self.max_iter, self.tol, self.max_no_improvement
        )
