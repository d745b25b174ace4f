"""Sources whose columns have types: frames, Parquet and arrays."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from ...inputs import as_dense, as_matrix
from ...parameters import as_bytes
from ...stores.mapped import Watch, mapping_of
from ...stores.parquet import Parquet
from ..table import Block, Column, Table, unique_names
from .options import require_few_columns

_BLOCK_VALUES = 1 << 22


@dataclass(frozen=True)
class FrameSource:
    """Implements `Source`."""

    header: list[str] | None
    cells: pl.DataFrame
    given: Any = None  # the user's own frame

    @classmethod
    def of(cls, frame: Any) -> FrameSource:
        frame = frame.collect() if isinstance(frame, pl.LazyFrame) else frame
        names = list(frame.columns)
        require_few_columns(len(names))
        if isinstance(frame, pl.DataFrame):
            columns = frame.get_columns()
        else:
            columns = [_from_pandas(frame.iloc[:, at]) for at in range(len(names))]
        header = None if names == list(range(len(names))) else list(map(str, names))
        # A named index says which row is which, so it is kept, but never as a measurement.
        keys = [] if isinstance(frame, pl.DataFrame) else list(filter(None, frame.index.names))
        if header and keys:
            levels = (
                frame.index.get_level_values(key).to_series().astype("category") for key in keys
            )
            header, columns = [*map(str, keys), *header], [*map(_from_pandas, levels), *columns]
        return cls(header, pl.DataFrame({str(at): each for at, each in enumerate(columns)}), frame)

    def blocks(self) -> Iterator[Block]:
        yield Block(self.cells, np.arange(1, self.cells.height + 1))


class ParquetSource:
    """Implements `Source`."""

    def __init__(self, content: Path | bytes, budget: int | None) -> None:
        self._parquet = Parquet(content, as_bytes(budget))
        self.header = self._parquet.schema.names()
        require_few_columns(len(self.header))

    def blocks(self) -> Iterator[Block]:
        done = 0
        for frame in self._parquet.frames():
            frame.columns = list(map(str, range(frame.width)))
            yield Block(frame, np.arange(done + 1, done + frame.height + 1))
            done += frame.height


def _from_pandas(column: Any) -> pl.Series:
    """Without PyArrow, which Polars would need for anything but plain arrays."""
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "biuf":
        return pl.Series(column.to_numpy(), nan_to_null=True)
    if column.dtype.kind in "iuf":
        return pl.Series(column.to_numpy(float, na_value=np.nan), nan_to_null=True)
    cells = zip(column.astype(str).tolist(), column.isna().tolist(), strict=True)
    texts = pl.Series([None if is_missing else text for text, is_missing in cells], dtype=pl.String)
    return texts.cast(pl.Categorical) if column.dtype.name == "category" else texts


@dataclass(frozen=True)
class MatrixSource:
    """Implements `Source`."""

    matrix: np.ndarray
    header: None = None

    def blocks(self) -> Iterator[Block]:
        step = _BLOCK_VALUES // self.matrix.shape[1] + 1
        for start in range(0, len(self.matrix), step):
            part = self.matrix[start : start + step]
            part = part.astype(
                np.float32 if part.dtype == np.float16 else part.dtype.newbyteorder("=")
            )
            cells = pl.DataFrame({str(at): column for at, column in enumerate(part.T)})
            yield Block(cells, np.arange(start + 1, start + len(part) + 1))


def matrix_parts(values: Any, budget: int | None) -> Iterator[Table]:
    """In place, so that a memory map is not loaded. An array in memory is one part."""
    if not isinstance(values, np.ndarray):
        values = as_dense(as_matrix(values))
    if values.dtype.names:
        raise ValueError("The array has named fields. Save it as CSV or Parquet, or as a matrix.")
    if values.ndim not in (1, 2) or not values.size:
        raise ValueError(f"The array has shape {values.shape}, where rows and columns are needed.")
    matrix = as_matrix(values[:, None] if values.ndim == 1 else values, "The array")
    require_few_columns(matrix.shape[1])
    columns = [Column(name, at, at) for at, name in enumerate(unique_names([""] * matrix.shape[1]))]
    source, step, watch = MatrixSource(matrix), len(matrix), Watch(matrix)
    if budget and mapping_of(matrix) is not None and matrix.size * 8 > budget // 2:
        step = budget // (64 * matrix.shape[1]) + 1
    for start in range(0, len(matrix), step):
        watch.check()
        part = matrix if step == len(matrix) else matrix[start : start + step]
        yield Table(source, columns, part, np.arange(start + 1, start + len(part) + 1), [])
