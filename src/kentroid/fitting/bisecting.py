"""A bisecting k-means fit."""

import numpy as np

from kentroid._utils.progress import Progress
from kentroid.algorithms import lloyd
from kentroid.algorithms.bisecting import Tree, bisect
from kentroid.algorithms.init import Start
from kentroid.algorithms.splitting import Splitter
from kentroid.backends.cpu.shard import MemoryShard

from .problem import Problem, start_of, watcher
from .result import Result, finish
from .settings import Settings


def fit_bisecting(
    problem: Problem,
    settings: Settings,
    strategy: str,
    rng: np.random.Generator,
    progress: Progress | None,
) -> tuple[Result, Tree]:
    data = problem.data

    def start_for(shard: MemoryShard) -> Start:
        return start_of(problem.as_given(shard) if callable(settings.init) else problem.X, settings)

    rule = lloyd.Rule(settings.max_iter, watch=watcher(data, progress, None))
    if settings.tol:  # in more columns each iteration gains less, so less must be enough to go on
        rule = rule.for_search(50 * settings.tol / data.n_columns**0.25)
    splitter = Splitter(
        None if settings.init == "random" else start_for, settings.n_starts, rule, rng
    )
    centers, tree, n_iter = bisect(data, int(settings.n_clusters), strategy, splitter)
    centers = lloyd.run(data, centers, lloyd.Rule(max_iter=1)).centers
    result = finish(problem, centers, n_iter, converged=n_iter < settings.max_iter)
    is_leaf = tree.labels >= 0
    tree.centers[is_leaf] = result.model.centers[tree.labels[is_leaf]]
    return result, tree
