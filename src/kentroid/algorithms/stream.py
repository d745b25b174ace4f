"""Mini-batch k-means on batches that arrive one by one, in any order.

A batch that fits the centres much worse than earlier ones did may hold a new group. It then
proposes centres of its own, and Ward's rule decides which of all the centres to merge.
"""

from dataclasses import dataclass

import numpy as np

from kentroid.core import Data

from .merging import merge_weighted
from .minibatch import Running

# A batch that costs this many times the usual proposes centres. The cost of a few dozen rows can
# pass the first by chance, which does no harm to centres that came from one batch themselves.
_SURPRISE, _SURPRISE_FOR_GIVEN = 1.25, 4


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

    @classmethod
    def start(cls, data: Data, centers: np.ndarray) -> "Stream":
        totals = data.assign(centers, once=True)
        state = Running(centers, np.zeros(len(centers))).absorb(data, totals)
        return cls.of(data, state, totals.scatter.sum() / totals.weights.sum())

    def take_in(self, data: Data, rng: np.random.Generator, is_given: bool) -> "Stream":
        """`is_given` says that the user chose the start, whose groups may be still to come."""
        state, k = Running(data.space.enter(self.centers), self.weights), len(self.centers)
        usual = (self.usual_distance * data.space.scale) ** 2
        totals = data.assign(state.centers, once=True)
        weight = totals.weights.sum()
        is_surprising = (
            totals.cost / weight > (_SURPRISE_FOR_GIVEN if is_given else _SURPRISE) * usual
        )
        has_spare = not is_given and not (state.weights + totals.weights).all()
        drawn = data.draw(rng.random(k + 2), state.centers) if is_surprising or has_spare else None
        if drawn is None:
            state = state.absorb(data, totals)
        else:
            centers = np.concatenate([state.centers, drawn.points])
            totals = data.assign(centers, once=True)
            state = Running(centers, np.append(state.weights, np.zeros(k + 2))).absorb(data, totals)
            # What fills this batch may well fill many more, and what is rare in it will stay rare.
            expected = state.weights.copy()
            expected[k:] += (totals.weights[k:] / weight) ** 2 * self.weights.sum() / k
            if is_given:  # so that merging two of them never looks free
                expected[:k] = np.maximum(expected[:k], state.weights.sum() / k)
            merged = merge_weighted(data, state.centers, state.weights, k, expected)
            order = _keeping_numbers(merged.groups[:k], self.weights)
            state = Running(data.project(merged.centers[order]), merged.weights[order])
            totals = data.assign(state.centers, once=True)
        share = max(weight / state.weights.sum(), 0.1)
        return Stream.of(data, state, usual + share * (totals.cost / weight - usual))


def _keeping_numbers(groups: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """For each number, the merged cluster that gets it. Old centre i went into `groups[i]`.

    A cluster takes the number of the heaviest old centre in it, and new ones take those left over.
    """
    heaviest_first = np.argsort(-weights, kind="stable")
    heirs, firsts = np.unique(groups[heaviest_first], return_index=True)
    order = np.full(len(groups), -1)
    order[heaviest_first[firsts]] = heirs
    order[order < 0] = np.setdiff1d(np.arange(len(groups)), heirs)
    return order
