"""A table as a workbook.

XlsxWriter makes all of it but the table's own rows, on which it would spend ten microseconds a
cell. Those are put into its sheet a column at a time.
"""

import io
import re
import zipfile
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import IO, Any

import polars as pl
import xlsxwriter
from xlsxwriter.utility import xl_col_to_name

from kentroid._utils import wording
from kentroid.table.read.options import OWN_SHEETS
from kentroid.table.table import Block, Table, as_strings

from .added import Added, MoreSheets, header_of, with_added
from .sheet_cells import TIME_FORMATS, cells_of, cells_of_column

_SHEET_ROWS, _SHEET_COLUMNS, _SHEET_CHARACTERS = 1_048_576, 16_384, 32_767  # the limits of Excel

HEADING = {"bold": True, "bg_color": "#EEF1F5", "bottom": 1, "valign": "top"}

_MEASURED_ROWS = 300  # that decide how wide the columns are


def write_string(sheet: Any, row: int, column: int, text: str, style: Any = None) -> None:
    """As text, whatever it looks like. XlsxWriter would take one form for its own markup."""
    if text.startswith("<r>") and text.endswith("</r>"):
        sheet.write_rich_string(row, column, text[0], text[1], text[2:], *filter(None, [style]))
    elif text:
        sheet.write_string(row, column, text, style)


_ROWS_PART = "xl/worksheets/sheet1.xml"
_CELL_BYTES = 80  # of XML around a value, at most
_BLOCK_CELLS = 1 << 20  # whose XML is held at once


def write_workbook(
    file: IO[bytes], table: Table, added: Added, more_sheets: MoreSheets | None
) -> None:
    header = header_of(table, added)
    if len(table) >= _SHEET_ROWS or len(header) > _SHEET_COLUMNS:
        raise ValueError(
            f"A sheet holds {_SHEET_ROWS:,} rows and {_SHEET_COLUMNS:,} columns, too few for this "
            "table. Write .csv or .parquet."
        )
    blocks = with_added(table, added)
    first = next(each for each in blocks if len(each[0].rows))
    # Older programs refuse ZIP64, so it is used only where the sheet may come near the limit.
    row_bytes = _CELL_BYTES * len(header) + 5 * first[0].cells.estimated_size() / max(
        len(first[0].rows), 1
    )
    is_huge = 2 * len(table) * row_bytes > zipfile.ZIP64_LIMIT
    with (
        zipfile.ZipFile(_without_rows(header, len(table), *first, more_sheets)) as empty,
        zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as book,
    ):
        for name in empty.namelist():
            if name != _ROWS_PART:
                book.writestr(name, empty.read(name))
        before, _, rest = empty.read(_ROWS_PART).decode().rpartition("<row ")
        specimens, _, after = rest.partition("</row>")
        styles = dict(zip([*TIME_FORMATS, float], re.findall(r' s="\d+"', specimens), strict=True))
        with book.open(_ROWS_PART, "w", force_zip64=is_huge) as sheet:
            sheet.write(before.encode())
            done = 1
            for block, own in chain([first], blocks):
                _require_short(header, block)
                columns = [cells_of_column(table, each, block, styles) for each in table.columns]
                columns += [
                    cells_of(each, styles, styles[float] * each.dtype.is_float()) for each in own
                ]
                sheet.writelines(_rows_of(columns, done))
                done += len(block.rows)
            sheet.write(after.encode())


def _without_rows(
    header: list[str],
    n_rows: int,
    first: Block,
    own: list[pl.Series],
    more_sheets: MoreSheets | None,
) -> IO[bytes]:
    """With a last row of empty cells, one in each format that the rows will need."""
    _require_short_texts(header, [len(name) for name in header])
    book = xlsxwriter.Workbook(packed := io.BytesIO(), {"in_memory": True, "use_zip64": True})
    sheet, heading = book.add_worksheet(OWN_SHEETS[0]), book.add_format(HEADING)
    sheet.freeze_panes(1, 0)
    sheet.autofilter(0, 0, n_rows, len(header) - 1)
    for at, (name, cells) in enumerate(zip(header, [*first.cells, *own], strict=True)):
        lengths = as_strings(cells.head(_MEASURED_ROWS)).str.len_chars().fill_null(0).to_list()
        longest = min(max(lengths, default=0), 11 if cells.dtype.is_float() else 60)
        sheet.set_column(
            at, at, max(min(len(name), 30) + 4, longest + 2)
        )  # 4 for the filter's arrow
        write_string(sheet, 0, at, name, heading)
    for at, number_format in enumerate([*TIME_FORMATS.values(), "0.000"]):
        sheet.write_blank(n_rows, at, None, book.add_format({"num_format": number_format}))
    if more_sheets:
        more_sheets(book)
    book.close()
    return packed


def _rows_of(columns: list[pl.Series], n_above: int) -> Iterator[bytes]:
    frame = pl.DataFrame({xl_col_to_name(at): each for at, each in enumerate(columns)})
    number = pl.col("#").cast(pl.String)
    cells = (
        pl.concat_str(pl.lit(f'<c r="{name}'), number, pl.lit('"'), name) for name in frame.columns
    )
    row = pl.concat_str(
        pl.lit('<row r="'), number, pl.lit('">'), *cells, pl.lit("</row>"), ignore_nulls=True
    )
    for part in frame.with_row_index("#", n_above + 1).iter_slices(
        _BLOCK_CELLS // len(columns) + 1
    ):
        yield part.select(row.str.join()).item().encode()


def _require_short(header: list[str], block: Block) -> None:
    texts = (
        each if each.dtype.is_numeric() or each.dtype.is_temporal() else as_strings(each)
        for each in block.cells
    )
    lengths = (each.str.len_chars().max() if each.dtype == pl.String else 0 for each in texts)
    _require_short_texts(header, lengths)


def _require_short_texts(header: list[str], lengths: Iterable[Any]) -> None:
    for name, length in zip(header, lengths, strict=False):
        if length and length > _SHEET_CHARACTERS:
            raise ValueError(
                f"Column {wording.quoted(name)} has a cell of {length:,} characters, "
                f"and a workbook's limit is {_SHEET_CHARACTERS:,}. Write .csv or .parquet."
            )
