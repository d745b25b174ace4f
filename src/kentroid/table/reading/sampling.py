"""A table past the memory budget is known by an even sample, and can be read again in parts."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import chain

import numpy as np
import polars as pl

from ...data.shard import GOLDEN
from ..table import Table, Whole

_LEAST_ROWS, _MOST_ROWS = 4000, 200_000


def whole_or_sample(read_parts: Callable[[], Iterator[Table]], budget: int | None) -> Table:
    parts = read_parts()
    first, second = next(parts), next(parts, None)
    if second is None or budget is None:
        return first
    size = int(np.clip(budget // (64 * len(first.columns)), _LEAST_ROWS, _MOST_ROWS))
    lows, highs = np.full((2, first.numbers.shape[1]), np.nan)
    kept, positions, share, n_rows, has_gaps = list[Table](), np.empty(0, np.intp), 1.0, 0, False
    parts = chain(iter([first, second]), parts)
    del first, second
    for part in parts:
        lows = np.fmin(lows, np.fmin.reduce(part.numbers))
        highs = np.fmax(highs, np.fmax.reduce(part.numbers))
        has_gaps = has_gaps or not np.isfinite(part.numbers).all()
        own, n_rows = np.arange(n_rows, n_rows + len(part)), n_rows + len(part)
        share = min(share, size / n_rows)
        is_new, stays = (each * GOLDEN % 1 < share for each in (own, positions))
        kept = [_joined([*(each.only(stays) for each in kept), part.only(is_new)])]
        positions = np.concatenate([positions[stays], own[is_new]])
    return replace(kept[0], whole=Whole(n_rows, positions, lows, highs, has_gaps, read_parts))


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
