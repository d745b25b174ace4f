"""What an assignment tells about each cluster."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from .space import squared_lengths


@dataclass(frozen=True)
class Totals:
    means: np.ndarray  # an empty cluster's is its centre; from a GPU, a `DeviceArray`
    weights: np.ndarray
    scatter: np.ndarray  # the cost about the mean
    shifts: np.ndarray  # the squared distance from the centre to the mean
    costs: np.ndarray  # the cost about the centre
    n_changed: int  # rows of positive weight whose label changed
    cutoff: float = np.inf  # the distance beyond which rows were left out

    @classmethod
    def of(
        cls,
        means: np.ndarray,
        weights: np.ndarray,
        scatter: np.ndarray,
        shifts: np.ndarray,
        n_changed: int,
    ) -> "Totals":
        """The sum of w |x - c|^2 is the scatter plus W |mean - c|^2."""
        return cls(means, weights, scatter, shifts, scatter + weights * shifts, n_changed)

    @property
    def cost(self) -> float:
        return float(self.costs.sum())

    def moved_to(self, places: np.ndarray, centers: np.ndarray) -> "Totals":
        """With these in place of the means, as where centres must stay on a sphere."""
        scatter = self.scatter + self.weights * squared_lengths(places - self.means)
        return replace(
            self, means=places, scatter=scatter, shifts=squared_lengths(places - centers)
        )

    @classmethod
    def merge(cls, parts: Sequence["Totals"], centers: np.ndarray) -> "Totals":
        """The totals of all the parts' rows (Chan, Golub and LeVeque's update)."""
        merged = parts[0]
        for part in parts[1:]:
            weights = merged.weights + part.weights
            share = part.weights / np.where(weights > 0, weights, 1)
            gaps = part.means - merged.means
            means = merged.means + share[:, None] * gaps
            means[share == 1] = part.means[share == 1]
            between = merged.weights * share * squared_lengths(gaps)
            merged = cls(
                means,
                weights,
                merged.scatter + part.scatter + between,
                squared_lengths(means - centers),
                merged.costs + part.costs,
                merged.n_changed + part.n_changed,
                merged.cutoff,
            )
        return merged
