"""A table that has been read: numbers in one matrix, and text beside it."""

import difflib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from kentroid._utils import wording
from kentroid._utils.files import Inputs
from kentroid.backends.files.mapped import Spill

from .categories import BOOLEANS


@dataclass(frozen=True)
class Block:
    """Rows as their source holds them, in columns named "0", "1" and so on."""

    cells: pl.DataFrame
    rows: np.ndarray  # their numbers as a spreadsheet shows them, from 1
    ragged: dict[int, int] = field(default_factory=dict)  # by row number: its count of cells
    known: dict[int, np.ndarray] = field(default_factory=dict)  # true numbers among text, or NaN
    values: dict[int, np.ndarray] = field(default_factory=dict)  # Python's, where `cells` has text
    arrow: Any = None  # the same rows as an Arrow table, where they came as one

    def only(self, kept: np.ndarray) -> Block:
        if kept.all():
            return self
        values = {at: each[kept] for at, each in self.values.items()}
        return Block(self.cells.filter(pl.Series(kept)), self.rows[kept], values=values)


class Source:
    """Can be read again, so that no cell's spelling has to be kept in memory."""

    header: list[str] | None = None  # of the columns after the index
    index: tuple[str, ...] = ()  # the first columns, where they are the levels of pandas' index
    categorical: frozenset[int] = frozenset()  # positions whose numbers only name categories
    separator: str | None = None  # between the cells of text
    decisions: Sequence[str] = ()
    is_typed = True  # and so has no titles, totals or notes among its rows

    def blocks(self) -> Iterator[Block]:
        raise NotImplementedError

    def check_unchanged(self) -> None:
        """For a source that stays mapped to its file."""


@dataclass(frozen=True)
class Column:
    name: str  # unique, without stray spaces
    position: int  # in the source
    slot: int | None = None  # in `Table.numbers`, for a column of numbers
    texts: pl.Series | None = None  # for any other, and beside numbers that were recoded
    strays: np.ndarray = field(default_factory=lambda: np.empty(0, np.intp))  # not numbers
    stray_texts: pl.Series = field(default_factory=lambda: pl.Series(dtype=pl.String))
    unit: str = ""  # that every number is written with
    decimal: str = "."


@dataclass(frozen=True)
class FullTable:
    """What a sample knows of the table that it is from."""

    n_rows: int
    positions: np.ndarray  # of the sample's rows
    lows: np.ndarray  # by slot
    highs: np.ndarray
    has_gaps: bool
    first_numbers: np.ndarray  # of its first rows, in order
    read_parts: Callable[[], Iterator[Table]]


@dataclass(frozen=True)
class Table:
    source: Source
    columns: list[Column]
    numbers: np.ndarray  # NaN for a missing cell or a stray one
    rows: np.ndarray  # each row's number in the source
    decisions: list[str]
    decimal: str = "."
    inputs: Inputs = ()  # the file or folder that was read
    name: str = ""  # of that file
    full: FullTable | None = None  # where this is only a sample
    measured: frozenset[str] = frozenset()  # the columns known to be measurements

    def __len__(self) -> int:
        return len(self.rows)

    def new_spill(self) -> Spill:
        """For a result with a value for each row, which is on disk if the table is."""
        return Spill(0 if self.full else None)

    def parts(self) -> Iterator[tuple[slice, Table]]:
        """All rows, also where this is a sample, each part with its place among them."""
        done = 0
        for part in self.full.read_parts() if self.full else [self]:
            yield slice(done, done + len(part)), part
            done += len(part)

    def values(self, column: Column) -> np.ndarray:
        """With NaN for a cell that is no number. A column of booleans gives 1 and 0."""
        if column.slot is None:
            texts = self.as_text(column).str.to_lowercase()
            texts = texts.replace(dict(BOOLEANS)) if texts.is_in(list(BOOLEANS)).all() else texts
            return texts.cast(pl.Float64, strict=False).to_numpy()
        return np.ascontiguousarray(self.numbers[:, column.slot], np.float64)

    def matrix_of(self, columns: list[Column]) -> tuple[np.ndarray, list[int]]:
        """A matrix that holds these columns' values, and where. A copy only if some are text."""
        slots = [each.slot for each in columns if each.slot is not None]
        if len(slots) == len(columns):
            return self.numbers, slots
        return np.column_stack(list(map(self.values, columns))), list(range(len(columns)))

    def only(self, kept: np.ndarray) -> Table:
        places = np.cumsum(kept) - 1
        columns = [
            replace(
                column,
                texts=None if column.texts is None else column.texts.filter(pl.Series(kept)),
                strays=places[column.strays[kept[column.strays]]],
                stray_texts=column.stray_texts.filter(pl.Series(kept[column.strays])),
            )
            for column in self.columns
        ]
        n_kept = np.count_nonzero(kept)
        is_start = 2 * n_kept > len(kept) and kept[:n_kept].all()
        numbers = self.numbers[:n_kept] if is_start else self.numbers[kept]
        return replace(self, columns=columns, numbers=numbers, rows=self.rows[kept])

    def as_text(self, column: Column) -> pl.Series:
        """Categories: without stray spaces, and null where empty."""
        if column.texts is not None:
            return column.texts.str.strip_chars().replace("", None)
        texts = pl.Series(self.values(column), nan_to_null=True).cast(pl.String)
        texts = texts.str.strip_suffix(".0")
        return texts.scatter(column.strays, column.stray_texts) if len(column.strays) else texts

    def blocks(self, **options: bool) -> Iterator[Block]:
        """The data rows as the source holds them."""
        for block in self.source.blocks(**options):
            ends = [block.rows[0], block.rows[-1] + 1] if len(block.rows) else [0, 0]
            start, stop = np.searchsorted(self.rows, ends)
            is_whole = stop - start == len(block.rows)
            yield block if is_whole else block.only(np.isin(block.rows, self.rows[start:stop]))

    def spelled(self, positions: np.ndarray, columns: list[Column]) -> dict[int, list[str]]:
        """These rows' cells, as the source has them, unless it is too large to read again."""
        if self.full:
            texts = [self.as_text(each)[positions].fill_null("") for each in columns]
            return {row: cells for row, *cells in zip(positions.tolist(), *texts, strict=True)}
        wanted, found, done = np.unique(positions), dict[int, list[str]](), 0
        for block in self.blocks() if len(wanted) else ():
            own = wanted[(wanted >= done) & (wanted < done + len(block.rows))]
            cells = [block.cells[:, each.position][own - done].to_list() for each in columns]
            for row, *values in zip(own.tolist(), *cells, strict=True):
                found[row] = ["" if value is None else str(value) for value in values]
            done += len(block.rows)
            if done > wanted[-1]:
                break
        return found

    def row_names(self, positions: np.ndarray, column: Column | None) -> dict[int, str]:
        cells = self.spelled(positions, [column]) if column else {}
        return {
            row: (cells[row][0].strip() if cells else "") or f"row {self.rows[row]}"
            for row in positions.tolist()
        }

    def find(self, name: str) -> Column | None:
        exact = [each for each in self._by_name.get(wording.folded(name), []) if each.name == name]
        return next(iter(exact or self._by_name.get(wording.folded(name), [])), None)

    def column(self, name: str, flag: str) -> Column:
        if found := self.find(name):
            return found
        close = difflib.get_close_matches(wording.folded(name), self._by_name, 1)
        hint = f" Is it {wording.quoted(self._by_name[close[0]][0].name)}?" if close else ""
        raise ValueError(
            f"{flag}: there is no column {wording.quoted(name)}.{hint} "
            f"The columns are {wording.names((each.name for each in self.columns), 20)}."
        )

    def odd_cells(self, column: Column) -> tuple[np.ndarray, pl.Series]:
        """The positions and texts of the cells that are neither numbers nor missing."""
        if column.slot is not None:
            return column.strays, column.stray_texts
        texts = self.as_text(column)
        at = np.flatnonzero(~np.isfinite(self.values(column)) & texts.is_not_null().to_numpy())
        return at, texts[at]

    def require_numbers(self, column: Column, remedy: str = "") -> np.ndarray:
        """The column's values, unless a cell holds something else."""
        at, texts = self.odd_cells(column)
        if not len(at):  # an array's values have not been looked at yet
            at = np.flatnonzero(np.isinf(self.values(column)))
            texts = pl.Series(self.values(column)[at]).cast(pl.String)
        if len(at):
            others = f" Nor are {wording.count(len(at) - 1, 'other cell')} in it." * (len(at) > 1)
            raise ValueError(
                f"Row {self.rows[at[0]]}, column {wording.quoted(column.name)}: "
                f"{wording.quoted(texts[0])} is not a finite number.{others} "
                f"Correct it or empty it{remedy}."
            )
        return self.values(column)

    @cached_property
    def _by_name(self) -> dict[str, list[Column]]:
        groups: dict[str, list[Column]] = {}
        for column in self.columns:
            groups.setdefault(wording.folded(column.name), []).append(column)
        return groups


def as_strings(cells: pl.Series) -> pl.Series:
    """Text from which each value can be told, whatever its type."""
    dtype = cells.dtype
    if dtype == pl.Time:  # whose cast drops the fraction of a second
        return cells.dt.to_string("iso")
    if not (
        dtype.is_nested() or dtype.is_extension() or dtype in (pl.Object, pl.Binary, pl.Duration)
    ):
        return cells.cast(pl.String)
    texts = pl.Series(
        cells.name, [None if c is None else str(c) for c in cells.to_list()], pl.String
    )
    if dtype == pl.Duration("ns"):  # Python's own end at microseconds
        is_finer = (cells.to_physical() % 1000 != 0).fill_null(False)
        return cells.dt.to_string("iso").zip_with(is_finer, texts)
    return texts


def as_series(numbers: np.ndarray) -> pl.Series:
    """Integers where all are whole, and null for NaN."""
    series = pl.Series(numbers, nan_to_null=True)
    return series.cast(pl.Int64) if ((series % 1 == 0) & (series.abs() < 2**53)).all() else series


def unique_names(header: list[str]) -> list[str]:
    """An empty name becomes column_3, and a second x becomes x_2."""
    given = [" ".join(name.split()) for name in header]
    taken, repeats, names = set(given), dict[str, int](), []
    for position, own in enumerate(given):
        name = stem = own or f"column_{position + 1}"
        repeats[stem] = repeats.get(stem, 0) + 1
        if not own or repeats[stem] > 1:
            while name in taken:
                repeats[stem] += name != stem or repeats[stem] == 1
                name = f"{stem}_{repeats[stem]}"
        taken.add(name)
        names.append(name)
    return names


def is_unnamed_index(name: str) -> bool:
    """Whether it is what pandas or Dask call such an index in a Parquet file."""
    return name.startswith(("__index_level_", "__null_dask_index"))
