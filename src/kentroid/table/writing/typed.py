"""A table with typed columns: a frame, or Parquet."""

import errno
from collections.abc import Iterator
from typing import IO, Any

import numpy as np
import polars as pl
from polars.io.plugins import register_io_source

from ..reading.spelling import Spelling
from ..reading.text import TextSource
from ..reading.typed import FrameSource
from ..table import Column, Table, as_series
from .added import Added, with_added, with_free_names

_SPELLED_OUT = r"^\s*(?:[-+]?0[0-9]|\+|-?[0-9]{16,}\s*$)"  # a number would lose what it shows


def as_frame(table: Table, added: Added) -> Any:
    given = table.source.given if isinstance(table.source, FrameSource) else None
    if given is None:
        return typed_frame(table, added)
    new = with_free_names(table, added(slice(None)))
    if isinstance(given, pl.DataFrame):
        return given.hstack(new)
    import pandas as pd

    labels = pd.array(new[0].to_numpy(), "Int32") if new[0].has_nulls() else new[0].to_numpy()
    return given.assign(**{each.name: each.to_numpy() for each in new} | {new[0].name: labels})


def as_numbers(table: Table, column: Column, cells: pl.Series) -> np.ndarray | None:
    """Text as numbers, with NaN for what is none. None where that could lose something.

    A measurement's 1.50 is a number. Anywhere else it may be a version, as 0001 may be an ID.
    """
    if not isinstance(table.source, TextSource) or column.slot is None or column.unit:
        return None
    values = Spelling(column.decimal).parse(cells)[0]
    spelled = pl.Series(values, nan_to_null=True).cast(pl.String).str.strip_suffix(".0")
    given = (
        cells.str.strip_chars()
        .str.replace(column.decimal, ".", literal=True)
        .str.strip_suffix(".0")
    )
    is_exact = column.name in table.measured or (spelled == given).all()
    is_spelled_out = cells.filter(spelled.is_not_null()).str.contains(_SPELLED_OUT).any()
    return values if is_exact and not is_spelled_out else None


def typed_frame(table: Table, added: Added) -> pl.DataFrame:
    whole, columns = (
        pl.concat([block.cells for block in table.blocks()], how="vertical_relaxed"),
        [],
    )
    for column, cells in zip(table.columns, whole, strict=True):
        numbers = None if len(column.strays) else as_numbers(table, column, cells)
        columns.append((cells if numbers is None else as_series(numbers)).alias(column.name))
    return pl.DataFrame([*columns, *with_free_names(table, added(slice(None)))])


def write_parquet(file: IO[bytes], table: Table, added: Added) -> None:
    try:
        _write_parquet(file, table, added)
    except pl.exceptions.ComputeError as error:  # Polars hides the system's own error
        raise OSError(errno.EIO, f"is the disk full? ({error})") from None


def _write_parquet(file: IO[bytes], table: Table, added: Added) -> None:
    if not table.whole:
        typed_frame(table, added).write_parquet(file)
        return

    def typed(column: Column, cells: pl.Series) -> pl.Series:
        """Every block must give the same types, so of text only measurements become numbers."""
        if column.name in table.measured and cells.dtype == pl.String and not column.unit:
            cells = pl.Series(Spelling(column.decimal).parse(cells)[0], nan_to_null=True)
        return cells.alias(column.name)

    def frames(*_: Any) -> Iterator[pl.DataFrame]:
        for block, own in with_added(table, added):
            yield pl.DataFrame(
                [*map(typed, table.columns, block.cells, strict=True), *with_free_names(table, own)]
            )

    schema = next(frames()).schema
    register_io_source(frames, schema=schema).sink_parquet(file)
