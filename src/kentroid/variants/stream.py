"""Mini-batch k-means on batches that arrive one by one, in any order.

A batch that fits the centres much worse than earlier ones did may hold a new group. It then
proposes centres of its own, and Ward's rule decides which of all the centres to merge.
"""

from dataclasses import dataclass, replace

import numpy as np

from ..data import Data
from ..merging import merge_weighted
from .minibatch import Running

_SURPRISE = 1.25  # times the usual cost


@dataclass(frozen=True)
class Stream:
    """In users' units, since each batch has a working space of its own."""

    centers: np.ndarray
    weights: np.ndarray
    usual_distance: float  # the root mean square, unscaled

    @classmethod
    def of(cls, data: Data, state: Running, mean_cost: float) -> "Stream":
        centers = data.space.leave(state.centers, np.dtype(np.float64))
        return cls(centers, state.weights, np.sqrt(mean_cost) / data.space.scale)

    def take_in(self, data: Data, rng: np.random.Generator) -> "Stream":
        state, k = Running(data.space.enter(self.centers), self.weights), len(self.centers)
        usual = (self.usual_distance * data.space.scale) ** 2
        totals = data.assign(state.centers, once=True)
        weight = totals.weights.sum()
        drawn = None
        if totals.cost / weight > _SURPRISE * usual or not (state.weights + totals.weights).all():
            drawn = data.draw(rng.random(k + 2), state.centers)
        if drawn is None:
            state = state.absorb(data, totals)
        else:
            centers = np.concatenate([state.centers, drawn.points])
            totals = data.assign(centers, once=True)
            state = Running(centers, np.append(state.weights, np.zeros(k + 2))).absorb(data, totals)
            # What fills this batch may well fill many more, and what is rare in it will stay rare.
            expected = state.weights.copy()
            expected[k:] += (totals.weights[k:] / weight) ** 2 * self.weights.sum() / k
            state = Running(*merge_weighted(data, state.centers, state.weights, k, expected))
            state = replace(state, centers=data.space.project(state.centers))
            totals = data.assign(state.centers, once=True)
        share = max(weight / state.weights.sum(), 0.1)
        return Stream.of(data, state, usual + share * (totals.cost / weight - usual))
