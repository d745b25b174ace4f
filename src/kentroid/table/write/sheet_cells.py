"""Columns as the cells of a sheet, in SpreadsheetML. What a cell cannot hold exactly is text.

Each function gives what follows a cell's address, or null for an empty cell.
"""

import datetime
from decimal import Decimal
from typing import Any

import numpy as np
import polars as pl

from kentroid.table.table import Block, Column, Table, as_strings

from .frames import as_numbers

_DIGITS = 15  # that a spreadsheet shows of a number

_DAY = datetime.timedelta(1)

TIME_FORMATS = {
    datetime.date: "yyyy-mm-dd",
    datetime.datetime: "yyyy-mm-dd hh:mm:ss",
    datetime.time: "hh:mm:ss",
    datetime.timedelta: "[h]:mm:ss",
}


_ESCAPES = {"&": "&amp;", "<": "&lt;", ">": "&gt;"} | {
    chr(code): f"_x{code:04X}_" for code in (*range(9), *range(11, 32), 0xFFFE, 0xFFFF)
}

type Styles = dict[type, str]  # the sheet's numbers for the formats of each kind of value


def cells_of_column(table: Table, column: Column, block: Block, styles: Styles) -> pl.Series:
    if column.position in block.values:
        return _one_by_one(
            block.values[column.position].tolist(), block.cells[:, column.position], styles
        )
    cells = block.cells[:, column.position]
    if (numbers := as_numbers(table, column, cells, with_strays=True)) is not None:
        found = cells_of(pl.Series(numbers), styles)
        return found.fill_null(_texts(cells)) if found.has_nulls() else found
    return cells_of(cells, styles)


def cells_of(values: pl.Series, styles: Styles, style: str = "") -> pl.Series:
    dtype = values.dtype
    if dtype.is_float() or dtype.is_integer():
        numbers = values.cast(pl.Float64).fill_nan(None)
        fits = numbers.is_finite() if dtype.is_float() else numbers.abs() < 10**_DIGITS
        digits = (numbers if dtype.is_float() else values).cast(pl.String).str.strip_suffix(".0")
        found = f"{style}><v>" + digits + "</v></c>"
        return found if fits.all() else found.zip_with(fits.fill_null(True), _texts(digits))
    if dtype == pl.Boolean:
        return ' t="b"><v>' + values.cast(pl.UInt8).cast(pl.String) + "</v></c>"
    if not (dtype.is_temporal() or dtype.is_decimal() or dtype == pl.Object):
        return _texts(as_strings(values))
    plain, texts = values.to_list(), as_strings(values)
    if dtype in (pl.Datetime("ns"), pl.Duration("ns"), pl.Time):  # which Python would round
        is_finer = values.to_physical() % 1000 != 0
        plain = [
            text if finer else own for own, text, finer in zip(plain, texts, is_finer, strict=True)
        ]
    return _one_by_one(plain, texts, styles)


def _texts(texts: pl.Series) -> pl.Series:
    """Inline strings, which no spreadsheet takes for a formula."""
    escaped = texts.replace("", None).str.replace_all("_(x[0-9A-Fa-f]{4}_)", "_x005F_${1}")
    start = ' t="inlineStr"><is><t xml:space="preserve">'
    return start + escaped.str.replace_many(_ESCAPES) + "</t></is></c>"


def _one_by_one(values: list[Any], texts: pl.Series, styles: Styles) -> pl.Series:
    """For values of several types. `texts` are for those that a cell cannot hold."""

    def cell(value: Any) -> str | None:
        value = value.item() if isinstance(value, np.number | np.bool) else value
        if isinstance(value, bool):
            return f' t="b"><v>{value:d}</v></c>'
        if isinstance(value, float):
            return f"><v>{repr(value).removesuffix('.0')}</v></c>" if value - value == 0 else None
        if isinstance(value, int | Decimal) and _has_few_digits(value):
            return f"><v>{value}</v></c>"
        if type(value) in TIME_FORMATS and (days := _as_days(value)) is not None:
            return f"{styles[type(value)]}><v>{days!r}</v></c>"
        return None

    return pl.Series(list(map(cell, values)), dtype=pl.String).fill_null(_texts(texts))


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
