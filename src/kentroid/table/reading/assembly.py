"""From a source's blocks of cells to a `Table`."""

from dataclasses import dataclass, field, replace
from itertools import count

import numpy as np
import polars as pl

from ... import wording
from ..table import Block, Column, Source, Table, unique_names
from .margins import find_notes, find_totals
from .options import Reading
from .spelling import Marks, Spelling
from .typed import FrameSource

_SAMPLE_CELLS, _SAMPLE_ROWS = 100_000, 2000


@dataclass
class _Growing:
    """A column, block by block."""

    name: str
    spelling: Spelling | None  # None for text
    texts: list[pl.Series] = field(default_factory=list)
    strays: list[np.ndarray] = field(default_factory=list)
    stray_texts: list[pl.Series] = field(default_factory=list)

    def add(
        self, cells: pl.Series, known: np.ndarray | None, done: int, marks: Marks
    ) -> np.ndarray | None:
        """Keep what is text, and give the numbers."""
        if self.spelling is None:
            self.texts.append(as_strings(cells))
            return None
        if cells.dtype.is_numeric():
            values = cells.cast(pl.Float64).to_numpy()
            strays = np.flatnonzero(np.isinf(values))
            values = np.where(np.isinf(values), np.nan, values) if len(strays) else values
        else:
            if self.spelling.is_open:
                texts = cells if known is None else cells.filter(pl.Series(np.isnan(known)))
                marked = texts.filter(texts.str.contains("[.,]")).head(_SAMPLE_ROWS)
                found = marks.infer(marked.to_frame(), [self.name])[0] if len(marked) else None
                self.spelling = replace(found, unit=self.spelling.unit) if found else self.spelling
            values, strays = self.spelling.parse(cells)
        if known is not None:
            values = np.where(np.isnan(known), values, known)
            strays = strays[np.isnan(known[strays])]
        self.strays.append(done + strays)
        self.stray_texts.append(cells[strays].cast(pl.String))
        return values


def as_strings(cells: pl.Series) -> pl.Series:
    if cells.dtype.is_nested() or cells.dtype in (pl.Object, pl.Binary, pl.Duration):
        texts = [None if cell is None else str(cell) for cell in cells.to_list()]
        return pl.Series(cells.name, texts, pl.String)
    return cells.cast(pl.String)


def assemble(
    source: Source, options: Reading, decisions: list[str], separator: str | None = None
) -> Table:
    is_frame = isinstance(source, FrameSource)  # has no margins, and its rows must stay in line
    growing, marks = list[_Growing](), Marks(options.decimal, options.known_decimal, separator)
    rows, ragged, n_rows, n_empty = list[np.ndarray](), dict[int, int](), 0, 0
    numbers = np.empty((0, 0))
    for whole in source.blocks():
        is_filled = np.ones(len(whole.rows), bool) if is_frame else _are_filled(whole)
        block, ragged = whole.only(is_filled), ragged | whole.ragged
        known = {at: values[is_filled] for at, values in whole.known.items()}
        n_empty += len(is_filled) - len(block.rows)
        if not len(block.rows):
            continue
        if not growing:
            names = unique_names(source.header or [""] * block.cells.width)
            growing = list(map(_Growing, names, _spellings(block.cells, known, names, marks)))
        pairs, stop = enumerate(zip(growing, block.cells, strict=True)), n_rows + len(block.rows)
        parsed = [column.add(cells, known.get(at), n_rows, marks) for at, (column, cells) in pairs]
        parsed = [values for values in parsed if values is not None]
        if stop > len(numbers):  # grown in place, since joining blocks would hold all twice
            numbers.resize((stop + n_rows // 8, len(parsed)), refcheck=False)
        numbers[n_rows:stop] = np.array(parsed).T if parsed else 0
        rows.append(block.rows)
        n_rows = stop
    if not n_rows or not growing:
        raise ValueError("The input has no data rows.")

    decisions = [*decisions, *marks.decisions()]
    decisions += [f"Skipped {wording.count(n_empty, 'empty row')}."] * bool(n_empty)
    numbers.resize((n_rows, numbers.shape[1]), refcheck=False)
    table = Table(source, _columns(growing), numbers, np.concatenate(rows), decisions, marks.usual)
    return table if is_frame else _without_margins(table, ragged)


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
    spellings = [Spelling() if dtype.is_numeric() else None for dtype in cells.dtypes]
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
    slots, columns = count(), []
    for position, column in enumerate(growing):
        name = column.name
        if column.spelling is None:
            columns.append(Column(name, position, texts=pl.concat(column.texts)))
        else:
            strays = np.concatenate(column.strays), pl.concat(column.stray_texts)
            columns.append(Column(name, position, next(slots), None, *strays, column.spelling.unit))
    return columns


def _without_margins(table: Table, ragged: dict[int, int]) -> Table:
    notes = find_notes(table, ragged)
    totals = find_totals(table, len(table) - len(notes))
    for what, found in ("totals", totals), ("a note below the data", notes):
        if len(found):
            table.decisions.append(f"Skipped {wording.row_numbers(table.rows[found])}: {what}.")
    margins = np.concatenate([totals, notes])
    for row in sorted(ragged.keys() - set(table.rows[margins].tolist()))[:1]:
        raise ValueError(
            f"Row {row} has {wording.count(ragged[row], 'cell')}, but the table has "
            f"{wording.count(len(table.columns), 'column')}. Look there for a missing or extra "
            "separator, or give --separator or --header."
        )
    if not len(margins):
        return table
    kept = np.ones(len(table), bool)
    kept[margins] = False
    places = np.cumsum(kept) - 1
    columns = [
        replace(
            column,
            texts=None if column.texts is None else column.texts.filter(pl.Series(kept)),
            strays=places[column.strays[kept[column.strays]]],
            stray_texts=column.stray_texts.filter(pl.Series(kept[column.strays])),
        )
        for column in table.columns
    ]
    numbers = table.numbers[: len(places) - len(margins)]
    numbers = numbers if kept[: len(numbers)].all() else table.numbers[kept]
    return replace(table, columns=columns, numbers=numbers, rows=table.rows[kept])
