"""Turns what is written in a column into the numbers that it stands for, in every part alike."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from kentroid.table.categories import MISSING, codes_of
from kentroid.table.table import Column, Table

from . import dates


@dataclass(frozen=True)
class Recoding:
    sentinels: list[float] = field(default_factory=list)  # numbers that mean "no value"
    words: dict[str, float] = field(default_factory=dict)  # and the place of each on its scale
    is_worded: bool = False  # all of the column, and not only the ends of a scale
    date_format: str = ""  # such a column counts days

    def __bool__(self) -> bool:
        return bool(self.sentinels or self.words or self.date_format)

    @property
    def is_tick_box(self) -> bool:
        """Whether an empty cell is an answer."""
        return "" in self.words

    def shown(self, value: float) -> float | str:
        """A mean as the column is written: the nearest word, or a date."""
        if not np.isfinite(value):
            return value
        if self.is_worded:
            seen = (word for word, place in self.words.items() if place % 1 == 0)
            return min(seen, key=lambda word: abs(self.words[word] - value))
        return dates.spelled(value) if self.date_format else value

    def shown_limit(self, limit: float) -> str:
        """The highest value that is at most this."""
        if self.is_worded:
            limit = max((each for each in self.words.values() if each <= limit), default=limit)
        shown = self.shown(np.floor(limit) if self.date_format else limit)
        return shown if isinstance(shown, str) else f"{shown:.15g}"


def recode(table: Table, recodings: dict[int, Recoding]) -> Table:
    """With the columns at these positions as numbers. The source and its cells stay as they are."""
    recodings = {position: each for position, each in recodings.items() if each}
    if not recodings:
        return table
    columns, width = list(table.columns), table.numbers.shape[1]
    new_slots = iter(range(width, width + len(recodings)))
    n_new = sum(columns[position].slot is None for position in recodings)
    numbers, changed = np.empty((len(table), width + n_new), order="F"), []
    numbers[:, :width] = table.numbers
    for position, recoding in recodings.items():
        column = columns[position]
        changed.append(slot := next(new_slots) if column.slot is None else column.slot)
        numbers[:, slot], columns[position] = _recoded(table, column, recoding, slot)
    full = table.full
    if full:  # where an end of the range has gone, the sample has to say what it is now
        lows, highs = (
            np.pad(each, (0, n_new), constant_values=np.nan) for each in (full.lows, full.highs)
        )
        for slot, recoding in zip(changed, recodings.values(), strict=True):
            for ends, pick in (lows, np.fmin), (highs, np.fmax):
                is_gone = ends[slot] in recoding.sentinels or recoding.date_format
                ends[slot] = pick.reduce(
                    numbers[:, slot], initial=np.nan if is_gone else ends[slot]
                )
        parts = partial(_recoded_parts, full.read_parts, recodings)
        firsts = np.pad(full.first_numbers, ((0, 0), (0, n_new)))
        full = replace(
            full, lows=lows, highs=highs, has_gaps=True, first_numbers=firsts, read_parts=parts
        )
    return replace(table, columns=columns, numbers=numbers, full=full)


def without_values(table: Table, missing: Sequence[float]) -> Table:
    """With these numbers missing, in any column."""
    recoding = Recoding(sentinels=list(missing))
    return recode(
        table, {each.position: recoding for each in table.columns if each.slot is not None}
    )


def _recoded_parts(
    read_parts: Callable[[], Iterator[Table]], recodings: dict[int, Recoding]
) -> Iterator[Table]:
    return (recode(part, recodings) for part in read_parts())


def _recoded(
    table: Table, column: Column, recoding: Recoding, slot: int
) -> tuple[np.ndarray, Column]:
    values, (strays, stray_texts), texts = table.values(column), table.odd_cells(column), None
    if recoding.words or recoding.date_format:
        texts = table.as_text(column)
        if recoding.date_format:
            values = dates.days_of(texts, recoding.date_format)
        else:
            codes = codes_of(texts.fill_null(""), list(recoding.words))
            others = np.nan if recoding.is_worded else values
            values = np.where(codes < 0, others, np.array(list(recoding.words.values()))[codes])
        is_missing = texts.fill_null("").str.to_lowercase().is_in(list(MISSING)).to_numpy()
        strays = np.flatnonzero(np.isnan(values) & ~is_missing)
        stray_texts = texts[strays]
    values = np.where(np.isin(values, recoding.sentinels), np.nan, values)
    return values, replace(column, slot=slot, texts=texts, strays=strays, stray_texts=stray_texts)
