"""Writes the input back, row for row, with columns added."""

import codecs
import datetime
import io
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO, Any

import numpy as np
import polars as pl
from polars.io.plugins import register_io_source

from .. import wording
from ..files import TABLE_SUFFIXES, PathLike, replacing, require_suffix, require_writable
from .reading.assembly import as_strings
from .reading.spelling import Spelling
from .reading.text import LINE, TextSource
from .reading.typed import FrameSource
from .table import Block, Column, Table, as_series

_FORMULA = r"^(?:[\t\r]|\s*[=@]|\s*[-+].)"
_PLAIN_NUMBER = r"^[-+]?[0-9.,]+(?:[eE][-+]?[0-9]+)?$"
_SPELLED_OUT = r"^\s*(?:[-+]?0[0-9]|\+|-?[0-9]{16,}\s*$)"  # a number would lose what it shows
Added = Callable[[slice], list[pl.Series]]  # the new columns, for a span of the rows

_SHEET_ROWS, _SHEET_COLUMNS, _SHEET_CHARACTERS = 1_048_576, 16_384, 32_767


def write_table(path: PathLike, table: Table, added: Added) -> None:
    require_suffix(path, TABLE_SUFFIXES)
    require_writable(path, [table.origin])
    suffix = Path(path).suffix.lower()
    with replacing(path) as file:
        if suffix == ".xlsx":
            _write_workbook(file, table, added)
        elif suffix == ".parquet":
            _write_parquet(file, table, added)
        else:
            _write_text(file, table, added, suffix)


def as_frame(table: Table, added: Added) -> Any:
    given = table.source.given if isinstance(table.source, FrameSource) else None
    if given is None:
        return typed_frame(table, added)
    new = _with_free_names(table, added(slice(None)))
    if isinstance(given, pl.DataFrame):
        return given.hstack(new)
    import pandas as pd

    labels = pd.array(new[0].to_numpy(), "Int32") if new[0].has_nulls() else new[0].to_numpy()
    return given.assign(**{each.name: each.to_numpy() for each in new} | {new[0].name: labels})


def _with_free_names(table: Table, added: list[pl.Series]) -> list[pl.Series]:
    def free(name: str) -> str:
        tries = (f"{name}_{number}" if number > 1 else name for number in range(1, 10**6))
        return next(each for each in tries if not table.find(each))

    return [each.alias(free(each.name)) for each in added]


def _header(table: Table, added: Added) -> list[str]:
    return [
        *(table.source.header or (each.name for each in table.columns)),
        *(s.name for s in _with_free_names(table, added(slice(0)))),
    ]


def _with_added(
    table: Table, added: Added, **options: bool
) -> Iterator[tuple[Block, list[pl.Series]]]:
    done = 0
    for block in table.blocks(**options):
        yield block, added(slice(done, done + len(block.rows)))
        done += len(block.rows)


def _write_text(file: IO[bytes], table: Table, added: Added, suffix: str) -> None:
    source = table.source if isinstance(table.source, TextSource) else None
    mark, end, quoting, options = "\t" if suffix in (".tsv", ".tab") else ",", "\n", "necessary", {}
    if source:
        end, quoting = source.line_end, "always" if source.quotes_all else quoting
        is_converted = suffix in (".csv", ".tsv") and source.suffix not in (suffix, "")
        if not is_converted or (suffix == ".csv" and source.separator == ";"):
            mark = source.separator
        options = {"as_lines": mark == source.separator}
    name, start = source.writing_encoding() if source else ("utf-8", b"")
    encoding = codecs.lookup(name)
    file.write(start)
    encoder = encoding.incrementalencoder()

    def write(columns: list[pl.Series], quoting: Any) -> None:
        frame, out = pl.DataFrame({str(at): each for at, each in enumerate(columns)}), io.BytesIO()
        frame.write_csv(
            out, include_header=False, separator=mark, line_terminator=end, quote_style=quoting
        )
        file.write(
            out.getbuffer() if encoding.name == "utf-8" else encoder.encode(out.getvalue().decode())
        )

    def safe(cells: pl.Series) -> pl.Series:
        return cells if source or cells.dtype.is_numeric() else _defused(as_strings(cells))

    header = [safe(pl.Series([each or None], dtype=pl.String)) for each in _header(table, added)]
    write(header, "always" if source and source.quotes_header else quoting)
    has_comma = source and table.decimal == "," and mark != ","

    def spelled(values: pl.Series) -> pl.Series:
        if not values.dtype.is_float():
            return values
        values = values.round_sig_figs(7)
        return values.cast(pl.String).str.replace(".", ",", literal=True) if has_comma else values

    for block, own in _with_added(table, added, **options):
        is_lines = block.cells.columns == [LINE]
        write([*map(safe, block.cells), *map(spelled, own)], "never" if is_lines else quoting)


def _defused(texts: pl.Series) -> pl.Series:
    """A spreadsheet takes a cell that starts with an apostrophe as text."""
    is_formula = texts.str.contains(_FORMULA) & ~texts.str.contains(_PLAIN_NUMBER)
    return ("'" + texts).zip_with(is_formula.fill_null(False), texts)


def _as_numbers(table: Table, column: Column, cells: pl.Series) -> np.ndarray | None:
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
        numbers = None if len(column.strays) else _as_numbers(table, column, cells)
        columns.append((cells if numbers is None else as_series(numbers)).alias(column.name))
    return pl.DataFrame([*columns, *_with_free_names(table, added(slice(None)))])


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
        for block, own in _with_added(table, added):
            yield pl.DataFrame(
                [*map(typed, table.columns, block.cells), *_with_free_names(table, own)]
            )

    schema = next(frames()).schema
    register_io_source(frames, schema=schema).sink_parquet(file)


def _write_workbook(file: IO[bytes], table: Table, added: Added) -> None:
    import xlsxwriter

    header = _header(table, added)
    if len(table) >= _SHEET_ROWS or len(header) > _SHEET_COLUMNS:
        raise ValueError(
            f"A sheet holds {_SHEET_ROWS:,} rows and {_SHEET_COLUMNS:,} columns, too few for this "
            "table. Write .csv or .parquet."
        )
    with xlsxwriter.Workbook(file, {"constant_memory": True, "remove_timezone": True}) as book:
        sheet, bold = book.add_worksheet(), book.add_format({"bold": True})
        formats = {
            kind: book.add_format({"num_format": pattern})
            for kind, pattern in {
                datetime.date: "yyyy-mm-dd",
                datetime.datetime: "yyyy-mm-dd hh:mm:ss",
                datetime.time: "hh:mm:ss",
                datetime.timedelta: "[h]:mm:ss",
            }.items()
        }

        def write_text(row: int, at: int, text: str, style: Any = None) -> None:
            if len(text) > _SHEET_CHARACTERS:
                raise ValueError(
                    f"Column {wording.quoted(header[at])} has a cell of {len(text):,} characters, "
                    f"and a workbook's limit is {_SHEET_CHARACTERS:,}. Write .csv or .parquet."
                )
            # XlsxWriter would take text of this form for its own markup.
            if re.fullmatch(r"<r>.*</r>", text, re.DOTALL):
                sheet.write_rich_string(row, at, text[0], text[1], text[2:])
            elif text:
                sheet.write_string(row, at, text, style)

        sheet.freeze_panes(1, 0)
        for at, name in enumerate(header):
            sheet.set_column(at, at, min(max(len(name) + 2, 11), 40))
            write_text(0, at, name, bold)
        for row, cells in enumerate(_workbook_rows(table, added), 1):
            for at, cell in enumerate(cells):
                if isinstance(cell, bool):
                    sheet.write_boolean(row, at, cell)
                elif (isinstance(cell, float) and cell - cell == 0) or (
                    isinstance(cell, int) and abs(cell) < 1e15
                ):
                    sheet.write_number(row, at, cell)
                elif type(cell) in formats and getattr(cell, "year", 1900) >= 1900:
                    sheet.write_datetime(row, at, cell, formats[type(cell)])
                elif cell is not None and cell == cell:
                    write_text(row, at, str(getattr(cell, "value", cell)))


def _workbook_rows(table: Table, added: Added) -> Iterator[tuple[Any, ...]]:
    for block, own in _with_added(table, added):
        if block.originals is not None:
            columns = list(zip(*block.originals, strict=True))
        else:
            columns = [
                _workbook_cells(table, *pair)
                for pair in zip(table.columns, block.cells, strict=True)
            ]
        yield from zip(*columns, *(each.to_list() for each in own), strict=True)


def _workbook_cells(table: Table, column: Column, cells: pl.Series) -> Any:
    numbers = _as_numbers(table, column, cells)
    if numbers is None:
        return (cells.cast(pl.Float64) if cells.dtype.is_decimal() else cells).to_list()
    return [
        text if number != number else number
        for number, text in zip(numbers.tolist(), cells, strict=True)
    ]
