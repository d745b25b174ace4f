"""Drawing rows at random, for every back end.

Each row has odds: its weight, times its cost where centres are given. A draw is a number below the
total odds, and picks the row at which the running sum of the odds passes that number.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import count
from typing import Any, NamedTuple, Protocol

import numpy as np

GOLDEN = 0.6180339887498949  # its multiples fall into step with no period in the rows


class Sample(NamedTuple):
    points: Any  # an array, CSR from very sparse data, or a `DeviceArray`
    indices: np.ndarray  # row numbers in the whole data
    weights: np.ndarray
    costs: np.ndarray  # what the rows were drawn by, beside their weight

    @classmethod
    def joined(cls, parts: list["Sample"]) -> "Sample":
        return parts[0] if len(parts) == 1 else cls(*map(np.concatenate, zip(*parts, strict=True)))


@dataclass(frozen=True)
class Odds:
    """What rows are drawn by. Shards know it again by its `key`, so they compute it only once."""

    centers: np.ndarray | None = None
    evenness: float = 0  # each cost is raised by this many times the shard's mean cost
    key: int = field(default_factory=count().__next__)


class RunningOdds(Protocol):
    """The running sum of one shard's odds. Positions are in the back end's own kind of array."""

    @property
    def total(self) -> float: ...

    def find(self, targets: np.ndarray) -> Any:
        """The position of the row that each target picks."""

    def count_hits(self, targets: np.ndarray) -> tuple[Any, Any]:
        """For rising targets, the distinct positions and how often each is picked, as floats."""


@dataclass(frozen=True)
class EqualOdds:
    """Implements `RunningOdds` where every row has odds of 1."""

    total: float
    from_host: Callable[[np.ndarray], Any]

    def find(self, targets: np.ndarray) -> Any:
        return self.from_host(np.minimum(targets.astype(np.intp), int(self.total) - 1))

    def count_hits(self, targets: np.ndarray) -> tuple[Any, Any]:
        """A row that is picked twice is simply listed twice."""
        return self.find(targets), self.from_host(np.ones(len(targets)))


def stratified_chances(count: int, rng: np.random.Generator) -> np.ndarray:
    """One random number in each of `count` equal parts of [0, 1)."""
    return (np.arange(count) + rng.random(count)) / count


def scattered_positions(n_rows: int, size: int) -> np.ndarray:
    """Up to `size` rising positions, one from each of as many equal stretches of the rows."""
    count = min(size, n_rows)
    offsets = np.arange(count) * GOLDEN
    positions = (np.arange(count) + (offsets - np.floor(offsets))) * (n_rows / count)
    return np.minimum(positions.astype(np.intp), n_rows - 1)


def draw_by_cluster(
    labels: np.ndarray, size: int, least: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """About `size` rising positions, with `least` of each cluster. Also what each stands for."""
    sizes = np.bincount(labels)
    quotas = np.minimum(np.maximum(sizes * size // len(labels), least), sizes)
    grouped = np.argsort(labels.astype(np.min_scalar_type(len(sizes))), kind="stable")  # by radix
    drawn = map(rng.choice, sizes, quotas, [False] * len(sizes))
    starts = np.repeat(np.cumsum(sizes) - sizes, quotas)
    chosen = np.sort(grouped[np.concatenate(list(drawn)).astype(np.intp) + starts])
    return chosen, (sizes / np.maximum(quotas, 1))[labels[chosen]]
