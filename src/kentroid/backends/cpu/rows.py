"""A matrix as the kernels see it."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from ctypes import addressof, c_char
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NoReturn

import numpy as np

from kentroid.core.arrays import as_dense, reading_dtype, reject
from kentroid.core.space import Space

from .kernels.reading import Source, source_of

_CACHE_LINE = 64


@dataclass(frozen=True)
class Rows:
    """Borrowed rows, never copied or written, with the threads that may work on them."""

    X: Any  # an array, or a CSR matrix as `inputs.as_matrix` gives it
    space: Space
    threads: int
    first_row: int = 0
    subset: np.ndarray | None = None
    row_scales: np.ndarray | None = None  # by row of X, in place of the space's scale
    budget: int | None = None  # bytes for bounds, where a user has set or implied a limit

    @property
    def n_rows(self) -> int:
        return int(self.X.shape[0] if self.subset is None else len(self.subset))

    @property
    def n_columns(self) -> int:
        return int(self.X.shape[1])

    @cached_property
    def source(self) -> Source:
        origin = self.space.origin_as(reading_dtype(self.X.dtype))
        return source_of(self.X, self.space.scale, origin, self.subset, self.row_scales)

    @contextmanager
    def lent(self, X: np.ndarray) -> Iterator[None]:
        """Hold the values, the same as ever, only for a while, so that Dask can move them."""
        is_own = self.X is not None and self.X.shape != X.shape  # an embedding
        if not is_own:
            vars(self)["X"] = X
        try:
            yield
        finally:
            if not is_own:
                vars(self)["X"] = None
                vars(self).pop("source", None)

    def view(self, positions: np.ndarray) -> "Rows":
        """Some of these rows, in place."""
        where = self.first_row, self.in_matrix(positions), self.row_scales, self.budget
        return Rows(self.X, self.space, self.threads, *where)

    def in_matrix(self, positions: np.ndarray) -> np.ndarray:
        return positions if self.subset is None else self.subset[positions]

    def take(self, positions: np.ndarray, keep_sparse: bool = False) -> Any:
        """A copy of some rows, in the working space."""
        chosen = self.in_matrix(positions)
        taken = self.X[chosen]
        scales = self.space.scale if self.row_scales is None else self.row_scales[chosen, None]
        with np.errstate(over="ignore"):
            if keep_sparse and not isinstance(taken, np.ndarray):
                taken = taken.astype(np.float64, copy=False)
                taken.data *= np.repeat(
                    np.broadcast_to(scales, (len(chosen), 1)), np.diff(taken.indptr)
                )
                return taken
            return np.multiply(as_dense(taken), scales, dtype=np.float64, order="C")

    def reject(self) -> NoReturn:
        reject(self.X, self.first_row)


def round_up[Count: (int, np.ndarray)](count: Count, multiple: int) -> Count:
    return -(-count // multiple) * multiple


def aligned(shape: int | tuple[int, ...], dtype: type, fill: float = 0) -> np.ndarray:
    """An array with cache lines to itself: no split loads, and no false sharing."""
    size = (shape if isinstance(shape, int) else math.prod(shape)) * np.dtype(dtype).itemsize
    buffer = np.zeros(size + 2 * _CACHE_LINE, np.uint8)
    array: np.ndarray = np.ndarray(
        shape, dtype, buffer, -addressof(c_char.from_buffer(buffer.data)) % _CACHE_LINE
    )
    if fill:
        array.fill(fill)
    return array
