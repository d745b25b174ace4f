"""For a trimmed fit, the rows that seeding and search may spend centres on."""

import numpy as np

from .. import lloyd
from ..data import Data
from ..seeding.random_rows import random_rows


def inliers(data: Data, centers: np.ndarray) -> Data:
    """The rows that these centres keep, less any cluster small enough to be outliers itself."""
    weights = data.assign(centers).weights
    return data.members(weights > min(data.trim / 4, 0.1 / len(centers)) * weights.sum())


def rough_inliers(data: Data, k: int, rng: np.random.Generator) -> Data:
    """Rows drawn evenly are seldom outliers, where rows drawn by cost mostly are."""
    data = data.summary(k, rng) if data.runner else data
    run = lloyd.run(data, random_rows(data, k, rng), lloyd.Rule(max_iter=1))
    return inliers(data, run.centers)
