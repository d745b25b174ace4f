"""Centres, and what they say about rows."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from kentroid.backends.cpu.loading import answer, rows_in, rows_of
from kentroid.backends.cpu.lookup_cache import LookupCache
from kentroid.backends.cpu.shard import MemoryShard, arithmetic_for
from kentroid.backends.stores import is_in_memory, open_store
from kentroid.core import Space
from kentroid.core.arrays import FarRowsError, as_dense, center_dtype, require_finite
from kentroid.core.distances import Metric
from kentroid.core.shard import Shard

from .outliers import Spread


def lowest_by_label(labels: np.ndarray, costs: np.ndarray, k: int, m: int) -> np.ndarray:
    """[k, m]: each label's positions by rising cost, and then -1. Label -1 is left out."""
    order = np.lexsort([costs, labels])
    ends = np.cumsum(np.bincount(labels + 1, minlength=k + 1))
    places = ends[:-1, None] + np.arange(m)
    return np.where(places < ends[1:, None], order.take(places, mode="clip"), -1)


@dataclass(frozen=True)
class Model:
    """Its own distances are in the metric's embedding."""

    centers: np.ndarray
    metric: Metric = field(default_factory=Metric)
    cutoff: float = np.inf  # rows beyond this distance are trimmed
    spread: Spread | None = None
    limits: np.ndarray | None = None  # for outliers, where they are not to come from a spread
    prices: np.ndarray | None = None  # under size limits, added to each centre's squared distance
    lookups: LookupCache = field(default_factory=LookupCache, compare=False, repr=False)

    @property
    def knows_outliers(self) -> bool:
        return self.spread is not None or self.limits is not None

    def with_centers(self, centers: np.ndarray) -> "Model":
        """What is known of each cluster holds only while there are as many."""
        if len(centers) == len(self.centers):
            return replace(self, centers=centers)
        return Model(centers, self.metric, self.cutoff, lookups=self.lookups)

    def reordered(self, order: np.ndarray) -> "Model":
        limits, prices = (
            self.outlier_limits(1)[order],
            None if self.prices is None else self.prices[order],
        )
        return Model(self.centers[order], self.metric, self.cutoff, None, limits, prices)

    @property
    def is_priced(self) -> bool:
        return self.prices is not None and bool(self.prices.any())

    def _labels(self, shard: Shard, space: Space, centers: np.ndarray) -> np.ndarray:
        if self.prices is None or not self.is_priced:
            return shard.nearest(centers)
        if not isinstance(shard, MemoryShard):
            raise ValueError("A model with size limits predicts on the CPU. Use device='cpu'.")
        return shard.cheapest(centers, self.prices * space.scale * space.scale)

    def predict(self, X: Any, threads: int, device: Any = None) -> np.ndarray:
        def label(shard: Shard, space: Space, centers: np.ndarray) -> np.ndarray:
            labels = self._labels(shard, space, centers)
            if self.cutoff < np.inf:
                labels[np.sqrt(shard.costs(centers, labels)) / space.scale > self.cutoff] = -1
            return labels

        return self._ask(X, threads, device, label, np.int32(-1))

    def costs(self, X: Any, threads: int, device: Any = None, trimmed: bool = False) -> np.ndarray:
        """Each row's cost at its nearest centre. If `trimmed`, 0 for a row that is left out.

        Otherwise a row that the metric cannot place costs as much as any row can.
        """

        def cost(shard: Shard, space: Space, centers: np.ndarray) -> np.ndarray:
            squares = shard.costs(
                centers, self._labels(shard, space, centers) if self.is_priced else None
            )
            if trimmed and self.cutoff < np.inf:
                squares[np.sqrt(squares) / space.scale > self.cutoff] = 0
            return space.unscale_in_place(squares)

        return self._ask(
            X, threads, device, cost, np.float64(0 if trimmed else self.metric.largest_cost)
        )

    def distances(self, X: Any, threads: int, device: Any = None) -> np.ndarray:
        """To every centre, as users know the metric."""
        dtype = center_dtype(X.dtype)

        def measure(shard: Shard, space: Space, centers: np.ndarray) -> np.ndarray:
            return self.metric.show_distances(shard.distances(centers, dtype))

        return self._ask(X, threads, device, measure, np.ones(len(self.centers), dtype))

    def nearest(self, X: Any, m: int, threads: int) -> tuple[np.ndarray, np.ndarray]:
        """The m nearest centres and their distances, for rows on the host."""

        def rank(shard: MemoryShard, space: Space, centers: np.ndarray) -> np.ndarray:
            found = shard.several_nearest(centers, m)
            found[:, m:] = self.metric.show_distances(found[:, m:])
            return found

        found = self._ask(X, threads, None, rank, np.repeat([-1.0, 1.0], m))
        return found[:, :m].astype(np.int32), found[:, m:].astype(center_dtype(X.dtype))

    def representatives(self, X: Any, m: int, threads: int, device: Any = None) -> np.ndarray:
        """By cluster, the numbers of the m rows nearest its centre, and then -1."""
        labels = as_dense(self.predict(X, threads, device))
        return lowest_by_label(
            labels, as_dense(self.costs(X, threads, device)), len(self.centers), m
        )

    def outliers(self, X: Any, threads: int, device: Any = None) -> np.ndarray:
        limits = self.outlier_limits(threads)

        def flag(shard: Shard, space: Space, centers: np.ndarray) -> np.ndarray:
            labels = self._labels(shard, space, centers)
            return np.sqrt(shard.costs(centers, labels)) / space.scale > limits[np.asarray(labels)]

        return self._ask(X, threads, device, flag, np.False_)

    def outlier_limits(self, threads: int) -> np.ndarray:
        """By cluster. It is negative for a tiny cluster that is beyond the limits of all others."""
        if self.limits is not None:
            return self.limits
        if self.spread is None:
            raise ValueError(
                "outliers() needs to know how far rows usually lie from these centres. "
                "Fit the model, with compute_labels=True."
            )
        limits, tiny = self.spread.limits.copy(), self.spread.are_tiny
        if tiny.any():
            rows = rows_of(self.centers[tiny], self.metric, threads, centers=self.centers)
            gaps = MemoryShard(rows).distances(rows.space.enter(self.centers[~tiny]), np.float64)
            limits[np.flatnonzero(tiny)[(gaps > limits[~tiny]).all(axis=1)]] = -1
        return np.minimum(limits, self.cutoff)

    def _ask(
        self, X: Any, threads: int, device: Any, question: Callable[..., np.ndarray], fill: Any
    ) -> np.ndarray:
        if is_in_memory(X, device):
            arithmetic = arithmetic_for(X, self.metric.function)
            if lookup := self.lookups.lookup(self.centers, self.metric, arithmetic, X.dtype):
                rows = rows_in(lookup.space, X, threads)
                with suppress(FarRowsError):  # a space made for these rows may hold them
                    return answer(
                        rows,
                        lambda shard: question(shard, lookup.space, lookup.centers),
                        fill,
                        lookup,
                    )
        require_finite(self.centers, name="cluster_centers_")
        store = open_store(X, self.metric, threads, None, self.centers, device)
        space, centers = store.space, store.space.enter(self.centers)
        return store.ask(lambda shard: question(shard, space, centers), fill)
