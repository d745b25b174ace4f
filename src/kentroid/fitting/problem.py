"""A user's rows, start and observer, as the algorithms see them."""

from dataclasses import dataclass, replace
from itertools import count
from typing import Any

import numpy as np

from kentroid._utils.parameters import as_device
from kentroid._utils.progress import Iteration, Progress
from kentroid.algorithms import lloyd
from kentroid.algorithms.init import STARTS, Canopy, Start
from kentroid.algorithms.limits.assignment import Limited
from kentroid.algorithms.lloyd import Stopped
from kentroid.backends.cpu.shard import MemoryShard
from kentroid.backends.stores import open_store
from kentroid.backends.validation import as_centers
from kentroid.core import Data, Totals
from kentroid.core.arrays import (
    as_dense,
    as_users_array,
    center_dtype,
    is_dask,
    is_on_device,
    require_finite,
)
from kentroid.core.distances import as_metric
from kentroid.core.objectives import objective_for
from kentroid.core.store import Store

from .settings import Settings


@dataclass(frozen=True)
class Problem:
    """A user's rows, and the data that the algorithms see of them."""

    X: Any
    weights: np.ndarray | None
    store: Store
    data: Data
    fixed: np.ndarray | None = None  # the first centres, as they will be returned

    @classmethod
    def of(
        cls,
        X: Any,
        weights: np.ndarray | None,
        settings: Settings,
        threads: int,
        centers: np.ndarray | None = None,
    ) -> "Problem":
        settings.require_room(X.shape[1])
        _require_hardware(X, settings)
        fixed = _fixed_centers(X, settings)
        store = open_store(
            X,
            as_metric(settings.metric),
            threads,
            weights,
            centers,
            settings.device,
            settings.memory,
        )
        objective = objective_for(store.space, settings.trim, fixed)
        if limits := settings.limits:
            objective = replace(objective, assignment=Limited(limits))
        return cls(X, weights, store, store.data(objective), fixed)

    @classmethod
    def to_fit(
        cls, X: Any, weights: np.ndarray | None, settings: Settings, threads: int
    ) -> "Problem":
        def require_rows(n_rows: float) -> None:
            if n_rows < settings.n_clusters:
                raise ValueError(
                    f"n_samples={n_rows} should be >= n_clusters={settings.n_clusters}."
                )

        require_rows(
            X.shape[0] + (0 if settings.fixed is None else len(np.atleast_1d(settings.fixed)))
        )
        problem = cls.of(X, weights, settings, threads)
        # A Dask array may learn it only now.
        require_rows(
            getattr(problem.store, "n_rows", np.inf) + problem.data.objective.update.n_fixed
        )
        return problem

    def __enter__(self) -> "Problem":
        return self

    def __exit__(self, *_: Any) -> None:
        self.store.close()

    def as_given(self, part: MemoryShard) -> Any:
        """The rows of a part of the data, as the user would recognise them."""
        positions = np.arange(part.rows.n_rows)
        if part.rows.X is self.X:
            return self.X[part.rows.in_matrix(positions)]
        return self.data.space.leave(part.rows.take(positions), self.data.center_dtype)

    def labels(self) -> np.ndarray:
        return self.store.labels(self.data)


def _require_hardware(X: Any, settings: Settings) -> None:
    is_on_gpu = as_device(settings.device) not in (None, "cpu") or (
        settings.device is None and is_on_device(X)
    )
    if settings.limits and (is_on_gpu or is_dask(X)):
        where = "on a GPU" if is_on_gpu else "on Dask"
        raise ValueError(f"min_size and max_size work on arrays and files, and not {where}.")
    if settings.fixed is not None and is_on_gpu:
        raise ValueError("fixed works on the CPU, and not on a GPU. Use device='cpu'.")


def _fixed_centers(X: Any, settings: Settings) -> np.ndarray | None:
    if settings.fixed is None or not np.size(settings.fixed):
        return None
    fixed = as_dense(as_centers(settings.fixed, "fixed"))
    if fixed.shape[1] != X.shape[1]:
        raise ValueError(f"fixed has {fixed.shape[1]} columns, and X has {X.shape[1]}.")
    return fixed.astype(center_dtype(X.dtype))


def start_of(X: Any, settings: Settings) -> Start:
    init = settings.init
    if isinstance(init, str):
        return STARTS[init]
    if isinstance(init, Canopy):
        return init.centers

    def given(data: Data, k: int, rng: np.random.Generator) -> np.ndarray:
        centers = init
        if callable(init):
            if not is_dask(X):
                require_finite(X)  # or the callable would be blamed for it
            centers = init(as_users_array(X), k, np.random.RandomState(rng.integers(2**32)))
        centers = as_centers(centers, "init", (k, X.shape[1]))
        return data.space.enter(centers if data.is_on_gpu else as_dense(centers))

    return given


def watcher(data: Data, progress: Progress | None, k: int | None) -> lloyd.Watcher | None:
    """`k` is None where no iteration's centres could serve as the result."""
    if progress is None:
        return None
    numbers = count(1)

    def watch(totals: Totals, centers: np.ndarray) -> None:
        def shown() -> np.ndarray:
            return as_dense(data.space.leave(centers, data.center_dtype))

        cost, is_usable = float(data.space.unscale_cost(totals.cost)), len(centers) == k
        iteration = Iteration(next(numbers), cost, totals.n_changed, shown if is_usable else None)
        if progress(iteration) and is_usable:
            raise Stopped(centers, iteration.number)

    return watch
