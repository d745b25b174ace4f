"""Many swaps at once, after Fritzke's breathing k-means (2020).

Breathing in splits the costliest clusters, and breathing out merges as many pairs. Both need only
the clusters' totals, so this runs wherever the rows are.
"""

import numpy as np

from kentroid.algorithms import lloyd
from kentroid.algorithms.merging import are_apart, best_partners, merge_down
from kentroid.core import Data, Totals

_LEAST_GAIN = 2e-4  # a breath that saves less of the cost has failed


def breathe(
    data: Data,
    run: lloyd.Run,
    rule: lloyd.Rule,
    breaths: int,
    patience: int,
    rng: np.random.Generator,
) -> lloyd.Run:
    """The best run within so many breaths, or until `patience` of them have failed."""
    k = len(run.centers)
    depth, failures = max(k // 8, 2), 0
    for _ in range(breaths):
        if failures == patience or is_settled(data, run.totals):
            break
        # After a failure, the same choices would only fail again.
        noise = np.exp(rng.normal(scale=0.3 if failures else 0, size=k + depth))
        wider = lloyd.run(data, _split(run.totals, depth, noise[:k], rng), rule).totals
        tried = lloyd.run(data, merge_down(data, wider.means, wider.weights, k, noise**0.5), rule)
        if tried.cost > run.cost * (1 - _LEAST_GAIN):
            depth, failures = max(depth * 2 // 3, 1), failures + 1
        run = min(run, tried, key=lambda each: each.cost)
    return run


def is_settled(data: Data, totals: Totals) -> bool:
    if not totals.scatter.any():
        return True
    return are_apart(best_partners(data, totals.means, totals.weights).costs, totals.scatter)


def _split(totals: Totals, count: int, noise: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    chosen = np.argsort(-totals.scatter * noise, kind="stable")[:count]
    chosen = chosen[totals.scatter[chosen] > 0]
    d = totals.means.shape[1]
    spread = np.sqrt(totals.scatter[chosen] / totals.weights[chosen] / d)
    offsets = rng.normal(size=(len(chosen), d)) * spread[:, None] / 20
    centers = totals.means[np.concatenate([np.arange(len(totals.means)), chosen])]
    centers[len(totals.means) :] += offsets
    centers[chosen] -= offsets
    return centers
