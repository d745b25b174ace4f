"""A table's rows with their groups, as users get them."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import polars as pl

from kentroid._utils.files import PathLike
from kentroid.table.cluster.results import AssignedRows
from kentroid.table.describe.summary import summarize
from kentroid.table.prepare.roles import ADDED_NAME
from kentroid.table.read.matrix import MatrixSource
from kentroid.table.table import Table
from kentroid.table.write import as_frame, write_table
from kentroid.table.write.added import MoreSheets


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Assignment(AssignedRows):
    """What `TableModel.assign` returns. Printing it shows what `kentroid predict` prints.

    Attributes
    ----------
    k, names, sizes, centers, columns
        The groups. `centers` are the means of the fitted rows, in the file's units.
    labels, distances, outliers : arrays with a value for each row
        A row without a group has label -1.
    decisions, warnings : lists of sentences
    frame : the input with the four new columns
    """

    @cached_property
    def frame(self) -> Any:
        """The input with `cluster_name`, `cluster`, `distance` and `outlier`.

        It is pandas for pandas, and otherwise Polars.
        """
        return as_frame(self._known_table(), self._added)

    def write(self, path: PathLike) -> None:
        """The same as a file: text, .xlsx or .parquet."""
        write_table(path, self._known_table(), self._added, self._more_sheets())

    def _more_sheets(self) -> MoreSheets | None:
        return None

    def __repr__(self) -> str:
        return "\n".join([summarize(self), *(f"Warning: {each}" for each in self.warnings)])

    def _known_table(self) -> Table:
        if isinstance(source := self.table.source, MatrixSource) and source.beside:
            return source.as_stored(self.table)
        found = (
            self.table.find(each.name) for each in self.preparation.features if not each.categories
        )
        measured = frozenset(each.name for each in found if each)
        return replace(self.table, rows=self.prepared.rows, measured=measured)

    def _added(self, span: slice) -> list[pl.Series]:
        is_placed = pl.Series(self.prepared.is_placed[span])
        labels = pl.Series("cluster", self.labels[span]).set(~is_placed, None)
        distances = pl.Series("distance", self._distances(span), nan_to_null=True)
        names = pl.Series(ADDED_NAME, [*self.names, None], pl.String).gather(self.labels[span])
        return [names, labels, distances, pl.Series("outlier", self.outliers[span])]
