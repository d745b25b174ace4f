"""A k-means fit, for `KMeans` and for tables alike: open the rows, choose k, search, finish."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from kentroid._utils.files import PathLike
from kentroid._utils.progress import Progress
from kentroid.algorithms import lloyd
from kentroid.algorithms.balancing import balanced, require_balancing
from kentroid.algorithms.limits.assignment import Limited, load_of
from kentroid.algorithms.search import EFFORTS, search
from kentroid.algorithms.search.constrained import beside_fixed, is_constrained
from kentroid.algorithms.search.inliers import rough_inliers
from kentroid.core import Data
from kentroid.selection import choose
from kentroid.selection.choice import Choice

from .checkpoint import Checkpoint
from .problem import Problem, start_of, watcher
from .result import Result, finish
from .settings import Settings


class Chosen(NamedTuple):
    k: int
    centers: np.ndarray | None = None  # in the working space; they get a run beside the search's
    choice: Choice | None = None


type Chooser = Callable[[Data, np.random.Generator], Chosen]


def by_the_rules(k_min: int = 1, k_max: int | None = None, method: str = "auto") -> Chooser:
    def chooser(data: Data, rng: np.random.Generator) -> Chosen:
        choice, centers = choose(data, k_min, k_max, method, rng)
        return Chosen(choice.k, centers, choice)

    return chooser


def fit_kmeans(
    X: Any,
    weights: Any,
    settings: Settings,
    rng: np.random.Generator,
    threads: int,
    *,
    chooser: Chooser | None = None,
    progress: Progress | None = None,
    checkpoint: PathLike | None = None,
    identity: Sequence[Any] = (),
) -> Result:
    """With a `chooser`, k is chosen, whatever the settings say.

    `identity` is what else a checkpoint must agree on, such as the seed.
    """
    with Problem.to_fit(X, weights, settings, threads) as problem:
        journal = None
        if checkpoint is not None:
            decisive = settings.decisive(problem.data.runner.budget)
            journal = Checkpoint(checkpoint, problem.data, [decisive, *identity], rng)
        result = _fit(problem, settings, rng, chooser, progress, journal)
        if journal:
            journal.remove()
    return result


def _fit(
    problem: Problem,
    settings: Settings,
    rng: np.random.Generator,
    chooser: Chooser | None,
    progress: Progress | None,
    journal: Checkpoint | None,
) -> Result:
    data, choice, swept = problem.data, None, None
    if settings.balance:
        require_balancing(data)
    if chooser:
        if settings.has_given_centers:
            raise ValueError(
                "init cannot be an array while the number of clusters is to be chosen."
            )
        k, swept, choice = chooser(data.unconstrained(), rng)
        if is_constrained(data.objective):
            k, swept = _allowed_k(data, max(k, data.objective.update.n_fixed)), None
        settings = replace(settings, n_clusters=k)
    if (n_fixed := data.objective.update.n_fixed) > settings.n_clusters:
        raise ValueError(f"fixed has {n_fixed} centres, and n_clusters is {settings.n_clusters}.")
    rule = lloyd.Rule(settings.max_iter, settings.tol, journal=journal)
    watch = watcher(data, progress, int(settings.n_clusters))
    try:
        run = _best_run(problem, settings, replace(rule, watch=watch), rng)
    except lloyd.Stopped as stop:
        return replace(finish(problem, stop.centers, stop.n_iter, converged=False), choice=choice)
    if swept is not None and _is_worth_a_run(data, swept, run):
        run = _better(lloyd.run(data, swept, rule), run)
    centers = (
        balanced(data, run.centers, settings.balance, rng) if settings.balance else run.centers
    )
    return replace(finish(problem, centers, run.n_iter, run.converged), choice=choice)


def _allowed_k(data: Data, k: int) -> int:
    limited = data.objective.assignment
    return limited.limits.nearest_k(k, load_of(data.shards)) if isinstance(limited, Limited) else k


def _best_run(
    problem: Problem, settings: Settings, rule: lloyd.Rule, rng: np.random.Generator
) -> lloyd.Run:
    """Of `n_init` starts."""
    data, k = problem.data, int(settings.n_clusters)
    if settings.has_given_centers and problem.fixed is not None and len(settings.init) == k:
        settings = replace(settings, init=np.asarray(settings.init)[len(problem.fixed) :])
    start = start_of(problem.X, settings)
    effort = EFFORTS.get(settings.effort, EFFORTS["balanced"])
    best = None
    for _ in range(settings.n_starts):
        data.forget()
        if isinstance(limited := data.objective.assignment, Limited):
            limited.prepare(data.shards, k)
        if settings.is_plain:
            seen = data if settings.has_given_centers else rough_inliers(data, k, rng)
            first = beside_fixed(start, data.objective)
            run = lloyd.run(data, first(seen.unconstrained(), k, rng), rule)
        else:
            run = search(data, k, start, effort, rule, rng)
        best = run if best is None else _better(best, run)
    assert best is not None
    return best


def _better(first: lloyd.Run, second: lloyd.Run) -> lloyd.Run:
    """The margin keeps rounding from choosing among equal partitions."""
    return second if second.cost < first.cost * (1 - 1e-12) else first


def _is_worth_a_run(data: Data, swept: np.ndarray, best: lloyd.Run) -> bool:
    """The centres from choosing k: always, unless passes are expensive and they are behind."""
    if not data.runner.has_expensive_passes:
        return True
    return bool(lloyd.assign(data, swept)[1].scatter.sum() < best.cost)
