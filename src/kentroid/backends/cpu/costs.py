"""Every row's cost at every centre, a block at a time, for rows in several parts."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from kentroid._utils.threads import for_each

from .arithmetic import Lookup
from .rows import Rows
from .transport import cheapest

_BLOCK_VALUES = 1 << 17  # stay in the cache until they are compared
_KEPT_VALUES = 1 << 22  # 34 MB, up to which the whole matrix is kept


class Costs:
    def __init__(self, parts: Sequence[Rows], lookup: Lookup) -> None:
        self._parts, self._starts = parts, np.cumsum([0, *(each.n_rows for each in parts)])
        self._lookup, self._k = lookup, len(lookup.centers)
        self._kept = None
        if self._starts[-1] * self._k <= _KEPT_VALUES:
            self._kept = self.of(np.arange(self._starts[-1]))

    def of(self, positions: np.ndarray) -> np.ndarray:
        """[rows, centres], for rising positions."""
        if self._kept is not None:
            return self._kept if len(positions) == len(self._kept) else self._kept[positions]
        out = np.empty((len(positions), self._k))
        self._each_block(positions, out.__setitem__)
        return out

    def cheapest(self, positions: np.ndarray, prices: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """These rows' labels under the prices, and by how much each beats the next."""
        if self._kept is not None:
            return cheapest(self.of(positions), prices)
        labels, margins = np.empty(len(positions), np.int32), np.empty(len(positions))

        def keep(span: slice, costs: np.ndarray) -> None:
            labels[span], margins[span] = cheapest(costs, prices)

        self._each_block(positions, keep)
        return labels, margins

    def _each_block(self, positions: np.ndarray, keep: Callable[[slice, np.ndarray], None]) -> None:
        first = self._parts[0]
        step, ends = _BLOCK_VALUES // self._k + 64, np.searchsorted(positions, self._starts)
        blocks = [
            (at, slice(start, min(start + step, ends[at + 1])))
            for at in range(len(self._parts))
            for start in range(ends[at], ends[at + 1], step)
        ]

        def measure(block: tuple[int, slice]) -> None:
            at, span = block
            rows = self._parts[at].view(positions[span] - self._starts[at])
            rows = replace(rows, threads=1) if blocks[1:] else rows
            distances = self._lookup.distances(rows, np.float64)
            distances *= rows.space.scale
            keep(span, np.square(distances, out=distances))

        for_each(measure, blocks, 1 if first.space.metric.function else first.threads)
