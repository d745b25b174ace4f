"""A table past the memory budget is known by an even sample, and can be gone through in parts."""

import pickle
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import chain, pairwise

import numpy as np
import polars as pl

from kentroid.backends.files.mapped import Spill
from kentroid.core.sampling import GOLDEN
from kentroid.table.table import FullTable, Source, Table

_LEAST_ROWS, _MOST_ROWS = 4000, 200_000  # enough for a column's quantiles, and more add only time
FIRST_ROWS = 2000  # whose order shows whether a column counts them


class _PartFile:
    """Keeps the parts in a temporary file, since loading them is far quicker than parsing."""

    def __init__(self, source: Source) -> None:
        self._source, self._spill, self._ends = source, Spill(0), [0]

    def add(self, part: Table) -> None:
        content = pickle.dumps(replace(part, source=Source()), protocol=5)
        self._spill.append(np.frombuffer(content, np.uint8))
        self._ends.append(self._spill.n_rows)

    def finish(self) -> None:
        self._content = self._spill.finish()
        del self._spill

    def __call__(self) -> Iterator[Table]:
        for start, stop in pairwise(self._ends):
            yield replace(pickle.loads(self._content[start:stop].data), source=self._source)


def table_or_sample(
    parts: Iterator[Table],
    budget: int | None,
    read_again: Callable[[], Iterator[Table]] | None = None,
) -> Table:
    first, second = next(parts), next(parts, None)
    if second is None or budget is None:
        return first
    size = int(np.clip(budget // (64 * len(first.columns)), _LEAST_ROWS, _MOST_ROWS))
    lows, highs = np.full((2, first.numbers.shape[1]), np.nan)
    kept, positions, share, n_rows, has_gaps = list[Table](), np.empty(0, np.intp), 1.0, 0, False
    first_numbers, stored = first.numbers[:FIRST_ROWS].copy(), _PartFile(first.source)
    parts = chain(iter([first, second]), parts)
    del first, second
    for part in parts:
        if not read_again:
            stored.add(part)
        lows = np.fmin(lows, np.fmin.reduce(part.numbers))
        highs = np.fmax(highs, np.fmax.reduce(part.numbers))
        has_gaps = has_gaps or not np.isfinite(part.numbers).all()
        own, n_rows = np.arange(n_rows, n_rows + len(part)), n_rows + len(part)
        share = min(share, size / n_rows)
        is_new, stays = (each * GOLDEN % 1 < share for each in (own, positions))
        kept = [_joined([*(each.only(stays) for each in kept), part.only(is_new)])]
        positions = np.concatenate([positions[stays], own[is_new]])
    if not read_again:
        stored.finish()
    whole = FullTable(n_rows, positions, lows, highs, has_gaps, first_numbers, read_again or stored)
    return replace(kept[0], full=whole)


def _joined(parts: list[Table]) -> Table:
    """With the last one's decisions, which cover all before it."""
    starts = np.cumsum([0, *map(len, parts)])
    columns = [
        replace(
            own[-1],
            texts=None if own[0].texts is None else _copied([each.texts for each in own]),
            strays=np.concatenate(
                [each.strays + start for each, start in zip(own, starts, strict=False)]
            ),
            stray_texts=_copied([each.stray_texts for each in own]),
        )
        for own in zip(*(part.columns for part in parts), strict=True)
    ]
    numbers, rows = (
        np.concatenate([getattr(p, name) for p in parts]) for name in ("numbers", "rows")
    )
    return replace(parts[-1], columns=columns, numbers=numbers, rows=rows)


def _copied(parts: list[pl.Series]) -> pl.Series:
    """Each text would otherwise hold on to the whole block that it came in."""
    return pl.concat(parts, rechunk=True) + ""
