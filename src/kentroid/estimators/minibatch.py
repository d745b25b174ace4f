"""MiniBatchKMeans."""

import warnings
from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.callback import with_callbacks

from .. import fit
from ..inputs import as_weights
from ..model import Model
from ..parameters import as_generator, require_integer, require_number
from ..problem import Problem
from ..threads import count_threads
from ..variants.minibatch import Batching, begin, descend
from ..variants.stream import Stream
from .base import CenterEstimator
from .callbacks import calling_back


class MiniBatchKMeans(CenterEstimator):
    """k-means from small random batches or from a stream, as a drop-in for scikit-learn's.

    For rows that are all at hand, `KMeans(effort="fast")` usually reaches a lower cost as quickly.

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

    The other parameters, and the attributes beside `n_steps_`, are those of `KMeans`.
    """

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        init: Any = "k-means++",
        max_iter: int = 100,
        batch_size: int = 1024,
        verbose: int = 0,
        compute_labels: bool = True,
        random_state: Any = None,
        tol: float = 0.0,
        max_no_improvement: int | None = 10,
        init_size: int | None = None,
        n_init: int | str = "auto",
        reassignment_ratio: float = 0.01,
        metric: str = "euclidean",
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
            problem, n_rows = self._problem(matrix, sample_weight, settings), matrix.shape[0]
            data = problem.data
            state = begin(data, settings, fit.start_of(matrix, settings), batching.init_size, rng)
            watch = fit.watcher(data, progress, len(state.centers))
            state, n_steps, cost, converged = descend(
                data, state, settings, batching, n_rows, rng, watch
            )
            n_iter = -(-n_steps * min(self.batch_size, n_rows) // n_rows)
            total = n_rows if problem.weights is None else problem.weights.sum()
            state = replace(state, weights=state.weights * total / state.weights.sum())
            stream = Stream.of(data, state, cost)
            if self.compute_labels:
                self._publish(fit.finish(problem, state.centers, int(n_iter), converged))
            else:
                self._publish_centers(problem, state.centers)
                self.inertia_ = float(data.space.unscale_cost(cost * total))
                self.n_iter_, self.converged_ = int(n_iter), converged
        self._stream, self._rng, self.n_steps_ = stream, rng, n_steps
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
            weights, threads = (
                as_weights(sample_weight, matrix.shape[0]),
                count_threads(self.n_jobs),
            )
            known = None if is_first else self._current_stream()
            problem = Problem.of(
                matrix, weights, settings, threads, known.centers if known else None
            )
            data = problem.data
            if known:
                stream = known.take_in(data, rng, settings.has_given_centers)
                data = replace(data, center_dtype=self.cluster_centers_.dtype)
            else:
                start = fit.start_of(matrix, settings)
                centers = begin(data, settings, start, self._batching().init_size, rng).centers
                stream = Stream.start(data, centers)
            problem, centers = replace(problem, data=data), data.space.enter(stream.centers)
            if self.compute_labels:
                self._publish(fit.finish(problem, centers, 1, False, refill=False), is_final=False)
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
        return Batching(int(self.batch_size), int(init_size), self.max_no_improvement)
