"""A table as one sheet of values. What a cell cannot hold exactly is written as text."""

import datetime
import io
import re
import tempfile
from collections.abc import Iterator
from decimal import Decimal
from pathlib import Path
from typing import IO, Any

import numpy as np
import polars as pl
import xlsxwriter
from xlsxwriter.exceptions import FileCreateError

from kentroid._utils import wording
from kentroid.table.table import Block, Column, Table, as_strings

from .added import Added, header_of, with_added
from .frames import as_numbers

_SHEET_ROWS, _SHEET_COLUMNS, _SHEET_CHARACTERS = 1_048_576, 16_384, 32_767  # the limits of Excel
_DIGITS = 15  # that a spreadsheet shows of a number
_DAY = datetime.timedelta(1)
_TIME_FORMATS = {
    datetime.date: "yyyy-mm-dd",
    datetime.datetime: "yyyy-mm-dd hh:mm:ss",
    datetime.time: "hh:mm:ss",
    datetime.timedelta: "[h]:mm:ss",
}


class _AllDigits(float):
    """XlsxWriter would round a number to 16 digits, where a float can need 17."""

    def __format__(self, _: str) -> str:
        return float.__repr__(self).removesuffix(".0")


def write_workbook(file: IO[bytes], table: Table, added: Added, folder: Path) -> None:
    """The rows wait in a hidden folder within `folder`, where their owner expects them."""
    packed = io.BytesIO()  # after a failure, XlsxWriter goes on writing to what it was given
    try:
        with tempfile.TemporaryDirectory(".partial", ".", folder) as waiting:
            _fill(packed, waiting, table, added)
    except FileCreateError as error:  # from its temporary files
        raise error.args[0] from None
    file.write(packed.getbuffer())


def _fill(file: IO[bytes], folder: str, table: Table, added: Added) -> None:
    header = header_of(table, added)
    if len(table) >= _SHEET_ROWS or len(header) > _SHEET_COLUMNS:
        raise ValueError(
            f"A sheet holds {_SHEET_ROWS:,} rows and {_SHEET_COLUMNS:,} columns, too few for this "
            "table. Write .csv or .parquet."
        )
    options = {"constant_memory": True, "use_zip64": True, "tmpdir": folder}
    book = xlsxwriter.Workbook(file, options)  # `with` would pack it even after Ctrl-C
    sheet, bold = book.add_worksheet(), book.add_format({"bold": True})
    formats = {kind: book.add_format({"num_format": each}) for kind, each in _TIME_FORMATS.items()}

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
    for row, cells in enumerate(_rows(table, added), 1):
        for at, cell in enumerate(cells):
            if isinstance(cell, float) and cell - cell == 0:
                sheet.write_number(row, at, _AllDigits(cell))
            elif isinstance(cell, bool):
                sheet.write_boolean(row, at, cell)
            elif isinstance(cell, int | Decimal) and _has_few_digits(cell):
                sheet.write_number(row, at, cell)
            elif type(cell) in formats and (days := _as_days(cell)) is not None:
                sheet.write_number(row, at, _AllDigits(days), formats[type(cell)])
            elif cell is not None and not (isinstance(cell, float) and cell != cell):
                write_text(row, at, str(cell))
    book.close()


def _has_few_digits(number: int | Decimal) -> bool:
    if isinstance(number, int):
        return abs(number) < 10**_DIGITS
    return number.is_finite() and Decimal(f"{number:.{_DIGITS}g}") == number


def _as_days(value: Any) -> float | None:
    """As a spreadsheet counts time. It has no zones, no microseconds and no year before 1900."""
    if isinstance(value, datetime.timedelta):
        return None if value.microseconds % 1000 or value.days < 0 else value / _DAY
    if getattr(value, "tzinfo", None) or getattr(value, "microsecond", 0) % 1000:
        return None
    if isinstance(value, datetime.time):
        return (datetime.datetime.combine(datetime.date.min, value) - datetime.datetime.min) / _DAY
    days = float((value - type(value)(1899, 12, 31)) / _DAY)
    return None if days < 1 else days + (days >= 60)  # spreadsheets have a 29 February 1900


def _rows(table: Table, added: Added) -> Iterator[tuple[Any, ...]]:
    for block, own in with_added(table, added):
        columns = [_cells(table, column, block) for column in table.columns]
        yield from zip(*columns, *(each.to_list() for each in own), strict=True)


def _cells(table: Table, column: Column, block: Block) -> list[Any]:
    if column.position in block.values:
        values = block.values[column.position]
        return [each.item() if isinstance(each, np.number | np.bool) else each for each in values]
    cells = block.cells[:, column.position]
    if (numbers := as_numbers(table, column, cells, with_strays=True)) is not None:
        return [text if n != n else n for n, text in zip(numbers.tolist(), cells, strict=True)]
    if cells.dtype in (pl.Datetime("ns"), pl.Duration("ns"), pl.Time) or getattr(
        cells.dtype, "time_zone", None
    ):
        # Python's own types would drop the nanoseconds.
        is_finer = (cells.to_physical() % 1000 != 0) | bool(getattr(cells.dtype, "time_zone", None))
        texts = as_strings(cells)
        return [t if finer else c for c, t, finer in zip(cells, texts, is_finer, strict=True)]
    return cells.to_list()
