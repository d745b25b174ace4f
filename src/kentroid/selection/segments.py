"""A useful division of rows that may have no natural groups: a few segments that come back."""

from dataclasses import replace
from itertools import islice
from typing import NamedTuple

import numpy as np

from kentroid.algorithms import lloyd
from kentroid.algorithms.init.plusplus import plusplus
from kentroid.algorithms.search import EFFORTS, search
from kentroid.algorithms.search.inliers import rough_inliers
from kentroid.backends.cpu.points import data_like
from kentroid.core import Data

from .stability import HIGHLY_STABLE, POOL_ROWS, RESAMPLES, STABLE, agreements, mean_agreement

_FEWEST, _MOST = 3, 8  # segments that people can tell apart and act on
_LEAST_SHARE = 0.03  # of the rows, in each
_ROWS_PER_SEGMENT = 5  # on average, in a small table
_GOOD_ENOUGH = 0.7  # where no division is stable, the mean Jaccard index that beats just two
_FIRST_LOOK, _HOPELESS = 6, 0.08  # resamples, and how far short of stable they may fall
_EFFORT = replace(EFFORTS["balanced"], breaths=0)  # the final fit searches again, on all rows
_RULE = lloyd.Rule(max_iter=100, tol=1e-4)


class Division(NamedTuple):
    centers: np.ndarray  # in the working space
    shares: np.ndarray
    stability: np.ndarray

    @property
    def is_stable(self) -> bool:
        return bool(self.stability.min() >= STABLE and self.stability.mean() >= HIGHLY_STABLE)


class Segmenter:
    """Fits and judges divisions of one even sample of the rows."""

    def __init__(self, data: Data, rng: np.random.Generator) -> None:
        sample = rough_inliers(data, _MOST, rng).sample(POOL_ROWS, rng)
        assert sample is not None  # some row has weight
        self._data, self._rng = data_like(data, sample.points, sample.weights), rng

    def best(self, k_max: int | None) -> Division:
        """The largest k whose segments are all stable and of useful size, or the most stable."""
        most = min(_MOST, k_max or _MOST, max(self._data.n_rows // _ROWS_PER_SEGMENT, 2))
        tried: list[Division] = []
        for k in range(min(most, self._data.n_rows), 0, -1):
            if k == 1 and not tried and self._data.n_rows > 1:  # each division has a sliver
                tried += filter(None, [self.divide(2, 0)])
            if k < _FEWEST and tried:
                best = max(tried, key=lambda each: each.stability.mean())
                if k == 1 or best.stability.mean() >= _GOOD_ENOUGH:
                    return best
            found = self.divide(k, _LEAST_SHARE)
            if found and found.is_stable:
                return found
            tried += filter(None, [found])
        return tried[-1]

    def divide(self, k: int, least_share: float) -> Division | None:
        """None where a group would be smaller than that."""
        data, rng = self._data, self._rng
        centers = search(data, k, plusplus, _EFFORT, _RULE, rng).centers
        weights = data.assign(centers).weights
        if weights.min() <= least_share * weights.sum():
            return None
        resamples = agreements(data, data.labels().copy(), k, rng)
        found = list(islice(resamples, _FIRST_LOOK))
        early = mean_agreement(found)
        is_plain = early.min() > 0.99 or early.mean() < HIGHLY_STABLE - _HOPELESS
        found += islice(resamples, 0 if is_plain else RESAMPLES - _FIRST_LOOK)
        return Division(centers, weights / weights.sum(), mean_agreement(found))
