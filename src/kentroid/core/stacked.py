"""Several arrays as one matrix, without a copy: a folder's files, or an Arrow column's chunks."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np


class Stacked:
    """The parts have one dtype and width, and each row's values are adjacent."""

    ndim = 2

    def __init__(self, parts: Sequence[np.ndarray]) -> None:
        self.parts, self.dtype = parts, parts[0].dtype
        self.starts = np.cumsum([0, *map(len, parts)])
        self.shape = int(self.starts[-1]), parts[0].shape[1]
        self.size = self.shape[0] * self.shape[1]
        self.nbytes = self.size * self.dtype.itemsize

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, rows: Any) -> Any:
        """Consecutive rows in place, and any others as a copy."""
        if not isinstance(rows, slice):
            return self._take(np.asarray(rows))
        start, stop, step = rows.indices(len(self))
        if step != 1 or start >= stop:
            return self._take(np.arange(start, stop, step))
        first, last = np.searchsorted(self.starts, [start, stop - 1], side="right") - 1
        own = zip(self.parts[first : last + 1], self.starts[first:], strict=False)
        return stack([part[max(start - offset, 0) : stop - offset] for part, offset in own])

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.concatenate(self.parts, dtype=dtype)

    toarray = __array__

    @cached_property
    def addresses(self) -> np.ndarray:
        """Of each row in memory."""
        each = [part.ctypes.data + part.strides[0] * np.arange(len(part)) for part in self.parts]
        return np.concatenate(each)

    def _take(self, rows: np.ndarray) -> np.ndarray:
        flat = rows.ravel()
        out, order = np.empty((len(flat), self.shape[1]), self.dtype), np.argsort(flat)
        ends = np.searchsorted(flat[order], self.starts)
        for at in np.flatnonzero(np.diff(ends)).tolist():
            own = order[ends[at] : ends[at + 1]]
            out[own] = self.parts[at][flat[own] - self.starts[at]]
        return out.reshape(*rows.shape, self.shape[1])


def stack(parts: Sequence[np.ndarray]) -> Any:
    return parts[0] if len(parts) == 1 else Stacked(parts)


def can_stack(parts: Sequence[np.ndarray]) -> bool:
    return all(each.dtype == parts[0].dtype and each.flags.c_contiguous for each in parts)
