"""Plain distances from rows to medoids, under every metric that `KMedoids` takes."""

__lazy_modules__ = ["scipy.spatial.distance"]

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numba.extending import is_jitted
from scipy.spatial.distance import cdist

from kentroid.backends.cpu.kernels.custom import fill_distances, fill_distances_compiled
from kentroid.backends.cpu.loading import answer, rows_of
from kentroid.core.arrays import as_dense, is_sparse, require_finite
from kentroid.core.distances import METRICS

PRECOMPUTED = "precomputed"
_SCIPYS = {"manhattan": "cityblock", "l1": "cityblock", "l2": "euclidean"}
_SCALED = {"seuclidean": "V", "mahalanobis": "VI"}  # SciPy would take their scales from each block


@dataclass(frozen=True)
class Distance:
    metric: Any  # a name or a function
    scales: dict[str, np.ndarray] = field(default_factory=dict)

    @classmethod
    def for_rows(cls, metric: Any, X: Any) -> "Distance":
        if not (callable(metric) or isinstance(metric, str)):
            raise ValueError(f"metric must be a name or a function, not {metric!r}.")
        cls(metric).require_valid(X)
        if metric == PRECOMPUTED and X.shape[0] != X.shape[1]:
            raise ValueError(
                f"A precomputed matrix must be square, and this has {X.shape[0]} rows and "
                f"{X.shape[1]} columns."
            )
        if callable(metric) or metric not in _SCALED:
            return cls(metric)
        rows = np.asarray(X, float)
        if metric == "mahalanobis":
            return cls(metric, {"VI": np.linalg.pinv(np.atleast_2d(np.cov(rows.T)))})
        variances = rows.var(axis=0, ddof=1)
        return cls(metric, {"V": np.where(variances > 0, variances, 1)})

    @property
    def is_built_in(self) -> bool:
        return isinstance(self.metric, str) and self.metric in METRICS

    @property
    def is_slow(self) -> bool:
        return callable(self.metric) and not is_jitted(self.metric)

    def require_valid(self, X: Any) -> None:
        if is_sparse(X) and not self.is_built_in:
            raise ValueError("Sparse input works with the metrics 'euclidean' and 'cosine'.")
        require_finite(X)
        if self.metric == "haversine":
            METRICS["haversine"].embed_rows(as_dense(X))
        if self.metric == PRECOMPUTED and np.min(X) < 0:
            row = int(np.argmax(np.min(X, axis=1) < 0))
            raise ValueError(
                f"The precomputed matrix has {X[row].min():g} at row {row}, column "
                f"{X[row].argmin()} (counting from 0). A distance cannot be negative."
            )

    def among(self, X: Any, rows: Any, medoids: np.ndarray, threads: int) -> np.ndarray:
        """[rows, medoids], for rows of X by their numbers."""
        if self.metric != PRECOMPUTED:
            return self.to(X[rows], as_dense(X[medoids]), threads)
        is_all = len(medoids) == X.shape[1] and (np.diff(medoids) == 1).all()
        if is_all or isinstance(rows, slice):
            return np.ascontiguousarray(X[rows] if is_all else X[rows][:, medoids], float)
        return np.ascontiguousarray(X[np.ix_(rows, medoids)], float)

    def to(self, rows: Any, medoids: np.ndarray, threads: int) -> np.ndarray:
        if self.is_built_in:
            metric = METRICS[self.metric]
            own = rows_of(rows, metric, threads, centers=medoids)
            placed = own.space.enter(medoids)
            return answer(
                own,
                lambda shard: metric.show_distances(shard.distances(placed, float)),
                np.ones(len(medoids)),
            )
        left, right = np.array(rows, float, order="C"), np.array(medoids, float, order="C")
        if callable(self.metric):
            fill = fill_distances_compiled if is_jitted(self.metric) else fill_distances
            fill(
                self.metric,
                left,
                right,
                np.empty(0, np.uint32),
                out := np.empty((len(left), len(right))),
            )
        else:
            out = cdist(left, right, _SCIPYS.get(self.metric, self.metric), **self.scales)
        if not (out.min() >= -1e-9 and out.max() < np.inf):
            row, column = np.argwhere(~((out >= -1e-9) & (out < np.inf)))[0]
            raise ValueError(
                f"The metric gave {out[row, column]} for the rows {left[row]} and {right[column]}. "
                "A distance must be finite and not negative."
            )
        return np.maximum(out, 0, out=out)
