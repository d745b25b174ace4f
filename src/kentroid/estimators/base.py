"""What every estimator does with its centres."""

import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import (
    BaseEstimator,
    ClassNamePrefixFeaturesOutMixin,
    ClusterMixin,
    TransformerMixin,
)
from sklearn.callback import CallbackSupportMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted, validate_data

from kentroid._utils.files import PathLike, require_writable
from kentroid._utils.parameters import require_integer
from kentroid._utils.progress import Progress, progress_bar
from kentroid._utils.threads import count_threads
from kentroid._utils.types import Counts, Flags, Floats, Labels, MetricFunction, MetricName
from kentroid.backends.cpu.lookup import label_few
from kentroid.backends.cpu.lookup_cache import LookupCache
from kentroid.backends.files.scan import Scan
from kentroid.backends.opening import open_rows
from kentroid.backends.validation import as_centers
from kentroid.core.arrays import (
    BadValueError,
    as_dense,
    as_users_array,
    as_weights,
    is_dask,
    is_on_device,
)
from kentroid.core.distances import METRICS, as_metric
from kentroid.fitting.problem import Problem
from kentroid.fitting.result import Result
from kentroid.fitting.settings import Settings
from kentroid.model.centers import Model
from kentroid.model.file import write_model

from .callbacks import calling_back
from .storage import to_saved

_NO_LIMIT = 10**18  # bytes: the variants pick rows from one matrix, mapped or not


def _outside() -> int:
    """The stack level of the nearest caller outside this package, for a warning."""
    frame, level = sys._getframe(1), 1
    while frame.f_back and frame.f_globals.get("__name__", "").startswith("kentroid."):
        frame, level = frame.f_back, level + 1
    return level


def _names_of(frame: Any) -> list[Any]:
    if frame is None:
        return []
    is_arrow = hasattr(type(frame), "column_names")  # whose `columns` are its data
    return np.asarray(frame.column_names if is_arrow else frame.columns, object).tolist()


def _are_feature_names(names: list[Any]) -> bool:
    return set(map(type, names)) == {str} and len(set(names)) == len(names)


class CenterEstimator(
    CallbackSupportMixin,
    ClassNamePrefixFeaturesOutMixin,
    TransformerMixin,
    ClusterMixin,
    BaseEstimator,
):
    cluster_centers_: Floats
    labels_: Labels
    inertia_: float
    cluster_sizes_: Counts
    n_clusters_: int
    n_iter_: int
    converged_: bool
    n_features_in_: int
    feature_names_in_: NDArray[np.object_]

    n_jobs: int | None
    metric: MetricName | MetricFunction
    device: Any = None  # a parameter of those that can fit on a GPU
    memory: Any = None  # likewise, past memory
    checkpoint: Any = None
    trim: float = 0
    _inputs: tuple[PathLike, ...] = ()  # the files that it was fitted on

    def predict(self, X: Any) -> Labels:
        """Each row's nearest centre. Ties go to the lowest index, and rows left out get -1."""
        if type(X) is np.ndarray and (labels := self._predict_few(X)) is not None:
            return labels
        with self._reading(X) as matrix:
            return as_users_array(self._model().predict(matrix, *self._hardware()))

    def transform(self, X: Any) -> Floats:
        """Each row's distance to every centre."""
        with self._reading(X) as matrix:
            return as_users_array(self._model().distances(matrix, *self._hardware()))

    def nearest(self, X: Any, m: int) -> tuple[Labels, Floats]:
        """Each row's m nearest centres, nearest first, and its distances to them.

        Both have shape (n_samples, m), and the distances are those of `transform`. Ties go to the
        lowest index. A row of zeros under cosine gets -1.
        """
        require_integer("m", m, 1)
        with self._reading(X) as matrix:
            model = self._model()
            if is_on_device(matrix):
                raise ValueError("nearest runs on the CPU. Give it rows that are not on a GPU.")
            if m > len(model.centers):
                raise ValueError(f"m is {m}, but there are only {len(model.centers)} centres.")
            return model.nearest(matrix, int(m), count_threads(self.n_jobs))

    def representatives(self, X: Any, m: int = 1) -> Counts:
        """For each cluster, the numbers of the m rows of X nearest its centre, nearest first.

        The shape is (n_clusters, m), with -1 where a cluster has fewer rows.
        """
        require_integer("m", m, 1)
        with self._reading(X) as matrix:
            return self._model().representatives(matrix, int(m), *self._hardware())

    def score_samples(self, X: Any) -> Floats:
        """Minus each row's cost at its nearest centre."""
        with self._reading(X) as matrix:
            return as_users_array(-self._model().costs(matrix, *self._hardware()))

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """Minus the weighted cost of all rows that get a label."""
        with self._reading(X) as matrix:
            costs = self._model().costs(matrix, *self._hardware(), trimmed=True)
            if is_dask(costs) and sample_weight is None:
                return -float(costs.sum())
            costs = as_dense(costs)
        weights = as_weights(sample_weight, len(costs))
        return -float(costs.sum() if weights is None else (costs * weights).sum(where=weights > 0))

    def outliers(self, X: Any) -> Flags:
        """Whether each row is far beyond its cluster's usual distance, or in a tiny remote one."""
        with self._reading(X) as matrix:
            return as_users_array(self._model().outliers(matrix, *self._hardware()))

    def fit_predict(self, X: Any, y: Any = None, sample_weight: Any = None) -> Labels:
        """Fit, and return `labels_`."""
        return self.fit(X, sample_weight=sample_weight).labels_

    def fit_transform(self, X: Any, y: Any = None, sample_weight: Any = None) -> Floats:
        """Fit, and return each row's distance to every centre."""
        return self.fit(X, sample_weight=sample_weight).transform(X)

    def save(self, path: PathLike) -> None:
        """Write the model, without its labels, for `kentroid.load` and `kentroid predict`."""
        check_is_fitted(self)
        self._checked_centers()
        write_model(path, to_saved(self), self._inputs)

    def _predict_few(self, X: np.ndarray) -> Labels | None:
        """A short cut for a service that asks about one row at a time."""
        own = vars(self)
        fitted, centers = own.get("_fitted"), own.get("cluster_centers_")
        if fitted is None:
            is_plain = not self.trim and self.metric == "euclidean"
        else:
            is_plain = fitted.cutoff == np.inf and fitted.metric.name == "euclidean"
            is_plain = is_plain and fitted.prices is None
        is_plain = is_plain and type(centers) is np.ndarray and "feature_names_in_" not in own
        if is_plain and self.device is None and X.shape[1:] == (own.get("n_features_in_"),):
            return label_few(X, self.cluster_centers_)
        return None

    def _hardware(self) -> tuple[int, Any]:
        return count_threads(self.n_jobs), self.device

    @contextmanager
    def _reading(self, X: Any, fitting: bool = False, anywhere: bool = True) -> Iterator[Any]:
        """X as a matrix, with its columns checked, and named in any error."""
        if not fitting and not self.__sklearn_is_fitted__():
            check_is_fitted(self)
        named, opened = None if isinstance(X, Scan) or not hasattr(type(X), "columns") else X, None
        try:
            opened = open_rows(X, self.memory)
            matrix, named = opened.matrix, opened.named
            if fitting and self.checkpoint is not None:
                require_writable(self.checkpoint, opened.paths)
            if not anywhere and (is_dask(matrix) or is_on_device(matrix)):
                raise ValueError(
                    f"{type(self).__name__} runs on the CPU, on an array or a file. KMeans also "
                    "fits on a GPU, and on Dask."
                )
            if not fitting:
                self._check_columns(named, matrix)
            yield matrix
            if opened.changes:
                opened.changes.check()
            if fitting:
                self._note_columns(named, matrix)
                self._inputs = opened.paths
        except BadValueError as error:
            if error.matrix == "X" and opened and opened.place_of:
                error.place = opened.place_of(error.row)
            if error.matrix == "X" and named is not None and not isinstance(error.column, str):
                error.column = _names_of(named)[int(error.column)]
            raise

    @contextmanager
    def _observed(self, X: Any, sample_weight: Any) -> Iterator[Progress | None]:
        """Gives what tells the progress bar and any callbacks about each iteration."""
        with (
            progress_bar(bool(self.verbose)) as bar,
            calling_back(self, X, sample_weight, bar) as progress,
        ):
            yield progress

    def _attributes_for(self, centers: np.ndarray) -> dict[str, Any]:
        """What makes a copy of this estimator predict with these centres, in mid-fit."""
        model, (k, d) = Model(centers, as_metric(self.metric)), centers.shape
        return {
            "_fitted": model,
            "cluster_centers_": centers,
            "n_clusters_": k,
            "n_features_in_": d,
        }

    # scikit-learn's check of the columns takes longer than a small fit, so it gets only what is
    # unusual.

    def _note_columns(self, frame: Any, matrix: Any) -> None:
        names = _names_of(frame)
        if _are_feature_names(names):
            self.feature_names_in_ = np.array(names, object)
        elif names or hasattr(self, "feature_names_in_"):
            self._validate_columns(frame, matrix, reset=True)
        self.n_features_in_ = matrix.shape[1]

    def _check_columns(self, frame: Any, matrix: Any) -> None:
        names, fitted = _names_of(frame), list(getattr(self, "feature_names_in_", ()))
        if names != fitted or matrix.shape[1] != getattr(self, "n_features_in_", None):
            self._validate_columns(frame, matrix, reset=False)

    def _validate_columns(self, frame: Any, matrix: Any, reset: bool) -> None:
        like = np.empty((0, matrix.shape[1])) if frame is None else frame
        validate_data(self, like, reset=reset, skip_check_array=True)

    def _checked_centers(self) -> np.ndarray:
        return as_dense(as_centers(self.cluster_centers_, "cluster_centers_"))

    def _model(self) -> Model:
        """With the centres as they are now: users do set them."""
        fitted = getattr(self, "_fitted", None)
        if fitted and fitted.centers is self.cluster_centers_:
            return fitted
        centers = self._checked_centers()
        if centers.shape[1] != getattr(self, "n_features_in_", centers.shape[1]):
            raise ValueError(f"cluster_centers_ must have {self.n_features_in_} columns.")
        if fitted:
            return fitted.with_centers(centers)
        if any(getattr(self, name, None) is not None for name in ("min_size", "max_size")):
            raise ValueError(
                "min_size and max_size need a fit, which finds the clusters' prices. Use "
                "KMeans(len(centers), fixed=centers, ...).fit(X)."
            )
        if self.trim:
            raise ValueError(
                "trim needs a fit, which finds the distance to cut off at. Given centres have "
                "none. Use KMeans(len(centers), init=centers, trim=...).fit(X)."
            )
        lookups = self.__dict__.setdefault("_lookups", LookupCache())
        return Model(centers, as_metric(self.metric), lookups=lookups)

    def _variant_settings(self) -> Settings:
        if callable(self.metric):
            raise ValueError(
                f"{type(self).__name__} relies on the mean being the best centre, which a callable "
                "metric does not promise. Use KMeans."
            )
        return Settings(
            self.n_clusters,
            self.init,
            self.n_init,
            self.max_iter,
            self.tol,
            "fast",
            self.metric,
            memory=_NO_LIMIT,
        )

    def _problem(self, matrix: Any, sample_weight: Any, settings: Settings) -> Problem:
        weights = self._checked_weights(matrix, sample_weight, settings)
        return Problem.to_fit(matrix, weights, settings, count_threads(self.n_jobs))

    def _checked_weights(self, matrix: Any, sample_weight: Any, settings: Settings) -> Any:
        if settings.has_given_centers and settings.n_init not in ("auto", 1):
            warnings.warn(
                "Explicit initial center position passed: performing only one init in "
                f"{type(self).__name__} instead of n_init={settings.n_init}.",
                RuntimeWarning,
                stacklevel=_outside(),
            )
        return sample_weight if is_dask(matrix) else as_weights(sample_weight, matrix.shape[0])

    def _publish(self, result: Result, is_final: bool = True) -> None:
        self._fitted = result.model
        self.cluster_centers_ = result.model.centers
        self.labels_ = as_users_array(result.labels)
        self.inertia_ = result.inertia
        self.n_iter_ = result.n_iter
        self.n_clusters_ = len(result.sizes)
        self.cluster_sizes_ = result.sizes
        self.converged_ = result.converged
        if is_final and result.n_occupied < self.n_clusters_:
            warnings.warn(
                f"Number of distinct clusters ({result.n_occupied}) found smaller than n_clusters "
                f"({self.n_clusters_}): only {result.n_occupied} distinct points have weight.",
                ConvergenceWarning,
                stacklevel=_outside(),
            )

    @property
    def _n_features_out(self) -> int:
        return len(self.cluster_centers_)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "cluster_centers_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        tags.input_tags.sparse = any(
            each.takes_sparse and each.name == self.metric for each in METRICS.values()
        )
        return tags
