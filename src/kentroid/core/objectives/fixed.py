"""Centres that stay where they are, such as depots that are already built."""

from dataclasses import dataclass

import numpy as np

from .objective import Means, Searches


@dataclass(frozen=True, eq=False)
class Fixed(Means):
    """The first centres never move, and the others follow another update."""

    centers: np.ndarray  # in the working space
    others: Means

    searches = Searches.NONE

    @property
    def n_fixed(self) -> int:
        return len(self.centers)

    @property
    def lowers_cost(self) -> bool:
        return self.others.lowers_cost

    def project(self, points: np.ndarray, previous: np.ndarray | None = None) -> np.ndarray:
        places = self.others.project(points, previous)
        if (places[: self.n_fixed] == self.centers).all():
            return places
        return np.concatenate([self.centers, places[self.n_fixed :]])

    def unconstrained(self) -> Means:
        return self.others
