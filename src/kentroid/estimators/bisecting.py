"""BisectingKMeans."""

from typing import Any, Self

from sklearn.callback import with_callbacks

from .. import fit, lloyd
from ..data.memory import MemoryShard
from ..fit import Progress, Result
from ..parameters import as_generator, require_choice
from ..problem import Problem, Settings
from ..seeding import Start
from ..variants.bisecting import STRATEGIES, Tree, bisect
from ..variants.splitting import Splitter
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

    The other parameters, and the attributes beside `tree_`, are those of `KMeans`.
    """

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        init: Any = "random",
        n_init: int = 1,
        random_state: Any = None,
        max_iter: int = 300,
        verbose: int = 0,
        tol: float = 1e-4,
        copy_x: bool = True,
        algorithm: str = "lloyd",
        bisecting_strategy: str = "biggest_inertia",
        metric: str = "euclidean",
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
        require_choice("algorithm", self.algorithm, ("lloyd", "elkan"))
        require_choice("bisecting_strategy", self.bisecting_strategy, STRATEGIES)
        settings = self._variant_settings()
        if settings.has_given_centers:
            raise ValueError("init cannot be an array here: each split needs a start of its own.")
        with self._observed(X, sample_weight) as progress:
            with self._reading(X, fitting=True, anywhere=False) as matrix:
                problem = self._problem(matrix, sample_weight, settings)
                result, self.tree_ = self._bisect(problem, settings, progress)
            self._publish(result)
        return self

    def _bisect(
        self, problem: Problem, settings: Settings, progress: Progress | None
    ) -> tuple[Result, Tree]:
        data = problem.data

        def start_for(shard: MemoryShard) -> Start:
            rows = problem.as_given(shard) if callable(self.init) else problem.X
            return fit.start_of(rows, settings)

        rule = lloyd.Rule(self.max_iter, watch=fit.watcher(data, progress, None))
        splitter = Splitter(
            None if self.init == "random" else start_for,
            settings.n_starts,
            rule.hurried(50 * self.tol / data.n_columns**0.25) if self.tol else rule,
            as_generator(self.random_state),
        )
        centers, tree, n_iter = bisect(
            data, int(self.n_clusters), self.bisecting_strategy, splitter
        )
        centers = lloyd.run(data, centers, lloyd.Rule(max_iter=1)).centers
        result = fit.finish(problem, centers, n_iter, converged=n_iter < self.max_iter)
        is_leaf = tree.labels >= 0
        tree.centers[is_leaf] = result.model.centers[tree.labels[is_leaf]]
        return result, tree
