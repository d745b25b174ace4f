"""For a trimmed fit, the rows that seeding and search may spend centres on."""

import numpy as np

from kentroid.algorithms import lloyd
from kentroid.algorithms.coresets import summary
from kentroid.algorithms.init.random_rows import random_rows
from kentroid.core import Data
from kentroid.core.objectives.trimmed import Trimmed


def inliers(data: Data, centers: np.ndarray) -> Data:
    """The rows that these centres keep, less any cluster small enough to be outliers itself."""
    weights, trimming = data.assign(centers).weights, data.objective.assignment
    assert isinstance(trimming, Trimmed)
    return data.members(weights > min(trimming.share / 4, 0.1 / len(centers)) * weights.sum())


def rough_inliers(data: Data, k: int, rng: np.random.Generator) -> Data:
    """All rows, unless the objective trims some.

    Rows drawn evenly are seldom outliers, where rows drawn by cost mostly are.
    """
    if not isinstance(data.objective.assignment, Trimmed):
        return data
    data = data.unconstrained()
    data = summary(data, k, rng) if data.runner.has_expensive_passes else data
    run = lloyd.run(data, random_rows(data, k, rng), lloyd.Rule(max_iter=1))
    return inliers(data, run.centers)
