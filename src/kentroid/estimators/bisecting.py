"""BisectingKMeans."""

from typing import Any, Self

from sklearn.callback import with_callbacks

from kentroid._utils.parameters import as_generator, require_choice
from kentroid._utils.types import Algorithm, BisectingStrategy, MetricName, RandomState, names_in
from kentroid.algorithms.bisecting import Tree
from kentroid.algorithms.init import Init
from kentroid.fitting.bisecting import fit_bisecting

from .base import CenterEstimator


class BisectingKMeans(CenterEstimator):
    """k-means by splitting one cluster in two at a time, as a drop-in for scikit-learn's.

    The centres are the leaves of `tree_`, after one Lloyd step, and each row gets the nearest.

    Parameters
    ----------
    bisecting_strategy : {"biggest_inertia", "largest_cluster"}, default="biggest_inertia"
        Which cluster to split next.
    init, n_init, max_iter
        As in `KMeans`, for each split. `init` cannot be an array.
    tol : float, default=1e-4
        The splits that run together end once an iteration lowers their cost by less than a share
        of 50 * tol / n_features ** 0.25. At 0 they run on all their rows until no label changes.
    metric : {"euclidean", "cosine", "haversine"}, default="euclidean"
    n_clusters, random_state, verbose, copy_x, algorithm, n_jobs
        As in `KMeans`.

    Attributes
    ----------
    tree_ : Tree
        The splits, as arrays by node. The other attributes are those of `KMeans`.

    Examples
    --------
    >>> from kentroid import BisectingKMeans
    >>> model = BisectingKMeans(3, random_state=0).fit([[1], [2], [8], [9], [50]])
    >>> sorted(model.cluster_centers_.ravel().tolist())
    [1.5, 8.5, 50.0]
    """

    tree_: Tree

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        init: Init = "random",
        n_init: int = 1,
        random_state: RandomState = None,
        max_iter: int = 300,
        verbose: int = 0,
        tol: float = 1e-4,
        copy_x: bool = True,
        algorithm: Algorithm = "lloyd",
        bisecting_strategy: BisectingStrategy = "biggest_inertia",
        metric: MetricName = "euclidean",
        n_jobs: int | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.init = init
        self.n_init = n_init
        self.random_state = random_state
        self.max_iter = max_iter
        self.verbose = verbose
        self.tol = tol
        self.copy_x = copy_x
        self.algorithm = algorithm
        self.bisecting_strategy = bisecting_strategy
        self.metric = metric
        self.n_jobs = n_jobs

    @with_callbacks
    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Split until there are `n_clusters` clusters."""
        require_choice("algorithm", self.algorithm, names_in(Algorithm))
        require_choice("bisecting_strategy", self.bisecting_strategy, names_in(BisectingStrategy))
        settings = self._variant_settings()
        if settings.has_given_centers:
            raise ValueError("init cannot be an array here: each split needs a start of its own.")
        with self._observed(X, sample_weight) as progress:
            with self._reading(X, fitting=True, anywhere=False) as matrix:
                problem = self._problem(matrix, sample_weight, settings)
                rng = as_generator(self.random_state)
                result, self.tree_ = fit_bisecting(
                    problem, settings, self.bisecting_strategy, rng, progress
                )
            self._publish(result)
        return self
