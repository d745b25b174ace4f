"""Places as unit vectors in three dimensions. Costs are squared chords, and distances arcs."""

__lazy_modules__ = ["scipy.special"]

import math
from typing import Any

import numpy as np
from scipy.special import cosdg, sindg  # exact at the poles and on the date line

from kentroid.core.arrays import as_dense, require_finite

from .metric import Metric

EARTH_RADIUS_KM = 6371.0088  # the IUGG's mean radius


class Haversine(Metric):
    name = "haversine"
    is_spherical, copies_rows, takes_sparse = True, True, False
    cost_of_a_square = EARTH_RADIUS_KM**2

    def embed_rows(self, X: Any) -> tuple[Any, np.ndarray | None]:
        return _from_degrees(X, "X"), None

    def embed_sample(self, rows: Any) -> Any:
        some = np.nan_to_num(as_dense(rows[:: -(-len(rows) // 64)]))  # a pass reports bad rows
        return self.embed(np.clip(some, [-90, -180], [90, 360]) if some.shape[1] == 2 else some)

    def embed(self, centers: np.ndarray) -> np.ndarray:
        return _from_degrees(as_dense(centers), "The centres")

    def restore(self, centers: np.ndarray) -> np.ndarray:
        x, y, z = as_dense(centers).T
        return np.degrees(np.column_stack([np.arctan2(z, np.hypot(x, y)), np.arctan2(y, x)]))

    def embed_distance(self, shown: float) -> float:
        return 2 * math.sin(min(shown / EARTH_RADIUS_KM, math.pi) / 2)

    def show_distances(self, distances: np.ndarray) -> np.ndarray:
        np.arcsin(np.minimum(distances / 2, 1, out=distances), out=distances)
        distances *= 2 * EARTH_RADIUS_KM
        return distances


def _from_degrees(places: np.ndarray, name: str) -> np.ndarray:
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
