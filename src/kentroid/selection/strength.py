"""Cross-validation by prediction strength (Tibshirani and Walther 2005)."""

import numpy as np

from kentroid.backends.cpu.points import data_like, only_shard

from .sweep import Summary, sweep

_ROWS = 6000  # the whole sweep is repeated for each half
_HALVINGS = 3  # to average out one unlucky split
_STRONG = 0.8  # the paper's threshold


def prediction_strength(summary: Summary, k_max: int, rng: np.random.Generator) -> np.ndarray:
    """For each k, how well the centres of one half keep the other half's clusters together."""
    points, strengths = summary.as_repeats(_ROWS, rng), np.zeros((_HALVINGS, 2, k_max))
    for halving in strengths if len(points) > 1 else []:
        halves = [
            data_like(summary.data, half) for half in np.array_split(rng.permutation(points), 2)
        ]
        fits = [sweep(half, k_max, rng) for half in halves]
        for side, half in enumerate(halves):
            for at, (own, other) in enumerate(zip(fits[side], fits[1 - side], strict=False)):
                halving[side, at] = agreement(
                    own.labels, only_shard(half).nearest(other.run.centers)
                )
    return np.r_[1, strengths.mean(axis=(0, 1))[1:]]


def agreement(labels: np.ndarray, predicted: np.ndarray) -> float:
    """In the worst cluster, the share of pairs that are predicted together too."""
    table = np.zeros((labels.max() + 1, predicted.max() + 1))
    np.add.at(table, (labels, predicted), 1)
    sizes = table.sum(axis=1)
    return float(((table * (table - 1)).sum(axis=1) / np.maximum(sizes * (sizes - 1), 1)).min())


def last_strong(strengths: np.ndarray) -> int:
    """The last position with a strength of 0.8, or else the strongest."""
    strong = np.flatnonzero(strengths >= _STRONG)
    return int(strong[-1] if len(strong) else strengths.argmax())
