"""The `Arithmetic` of rows with few entries among many columns."""

from typing import Any

import numpy as np

from kentroid._utils import threads
from kentroid.core.arrays import read_only
from kentroid.core.space import Space
from kentroid.core.totals import Totals

from .kernels import sparse
from .kernels.simd import LANES
from .rows import Rows, aligned, round_up


def entries_of(rows: Rows) -> sparse.Entries:
    X, chosen = rows.X, slice(None) if rows.subset is None else rows.subset
    scales = (
        np.full(rows.n_rows, rows.space.scale)
        if rows.row_scales is None
        else rows.row_scales[chosen]
    )
    parts = X.data, X.indices, X.indptr[:-1][chosen], X.indptr[1:][chosen], scales
    return sparse.Entries(*map(read_only, parts))


class SparseLookup:
    def __init__(self, centers: np.ndarray, space: Space) -> None:
        self.centers, self.space = centers, space
        self._norms: np.ndarray | None = None
        self._transposed: np.ndarray | None = None

    def label(self, rows: Rows, labels: np.ndarray, costs: np.ndarray | None = None) -> bool:
        is_finite = all(self._with_dots(sparse.assign, rows, labels))
        if costs is not None:
            costs[:] = self.costs(rows, labels)
        return is_finite

    def costs(self, rows: Rows, labels: np.ndarray) -> np.ndarray:
        out, work = np.empty(rows.n_rows), 8 * rows.X.nnz * rows.n_rows / rows.X.shape[0]
        args = entries_of(rows), self.centers, self._squared_norms(rows), labels, out
        threads.run(sparse.row_costs, [None] * rows.threads, work, *args)
        return out

    def distances(self, rows: Rows, dtype: Any) -> np.ndarray:
        out = np.empty((rows.n_rows, len(self.centers)), dtype)
        self._with_dots(sparse.all_distances, rows, 1 / self.space.scale, out)
        if not out[:, 0].max() < np.inf:
            rows.reject()
        return out

    def _squared_norms(self, rows: Rows) -> np.ndarray:
        if self._norms is None:
            centers, norms = self.centers, np.full((3, round_up(len(self.centers), LANES)), np.inf)
            threads.run(sparse.square_norms, [None] * rows.threads, centers.size, centers, norms)
            self._norms = norms
        return self._norms

    def _with_dots(self, kernel: Any, rows: Rows, *more: Any) -> list[Any]:
        centers, norms = self.centers, self._squared_norms(rows)
        if self._transposed is None:
            transposed = aligned((rows.n_columns, norms.shape[1]), np.float64)
            threads.run(sparse.transpose, [None] * rows.threads, centers.size, centers, transposed)
            self._transposed = transposed
        work = rows.n_rows * (rows.X.nnz / rows.X.shape[0] + 4) * (len(centers) / 4 + 4)
        scratches = [aligned(norms.shape[1], np.float64) for _ in range(rows.threads)]
        args = entries_of(rows), centers, self._transposed, norms, *more
        return threads.run(kernel, scratches, work, *args)


class SparseSums:
    """Summed afresh each time, which costs less than one pass over the centres."""

    def __init__(
        self, rows: Rows, weights: np.ndarray | None, labels: np.ndarray, first: np.ndarray
    ) -> None:
        self._rows, self._entries, self._labels = rows, entries_of(rows), labels[: rows.n_rows]
        self._weights = read_only(np.ones(rows.n_rows)) if weights is None else weights
        self._summed = np.full(rows.n_rows, len(first), np.uint32)

    def totals(self, centers: np.ndarray) -> Totals:
        labels, weights, k = self._labels, self._weights, len(centers)
        n_changed = int(np.count_nonzero((labels != self._summed) & (weights > 0)))
        self._summed[:] = labels
        masses, means = np.bincount(labels, weights, k + 1)[:k], np.zeros(centers.shape)
        flags = np.full(k, -1), np.zeros(k, bool)
        sparse.average(self._entries, weights, labels, masses, *flags, means)
        np.copyto(means, centers, where=masses[:, None] == 0)
        row_costs = lookup(means, self._rows.space).costs(self._rows, np.minimum(labels, k - 1))
        scatter = np.bincount(labels, weights * row_costs, k + 1)[:k]
        gaps = means - centers
        return Totals.of(means, masses, scatter, np.einsum("ij,ij->i", gaps, gaps), n_changed)


lookup = SparseLookup
accumulator = SparseSums


def assigner(rows: Rows, first: np.ndarray, labels: np.ndarray) -> None:
    """Such rows lie about as far from one centre as from another, so bounds would clear few."""
