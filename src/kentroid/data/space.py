"""The working space, in which everything below `fit` measures."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ..distances import Metric
from ..inputs import as_dense
from ..kernels.decoding import carrier_dtype

_SAMPLE, _LEAST_SAMPLE, _SAMPLE_VALUES = 64, 16, 4096  # long rows differ little in length


@dataclass(frozen=True)
class Space:
    """The metric's embedding times `scale`, where typical rows lie within 1 of `origin`.

    The scale is a power of two, so it changes no digit and no comparison. It only keeps squares
    from overflowing or vanishing. Rows far outside that radius are slower, never wrong.
    """

    scale: float
    origin: np.ndarray
    metric: Metric

    @classmethod
    def around(cls, *matrices: Any, metric: Metric, carrier: Any = None) -> "Space":
        """A space for the first embedded matrix and any points beside it, from an even sample.

        `carrier` is that of the rows to be read, where those are others.
        """
        carrier = carrier or carrier_dtype(matrices[0].dtype)
        size = min(max(_SAMPLE_VALUES // matrices[0].shape[1], _LEAST_SAMPLE), _SAMPLE)
        samples = [as_dense(X[:: -(-X.shape[0] // size)]) for X in matrices]
        sample = np.concatenate(samples, dtype=np.float64)
        sample[~np.isfinite(sample)] = 0  # the first pass over the rows reports these
        sample /= 4  # so that no difference overflows
        origin = np.sort(sample, axis=0)[len(sample) // 2]
        sample -= origin
        extent = float(np.abs(sample).max())
        if extent > 0:
            sample /= extent
            radii = np.sort(np.sqrt(np.einsum("ij,ij->i", sample, sample)))
            # One wild row in the sample must not coarsen the bounds of all the others.
            radius = min(radii[-1], 4 * radii[-1 - len(radii) // 8]) or radii[-1]
            exponent = math.frexp(extent)[1] + math.frexp(radius)[1]
        else:
            exponent = _magnitude(*matrices)
        # The reader applies the scale and the origin in its own float type, which must hold them.
        limit = np.finfo(carrier).maxexp - 8
        exponent = max(exponent, math.frexp(float(np.abs(origin).max()))[1] - limit, -limit)
        scale = math.ldexp(1, -min(exponent, limit) - 2)
        bound = math.ldexp(1, limit)
        origin = np.minimum(np.maximum(origin * (4 * scale), -bound), bound)
        return cls(scale, origin.astype(carrier).astype(np.float64), metric)

    @classmethod
    def about_zero(cls, n_columns: int, metric: Metric, *values: np.ndarray) -> "Space":
        """A space without an origin, scaled to any values given."""
        exponent = min(max(_magnitude(*values), -1000), 1000) if values else 0
        return cls(math.ldexp(1, -exponent), np.zeros(n_columns), metric)

    def origin_as(self, carrier: type) -> np.ndarray:
        """An array that lives as long as the space, so that kernels may hold its address."""
        return self.origin if carrier is np.float64 else self._short_origin

    @cached_property
    def _short_origin(self) -> np.ndarray:
        return self.origin.astype(np.float32)

    def inside(self) -> "Space":
        """For reading points that are already in this space."""
        return Space(1.0, self.origin, self.metric)

    def enter(self, points: np.ndarray) -> np.ndarray:
        with np.errstate(over="ignore"):
            return np.multiply(self.metric.embed(points), self.scale, dtype=np.float64, order="C")

    def enter_distance(self, distance: float) -> float:
        return self.metric.embed_distance(distance) * self.scale

    def leave(self, points: np.ndarray, dtype: np.dtype) -> np.ndarray:
        return self.metric.restore(points / self.scale).astype(dtype, copy=False)

    def unscale_cost(self, cost: np.ndarray | float) -> np.ndarray:
        return self.unscale_in_place(np.multiply(cost, 1.0))

    def unscale_in_place(self, costs: np.ndarray) -> np.ndarray:
        with np.errstate(over="ignore", under="ignore"):
            costs *= 1 / self.scale
            costs *= self.metric.cost_of_a_square / self.scale
        return costs

    def project(self, points: np.ndarray, fallback: np.ndarray | None = None) -> np.ndarray:
        """The nearest places where a centre may be. Points that are there stay, to the bit."""
        if not self.metric.is_spherical:
            return points
        lengths = np.sqrt(squared_lengths(points)) / self.scale
        lengths[abs(lengths - 1) < 1e-13] = 1
        if (lengths == 1).all():
            return points
        is_lost = lengths < 1e-12  # opposite rows have no mean direction
        projected = points * (1 / np.where(is_lost, 1, lengths))[:, None]
        if is_lost.any():
            anywhere = self.scale * np.eye(1, points.shape[1])
            projected[is_lost] = anywhere if fallback is None else fallback[is_lost]
        return projected


def squared_lengths(points: Any) -> np.ndarray:
    """Of the rows of an array or a `DeviceArray`."""
    if isinstance(points, np.ndarray):
        return np.einsum("ij,ij->i", points, points)
    return (points * points).sum(axis=1)


def _magnitude(*arrays: Any) -> int:
    ends = [abs(float(end)) for each in arrays if each.size for end in (each.max(), each.min())]
    return math.frexp(max(ends, default=0))[1]
