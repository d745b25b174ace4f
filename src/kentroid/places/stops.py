"""Chooses stops among the places themselves. Points are unit vectors, and distances chords."""

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from kentroid._utils.parameters import as_generator
from kentroid._utils.threads import count_threads
from kentroid.core.distances import Haversine
from kentroid.fitting.kmeans import fit_kmeans
from kentroid.fitting.settings import Settings

SPHERE = Haversine()

_REMOTE = 10  # times the distance from the middle within which three quarters of the places lie
_LEAST_REMOTE_KM = 20  # a place within a city's reach is never remote
_CANDIDATES = 100  # for a stop; each is measured against its whole group
_ROUNDS = 10  # of moving the stops, at most


def gaps_of_remote(points: np.ndarray) -> np.ndarray:
    """For a place that is far from all others, how far the nearest of the rest is. Else 0."""
    gaps = np.zeros(len(points))
    if len(points) < 5:
        return gaps
    spread = np.quantile(
        np.linalg.norm(points - np.median(points, axis=0), axis=1), 0.75, method="lower"
    )
    company = 2 if len(points) >= 30 else 1  # two strays together are still strays
    lonely = KDTree(points).query(points, [company + 1])[0][:, 0]
    is_remote = lonely > max(_REMOTE * spread, SPHERE.embed_distance(_LEAST_REMOTE_KM))
    gaps[is_remote] = KDTree(points[~is_remote]).query(points[is_remote])[0]
    return gaps


def k_stops(degrees: np.ndarray, k: int, seed: int) -> np.ndarray:
    """In each of k-means' groups, the place nearest the centre."""
    settings = Settings(k, metric="haversine")
    result = fit_kmeans(degrees, None, settings, as_generator(seed), count_threads(None))
    if result.n_occupied < k:
        raise ValueError(f"-k is {k}, but there are only {result.n_occupied} different places.")
    order = np.lexsort([result.model.costs(degrees, 1), result.labels])
    return order[np.searchsorted(result.labels[order], range(k))]


def settle(points: np.ndarray, stops: np.ndarray, reach: float) -> tuple[np.ndarray, np.ndarray]:
    """Move each stop to the member that shortens the walks most, keeping all within reach.

    Gives the stops, and each place's nearest.
    """
    for _ in range(_ROUNDS):
        labels = KDTree(points[stops]).query(points)[1]
        order, moved = np.argsort(labels, kind="stable"), stops.copy()
        for label, members in enumerate(np.split(order, np.cumsum(np.bincount(labels))[:-1])):
            if len(members) > 2:
                moved[label] = _best_member(points, members, stops[label], reach)
        if np.array_equal(moved, stops):
            return stops, labels
        stops = moved
    return stops, KDTree(points[stops]).query(points)[1]


def _best_member(points: np.ndarray, members: np.ndarray, stop: int, reach: float) -> int:
    own = points[members]
    central = members[np.argsort(np.linalg.norm(own - own.mean(axis=0), axis=1))[:_CANDIDATES]]
    candidates = np.r_[stop, central]
    walks = cdist(points[candidates], own)
    totals = np.where(walks.max(axis=1) <= reach, walks.sum(axis=1), np.inf)
    return int(candidates[totals.argmin()])
