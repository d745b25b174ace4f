"""A table's rows with their groups."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from .. import wording
from ..files import PathLike
from ..model import Model
from ..threads import count_threads
from . import writing
from .preparation import Preparation, Prepared
from .table import Table


@dataclass(frozen=True, repr=False, eq=False)
class Assignment:
    table: Table
    preparation: Preparation
    prepared: Prepared
    fitted: Model  # in the prepared space
    names: list[str]  # of the groups
    labels: np.ndarray  # -1 for a row that is unassigned or trimmed
    costs: np.ndarray  # in the prepared space; NaN for an unassigned row
    outliers: np.ndarray
    decisions: list[str]
    warnings: list[str] = field(default_factory=list, kw_only=True)

    @property
    def k(self) -> int:
        return len(self.names)

    @property
    def columns(self) -> list[str]:
        return [each.name for each in self.preparation.features]

    @property
    def title(self) -> str:
        return f"{wording.count(len(self.table), 'row')} in {wording.count(self.k, 'group')}"

    @cached_property
    def centers(self) -> list[list[float | str]]:
        """In the file's units."""
        return self.preparation.restore(self.fitted.centers)

    @cached_property
    def sizes(self) -> np.ndarray:
        return np.bincount(self.labels + 1, minlength=self.k + 1)[1:]

    @property
    def distances(self) -> np.ndarray:
        """To the nearest centre, in the prepared space, as the metric shows them."""
        metric = self.fitted.metric
        return metric.show_distances(np.sqrt(self.costs / metric.cost_of_a_square))

    @cached_property
    def frame(self) -> Any:
        """The input with `cluster`, `distance` and `outlier`: pandas for pandas, else Polars."""
        return writing.as_frame(self._known_table(), self._added())

    def write(self, path: PathLike) -> None:
        """The same as a file: text, .xlsx or .parquet."""
        writing.write_table(path, self._known_table(), self._added())

    def culprits(self, most: int) -> list[tuple[int, int]]:
        """The farthest outliers: each one's position, and the feature most responsible."""
        places = np.flatnonzero(self.outliers[self.prepared.is_placed])
        if not len(places):
            return []
        positions, centers = np.flatnonzero(self.outliers), self.fitted.centers
        chosen = np.argsort(-self.costs[positions], kind="stable")[:most]
        rows, labels = self.prepared.X[places[chosen]], self.labels[positions[chosen]]
        # A row that is trimmed, or is its own remote group, is compared with all rows.
        is_apart = (labels < 0) | (self.fitted.outlier_limits(1)[labels] < 0)
        middle = np.average(centers, axis=0, weights=self.sizes + 1e-9)
        gaps = np.abs(rows - np.where(is_apart[:, None], middle, centers[labels]))
        features = self.preparation.owners[gaps.argmax(axis=1)]
        return list(zip(positions[chosen].tolist(), features.tolist(), strict=True))

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints."""
        return {
            "k": self.k,
            "rows": len(self.table),
            "columns": self.columns,
            "names": self.names,
            "sizes": self.sizes.tolist(),
            "centers": self.centers,
            "unassigned": int(np.count_nonzero(self.labels < 0)),
            "outliers": int(np.count_nonzero(self.outliers)),
            "decisions": self.decisions,
            "warnings": self.warnings,
        }

    def __repr__(self) -> str:
        from .summary import summarize

        return "\n".join([summarize(self), *(f"Warning: {each}" for each in self.warnings)])

    def _known_table(self) -> Table:
        found = (
            self.table.find(each.name) for each in self.preparation.features if not each.categories
        )
        return replace(self.table, measured=frozenset(each.name for each in found if each))

    def _added(self) -> list[pl.Series]:
        is_placed = pl.Series(self.prepared.is_placed)
        labels = pl.Series("cluster", self.labels).set(~is_placed, None)
        distances = pl.Series("distance", self.distances, nan_to_null=True)
        return [labels, distances, pl.Series("outlier", self.outliers)]


def judge_rows(model: Model, prepared: Prepared, device: Any = None) -> tuple[np.ndarray, ...]:
    """Labels, costs and outliers, for all of the table's rows."""
    n, is_placed, where = len(prepared.is_placed), prepared.is_placed, (count_threads(None), device)
    labels, costs, outliers = np.full(n, -1, np.int32), np.full(n, np.nan), np.zeros(n, bool)
    if is_placed.any():
        labels[is_placed] = model.predict(prepared.X, *where)
        costs[is_placed] = model.costs(prepared.X, *where)
        if model.knows_outliers:
            outliers[is_placed] = model.outliers(prepared.X, *where)
    return labels, costs, outliers
