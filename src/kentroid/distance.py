"""Metrics, as ways into and out of a space where k-means is ordinary.

Cosine and haversine both cluster unit vectors, with centres kept on the sphere. Between unit
vectors, 1 - cosine is half the squared distance.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from .inputs import as_dense, is_sparse, require_choice, require_finite

NAMES = "euclidean", "cosine", "haversine"
EARTH_RADIUS_KM = 6371.0088  # the IUGG's mean radius


@dataclass(frozen=True)
class Metric:
    name: str = "euclidean"
    function: Callable[[np.ndarray, np.ndarray], float] | None = None

    @classmethod
    def of(cls, metric: Any) -> "Metric":
        if callable(metric):
            return cls("callable", metric)
        require_choice("metric", metric, NAMES)
        return cls(str(metric))

    @property
    def is_spherical(self) -> bool:
        return self.name in ("cosine", "haversine")

    def embed_rows(self, X: Any) -> tuple[Any, np.ndarray | None]:
        """The matrix to read, and any scale for each row: 0 for a row that has no direction."""
        if is_sparse(X) and self.name in ("haversine", "callable"):
            raise ValueError(
                f"A {self.name} metric needs dense rows. Sparse input works with 'euclidean' and "
                "'cosine'."
            )
        if self.name == "haversine":
            return _from_degrees(X, "X"), None
        return X, _inverse_lengths(X) if self.name == "cosine" else None

    def embed(self, centers: np.ndarray) -> np.ndarray:
        if self.name == "haversine":
            return _from_degrees(as_dense(centers), "The centres")
        if self.name != "cosine":
            return centers
        centers = as_dense(centers)
        scales = _inverse_lengths(centers)
        if not scales.all():
            raise ValueError(f"Centre {scales.argmin()} is all zeros, so it has no cosine.")
        return centers * scales[:, None]

    def restore(self, centers: np.ndarray) -> np.ndarray:
        if self.name != "haversine":
            return centers
        x, y, z = as_dense(centers).T
        return np.degrees(np.column_stack([np.arctan2(z, np.hypot(x, y)), np.arctan2(y, x)]))

    @property
    def cost_of_a_square(self) -> float:
        """What users are told for an embedded squared distance of 1."""
        return {"cosine": 0.5, "haversine": EARTH_RADIUS_KM**2}.get(self.name, 1.0)

    def embed_distance(self, shown: float) -> float:
        if self.name == "haversine":
            return 2 * math.sin(min(shown / EARTH_RADIUS_KM, math.pi) / 2)
        return math.sqrt(2 * shown) if self.name == "cosine" else shown

    def show_distances(self, distances: np.ndarray) -> np.ndarray:
        """Embedded distances as users know them, in place: 1 - cosine, or great-circle km."""
        if self.name == "cosine":
            distances *= distances
            distances /= 2
        elif self.name == "haversine":
            np.arcsin(np.minimum(distances / 2, 1, out=distances), out=distances)
            distances *= 2 * EARTH_RADIUS_KM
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


def _from_degrees(places: np.ndarray, name: str) -> np.ndarray:
    from scipy.special import cosdg, sindg  # exact at the poles and on the date line

    if places.shape[1] != 2:
        raise ValueError(
            f"metric='haversine' needs two columns, latitude and longitude in degrees, "
            f"not {places.shape[1]}."
        )
    require_finite(places, name=name)
    latitude, longitude = places.T.astype(np.float64)
    is_wrong = (abs(latitude) > 90) | (longitude < -180) | (longitude > 360)
    if is_wrong.any():
        row = int(is_wrong.argmax())
        fits_swapped = (
            abs(longitude).max() <= 90 and -180 <= latitude.min() <= latitude.max() <= 360
        )
        raise ValueError(
            f"{name}, row {row}: latitude {latitude[row]:g}, longitude {longitude[row]:g} is not "
            "on Earth. Latitude runs from -90 to 90, and longitude from -180 to 180, or to 360."
            + (" The columns look swapped: latitude comes first." if fits_swapped else "")
        )
    across = cosdg(latitude)
    return np.column_stack([across * cosdg(longitude), across * sindg(longitude), sindg(latitude)])
