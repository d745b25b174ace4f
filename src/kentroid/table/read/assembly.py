"""From a source's blocks of cells to a `Table`."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import count, islice

import numpy as np
import polars as pl

from kentroid._utils import wording
from kentroid._utils.threads import count_threads, for_each
from kentroid.table.table import Block, Column, Source, Table, as_strings, unique_names

from .margins import Margins
from .options import Reading
from .spelling import Marks, Spelling

_SAMPLE_CELLS, _SAMPLE_ROWS = 100_000, 2000  # that show whether a column holds numbers
_FEW_COLUMNS = 32  # are each examined whole, and so lie by column. More are clustered as they lie
_THREADED_ROWS = 5000  # fewer are parsed before a thread would wake


@dataclass
class _Growing:
    """A column, block by block."""

    name: str
    spelling: Spelling | None  # None for text
    texts: list[pl.Series] = field(default_factory=list)
    strays: list[np.ndarray] = field(default_factory=list)
    stray_texts: list[pl.Series] = field(default_factory=list)

    def settle(self, cells: pl.Series, known: np.ndarray | None, marks: Marks) -> None:
        """Learn the decimal mark from the first cells that have one."""
        if self.spelling and self.spelling.is_open and cells.dtype == pl.String:
            texts = cells if known is None else cells.filter(pl.Series(np.isnan(known)))
            marked = texts.filter(texts.str.contains("[.,]")).head(_SAMPLE_ROWS)
            found = marks.infer(marked.to_frame(), [self.name])[0] if len(marked) else None
            self.spelling = replace(found, unit=self.spelling.unit) if found else self.spelling

    def add(self, cells: pl.Series, known: np.ndarray | None, done: int) -> np.ndarray | None:
        """Keep what is text, and give the numbers."""
        if self.spelling is None:
            self.texts.append(as_strings(cells))
            return None
        if cells.dtype != pl.String:
            values = cells.cast(pl.Float64).to_numpy()
            strays = np.flatnonzero(np.isinf(values))
            values = np.where(np.isinf(values), np.nan, values) if len(strays) else values
        else:
            values, strays = self.spelling.parse(cells)
        if known is not None:
            values = np.where(np.isnan(known), values, known)
            strays = strays[np.isnan(known[strays])]
        if len(strays):
            self.strays.append(done + strays)
            self.stray_texts.append(cells[strays].cast(pl.String))
        return values


class Assembler:
    """Reads a source once, as one table or, past a budget of bytes, as several."""

    def __init__(self, source: Source, options: Reading) -> None:
        self._source, self._budget, self._missing = source, options.budget, options.missing_texts
        self._known_texts = set(map(wording.folded, options.known_texts))
        self._marks = Marks(options.decimal, options.known_decimal, source.separator)
        self._margins, self._n_empty, self._growing = Margins(), 0, list[_Growing]()
        self._begin()

    def parts(self) -> Iterator[Table]:
        blocks, limit = self._source.blocks(), (self._budget or np.inf) / 2
        waiting = deque(islice(blocks, 2))  # so that the last part has more than its margins
        while waiting:
            self._add(waiting.popleft())
            waiting.extend(islice(blocks, 1))
            if self._size > limit and len(waiting) > 1:
                yield self._part(is_last=False)
                limit = (self._budget or 0) / 8
        if not self._growing:
            raise ValueError("The input has no data rows.")
        if self._n_rows:
            yield self._part(is_last=True)

    def _begin(self) -> None:
        self._growing = [_Growing(each.name, each.spelling) for each in self._growing]
        self._rows, self._ragged, self._numbers = (
            list[np.ndarray](),
            dict[int, int](),
            np.empty((0, 0)),
        )
        self._n_rows = self._size = 0

    def _add(self, whole: Block) -> None:
        is_filled = np.ones(len(whole.rows), bool) if self._source.is_typed else _are_filled(whole)
        block, start = whole.only(is_filled), self._n_rows
        known = {at: values[is_filled] for at, values in whole.known.items()}
        self._ragged |= whole.ragged
        self._n_empty += len(is_filled) - len(block.rows)
        if not len(block.rows):
            return
        if self._missing:  # as numbers, such as -999, they are taken out later, in any spelling
            cell = pl.col(pl.String)
            is_missing = cell.str.strip_chars().str.to_lowercase().is_in(self._missing)
            block = replace(block, cells=block.cells.with_columns(pl.when(~is_missing).then(cell)))
        if not self._growing:
            names = _names(self._source, block.cells.width)
            spellings = _spellings(block.cells, known, names, self._marks)
            for at, name in enumerate(names):
                is_text = (
                    at in self._source.categorical or wording.folded(name) in self._known_texts
                )
                self._growing.append(_Growing(name, None if is_text else spellings[at]))
        columns, stop = block.cells.get_columns(), start + len(block.rows)
        for at, column in enumerate(self._growing):
            column.settle(columns[at], known.get(at), self._marks)
        slots = np.cumsum([each.spelling is not None for each in self._growing]).tolist()
        self._make_room(stop, slots[-1])

        def add(at: int) -> None:
            if (values := self._growing[at].add(columns[at], known.get(at), start)) is not None:
                parsed[slots[at] - 1] = values

        target = self._numbers[start:stop].T
        parsed = target if slots[-1] <= _FEW_COLUMNS else np.empty(target.shape)
        for_each(
            add, range(len(columns)), count_threads(None) if stop - start > _THREADED_ROWS else 1
        )
        if parsed is not target:
            target[:] = parsed
        self._rows.append(block.rows)
        texts = (each.texts[-1] for each in self._growing if each.texts)
        self._size += 8 * len(block.rows) * (len(parsed) + 1)
        self._size += sum(16 * len(each) + int(each.estimated_size()) for each in texts)
        self._n_rows = stop

    def _make_room(self, n_rows: int, width: int) -> None:
        """Room that is never written takes no memory."""
        if n_rows > len(self._numbers):
            shape = n_rows + self._n_rows, width
            numbers = np.empty(shape, order="F" if width <= _FEW_COLUMNS else "C")
            if self._n_rows:
                numbers[: self._n_rows] = self._numbers[: self._n_rows]
            self._numbers = numbers

    def _part(self, is_last: bool) -> Table:
        rows, columns = np.concatenate(self._rows), _columns(self._growing)
        table = Table(
            self._source, columns, self._numbers[: self._n_rows], rows, [], self._marks.usual
        )
        if not self._source.is_typed:
            table = self._margins.removed_from(table, self._ragged, is_last)
        empty = [f"Skipped {wording.count(self._n_empty, 'empty row')}."] * bool(self._n_empty)
        self._begin()
        decisions = [
            *self._source.decisions,
            *self._marks.decisions(),
            *empty,
            *self._margins.decisions(),
        ]
        return replace(table, decisions=decisions)


def _names(source: Source, width: int) -> list[str]:
    """The index is named last, so that it changes no other column's name or number."""
    n_others = width - len(source.index)
    names = unique_names([*(source.header or [""] * n_others), *source.index])
    return names[n_others:] + names[:n_others]


def _are_filled(block: Block) -> np.ndarray:
    is_filled = np.isin(block.rows, list(block.ragged))
    for cells in block.cells:
        is_text = cells.dtype == pl.String
        is_set = cells.str.contains(r"\S").fill_null(False) if is_text else cells.is_not_null()
        is_filled |= is_set.to_numpy()
        if is_filled.all():
            break
    return is_filled


def _spellings(
    cells: pl.DataFrame, known: dict[int, np.ndarray], names: list[str], marks: Marks
) -> list[Spelling | None]:
    spellings = [
        Spelling() if dtype.is_numeric() or dtype == pl.Null else None for dtype in cells.dtypes
    ]
    texts = [at for at, dtype in enumerate(cells.dtypes) if dtype == pl.String]
    size = min(max(_SAMPLE_CELLS // max(len(texts), 1), 8), _SAMPLE_ROWS)
    picked = np.arange(0, cells.height, -(-cells.height // size))
    sample = cells[picked].select(map(str, texts))
    # A workbook's true numbers count as numbers, and say nothing about decimal marks.
    sample = sample.with_columns(
        pl.when(pl.Series(np.isnan(values[picked]))).then(str(at)).otherwise(pl.lit("0"))
        for at, values in known.items()
    )
    for at, spelling in zip(texts, marks.infer(sample, [names[at] for at in texts]), strict=True):
        spellings[at] = spelling
    return spellings


def _columns(growing: list[_Growing]) -> list[Column]:
    slots, columns, no_texts = count(), [], pl.Series(dtype=pl.String)
    for position, column in enumerate(growing):
        name = column.name
        if column.spelling is None:
            columns.append(Column(name, position, texts=pl.concat(column.texts)))
        else:
            strays = np.empty(0, np.intp), no_texts
            if column.strays:
                strays = np.concatenate(column.strays), pl.concat(column.stray_texts)
            spelling = column.spelling.unit, column.spelling.decimal
            columns.append(Column(name, position, next(slots), None, *strays, *spelling))
    return columns
