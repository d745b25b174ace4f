"""A table with typed columns."""

import datetime
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import polars as pl
lazy import pandas as pd

from kentroid.table.read.frames import PandasSource, PolarsSource
from kentroid.table.read.spelling import Spelling
from kentroid.table.read.text import TextSource
from kentroid.table.table import Block, Column, Table, as_series

from .added import Added, header_of, with_added, with_free_names

_SPELLED_OUT = r"^\s*(?:[-+]?0[0-9]|\+|-?[0-9]{16,}\s*$)"  # a number would lose what it shows


def as_frame(table: Table, added: Added) -> Any:
    """pandas for pandas, and otherwise Polars."""
    if not isinstance(table.source, PandasSource):
        return typed_frame(table, added)
    new = with_free_names(table, added(slice(None)))

    def as_column(values: pl.Series) -> Any:
        has_gaps = values.dtype.is_integer() and values.has_nulls()
        return pd.array(values.to_numpy(), "Int32") if has_gaps else values.to_numpy()

    return table.source.frame.assign(**{each.name: as_column(each) for each in new})


def typed_frame(table: Table, added: Added) -> pl.DataFrame:
    return pl.concat(typed_blocks(table, added))


def typed_blocks(table: Table, added: Added) -> Iterator[pl.DataFrame]:
    """All have the same types, which all rows decide, however many are held at once."""
    if isinstance(table.source, PolarsSource):
        yield table.source.frame.hstack(with_free_names(table, added(slice(None))))
        return
    names, numbers = _field_names(table, added), dict[int, Any]()
    blocks: Iterable[tuple[Block, list[pl.Series]]] = with_added(table, added)
    if isinstance(table.source, TextSource):
        blocks = blocks if table.full else list(blocks)
        numbers = _number_types(table, table.blocks() if table.full else (b for b, _ in blocks))
    for block, own in blocks:
        columns = block.cells.get_columns()
        for at, dtype in numbers.items():
            values = Spelling(table.columns[at].decimal).parse(columns[at])[0]
            columns[at] = pl.Series(values, nan_to_null=True).cast(dtype)
        for at, cells in block.values.items():
            columns[at] = _of_one_type(cells.tolist(), columns[at])
        yield pl.DataFrame(dict(zip(names, [*columns, *own], strict=True)))


def _field_names(table: Table, added: Added) -> list[str]:
    """The header's own, where they are neither empty nor repeated."""
    header = header_of(table, added)
    known = [*(each.name for each in table.columns), *header[len(table.columns) :]]
    names = [own if own.strip() else other for own, other in zip(header, known, strict=True)]
    return names if len(set(names)) == len(names) else known


def _number_types(table: Table, blocks: Iterable[Block]) -> dict[int, Any]:
    """By position, for the columns of text that can become numbers without any loss."""
    types: dict[int, Any] = {each.position: pl.Int64 for each in table.columns}
    for block in blocks:
        for at in list(types):
            values = as_numbers(table, table.columns[at], block.cells[:, at], with_strays=False)
            if values is None:
                del types[at]
            elif types[at] == pl.Int64:
                types[at] = as_series(values).dtype
    return types


def as_numbers(
    table: Table, column: Column, cells: pl.Series, with_strays: bool
) -> np.ndarray | None:
    """Text as numbers, with NaN for what is none. None where that could lose something.

    A measurement's 1.50 is a number. Anywhere else it may be a version, as 0001 may be an ID.
    """
    if not isinstance(table.source, TextSource) or column.slot is None or column.unit:
        return None
    values, strays = Spelling(column.decimal).parse(cells)
    numbers = pl.Series(values, nan_to_null=True)
    if (len(strays) and not with_strays) or cells.filter(numbers.is_not_null()).str.contains(
        _SPELLED_OUT
    ).any():
        return None
    if column.name in table.measured:
        return values
    given = cells.str.strip_chars().str.replace(column.decimal, ".", literal=True)
    spelled = numbers.cast(pl.String)
    return (
        values if (spelled.str.strip_suffix(".0") == given.str.strip_suffix(".0")).all() else None
    )


def _of_one_type(values: list[Any], texts: pl.Series) -> pl.Series:
    """A workbook's cells in their own type if they share one, and otherwise as these texts."""
    kinds = set(map(type, values)) - {type(None)}
    if kinds <= {int, float}:
        return as_series(np.array(values, float))
    if kinds == {datetime.date, datetime.datetime}:  # midnight comes as a date
        return texts.str.replace("^(.{10})$", "$1 00:00:00").str.to_datetime(
            "%F %T%.f", time_unit="us"
        )
    return pl.Series(values) if len(kinds) == 1 else texts
