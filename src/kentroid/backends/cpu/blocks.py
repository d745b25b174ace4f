"""One block of rows as a shard, wherever the block is."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from kentroid.core import Space
from kentroid.core.arrays import BadValueError, as_weights, read_only

from .loading import answer, rows_in
from .repeats import without_repeats
from .rows import Rows
from .shard import MemoryShard


@dataclass(frozen=True)
class BlockLoader:
    """All that is needed, beside its rows, to make a block's shard anew."""

    space: Space
    threads: int
    first_row: int = 0
    budget: int | None = None  # bytes, for bounds
    merges_repeats: bool = True

    def rows(self, block: np.ndarray) -> Rows:
        with counting_from(self.first_row):
            rows = rows_in(self.space, block, self.threads)
        return replace(rows, first_row=self.first_row, budget=self.budget)

    def shard(self, rows: Rows, weights: np.ndarray | None) -> MemoryShard:
        if weights is not None and weights.any():
            weights = as_weights(weights, len(weights), self.first_row)
        if weights is not None:
            weights = read_only(
                np.ascontiguousarray(weights[... if rows.subset is None else rows.subset], float)
            )
        shard = MemoryShard(rows, weights)
        return without_repeats(shard) if self.merges_repeats else shard

    def answer(self, block: np.ndarray, question: Callable[[Any], Any], fill: Any) -> np.ndarray:
        if not len(block):
            return np.full((0, *fill.shape), fill)
        return answer(self.rows(block), question, fill)


@contextmanager
def counting_from(first_row: int) -> Iterator[None]:
    try:
        yield
    except BadValueError as error:
        raise BadValueError(error.what, first_row + error.row, error.column) from None
