"""Lloyd's algorithm, one iteration at a time."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from kentroid.algorithms import lloyd
from kentroid.core.arrays import as_dense

from .problem import Problem, start_of
from .settings import Settings


@dataclass(frozen=True)
class Step:
    """One Lloyd iteration."""

    labels: np.ndarray  # each row's nearest centre of the step before
    centers: np.ndarray  # the means of those groups
    inertia: float  # the cost of these labels and centres
    n_changed: int  # rows whose label differs from the step before; at first, all
    start: np.ndarray  # the centres that the rows were assigned to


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
