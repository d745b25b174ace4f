"""The cut-off that leaves out the farthest share of the weight."""

from collections.abc import Callable

import numpy as np

_DIGIT = 16  # bits


def cutoff(distances: np.ndarray, weights: np.ndarray | None, share: float) -> float:
    """The least distance beyond which lies at most this share. Rows that tie stay together."""
    n = len(distances)
    allowed = share * (n if weights is None else weights.sum()) * (1 + 1e-12)
    count = min(int(share * n * (1 + 1e-12)) + 1, n)
    if weights is None:
        return float(np.partition(distances, n - count)[n - count])
    while True:
        count = min(2 * count, n)
        farthest = np.argpartition(distances, n - count)[n - count :]
        farthest = farthest[np.argsort(-distances[farthest])]
        n_out = int(np.searchsorted(np.cumsum(weights[farthest]), allowed, side="right"))
        if n_out < count or count == n:
            return float(distances[farthest[min(n_out, count - 1)]])


def histogram(
    distances: np.ndarray, weights: np.ndarray | None, prefix: int, shift: int
) -> tuple[int, np.ndarray]:
    """The weight by 16 bits of the distances, from `shift` up, where those above are `prefix`.

    Gives the first digit that has any, and the weights from there on.
    """
    keys = distances.view(np.int64) >> shift
    chosen = np.flatnonzero(keys >> _DIGIT == prefix)
    digits = keys[chosen] - (prefix << _DIGIT)
    first = int(digits.min()) if len(digits) else 0
    return first, np.bincount(digits - first, None if weights is None else weights[chosen])


def cutoff_across(
    histograms: Callable[[int, int], list[tuple[int, np.ndarray]]], share: float
) -> float:
    """The same cut-off over many shards, digit by digit: distances sort as their bits do."""
    prefix, allowed = 0, None
    for shift in 48, 32, 16, 0:
        weights = np.zeros(1 << _DIGIT)
        for first, part in histograms(prefix, shift):
            weights[first : first + len(part)] += part
        allowed = share * weights.sum() * (1 + 1e-12) if allowed is None else allowed
        digits = np.flatnonzero(weights)[::-1]
        beyond = np.r_[0, np.cumsum(weights[digits])]
        at = min(int(np.searchsorted(beyond[1:], allowed, side="right")), len(digits) - 1)
        prefix, allowed = prefix << _DIGIT | int(digits[at]), allowed - beyond[at]
    return float(np.int64(prefix).view(np.float64))
