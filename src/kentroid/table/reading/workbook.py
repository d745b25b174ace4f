"""One sheet of an xlsx, xls or ods workbook."""

import datetime
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import IO, Any

import numpy as np
import polars as pl
import python_calamine as calamine

from ... import wording
from ..table import Block, as_series
from .layout import HEAD_ROWS, find_layout
from .options import MAX_WORKBOOK_BYTES, MAX_WORKBOOK_CELLS, Reading

_NUMBERS = {int, float}


class SheetSource:
    """Implements `Source`."""

    def __init__(self, open_binary: Callable[[], IO[bytes]], options: Reading) -> None:
        with open_binary() as file, _reporting():
            _require_small(file)
            book = calamine.CalamineWorkbook.from_filelike(file)
            sheet = _choose_sheet(book, options.sheet)
            self._rows = sheet.to_python(preserve_errors=True)
        self.name, self._top = sheet.name, (sheet.start or (0, 0))[0]
        head = [list(map(_spelled, row)) for row in self._rows[: HEAD_ROWS + (options.header or 0)]]
        layout = find_layout([[]] * self._top + head, options)
        self.header, self._skipped = layout.header, max(layout.skipped, self._top)
        self.decisions = [f"Read sheet {wording.quoted(self.name)} (--sheet).", *layout.decisions]

    def blocks(self) -> Iterator[Block]:
        rows: list[Any] = self._rows[self._skipped - self._top :]
        columns, known = {}, {}
        for at, cells in enumerate(zip(*rows, strict=True)):
            are_numbers = set(map(type, cells)) <= _NUMBERS
            own = cells if are_numbers else [c if type(c) in _NUMBERS else np.nan for c in cells]
            numbers = np.fromiter(own, float, len(cells))
            if are_numbers or np.isnan(numbers).sum() == cells.count(""):
                columns[str(at)] = as_series(numbers)
            else:
                columns[str(at)] = pl.Series(
                    [_spelled(cell) or None for cell in cells], dtype=pl.String
                )
                known[at] = numbers
        numbered = np.arange(len(rows)) + self._skipped + 1
        yield Block(pl.DataFrame(columns), numbered, known=known, originals=rows)


def _spelled(cell: Any) -> str:
    if isinstance(cell, calamine.CellError):
        return cell.value
    if isinstance(cell, datetime.date):
        return cell.isoformat().replace("T", " ")
    return str(cell).removesuffix(".0") if isinstance(cell, float) else str(cell)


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


class _Refusal(ValueError):
    pass


def _require_small(file: IO[bytes]) -> None:
    size = file.seek(0, 2)
    if zipfile.is_zipfile(file):
        size = sum(member.file_size for member in zipfile.ZipFile(file).infolist())
    if size > MAX_WORKBOOK_BYTES:
        raise _Refusal(
            f"The workbook unpacks to {size:,} bytes, and the limit is {MAX_WORKBOOK_BYTES:,}. "
            "Save the sheet as CSV."
        )
    file.seek(0)


def _load(book: calamine.CalamineWorkbook, name: str) -> calamine.CalamineSheet:
    sheet = book.get_sheet_by_name(name, load_merged_cells=False)
    if sheet.height * sheet.width > MAX_WORKBOOK_CELLS:
        raise _Refusal(
            f"Sheet {wording.quoted(name)} spans {sheet.height:,} rows and {sheet.width:,} "
            f"columns, and the limit is {MAX_WORKBOOK_CELLS:,} cells. Clear any stray cell, or "
            "save it as CSV."
        )
    return sheet


def _choose_sheet(
    book: calamine.CalamineWorkbook, wanted: str | int | None
) -> calamine.CalamineSheet:
    every = [each for each in book.sheets_metadata if each.typ == calamine.SheetTypeEnum.WorkSheet]
    names = [each.name for each in every]
    if wanted is not None:
        keys = {str(at + 1): name for at, name in enumerate(names)}
        keys |= {wording.folded(name): name for name in names}
        if wording.folded(str(wanted)) not in keys:
            raise _Refusal(
                f"--sheet: there is no {wanted!r}. There are {wording.names(names, 30)}."
            )
        return _load(book, keys[wording.folded(str(wanted))])
    shown = [each.name for each in every if each.visible == calamine.SheetVisibleEnum.Visible]
    filled = [sheet for sheet in (_load(book, name) for name in shown) if sheet.height]
    with_data = [sheet for sheet in filled if _holds_data(sheet)] or filled
    if not with_data:
        raise _Refusal("The workbook has no data.")
    if len(with_data) > 1:
        listed = wording.names((sheet.name for sheet in with_data), 30)
        raise _Refusal(f"Several sheets hold data: {listed}. Choose one with --sheet.")
    return with_data[0]


def _holds_data(sheet: calamine.CalamineSheet) -> bool:
    """Notes have few numbers in any one column."""
    columns = zip(*sheet.to_python(nrows=HEAD_ROWS), strict=True)
    return any(sum(_spelled(cell)[-1:].isdigit() for cell in cells) >= 3 for cells in columns)
