"""Near-optimal fits for every k, each started from its neighbours'."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from kentroid.algorithms import lloyd
from kentroid.algorithms.coresets import ROUGH_CENTERS, coreset, require_room_for
from kentroid.algorithms.init.plusplus import plusplus
from kentroid.algorithms.merging import merge_down
from kentroid.algorithms.search import EFFORTS, search
from kentroid.backends.cpu.points import data_like, only_shard
from kentroid.core import Data
from kentroid.core.arrays import as_dense, is_on_device
from kentroid.core.sampling import stratified_chances

from .valleys import effective_sizes

# Each fit starts from its neighbour's, so a short search is enough.
_EFFORT = replace(EFFORTS["fast"], seen=None, cells=8, swaps=0.02, sweeps=0, least_gain=1e-3)
_RULE = lloyd.Rule(max_iter=100, tol=1e-3)


@dataclass(frozen=True)
class Summary:
    """The weighted rows that the sweep sees."""

    data: Data
    points: Any
    weights: np.ndarray
    counts: np.ndarray  # how many observations each point is, as evidence

    @classmethod
    def of(cls, data: Data, size: int, rng: np.random.Generator) -> "Summary":
        if data.n_rows <= size:
            points, _, weights, _ = data.everything()
            counts = np.ones(len(weights))  # a user's weights add no evidence, but equal rows do
            if data.repeats > 1:
                counts = weights * min(size, data.n_rows * data.repeats) / weights.sum()
        else:
            rough = plusplus(coreset(data, size, rng), ROUGH_CENTERS, rng)
            chances = stratified_chances(size, rng)
            drawn = data.draw(chances, rough, 1, dense=False) or data.draw_by_weight(chances)
            _, firsts, times = np.unique(drawn.indices, return_index=True, return_counts=True)
            points, weights = drawn.points[firsts], drawn.weights[firsts] * times
            counts = np.minimum(times, np.maximum(weights / drawn.weights.mean(), 1))
        points = as_dense(points) if is_on_device(points) else points
        return cls(data_like(data, points, weights), points, weights, counts)

    @property
    def n_effective(self) -> int:
        """How many equal observations the points are worth."""
        groups = np.zeros(len(self.weights), np.intp)
        return max(round(effective_sizes(groups, self.weights, self.counts, 1)[0]), 1)

    def as_repeats(self, most: int, rng: np.random.Generator) -> np.ndarray:
        """Dense points of equal weight, for the methods that are defined on such."""
        size = min(self.n_effective, most)
        require_room_for(self.data, size)
        return self.data.draw_by_weight(stratified_chances(size, rng)).points

    def point(self, positions: np.ndarray) -> np.ndarray:
        return as_dense(self.points[positions])


@dataclass(frozen=True)
class Fit:
    run: lloyd.Run
    labels: np.ndarray  # whose means the run's centres are


def sweep(
    data: Data, k_max: int, rng: np.random.Generator, known: tuple[Fit, ...] = ()
) -> tuple[Fit, ...]:
    """The fit for k is at k - 1, and the cost never rises. It ends early where the cost is 0."""
    fits = list(known) or [_fit(data, data.draw_by_weight(rng.random(1)).points)]
    while len(fits) < k_max and fits[-1].run.cost > 0:
        fits.append(_grow(data, fits[-1], rng))
    for at in range(len(fits) - 2, 0, -1):
        above = fits[at + 1].run
        merged = merge_down(data, above.centers, above.totals.weights, at + 1)
        if lloyd.assign(data, merged)[1].scatter.sum() < fits[at].run.cost * (1 - 1e-4):
            fits[at] = min(fits[at], _fit(data, merged), key=lambda fit: fit.run.cost)
    for at in range(1, len(fits)):
        if fits[at].run.cost > fits[at - 1].run.cost:
            fits[at] = _grow(data, fits[at - 1], rng)
    return tuple(fits)


def _fit(data: Data, centers: np.ndarray, rule: lloyd.Rule = _RULE) -> Fit:
    return Fit(lloyd.run(data, centers, rule), data.labels().copy())


def _grow(data: Data, below: Fit, rng: np.random.Generator) -> Fit:
    """One more centre, on a row of the costliest cluster, and then a short search."""
    costliest = below.run.totals.scatter.argmax()
    members = data.of(only_shard(data).part(np.flatnonzero(below.labels == costliest)))
    drawn = members.draw(rng.random(1), below.run.centers[costliest][None])
    centers = np.concatenate(
        [below.run.centers, below.run.centers[:1] if drawn is None else drawn.points]
    )
    found = search(data, len(centers), lambda *_: centers, _EFFORT, _RULE, rng)
    if found.cost < below.run.cost:
        return _fit(data, found.centers, lloyd.Rule(max_iter=1))
    return _fit(data, centers)
