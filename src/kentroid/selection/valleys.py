"""Whether each cluster is a group of its own, or a piece cut from a larger one.

The rows of two neighbouring clusters are placed on the line through their centres. Two measures,
each in standard errors, tell how much emptier the middle is than in an even spread, which is the
most that a cut through a single cloud can show.
"""

import numpy as np

from kentroid.backends.cpu.kernels.valleys import BINS, profile_pairs

_NEIGHBOURS = 3  # a cut always parts a cluster from one of its nearest
_FEWEST_ROWS = 3  # a smaller cluster is a stray: neither a group, nor a cut
_WINDOW = 5  # bins, of which 16 lie between the centres


def separation(
    distances: np.ndarray,
    gaps: np.ndarray,
    labels: np.ndarray,
    weights: np.ndarray,
    counts: np.ndarray,
) -> np.ndarray:
    """For each cluster that has neighbours, the evidence for a valley on its weakest side."""
    k = len(gaps)
    masses, observed = np.bincount(labels, weights, k), effective_sizes(labels, weights, counts, k)
    are_near = _neighbours(gaps, observed >= _FEWEST_ROWS)
    a, b = np.nonzero(are_near)
    if not len(a):
        return np.empty(0)
    slots = np.cumsum(are_near, axis=1) - 1
    partners = np.full((k, slots.max() + 1), -1)
    partners[a, slots[a, b]] = b
    profiles, moments = np.zeros((*partners.shape, BINS)), np.zeros((*partners.shape, 2))
    profile_pairs(distances, labels, np.array(weights), gaps, partners, profiles, moments)

    # Seen from a, so b's profile is reversed. In rows, of which the pair has so many.
    profile = profiles[a, slots[a, b]] + profiles[b, slots[b, a], ::-1]
    profile *= ((observed[a] + observed[b]) / (masses[a] + masses[b]))[:, None]
    means, squares = (moments / np.maximum(masses, 1e-300)[:, None, None]).transpose(2, 0, 1)
    correction = observed / np.maximum(observed - 1, 1)
    spreads = np.sqrt(np.maximum(squares - means**2, 1e-12) * correction[:, None])
    width = (spreads[a, slots[a, b]] + spreads[b, slots[b, a]]) / 2
    evidence = (_by_counts(profile) + _by_width(width, observed[a], observed[b])) / 2
    return np.minimum.reduceat(evidence, np.flatnonzero(np.diff(a, prepend=-1)))


def effective_sizes(
    labels: np.ndarray, weights: np.ndarray, counts: np.ndarray, k: int
) -> np.ndarray:
    """Kish's (sum of w)^2 / (sum of w^2) by cluster: a few heavy rows are only a few observations.

    A point of weight w that is c observations counts as c of weight w / c.
    """
    shares = weights / weights.max()
    squares = np.bincount(labels, shares**2 / counts, k)
    return np.round(np.bincount(labels, shares, k) ** 2 / np.maximum(squares, 1e-300), 9)


def _neighbours(gaps: np.ndarray, are_real: np.ndarray) -> np.ndarray:
    apart = np.where(are_real & are_real[:, None] & (gaps > 0), gaps, np.inf)
    are_near = np.zeros(gaps.shape, bool)
    np.put_along_axis(are_near, np.argsort(apart, axis=1)[:, :_NEIGHBOURS], True, axis=1)
    return (are_near | are_near.T) & (apart < np.inf)


def _by_counts(profile: np.ndarray) -> np.ndarray:
    """The rows around the lesser centre against the fewest midway, on Anscombe's scale."""
    running = np.cumsum(np.pad(profile, ((0, 0), (1, 0))), axis=1)
    windows = running[:, _WINDOW:] - running[:, :-_WINDOW]
    peak = np.minimum(windows[:, 1:3].mean(axis=1), windows[:, -3:-1].mean(axis=1))
    return np.sqrt(2) * (np.sqrt(peak + 3 / 8) - np.sqrt(windows[:, 7:-7].min(axis=1) + 3 / 8))


def _by_width(width: np.ndarray, rows: np.ndarray, other_rows: np.ndarray) -> np.ndarray:
    """How narrow the clusters are beside their gap. Halves of an even spread have 1 / sqrt(12).

    The logarithm of a standard deviation errs by 1 / sqrt(2n), and this is the mean of two.
    """
    return -np.log(width * np.sqrt(12)) / np.sqrt((1 / rows + 1 / other_rows) / 8)
