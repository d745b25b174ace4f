"""Finding the distinct rows with a hash table."""

import numpy as np

from .compiler import kernel
from .exact import BATCH
from .loops import walk
from .reading import Source, read_rows
from .simd import minimum

_MIXER = np.uint64(0x9E3779B97F4A7C15)  # 2**64 over the golden ratio
_HALF = np.uint64(32)
_MAX_PROBES = 128  # of the hash table; more would make hostile input quadratic


@kernel
def number_rows(
    source: Source,
    start: int,
    stop: int,
    n_distinct: int,
    scratch: tuple[np.ndarray, np.ndarray, np.ndarray],
    table: np.ndarray,
    distinct: np.ndarray,
    firsts: np.ndarray,
    numbers: np.ndarray,
) -> int:
    """Number rows so that equal ones share a number, and give the new count of distinct rows.

    The table, a power of two long, holds numbers plus one. `distinct` and `firsts` take each new
    row's bits and position. Gives -1 when they are full, or on a value that is not finite.
    """
    rows, values, value_bits = scratch
    mask = np.uint64(len(table) - 1)
    for first in walk(start, stop, BATCH):
        count = minimum(stop - first, BATCH)
        for at in walk(0, count, 1):
            rows[at] = first + at
        read_rows(source, rows, count, values)
        for at in walk(0, count, 1):
            key = np.uint64(0)
            for column in walk(0, source.n_columns, 1):
                key = (key ^ value_bits[at, column]) * _MIXER
                key ^= key >> _HALF
            slot, number = (key * _MIXER) >> _HALF & mask, -1
            for _ in walk(0, _MAX_PROBES, 1):
                if table[slot] == 0:
                    if n_distinct == len(distinct):
                        return -1
                    for column in walk(0, source.n_columns, 1):
                        if values[at, column] * 0 != 0:
                            return -1
                        distinct[n_distinct, column] = value_bits[at, column]
                    firsts[n_distinct] = first + at
                    n_distinct += 1
                    table[slot] = n_distinct
                held, difference = np.uintp(table[slot] - 1), np.uint64(0)
                for column in walk(0, source.n_columns, 1):
                    difference |= distinct[held, column] ^ value_bits[at, column]
                if difference == 0:
                    number = table[slot] - 1
                    break
                slot = (slot + np.uint64(1)) & mask
            if number < 0:
                return -1
            numbers[first + at] = number
    return n_distinct
