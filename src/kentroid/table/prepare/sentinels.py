"""Numbers that stand for "no value", such as -999."""

import re
from itertools import takewhile

import numpy as np

from kentroid._utils import wording
from kentroid.table.table import Column, Table

from .roles import Survey

_LEAST_LEVELS = 3  # other values, without which it is simply one of two codes


def find_sentinels(table: Table, survey: Survey, columns: list[Column]) -> dict[int, list[float]]:
    """By position. A value that is one in some column is one wherever it lies beyond the rest."""
    ends, proven = [], []
    for column in (each for each in columns if each.slot is not None):
        for end in float(survey.lows[column.slot]), float(survey.highs[column.slot]):
            if _looks_like_one(end):
                values = table.values(column)
                run = _run_from(values, end)
                ends.append((column, run[0]))
                proven += [(column, each) for each in _standing_apart(values, run)]
    plain = {end for _, end in proven if end < -1}
    found: dict[int, list[float]] = {}
    for column, end in proven + [(column, end) for column, end in ends if end in plain]:
        if end not in found.setdefault(column.position, []):
            found[column.position].append(end)
    return found


def unseen_sentinels(values: np.ndarray, low: float, high: float) -> list[float]:
    """In new rows: -99, -999 and so on, far below the range that a model was fitted on."""
    beyond = np.unique(values[(values < low - (high - low)) | ((values < 0) & (low >= 0))])
    return [each for each in beyond[:100].tolist() if re.fullmatch("-99+", f"{each:.15g}")]


def on_sentinels(table: Table, sentinels: dict[int, list[float]], flag: str = "") -> list[str]:
    by_value: dict[float, list[str]] = {}
    for position, values in sentinels.items():
        for value in values:
            by_value.setdefault(value, []).append(table.columns[position].name)
    return [
        f"Took {value:g} for a missing value in {wording.names(names, 20)}{flag}."
        for value, names in by_value.items()
    ]


def _looks_like_one(value: float) -> bool:
    return bool(re.fullmatch(r"-(9+|[1-9]0{2,}|1)|99+", f"{value:.15g}"))


def _run_from(values: np.ndarray, end: float) -> list[float]:
    """This end of the range, and the like values that come next, as -99 does after -999."""
    inward = np.unique(values[~np.isnan(values) & (values != end)])[:: 1 if end < 0 else -1]
    return [end, *takewhile(_looks_like_one, map(float, inward))]


def _standing_apart(values: np.ndarray, run: list[float]) -> list[float]:
    """The longest start of the run whose innermost value stands apart from all the rest."""
    for length in range(len(run), 0, -1):
        if _stands_apart(values[~np.isin(values, run[: length - 1])], run[length - 1]):
            return run[:length]
    return []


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
