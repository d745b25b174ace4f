"""What a user has asked of a fit."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from kentroid._utils.parameters import require_choice, require_integer, require_number
from kentroid._utils.types import EffortName, names_in
from kentroid.algorithms.init import STARTS
from kentroid.algorithms.init.canopy import Canopy
from kentroid.algorithms.limits.sizes import SizeLimits

MAX_CLUSTERS = 1 << 20  # above the largest vector indexes

MAX_CENTER_VALUES = 1 << 30  # 8.6 GB for each of the several copies that a fit holds


@dataclass(frozen=True)
class Settings:
    """The parameters of `KMeans`. A checkpoint holds a digest of `decisive`."""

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
    balance: float = 0
    min_size: Any = None
    max_size: Any = None
    fixed: Any = None

    def __post_init__(self) -> None:
        require_integer("n_clusters", self.n_clusters, 1)
        require_integer("max_iter", self.max_iter, 1)
        if self.n_init != "auto":
            require_integer("n_init", self.n_init, 1)
        if isinstance(self.init, str):
            require_choice("init", self.init, STARTS)
        require_choice("effort", self.effort, names_in(EffortName))
        require_number("tol", self.tol)
        require_number("trim", self.trim, below=1)

        require_number("balance", self.balance)
        if self.balance > 1:
            raise ValueError(f"balance must be from 0 to 1, not {self.balance!r}.")

        for name, is_set in ("trim", self.trim), ("balance", self.balance):
            if is_set and self.limits:
                raise ValueError(f"{name} does not work together with min_size and max_size.")
        if self.balance and self.fixed is not None:
            raise ValueError("balance does not work together with fixed.")

    @property
    def limits(self) -> SizeLimits | None:
        is_set = self.min_size is not None or self.max_size is not None
        return SizeLimits(self.min_size, self.max_size) if is_set else None

    def decisive(self, budget: int) -> dict[str, Any]:
        """What a result depends on. Options that 0.1.0 lacked count only where they are set."""
        values = vars(self) | {"device": None, "memory": budget, "balance": self.balance or None}
        for name in "balance", "min_size", "max_size", "fixed":
            if (value := values.pop(name)) is not None:
                values[name] = np.asarray(value).tolist()
        return values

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
