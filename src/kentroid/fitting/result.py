"""The last step of every fit: from centres in the working space to what users get."""

from dataclasses import dataclass

import numpy as np

from kentroid.algorithms import lloyd
from kentroid.algorithms.limits.assignment import Limited
from kentroid.core import Totals
from kentroid.core.arrays import as_dense, is_dask
from kentroid.model.centers import Model
from kentroid.model.outliers import Spread
from kentroid.selection.choice import Choice

from .problem import Problem


@dataclass(frozen=True)
class Result:
    model: Model
    labels: np.ndarray
    sizes: np.ndarray  # rows in each cluster
    inertia: float
    n_iter: int
    converged: bool
    n_occupied: int  # fewer than k only where there are fewer distinct points
    choice: Choice | None = None  # where k was chosen


def finish(
    problem: Problem, centers: np.ndarray, n_iter: int, converged: bool, refill: bool = True
) -> Result:
    """Round the centres to what users get, and only then take labels and cost."""
    data, space = problem.data, problem.data.space
    n_fixed, limited = data.objective.update.n_fixed, data.objective.assignment

    def as_shown(points: np.ndarray) -> np.ndarray:
        shown = space.leave(points, data.center_dtype)
        return shown if problem.fixed is None else np.concatenate([problem.fixed, shown[n_fixed:]])

    shown = as_shown(centers)
    totals = data.assign(space.enter(shown), once=True)
    if refill and not totals.weights[n_fixed:].all():
        shown = as_shown(lloyd.assign(data, space.enter(shown))[0])
        totals = data.assign(space.enter(shown))
    if space.metric.name == "haversine" and not is_dask(problem.X):
        totals = _restore_lone_places(problem, shown, totals)
    prices = limited.prices / space.scale / space.scale if isinstance(limited, Limited) else None
    labels, k = problem.labels(), len(centers)
    n_rows = data.n_rows if is_dask(labels) else len(labels)
    # Enough rows for each cluster's quartiles, which set the limits for outliers.
    sampled, distances, weights = data.sample_distances(max(2000, 40 * k))
    spread = Spread(sampled, distances / space.scale, weights, totals.weights, n_rows)
    data.forget()
    sizes = totals.weights if problem.weights is None else data.sizes()
    return Result(
        model=Model(
            as_dense(shown), space.metric, totals.cutoff / space.scale, spread, prices=prices
        ),
        labels=labels,
        sizes=sizes.astype(np.int64),
        inertia=float(space.unscale_cost(totals.cost)),
        n_iter=n_iter,
        # A stream's batch, or a run under a function, has already met these very centres.
        converged=converged or (refill and totals.n_changed == 0 and not space.metric.function),
        n_occupied=n_fixed + int(np.count_nonzero(totals.weights[n_fixed:])),
    )


def _restore_lone_places(problem: Problem, shown: np.ndarray, totals: Totals) -> Totals:
    """Give a cluster of one place that place's own degrees, which trigonometry has blurred."""
    is_lone = np.append(
        (totals.scatter == 0) & (totals.shifts < (1e-6 * problem.data.space.scale) ** 2), False
    )
    is_lone[: problem.data.objective.update.n_fixed], labels = False, problem.labels()
    members = np.flatnonzero(
        is_lone[labels] & (True if problem.weights is None else problem.weights > 0)
    )
    shown[labels[members]] = problem.X[members]
    return problem.data.assign(problem.data.space.enter(shown)) if len(members) else totals
