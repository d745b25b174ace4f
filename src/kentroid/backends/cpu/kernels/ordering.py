"""Sorts the entries of sparse rows by column. Text tools seldom leave them so."""

import numpy as np

from .compiler import kernel
from .loops import spans, walk
from .simd import LANES, bits, count_bits, load, on_stack, splat, store

LONGEST = 1024  # entries in a row; ranks are counted, which takes the square of that
_ROOM = LONGEST + LANES
_TASK_ROWS = 1024  # enough to hide the cost of claiming a task
_LAST = np.int32(2**31 - 1)


@kernel
def sort_rows(
    tickets: np.ndarray,
    _: None,
    starts: np.ndarray,
    columns: np.ndarray,
    values: np.ndarray,
    sorted_columns: np.ndarray,
    sorted_values: np.ndarray,
) -> bool:
    """False if a row is too long, or has a column twice."""
    keys, is_done = on_stack(np.int32, _ROOM, (_ROOM,)), True
    for start, stop in spans(tickets, len(starts) - 1, _TASK_ROWS):
        for row in walk(start, stop, 1):
            first, count = np.intp(starts[row]), np.intp(starts[row + 1] - starts[row])
            if count > LONGEST:
                return False
            for at in walk(0, count, 1):
                keys[at] = columns[np.uintp(first + at)]
            store(keys, count, splat(_LAST, LANES))
            ranks = 0
            for at in walk(0, count, 1):
                rank = 0
                for others in walk(0, count, LANES):
                    rank += count_bits(bits(load(keys, others, LANES) < keys[at]))
                source, target = np.uintp(first + at), np.uintp(first + rank)
                sorted_columns[target], sorted_values[target] = columns[source], values[source]
                ranks += rank
            is_done &= 2 * ranks == count * (count - 1)  # equal columns share the lower rank
    return is_done
