"""Keeps a model's centres laid out between questions, since that can take longer than answering."""

from typing import Any

import numpy as np

from kentroid.core.arrays import reading_dtype, require_finite
from kentroid.core.distances import Metric
from kentroid.core.space import Space

from . import sparse
from .arithmetic import Arithmetic, Lookup

_MOST_VALUES = 1 << 22  # the forms of the centres take up to 40 bytes for each


class LookupCache:
    """It notices when the centres are changed, also in place, and is pickled empty."""

    def __init__(self) -> None:
        self._kept: dict[Any, tuple[bytearray, Lookup | None]] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return LookupCache, ()

    def lookup(
        self, centers: np.ndarray, metric: Metric, arithmetic: Arithmetic, dtype: np.dtype
    ) -> Lookup | None:
        """For rows of this arithmetic and dtype. None where they need a space of their own."""
        if centers.size > _MOST_VALUES or metric.function:
            return None
        key = centers.shape, centers.dtype, metric.name, arithmetic, dtype
        content, kept = np.ascontiguousarray(centers).data, self._kept.get(key)
        if kept is None or kept[0] != content:
            require_finite(centers, name="cluster_centers_")
            space = _space_of(centers, metric, arithmetic, dtype)
            lookup = arithmetic.lookup(space.enter(centers), space) if space else None
            kept = bytearray(content), lookup
            self._kept = {key: kept}
        return kept[1]


def _space_of(
    centers: np.ndarray, metric: Metric, arithmetic: Arithmetic, dtype: np.dtype
) -> Space | None:
    """Within these scales no ordinary row's square vanishes, and an overflow is noticed."""
    if not metric.can_be_shifted:
        return Space.about_zero(centers.shape[1], metric)
    if arithmetic is sparse:
        space = Space.about_zero(centers.shape[1], metric, centers)
    else:
        float_type = np.float64 if metric.copies_rows else reading_dtype(dtype)
        space = Space.around(metric.embed(centers), metric=metric, float_type=float_type)
    return space if 1e-30 < space.scale < 1e30 and (centers != centers[0]).any() else None
