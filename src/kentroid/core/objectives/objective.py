"""What a fit minimises: how rows are assigned, how centres are updated, which searches are valid.

The two base classes are plain k-means. Another objective overrides one of them, in a file beside
this one.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import Flag, auto
from typing import ClassVar

import numpy as np

from kentroid.core.runner import Runner
from kentroid.core.shard import Shard
from kentroid.core.totals import Totals


class Searches(Flag):
    """Each of them assumes something of the objective."""

    NONE = 0
    # Swaps, breathing and single-row moves: every row goes to its nearest centre, and the means
    # are the best centres, or point at them.
    LOCAL = auto()
    # Dynamic programming on one column: the same, and the means are the centres.
    ONE_COLUMN = auto()
    ALL = LOCAL | ONE_COLUMN


class Nearest:
    """The assignment step: each row goes to its nearest centre."""

    searches: ClassVar[Searches] = Searches.ALL
    parts_equal_rows: ClassVar[bool] = False  # if so, they may not be merged into one

    def assign(
        self, shards: Sequence[Shard], runner: Runner, centers: np.ndarray, once: bool
    ) -> list[Totals]:
        return runner.map(shards, lambda shard: shard.assign(centers, once), effect="assigns")

    def unconstrained(self) -> "Nearest":
        """For any number of centres."""
        return self


class Means:
    """The update step: each centre goes to the mean of its rows."""

    searches: ClassVar[Searches] = Searches.ALL

    @property
    def lowers_cost(self) -> bool:
        """If so, a run ends by itself, and its last state is its best."""
        return True

    @property
    def n_fixed(self) -> int:
        """The first centres, which not even an empty cluster may move."""
        return 0

    def unconstrained(self) -> "Means":
        """For any number of centres."""
        return self

    def project(self, points: np.ndarray, previous: np.ndarray | None = None) -> np.ndarray:
        """The nearest places where centres may be: `points` itself, if they are all there.

        `previous` are the centres that these points are to replace.
        """
        return points


class MeansUnderAnyDistance(Means):
    """The mean need not minimise a user's own distance."""

    searches = Searches.NONE

    @property
    def lowers_cost(self) -> bool:
        return False


@dataclass(frozen=True)
class Objective:
    assignment: Nearest = field(default_factory=Nearest)
    update: Means = field(default_factory=Means)

    @property
    def searches(self) -> Searches:
        return self.assignment.searches & self.update.searches

    def unconstrained(self) -> "Objective":
        """For samples and parts of the rows, in which every row goes to its nearest centre."""
        is_plain = type(self.assignment) is Nearest and not self.update.n_fixed
        return self if is_plain else Objective(Nearest(), self.update.unconstrained())
