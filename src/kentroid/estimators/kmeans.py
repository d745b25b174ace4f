"""KMeans, and its function form."""

from numbers import Integral
from typing import Any, Literal, Self

from numpy.typing import ArrayLike
from sklearn.callback import with_callbacks

from kentroid._utils.files import PathLike
from kentroid._utils.parameters import as_generator, require_choice
from kentroid._utils.threads import count_threads
from kentroid._utils.types import (
    Algorithm,
    EffortName,
    Floats,
    MetricFunction,
    MetricName,
    RandomState,
    names_in,
)
from kentroid.algorithms.init import Init
from kentroid.backends.validation import as_centers
from kentroid.core.arrays import as_dense, center_dtype
from kentroid.fitting.kmeans import by_the_rules, fit_kmeans
from kentroid.fitting.settings import Settings
from kentroid.selection.choice import Choice

from .base import CenterEstimator


class KMeans(CenterEstimator):
    """k-means clustering, as a drop-in for scikit-learn's.

    Parameters
    ----------
    n_clusters : int or "auto", default=8
        "auto" chooses it as `choose_k` does, and keeps the reasons in `choice_`.
    init : str, Canopy, array or callable(X, k, random_state), default="k-means++"
        Where the centres start: "k-means++", "k-means||", "random", "uniform", "farthest",
        "hierarchical" or "canopy".
    n_init : "auto" or int, default="auto"
        How many starts to try. "auto" is 1, or 10 for plain effort with "random" or a callable.
    max_iter : int, default=300
        The most iterations of one Lloyd run. Below 100 it also shortens the search.
    tol : float, default=1e-4
        Stop once the centres' squared shifts add up to `tol` times the variance of a column
        within the clusters. 0 runs until no label changes.
    verbose : int, default=0
        Show a progress bar on standard error.
    random_state : None, int, RandomState or Generator, default=None
    copy_x, algorithm
        Accepted as in scikit-learn. X is never written, and the engine picks its own method.
    effort : {"auto", "plain", "fast", "balanced", "thorough"}, default="auto"
        "plain" seeds and runs Lloyd's algorithm. The others spend more and more work on finding a
        lower cost. "auto" is "plain" for an array or callable `init`, and otherwise "balanced".
    metric : {"euclidean", "cosine", "haversine"} or callable(a, b), default="euclidean"
        "haversine" takes latitude and longitude in degrees, and gives distances in km.
    trim : float, default=0.0
        The share of the weight to leave out as outliers, with label -1.
    balance : float, default=0.0
        From 0 to 1: place the centres so that their cells hold similar weights, at a slightly
        higher cost. Labels are still the nearest centres.
    min_size, max_size : number, array of shape (n_clusters,) or None, default=None
        Hard limits on each cluster's weight, or its rows. A number below 1 is a share of all.
    fixed : array of shape (n_fixed, n_features) or None, default=None
        Centres that never move. They come first, and count towards `n_clusters`.
    n_jobs : int or None, default=None
        Threads. None takes every core that the process may use, within OMP_NUM_THREADS.
    device : None, "cpu", "cuda" or such as "cuda:1", default=None
        None works where the rows are. For a CUDA tensor or a CuPy array, answers with a value for
        each row are of the same kind.
    memory : int, str such as "2GB", or None, default=None
        The working budget for a file or a Dask collection, beside a few bytes a row. None is 256MB.
    checkpoint : path or None, default=None
        Where to note the progress, so that a killed fit goes on from there when it is run again.

    Attributes
    ----------
    cluster_centers_ : array of shape (n_clusters, n_features)
        float32 for float32 or float16 input, and otherwise float64.
    labels_ : array of shape (n_samples,)
        Each row's nearest centre.
    inertia_ : float
        The weighted sum of squared distances from rows to their centres.
    cluster_sizes_ : array of shape (n_clusters,)
        The rows in each cluster.
    prices_ : array of shape (n_clusters,)
        Under size limits, what is added to a row's cost at each centre before the lowest is taken.
    n_clusters_, n_iter_, converged_, n_features_in_, feature_names_in_

    Examples
    --------
    >>> from kentroid import KMeans
    >>> KMeans(2, init=[[0], [5]]).fit([[1], [2], [8], [9]]).cluster_centers_.tolist()
    [[1.5], [8.5]]
    """

    choice_: Choice

    def __init__(
        self,
        n_clusters: int | Literal["auto"] = 8,
        *,
        init: Init = "k-means++",
        n_init: int | Literal["auto"] = "auto",
        max_iter: int = 300,
        tol: float = 1e-4,
        verbose: int = 0,
        random_state: RandomState = None,
        copy_x: bool = True,
        algorithm: Algorithm = "lloyd",
        effort: EffortName = "auto",
        metric: MetricName | MetricFunction = "euclidean",
        trim: float = 0.0,
        balance: float = 0.0,
        min_size: ArrayLike | None = None,
        max_size: ArrayLike | None = None,
        fixed: ArrayLike | None = None,
        n_jobs: int | None = None,
        device: Any = None,
        memory: int | str | None = None,
        checkpoint: PathLike | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.init = init
        self.n_init = n_init
        self.max_iter = max_iter
        self.tol = tol
        self.verbose = verbose
        self.random_state = random_state
        self.copy_x = copy_x
        self.algorithm = algorithm
        self.effort = effort
        self.metric = metric
        self.trim = trim
        self.balance = balance
        self.min_size = min_size
        self.max_size = max_size
        self.fixed = fixed
        self.n_jobs = n_jobs
        self.device = device
        self.memory = memory
        self.checkpoint = checkpoint

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Find the centres. A weight of 2 counts a row twice, and 0 leaves it out."""
        return self._fit(X, sample_weight)

    @with_callbacks
    def _fit(self, X: Any, sample_weight: Any, *choosing: Any) -> Self:
        """`choosing` is k_min, k_max and the method."""
        require_choice("algorithm", self.algorithm, names_in(Algorithm))
        k: Any = 1 if self.n_clusters == "auto" else self.n_clusters
        settings = Settings(
            k,
            self.init,
            self.n_init,
            self.max_iter,
            self.tol,
            self.effort,
            self.metric,
            self.trim,
            self.device,
            self.memory,
            self.balance,
            self.min_size,
            self.max_size,
            self.fixed,
        )
        rng = as_generator(self.random_state)
        seed = self.random_state if isinstance(self.random_state, Integral) else None
        with self._observed(X, sample_weight) as progress:
            with self._reading(X, fitting=True) as matrix:
                result = fit_kmeans(
                    matrix,
                    self._checked_weights(matrix, sample_weight, settings),
                    settings,
                    rng,
                    count_threads(self.n_jobs),
                    chooser=by_the_rules(*choosing) if self.n_clusters == "auto" else None,
                    progress=progress,
                    checkpoint=self.checkpoint,
                    identity=(self.n_clusters, seed, choosing),
                )
            self.__dict__.pop("choice_", None)
            if result.choice:
                self.choice_ = result.choice
            self._publish(result)
        return self

    @property
    def prices_(self) -> Floats:
        fitted = getattr(self, "_fitted", None)
        if fitted is None or fitted.prices is None:
            raise AttributeError("Only a fit with min_size or max_size has prices_.")
        return fitted.prices * fitted.metric.cost_of_a_square

    @classmethod
    def from_centers(cls, centers: Any, **params: Any) -> Self:
        """A model that predicts with these centres. Fitting it starts from them."""
        matrix = as_dense(as_centers(centers, "centers"))
        own = matrix.astype(center_dtype(matrix.dtype), order="C")
        model = cls(len(own), init=own.copy(), **params)
        model._note_columns(centers if hasattr(centers, "columns") else None, matrix)
        model.cluster_centers_, model.n_clusters_ = own, len(own)
        model._model()  # which refuses parameters that need a fit
        return model


def k_means(
    X: Any,
    n_clusters: int,
    *,
    sample_weight: Any = None,
    return_n_iter: bool = False,
    **params: Any,
) -> tuple[Any, ...]:
    """Fit `KMeans`, and return its results as scikit-learn's `k_means` does.

    Parameters
    ----------
    X : array of shape (n_samples, n_features), or any input of `KMeans`
    n_clusters : int
    sample_weight : array of shape (n_samples,) or None
    return_n_iter : bool
    **params
        Those of `KMeans`.

    Returns
    -------
    centers, labels, inertia, and with `return_n_iter` the iterations of the last Lloyd run.

    Examples
    --------
    >>> from kentroid import k_means
    >>> centers, labels, inertia = k_means([[1], [2], [8], [9]], 2)
    >>> inertia
    1.0
    """
    model = KMeans(n_clusters, **params).fit(X, sample_weight=sample_weight)
    found = model.cluster_centers_, model.labels_, model.inertia_
    return (*found, model.n_iter_) if return_n_iter else found
