"""A table's rows with their groups."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from .. import wording
from ..files import PathLike
from ..model import Model
from . import writing
from .gathering import Prepared
from .preparation import Preparation
from .table import Table


@dataclass(frozen=True, repr=False, eq=False)
class Assignment:
    table: Table  # of a large one, a sample
    preparation: Preparation
    prepared: Prepared
    fitted: Model  # in the prepared space
    names: list[str]  # of the groups
    labels: np.ndarray  # -1 for a row that is unassigned or trimmed
    costs: np.ndarray  # in the prepared space; NaN for an unassigned row
    outliers: np.ndarray
    sizes: np.ndarray
    means: np.ndarray  # of each group's rows in this table, by prepared column, in the file's units
    centers: list[list[float | str]]  # the same of the rows that were fitted, by feature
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
        return f"{wording.count(len(self.labels), 'row')} in {wording.count(self.k, 'group')}"

    @property
    def distances(self) -> np.ndarray:
        """To the nearest centre, in the prepared space, as the metric shows them."""
        return self._distances(slice(None))

    @cached_property
    def frame(self) -> Any:
        """The input with `cluster`, `distance` and `outlier`: pandas for pandas, else Polars."""
        return writing.as_frame(self._known_table(), self._added)

    def write(self, path: PathLike) -> None:
        """The same as a file: text, .xlsx or .parquet."""
        writing.write_table(path, self._known_table(), self._added)

    def culprits(self, most: int) -> list[tuple[int, int, float]]:
        """The farthest outliers: each one's position, the feature most responsible, its value."""
        positions, centers = np.flatnonzero(self.outliers), self.fitted.centers
        if not len(positions):
            return []
        positions = positions[np.argsort(-self.costs[positions], kind="stable")[:most]]
        places = positions - np.searchsorted(np.flatnonzero(~self.prepared.is_placed), positions)
        rows, labels = self.prepared.X[places], self.labels[positions]
        # A row that is trimmed, or is its own remote group, is compared with all rows.
        is_apart = (labels < 0) | (self.fitted.outlier_limits(1)[labels] < 0)
        middle = np.average(centers, axis=0, weights=self.sizes + 1e-9)
        worst = np.abs(rows - np.where(is_apart[:, None], middle, centers[labels])).argmax(axis=1)
        values = self.preparation.in_file_units(rows)[np.arange(len(rows)), worst]
        features = self.preparation.owners[worst]
        return list(zip(positions.tolist(), features.tolist(), values.tolist(), strict=True))

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints."""
        return {
            "k": self.k,
            "rows": len(self.labels),
            "columns": self.columns,
            "names": self.names,
            "sizes": self.sizes.tolist(),
            "centers": self.centers,
            "means": self.preparation.by_feature(self.means),
            "unassigned": len(self.labels) - int(self.sizes.sum()),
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
        measured = frozenset(each.name for each in found if each)
        return replace(self.table, rows=self.prepared.rows, measured=measured)

    def _distances(self, span: slice) -> np.ndarray:
        metric = self.fitted.metric
        return metric.show_distances(np.sqrt(self.costs[span] / metric.cost_of_a_square))

    def _added(self, span: slice) -> list[pl.Series]:
        is_placed = pl.Series(self.prepared.is_placed[span])
        labels = pl.Series("cluster", self.labels[span]).set(~is_placed, None)
        distances = pl.Series("distance", self._distances(span), nan_to_null=True)
        return [labels, distances, pl.Series("outlier", self.outliers[span])]
