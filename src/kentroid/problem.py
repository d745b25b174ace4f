"""What a fit is given: its settings, and the rows in their store."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from .data import Data
from .data.memory import MemoryShard
from .distances import as_metric
from .parameters import require_choice, require_integer, require_number
from .search import EFFORTS
from .seeding import STARTS, Canopy
from .stores import Store, open_store

MAX_CLUSTERS = 1 << 20  # above the largest vector indexes
MAX_CENTER_VALUES = 1 << 30  # 8.6 GB for each of the several copies that a fit holds


@dataclass(frozen=True)
class Settings:
    n_clusters: int
    init: Any = "k-means++"
    n_init: int | str = "auto"
    max_iter: int = 300
    tol: float = 1e-4
    effort: str = "auto"
    metric: Any = "euclidean"
    trim: float = 0
    device: Any = None
    memory: Any = None

    def __post_init__(self) -> None:
        require_integer("n_clusters", self.n_clusters, 1)
        require_integer("max_iter", self.max_iter, 1)
        if self.n_init != "auto":
            require_integer("n_init", self.n_init, 1)
        if isinstance(self.init, str):
            require_choice("init", self.init, STARTS)
        require_choice("effort", self.effort, ("auto", "plain", *EFFORTS))
        require_number("tol", self.tol)
        require_number("trim", self.trim, below=1)

    def require_room(self, n_columns: int) -> None:
        k = int(self.n_clusters)
        if k > MAX_CLUSTERS:
            raise ValueError(f"n_clusters is {k:,}, and the limit is {MAX_CLUSTERS:,}.")
        if k * n_columns > MAX_CENTER_VALUES:
            raise ValueError(
                f"{k:,} centres of {n_columns:,} columns are {k * n_columns:,} values, and the "
                f"limit is {MAX_CENTER_VALUES:,}. Use fewer clusters or fewer columns."
            )

    @property
    def has_given_centers(self) -> bool:
        return not (isinstance(self.init, str | Canopy) or callable(self.init))

    @property
    def is_plain(self) -> bool:
        if self.effort == "auto":
            return not isinstance(self.init, str | Canopy)
        return self.effort == "plain"

    @property
    def n_starts(self) -> int:
        if self.has_given_centers:
            return 1
        if self.n_init != "auto":
            return int(self.n_init)
        return 10 if self.is_plain and (self.init == "random" or callable(self.init)) else 1


@dataclass(frozen=True)
class Problem:
    """A user's rows, and the data that the algorithms see of them."""

    X: Any
    weights: np.ndarray | None
    store: Store
    data: Data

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
        store = open_store(
            X,
            as_metric(settings.metric),
            threads,
            weights,
            centers,
            settings.device,
            settings.memory,
        )
        return cls(X, weights, store, store.data(settings.trim))

    @classmethod
    def to_fit(
        cls, X: Any, weights: np.ndarray | None, settings: Settings, threads: int
    ) -> "Problem":
        def require_rows(n_rows: float) -> None:
            if n_rows < settings.n_clusters:
                raise ValueError(
                    f"n_samples={n_rows} should be >= n_clusters={settings.n_clusters}."
                )

        require_rows(X.shape[0])
        problem = cls.of(X, weights, settings, threads)
        require_rows(getattr(problem.store, "n_rows", np.inf))  # a Dask array may learn it only now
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
