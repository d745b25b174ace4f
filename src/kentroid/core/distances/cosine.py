"""Between unit vectors, 1 - cosine is half the squared distance."""

import math
from typing import Any

import numpy as np

from kentroid.core.arrays import as_dense, is_sparse, require_finite

from .metric import Metric


class Cosine(Metric):
    name = "cosine"
    is_spherical, can_be_shifted = True, False
    cost_of_a_square, largest_cost = 0.5, 2.0

    def embed_rows(self, X: Any) -> tuple[Any, np.ndarray | None]:
        return X, _inverse_lengths(X)

    def embed(self, centers: np.ndarray) -> np.ndarray:
        centers = as_dense(centers)
        scales = _inverse_lengths(centers)
        if not scales.all():
            raise ValueError(f"Centre {scales.argmin()} is all zeros, so it has no cosine.")
        return centers * scales[:, None]

    def embed_distance(self, shown: float) -> float:
        return math.sqrt(2 * shown)

    def show_distances(self, distances: np.ndarray) -> np.ndarray:
        distances *= distances
        distances /= 2
        return distances


def _inverse_lengths(X: Any) -> np.ndarray:
    with np.errstate(all="ignore"):
        lengths = np.sqrt(_sums_of_squares(X))
        # Squares can overflow or vanish where the length itself would not.
        doubtful = np.flatnonzero(~((lengths > 1e-140) & (lengths < 1e140)))
        for start in range(0, len(doubtful), 4096):
            chosen = doubtful[start : start + 4096]
            rows = abs(X[chosen].astype(np.float64))
            largest = rows.max(axis=1).toarray().ravel() if is_sparse(X) else rows.max(axis=1)
            if not np.isfinite(largest).all():
                require_finite(X)
            shrunk = rows * (1 / np.maximum(largest, 1e-300))[:, None]
            lengths[chosen] = np.maximum(largest, 1e-300) * np.sqrt(_sums_of_squares(shrunk))
        return np.where(lengths > 1e-308, 1 / lengths, 0)


def _sums_of_squares(X: Any) -> np.ndarray:
    if is_sparse(X):
        return X.astype(np.float64, copy=False).power(2).sum(axis=1)
    # In blocks of one layout, so that the order of the additions does not depend on X's.
    step = 2**15 // X.shape[1] + 1
    blocks = (np.ascontiguousarray(X[at : at + step], float) for at in range(0, len(X), step))
    return np.concatenate([np.einsum("ij,ij->i", block, block) for block in blocks])
