"""The working space, in which everything below `fitting` measures."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from .arrays import as_dense, is_sparse, is_very_sparse, reading_dtype
from .distances import METRICS, Metric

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
    def around(cls, *matrices: Any, metric: Metric, float_type: Any = None) -> "Space":
        """A space for the first embedded matrix and any points beside it, from an even sample.

        `float_type` is the one that rows will be read in, where those are not these.
        """
        float_type = float_type or reading_dtype(matrices[0].dtype)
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
            # One extreme row in the sample must not coarsen the bounds of all the others.
            radius = min(radii[-1], 4 * radii[-1 - len(radii) // 8]) or radii[-1]
            exponent = math.frexp(extent)[1] + math.frexp(radius)[1]
        else:
            exponent = _magnitude(*matrices)
        # The reader applies the scale and the origin in its own float type, which must hold them.
        limit = np.finfo(float_type).maxexp - 8
        exponent = max(exponent, math.frexp(float(np.abs(origin).max()))[1] - limit, -limit)
        scale = math.ldexp(1, -min(exponent, limit) - 2)
        bound = math.ldexp(1, limit)
        origin = np.minimum(np.maximum(origin * (4 * scale), -bound), bound)
        return cls(scale, origin.astype(float_type).astype(np.float64), metric)

    @classmethod
    def about_zero(cls, n_columns: int, metric: Metric, *values: np.ndarray) -> "Space":
        """A space without an origin, scaled to any values given."""
        exponent = min(max(_magnitude(*values), -1000), 1000) if values else 0
        return cls(math.ldexp(1, -exponent), np.zeros(n_columns), metric)

    def origin_as(self, float_type: type) -> np.ndarray:
        """An array that lives as long as the space, so that kernels may hold its address."""
        return self.origin if float_type is np.float64 else self._short_origin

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


def squared_lengths(points: Any) -> np.ndarray:
    """Of the rows of an array or a `DeviceArray`."""
    if isinstance(points, np.ndarray):
        return np.einsum("ij,ij->i", points, points)
    return (points * points).sum(axis=1)


def _magnitude(*arrays: Any) -> int:
    ends = [abs(float(end)) for each in arrays if each.size for end in (each.max(), each.min())]
    return math.frexp(max(ends, default=0))[1]


def space_of(
    matrix: Any,
    metric: Metric,
    weights: np.ndarray | None,
    centers: np.ndarray | None,
    is_embedded: bool = True,
) -> Space:
    """One that suits the rows with weight, and any centres."""
    require_readable(metric, matrix)
    beside = [] if centers is None else [centers]
    if not metric.can_be_shifted:
        return Space.about_zero(matrix.shape[1], metric)
    if is_very_sparse(matrix):
        return Space.about_zero(matrix.shape[1], metric, matrix.data, *beside)
    if weights is not None and not weights.all():
        present = np.flatnonzero(weights)
        matrix = matrix[present[:: -(-len(present) // 64)]]
    matrix = matrix if is_embedded else metric.embed_sample(matrix)
    return Space.around(matrix, *map(metric.embed, beside), metric=metric)


def require_readable(metric: Metric, X: Any) -> None:
    if not metric.takes_sparse and is_sparse(X):
        others = " and ".join(repr(name) for name, each in METRICS.items() if each.takes_sparse)
        raise ValueError(
            f"A {metric.name} metric needs dense rows. Sparse input works with {others}."
        )
