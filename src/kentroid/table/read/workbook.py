"""One sheet of an xlsx, xls or ods workbook."""

import datetime
import io
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any

import numpy as np
import polars as pl
import python_calamine as calamine

from kentroid._utils import wording
from kentroid.table.table import Block, Source, as_series

from .content import Content
from .layout import HEAD_ROWS, find_layout
from .options import MAX_WORKBOOK_BYTES, MAX_WORKBOOK_CELLS, OWN_SHEETS, Reading
from .outline import Outline, is_ods, ods_outlines, outline_of

_NUMBERS = {int, float}
# A span this large that is this empty comes from a stray cell, and would take gigabytes.
_LARGE_SPAN, _EMPTY_CELLS_PER_FILLED = 8_000_000, 100


class SheetSource(Source):
    is_typed = False

    def __init__(self, content: Content, options: Reading) -> None:
        with content.open() as file, _reporting():
            book = _Book(file)
            sheet = book.load(book.choose_sheet(options.sheet))
            rows, outline = sheet.to_python(preserve_errors=True), book.outline(sheet.name)
        top, left = sheet.start or (0, 0)
        head = [list(map(_spelled, row)) for row in rows[: HEAD_ROWS + (options.header or 0)]]
        layout = find_layout([[]] * top + head, options)
        first = max(layout.skipped, top)
        self.header, self._block = layout.header, _as_block(rows[first - top :], first)
        self.decisions = [
            f"Read sheet {wording.quoted(sheet.name)} (--sheet).",
            *layout.decisions,
            *self._on_hidden(outline, left),
        ]

    def blocks(self) -> Iterator[Block]:
        yield self._block

    def _on_hidden(self, outline: Outline, left: int) -> Iterator[str]:
        """`left` is the sheet's column at which the table starts."""
        numbers, width = self._block.rows, self._block.cells.width
        rows = numbers[_are_in(outline.hidden_rows, numbers - 1)]
        if len(rows):
            yield f"Read {wording.count(len(rows), 'hidden row')} too: {wording.row_numbers(rows)}."
        names = [*(self.header or []), *[""] * width]
        columns = np.flatnonzero(_are_in(outline.hidden_columns, left + np.arange(width)))
        if listed := wording.names(names[at] or f"column_{at + 1}" for at in columns):
            yield f"Read {wording.count(len(columns), 'hidden column')} too: {listed} (--ignore)."


def _are_in(ranges: list[range], positions: np.ndarray) -> np.ndarray:
    is_in = np.zeros(positions.max(initial=0) + 1, bool)
    for each in ranges:
        is_in[each.start : each.stop] = True
    return is_in[positions]


def _as_block(rows: list[list[Any]], first: int) -> Block:
    columns, known, values = {}, {}, {}
    for at, cells in enumerate(zip(*rows, strict=True)):
        are_numbers = set(map(type, cells)) <= _NUMBERS
        own = cells if are_numbers else [c if type(c) in _NUMBERS else np.nan for c in cells]
        numbers = np.fromiter(own, float, len(cells))
        if are_numbers or np.isnan(numbers).sum() == cells.count(""):
            columns[str(at)] = as_series(numbers)
        else:
            plain = [
                c.value if type(c) is calamine.CellError else None if c == "" else c for c in cells
            ]
            columns[str(at)] = pl.Series(
                [None if c is None else _spelled(c) for c in plain], dtype=pl.String
            )
            known[at], values[at] = numbers, np.fromiter(plain, object, len(plain))
    return Block(pl.DataFrame(columns), np.arange(len(rows)) + first + 1, {}, known, values)


def _spelled(cell: Any) -> str:
    if isinstance(cell, calamine.CellError):
        return cell.value
    if isinstance(cell, datetime.date):
        return cell.isoformat().replace("T", " ")
    return str(cell).removesuffix(".0") if isinstance(cell, float) else str(cell)


class _Refusal(ValueError):
    """One of ours, which is not to be reported as damage."""


@contextmanager
def _reporting() -> Iterator[None]:
    try:
        yield
    except calamine.PasswordError:
        raise ValueError("The workbook has a password. Save a copy without one.") from None
    except KeyboardInterrupt, _Refusal:
        raise
    except BaseException as error:  # the library's panics are no Exception
        raise ValueError(
            f"The input is a damaged workbook, or another kind of file: {error}"
        ) from None


class _Book:
    """Loads a sheet only once its outline has shown that it fits, and keeps only the last."""

    def __init__(self, file: IO[bytes]) -> None:
        _require_small(file)
        self._file, self._outlines = file, ods_outlines(file) if is_ods(file) else {}
        for name, outline in self._outlines.items():
            _require_compact(name, outline)
        file.seek(0)
        self._book = calamine.CalamineWorkbook.from_filelike(file)
        self._last: calamine.CalamineSheet | None = None

    def outline(self, name: str) -> Outline:
        if name not in self._outlines:
            self._outlines[name] = outline_of(self._file, name)
        return self._outlines[name]

    def load(self, name: str) -> calamine.CalamineSheet:
        if self._last is None or self._last.name != name:
            _require_compact(name, self.outline(name))
            self._last = None
            self._last = self._book.get_sheet_by_name(name, load_merged_cells=False)
        return self._last

    def choose_sheet(self, wanted: str | int | None) -> str:
        sheets = [
            s for s in self._book.sheets_metadata if s.typ == calamine.SheetTypeEnum.WorkSheet
        ]
        names = [each.name for each in sheets]
        if wanted is not None:
            keys = {str(at + 1): name for at, name in enumerate(names)}
            keys |= {wording.folded(name): name for name in names}
            if wording.folded(str(wanted)) not in keys:
                raise _Refusal(
                    f"--sheet: there is no {wanted!r}. There are {wording.names(names, 30)}."
                )
            return keys[wording.folded(str(wanted))]
        if names == list(OWN_SHEETS):
            return names[0]
        shown = [each.name for each in sheets if each.visible == calamine.SheetVisibleEnum.Visible]
        filled = {name: _holds_data(self.load(name)) for name in shown if self.load(name).height}
        with_data = [name for name in filled if filled[name]] or list(filled)
        if not with_data:
            raise _Refusal("The workbook has no data.")
        if len(with_data) > 1:
            listed = wording.names(with_data, 30)
            raise _Refusal(f"Several sheets hold data: {listed}. Choose one with --sheet.")
        return with_data[0]


def _require_small(file: IO[bytes]) -> None:
    size = file.seek(0, io.SEEK_END)
    if zipfile.is_zipfile(file):
        size = sum(member.file_size for member in zipfile.ZipFile(file).infolist())
    if size > MAX_WORKBOOK_BYTES:
        raise _Refusal(
            f"The workbook unpacks to {size:,} bytes, and the limit is {MAX_WORKBOOK_BYTES:,}. "
            "Save the sheet as CSV."
        )


def _require_compact(name: str, outline: Outline) -> None:
    reach = f"Sheet {wording.quoted(name)} reaches to cell {wording.listing(outline.far_cells)}"
    if outline.span > max(_LARGE_SPAN, _EMPTY_CELLS_PER_FILLED * outline.n_cells):
        raise _Refusal(f"{reach}, far beyond its data. Clear what has strayed there.")
    if outline.span > MAX_WORKBOOK_CELLS:
        raise _Refusal(f"{reach}, and the limit is {MAX_WORKBOOK_CELLS:,} cells. Save it as CSV.")


def _holds_data(sheet: calamine.CalamineSheet) -> bool:
    """Notes have few numbers in any one column."""
    columns = zip(*sheet.to_python(nrows=HEAD_ROWS), strict=True)
    return any(sum(_spelled(cell)[-1:].isdigit() for cell in cells) >= 3 for cells in columns)
