"""A mini-batch fit, of rows that are all available or of a stream."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from kentroid._utils.progress import Progress
from kentroid.algorithms import lloyd
from kentroid.algorithms.coresets import coreset_for
from kentroid.algorithms.minibatch import Batching, Running, descend
from kentroid.algorithms.search import EFFORTS, search
from kentroid.algorithms.stream import Stream

from .problem import Problem, start_of, watcher
from .settings import Settings


class MiniBatchFit(NamedTuple):
    centers: np.ndarray  # in the working space
    stream: Stream  # that `partial_fit` goes on from
    n_steps: int
    n_iter: int  # passes' worth of batches
    inertia: float  # an estimate from the last batches
    converged: bool


def fit_minibatch(
    problem: Problem,
    settings: Settings,
    batching: Batching,
    rng: np.random.Generator,
    progress: Progress | None,
) -> MiniBatchFit:
    data, n_rows = problem.data, problem.X.shape[0]
    first = _start(problem, settings, batching.init_size, rng)
    watch = watcher(data, progress, len(first.centers))
    state, n_steps, mean_cost, converged = descend(data, first, batching, n_rows, rng, watch)
    n_iter = int(-(-n_steps * min(batching.batch_size, n_rows) // n_rows))
    total = n_rows if problem.weights is None else problem.weights.sum()
    state = replace(state, weights=state.weights * total / state.weights.sum())
    stream, inertia = Stream.of(data, state, mean_cost), data.space.unscale_cost(mean_cost * total)
    return MiniBatchFit(state.centers, stream, n_steps, n_iter, float(inertia), converged)


def start_stream(
    problem: Problem, settings: Settings, init_size: int, rng: np.random.Generator
) -> Stream:
    """From the first batch."""
    return Stream.start(problem.data, _start(problem, settings, init_size, rng).centers)


def _start(
    problem: Problem, settings: Settings, init_size: int, rng: np.random.Generator
) -> Running:
    """Search on a sample that leans towards costly rows, so that small far groups are in it."""
    data, k, start = problem.data, int(settings.n_clusters), start_of(problem.X, settings)
    if settings.has_given_centers:
        return Running(data.project(start(data, k, rng)), np.zeros(k))
    sample = coreset_for(data, k, init_size, rng)
    effort = replace(EFFORTS["fast"], seen=None, swaps=0.05, sweeps=6 if k > 64 else 0, cells=4)
    rule = lloyd.Rule(settings.max_iter**2, tol=1e-2)  # so that ten passes get the whole search
    runs = (search(sample, k, start, effort, rule, rng) for _ in range(settings.n_starts))
    best = min(runs, key=lambda run: run.cost)
    shares = best.totals.weights / best.totals.weights.sum()
    return Running(data.project(best.centers), shares * sample.n_rows)
