"""Seed, iterate, finish: the one entry that the estimators and the command line call."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import count
from typing import Any

import numpy as np

from . import lloyd
from .checkpoint import Checkpoint
from .data import Data, Totals
from .files import PathLike
from .inputs import as_answer, as_centers, as_dense, is_lazy, require_finite
from .model import Model
from .outliers import Spread
from .problem import Problem, Settings
from .search import EFFORTS, search
from .search.inliers import rough_inliers
from .seeding import STARTS, Canopy, Start
from .selection import Choice, choose


@dataclass(frozen=True)
class Iteration:
    """What an observer learns after each iteration, those of the search included."""

    number: int
    cost: float
    n_changed: int
    centers: Callable[[], np.ndarray] | None  # in users' units; None unless there are k of them


type Progress = Callable[[Iteration], bool | None]  # True ends the fit with those centres


class Stopped(Exception):
    """An observer has ended the fit at these centres."""

    def __init__(self, centers: np.ndarray, n_iter: int) -> None:
        self.centers, self.n_iter = centers, n_iter


@dataclass(frozen=True)
class Result:
    model: Model
    labels: np.ndarray
    sizes: np.ndarray  # rows in each cluster
    inertia: float
    n_iter: int
    converged: bool
    n_occupied: int  # fewer than k only where there are fewer distinct points


@dataclass(frozen=True)
class Step:
    """One Lloyd iteration."""

    labels: np.ndarray  # each row's nearest centre of the step before
    centers: np.ndarray  # the means of those groups
    inertia: float  # the cost of these labels and centres
    n_changed: int  # rows whose label differs from the step before; at first, all
    start: np.ndarray  # the centres that the rows were assigned to


@contextmanager
def checkpointing(
    path: PathLike | None,
    problem: Problem,
    settings: Settings,
    rng: np.random.Generator,
    *more: Any,
) -> Iterator[lloyd.Journal | None]:
    """`more` is whatever else the result depends on. The file goes once the fit is done."""
    decisive = replace(settings, device=None, memory=problem.data.budget)
    journal = None if path is None else Checkpoint(path, problem.data, [decisive, *more], rng)
    yield journal
    if journal:
        journal.remove()


def fit(
    problem: Problem,
    settings: Settings,
    rng: np.random.Generator,
    progress: Progress | None = None,
    journal: lloyd.Journal | None = None,
) -> Result:
    try:
        run = _best_run(problem, settings, rng, progress, journal)
    except Stopped as stop:
        return finish(problem, stop.centers, stop.n_iter, converged=False)
    return finish(problem, run.centers, run.n_iter, run.converged)


def _best_run(
    problem: Problem,
    settings: Settings,
    rng: np.random.Generator,
    progress: Progress | None,
    journal: lloyd.Journal | None,
) -> lloyd.Run:
    data, k, start = problem.data, int(settings.n_clusters), start_of(problem.X, settings)
    rule = lloyd.Rule(
        settings.max_iter, settings.tol, watch=watcher(data, progress, k), journal=journal
    )
    effort = EFFORTS.get(settings.effort, EFFORTS["balanced"])
    best = None
    for _ in range(settings.n_starts):
        data.forget()
        if settings.is_plain:
            is_seeded = settings.trim and not settings.has_given_centers
            run = lloyd.run(
                data, start(rough_inliers(data, k, rng) if is_seeded else data, k, rng), rule
            )
        else:
            run = search(data, k, start, effort, rule, rng)
        # The margin keeps rounding from choosing among equal partitions.
        if best is None or run.cost < best.cost * (1 - 1e-12):
            best = run
    assert best is not None
    return best


def fit_any_k(
    problem: Problem,
    settings: Settings,
    rng: np.random.Generator,
    progress: Progress | None = None,
    journal: lloyd.Journal | None = None,
    k_min: int = 1,
    k_max: int | None = None,
    method: str = "auto",
) -> tuple[Choice, Result]:
    """Choose k, whatever the settings say, and fit it on all rows."""
    data = problem.data
    if settings.has_given_centers:
        raise ValueError("init cannot be an array while the number of clusters is to be chosen.")
    choice, centers = choose(data, k_min, k_max, method, rng)
    try:
        run = _best_run(problem, replace(settings, n_clusters=choice.k), rng, progress, journal)
    except Stopped as stop:
        return choice, finish(problem, stop.centers, stop.n_iter, converged=False)
    # Where passes are dear, the sweep's centres get a run only if they are already the better.
    if not data.runner or lloyd.assign(data, centers)[1].scatter.sum() < run.cost:
        rule = lloyd.Rule(settings.max_iter, settings.tol, journal=journal)
        run = min(lloyd.run(data, centers, rule), run, key=lambda each: each.cost)
    return choice, finish(problem, run.centers, run.n_iter, run.converged)


def iterate(problem: Problem, settings: Settings, rng: np.random.Generator) -> Iterator[Step]:
    data = problem.data
    centers = start_of(problem.X, settings)(data, int(settings.n_clusters), rng)

    def each_step() -> Iterator[Step]:
        before = np.full(problem.X.shape[0], -1)
        for run in lloyd.iterations(
            data, lloyd.Position(centers), lloyd.Rule(settings.max_iter, settings.tol)
        ):
            labels = np.array(problem.labels())
            n_changed = int(np.count_nonzero(labels != before))
            before[:] = labels
            means, start = (
                as_dense(data.space.leave(each, data.center_dtype))
                for each in (run.centers, run.tried)
            )
            yield Step(labels, means, float(data.space.unscale_cost(run.cost)), n_changed, start)

    return each_step()


def start_of(X: Any, settings: Settings) -> Start:
    init = settings.init
    if isinstance(init, str):
        return STARTS[init]
    if isinstance(init, Canopy):
        return init.centers

    def given(data: Data, k: int, rng: np.random.Generator) -> np.ndarray:
        centers = init
        if callable(init):
            if not is_lazy(X):
                require_finite(X)  # or the callable would be blamed for it
            centers = init(as_answer(X), k, np.random.RandomState(rng.integers(2**32)))
        centers = as_centers(centers, "init", (k, X.shape[1]))
        return data.space.enter(centers if data.is_on_gpu else as_dense(centers))

    return given


def finish(
    problem: Problem, centers: np.ndarray, n_iter: int, converged: bool, refill: bool = True
) -> Result:
    """Round the centres to what users get, and only then take labels and cost."""
    data, space = problem.data, problem.data.space
    shown = space.leave(centers, data.center_dtype)
    totals = data.assign(space.enter(shown), once=True)
    if refill and not totals.weights.all():
        shown = space.leave(lloyd.assign(data, space.enter(shown))[0], data.center_dtype)
        totals = data.assign(space.enter(shown))
    if space.metric.name == "haversine" and not is_lazy(problem.X):
        totals = _restore_lone_places(problem, shown, totals)
    labels, k = problem.labels(), len(centers)
    n_rows = data.n_rows if is_lazy(labels) else len(labels)
    sampled, distances, weights = data.spread(max(2000, 40 * k))
    spread = Spread(sampled, distances / space.scale, weights, totals.weights, n_rows)
    data.forget()
    sizes = totals.weights if problem.weights is None else data.sizes()
    return Result(
        model=Model(as_dense(shown), space.metric, totals.cutoff / space.scale, spread),
        labels=labels,
        sizes=sizes.astype(np.int64),
        inertia=float(space.unscale_cost(totals.cost)),
        n_iter=n_iter,
        # A stream's batch, or a run under a function, has already met these very centres.
        converged=converged or (refill and totals.n_changed == 0 and not space.metric.function),
        n_occupied=int(np.count_nonzero(totals.weights)),
    )


def _restore_lone_places(problem: Problem, shown: np.ndarray, totals: Totals) -> Totals:
    """Give a cluster of one place that place's own degrees, which trigonometry has blurred."""
    is_lone = np.append(
        (totals.scatter == 0) & (totals.shifts < (1e-6 * problem.data.space.scale) ** 2), False
    )
    labels = problem.labels()
    members = np.flatnonzero(
        is_lone[labels] & (True if problem.weights is None else problem.weights > 0)
    )
    shown[labels[members]] = problem.X[members]
    return problem.data.assign(problem.data.space.enter(shown)) if len(members) else totals


def watcher(data: Data, progress: Progress | None, k: int | None) -> lloyd.Watcher | None:
    """`k` is None where no iteration's centres could serve as the result."""
    if progress is None:
        return None
    numbers = count(1)

    def watch(totals: Totals, centers: np.ndarray) -> None:
        def shown() -> np.ndarray:
            return as_dense(data.space.leave(centers, data.center_dtype))

        cost, is_usable = float(data.space.unscale_cost(totals.cost)), len(centers) == k
        iteration = Iteration(next(numbers), cost, totals.n_changed, shown if is_usable else None)
        if progress(iteration) and is_usable:
            raise Stopped(centers, iteration.number)

    return watch
