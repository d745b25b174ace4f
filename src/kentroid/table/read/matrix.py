"""An array as a table."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from kentroid._utils.files import ChangeDetector
from kentroid.backends.files.mapped import mapped_files, mapping_of
from kentroid.backends.validation import as_matrix
from kentroid.core.arrays import as_dense, center_dtype, is_bfloat16, is_dense
from kentroid.table.table import Block, Column, Source, Table, unique_names

from .options import require_few_columns

_BLOCK_VALUES = 1 << 22  # 34 MB, while rows are written out


class MatrixSource(Source):
    def __init__(
        self, values: Any, changes: ChangeDetector | None = None, beside: Source | None = None
    ) -> None:
        """`changes` watches the files that the values are from. `beside` has all their columns."""
        self.beside = beside
        if not is_dense(values):
            values = as_dense(as_matrix(values))
        if values.dtype.names:
            raise ValueError(
                "The array has named fields. Save it as CSV or Parquet, or as a matrix."
            )
        if values.ndim not in (1, 2) or not values.size:
            raise ValueError(
                f"The array has shape {values.shape}, where rows and columns are needed."
            )
        self.matrix = as_matrix(values[:, None] if values.ndim == 1 else values, "The array")
        require_few_columns(self.matrix.shape[1])
        self._changes = changes or ChangeDetector(mapped_files(self.matrix))

    def check_unchanged(self) -> None:
        self._changes.check()

    def blocks(self) -> Iterator[Block]:
        for rows, part in self._slices(_BLOCK_VALUES // self.matrix.shape[1] + 1):
            dtype = part.dtype.newbyteorder("=")
            part = part.astype(np.float32 if center_dtype(dtype) == np.float32 else dtype)
            yield Block(pl.DataFrame({str(at): column for at, column in enumerate(part.T)}), rows)

    def parts(self, budget: int | None) -> Iterator[Table]:
        """In place, so that a memory map is not loaded. An array in memory is one part."""
        step, width = self.matrix.shape
        columns = [Column(name, at, at) for at, name in enumerate(unique_names([""] * width))]
        if budget and mapping_of(self.matrix) is not None and self.matrix.size * 8 > budget // 2:
            step = budget // (64 * width) + 1
        return (Table(self, columns, part, rows, []) for rows, part in self._slices(step))

    def as_stored(self, table: Table) -> Table:
        """The table to write back, which has the embeddings' IDs and notes too."""
        assert self.beside
        names = unique_names([*self.beside.index, *(self.beside.header or [])])
        columns, rows = (
            [Column(name, at) for at, name in enumerate(names)],
            np.arange(len(self.matrix)),
        )
        return replace(table, source=self.beside, columns=columns, rows=rows + 1)

    def _slices(self, step: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        for start in range(0, len(self.matrix), step):
            self.check_unchanged()
            part = self.matrix if step == len(self.matrix) else self.matrix[start : start + step]
            part = np.asarray(part, np.float32 if is_bfloat16(part.dtype) else None)
            yield np.arange(start + 1, start + len(part) + 1), part
        self.check_unchanged()
