"""A table as one sheet of values, in which text stays text."""

import datetime
import io
import re
import tempfile
from collections.abc import Iterator
from typing import IO, Any

import polars as pl

from ... import wording
from ..table import Column, Table
from .added import Added, header_of, with_added
from .typed import as_numbers

_SHEET_ROWS, _SHEET_COLUMNS, _SHEET_CHARACTERS = 1_048_576, 16_384, 32_767


def write_workbook(file: IO[bytes], table: Table, added: Added) -> None:
    from xlsxwriter.exceptions import FileCreateError

    packed = io.BytesIO()  # after a failure, XlsxWriter goes on writing to what it was given
    try:
        with tempfile.TemporaryDirectory() as folder:  # or a failure would leave rows lying about
            _fill(packed, folder, table, added)
    except FileCreateError as error:  # from its temporary files
        raise error.args[0] from None
    file.write(packed.getbuffer())


def _fill(file: IO[bytes], folder: str, table: Table, added: Added) -> None:
    import xlsxwriter

    header = header_of(table, added)
    if len(table) >= _SHEET_ROWS or len(header) > _SHEET_COLUMNS:
        raise ValueError(
            f"A sheet holds {_SHEET_ROWS:,} rows and {_SHEET_COLUMNS:,} columns, too few for this "
            "table. Write .csv or .parquet."
        )
    options = {"constant_memory": True, "remove_timezone": True, "tmpdir": folder}
    book = xlsxwriter.Workbook(file, options)  # `with` would pack it even after Ctrl-C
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
    book.close()


def _workbook_rows(table: Table, added: Added) -> Iterator[tuple[Any, ...]]:
    for block, own in with_added(table, added):
        if block.originals is not None:
            columns = list(zip(*block.originals, strict=True))
        else:
            columns = [
                _workbook_cells(table, *pair)
                for pair in zip(table.columns, block.cells, strict=True)
            ]
        yield from zip(*columns, *(each.to_list() for each in own), strict=True)


def _workbook_cells(table: Table, column: Column, cells: pl.Series) -> Any:
    numbers = as_numbers(table, column, cells)
    if numbers is None:
        return (cells.cast(pl.Float64) if cells.dtype.is_decimal() else cells).to_list()
    return [
        text if number != number else number
        for number, text in zip(numbers.tolist(), cells, strict=True)
    ]
