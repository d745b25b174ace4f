"""Numbers that stand for "no value", such as -999."""

import re

import numpy as np

from kentroid.table.table import Column, Table

from .roles import Survey

_LEAST_LEVELS = 3  # other values, without which it is simply one of two codes


def find_sentinels(table: Table, survey: Survey, columns: list[Column]) -> dict[int, list[float]]:
    """By position. A value that is one in some column is one wherever it lies beyond the rest."""
    ends = [
        (column, float(end))
        for column in columns
        if column.slot is not None
        for end in (survey.lows[column.slot], survey.highs[column.slot])
        if re.fullmatch(r"-(9+|[1-9]0{2,}|1)|99+", f"{end:.15g}")
    ]
    proven = [(column, end) for column, end in ends if _stands_apart(table.values(column), end)]
    plain = {end for _, end in proven if end < -1}
    found: dict[int, list[float]] = {}
    for column, end in ends:
        if end in plain or any(column is own and end == value for own, value in proven):
            found.setdefault(column.position, []).append(end)
    return found


def _stands_apart(values: np.ndarray, end: float) -> bool:
    others = np.unique(values[(values != end) & ~np.isnan(values)])
    count = np.count_nonzero(values == end)
    # One cell of 9999 is an extreme value like any other, but nothing measures -999.
    if len(others) < _LEAST_LEVELS or count < (1 if f"{end:g}".startswith("-999") else 2):
        return False
    if end == -1:  # it does not continue a scale of -1, 0, 1
        return bool(others[0] >= 1 or (others[0] >= 0 and (others % 1).any()))
    gap = others[0] - end if end < 0 else end - others[-1]
    return bool(gap > others[-1] - others[0] or end < 0 <= others[0])
