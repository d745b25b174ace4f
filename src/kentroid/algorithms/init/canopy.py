"""Canopies (McCallum, Nigam and Ungar 2000) of a sample, brought to exactly k centres."""

import numbers
from dataclasses import dataclass

import numpy as np

from kentroid.algorithms.coresets import dense_sample
from kentroid.algorithms.merging import merge_down
from kentroid.backends.cpu.points import data_like, only_shard
from kentroid.core import Data

from .plusplus import plusplus
from .random_rows import fill_up

_SAMPLE_ROWS = 2048  # each canopy is measured against all of them
_MEASURED = 16  # founders at once, some of which the earlier ones will bind
_LOOSE_OVER_TIGHT = 1.25  # so that neighbouring canopies overlap a little


@dataclass(frozen=True)
class Canopy:
    """The canopy start, with distances of your own.

    A random row founds a canopy. Surplus canopies are merged by Ward's rule, and missing ones are
    rows drawn by cost.

    Parameters
    ----------
    loose : float or None
        A canopy's centre is the mean of the rows within this distance, as `transform` gives it.
        By default a quarter more than `tight`.
    tight : float or None
        Rows within this distance can found no other canopy. By default three quarters of the
        weight lie this close to k-means++ centres.

    Examples
    --------
    >>> from kentroid import Canopy, KMeans
    >>> KMeans(2, init=Canopy(3.0, 2.0)).fit([[1], [2], [8], [9]]).inertia_
    1.0
    """

    loose: float | None = None
    tight: float | None = None

    def __post_init__(self) -> None:
        for name, value in ("loose", self.loose), ("tight", self.tight):
            if value is not None and not (isinstance(value, numbers.Real) and float(value) > 0):
                raise ValueError(f"The canopy's {name} distance must be above 0, not {value!r}.")
        if self.loose and self.tight and self.loose < self.tight:
            raise ValueError("The canopy's loose distance must be at least its tight one.")

    def centers(self, data: Data, k: int, rng: np.random.Generator) -> np.ndarray:
        sample = dense_sample(data, max(_SAMPLE_ROWS, 4 * k), rng)
        points, weights = sample.points, sample.weights
        rows = data_like(data, points, weights)
        shard = only_shard(rows)
        if self.tight or self.loose:
            tight = data.space.enter_distance(self.tight or (self.loose or 0) / _LOOSE_OVER_TIGHT)
        else:
            distances = np.sqrt(shard.costs(plusplus(rows, k, rng)))
            tight = np.quantile(distances, 0.75, weights=weights, method="inverted_cdf")
        loose = data.space.enter_distance(self.loose) if self.loose else _LOOSE_OVER_TIGHT * tight

        free, centers, masses = np.ones(len(points), bool), [], []
        waiting = np.argsort(rng.exponential(size=len(points)) / weights)
        while len(waiting := waiting[free[waiting]]):
            candidates = waiting[:_MEASURED]
            block = shard.distances(points[candidates], np.float64).T
            for founder, distances in zip(candidates.tolist(), block, strict=True):
                if free[founder]:
                    distances[founder] = 0
                    members, bound = (distances <= loose).nonzero()[0], free & (distances <= tight)
                    shares = weights[members] / weights[members].sum()
                    offsets = points[members] - points[founder]
                    centers.append(points[founder] + np.einsum("i,ij->j", shares, offsets))
                    masses.append(weights[bound].sum())
                    free &= ~bound
        return fill_up(data, merge_down(data, np.array(centers), np.array(masses), k), k, rng)
