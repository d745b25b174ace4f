"""What a user's `min_size` and `max_size` come to for some rows, and whether they can be met."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from kentroid._utils import wording

MAX_CLUSTERS = 4096  # each assignment holds a table with an entry for each pair
_SLACK = 1 + 1e-12  # 0.29 of 100 rows must be 29


@dataclass(frozen=True)
class Load:
    """The rows that have weight."""

    total: float
    heaviest: float
    is_even: bool  # whether they all weigh the same

    def spelled(self, amount: float) -> str:
        is_rows = self.is_even and self.heaviest == 1
        return wording.count(round(amount), "row") if is_rows else f"a weight of {amount:,.10g}"


@dataclass(frozen=True)
class SizeLimits:
    """Each is None, an amount from 1 up, a share below 1, or an array of those."""

    min_size: Any
    max_size: Any

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            given = np.asarray(1 if value is None else value)
            is_numeric = given.dtype.kind in "iuf" and given.ndim < 2 and given.size
            if not (is_numeric and (given >= 0).all() and (name == "min_size" or given.all())):
                raise ValueError(
                    f"{name} must be a positive number, or one for each cluster, not {value!r}."
                )

    def for_clusters(self, k: int, load: Load) -> tuple[np.ndarray, np.ndarray]:
        """The least and the most weight of each. It refuses limits that cannot be met."""
        if k > MAX_CLUSTERS:
            raise ValueError(f"Size limits work for up to {MAX_CLUSTERS:,} clusters, not {k:,}.")
        low, high = self._amounts(k, load)
        clusters, there = wording.count(k, "cluster"), f"there {_are(load)} {load.total:,.10g}"
        for at in np.flatnonzero(low > high)[:1]:
            raise ValueError(
                f"min_size is above max_size: cluster {at} would hold at least "
                f"{load.spelled(low[at])} and at most {load.spelled(high[at])}."
            )
        if high.sum() * _SLACK < load.total:
            hold = load.spelled(high.sum())
            raise ValueError(
                f"{clusters} of at most {_each(high)} hold{'s' * (k == 1)} {hold}, and {there}."
            )
        if low.sum() > load.total * _SLACK:
            need = load.spelled(low.sum())
            raise ValueError(
                f"{clusters} of at least {_each(low)} need{'s' * (k == 1)} {need}, and {there}."
            )
        if load.heaviest > high.max() * _SLACK:
            raise ValueError(
                f"One row weighs {load.heaviest:,.10g}, and no cluster may hold more than "
                f"{high.max():,.10g}."
            )
        return low, np.minimum(high, load.total)

    def nearest_k(self, k: int, load: Load) -> int:
        """To one that was chosen, among those that the limits allow."""
        if np.ndim(self.min_size) or np.ndim(self.max_size):
            raise ValueError("Limits for each cluster need a number of clusters that is given.")
        (low,), (high,) = self._amounts(1, load)
        most = int(load.total * _SLACK / low) if low else k
        return max(min(k, most), math.ceil(load.total / _SLACK / high) if high else 1, 1)

    def _amounts(self, k: int, load: Load) -> tuple[np.ndarray, np.ndarray]:
        amounts = []
        for (name, value), default in zip(vars(self).items(), (0, np.inf), strict=True):
            given = np.asarray(default if value is None else value, float)
            if given.ndim and len(given) != k:
                raise ValueError(f"{name} has {len(given)} values, and there are {k} clusters.")
            amounts.append(np.broadcast_to(np.where(given < 1, given * load.total, given), k))
        low, high = amounts
        if not load.is_even:
            return low.copy(), high.copy()
        unit = load.heaviest  # so the limits come to whole rows
        return np.ceil(low / unit / _SLACK) * unit, np.floor(high / unit * _SLACK) * unit


def _each(amounts: np.ndarray) -> str:
    shown = [f"{each:,.10g}" for each in amounts]
    return (
        shown[0]
        if len(set(shown)) == 1
        else wording.listing(shown[:9] + ["so on"] * (len(shown) > 9))
    )


def _are(load: Load) -> str:
    return "are" if load.is_even and load.heaviest == 1 else "is"
