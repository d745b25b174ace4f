"""Spherical k-means, for cosine and haversine: centres are means scaled to unit length."""

from dataclasses import dataclass

import numpy as np

from kentroid.core.space import squared_lengths

from .objective import Means, Searches


@dataclass(frozen=True)
class UnitMeans(Means):
    radius: float  # that a unit vector has in the working space

    searches = Searches.LOCAL

    def project(self, points: np.ndarray, previous: np.ndarray | None = None) -> np.ndarray:
        lengths = np.sqrt(squared_lengths(points)) / self.radius
        lengths[abs(lengths - 1) < 1e-13] = 1  # a point that is on the sphere stays, to the bit
        if (lengths == 1).all():
            return points
        is_lost = lengths < 1e-12  # opposite rows have no mean direction
        projected = points * (1 / np.where(is_lost, 1, lengths))[:, None]
        if is_lost.any():
            anywhere = self.radius * np.eye(1, points.shape[1])
            projected[is_lost] = anywhere if previous is None else previous[is_lost]
        return projected
