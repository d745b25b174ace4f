"""Rows that stand among the data without being data: totals, and notes below the table."""

from typing import Any

import numpy as np

from kentroid._utils import wording
from kentroid.table.table import Table

_SUMS = (
    r"(?:grand |sub-? ?|sous-)?totals?|totale|totaal|totaux|sum|summe|summa|suma|insgesamt"
    r"|gesamt(?:summe|ergebnis)?|итого|всего|合计|总计|小计|合計|總計|합계"
)
_SUM_LABEL = rf"(?i)^\W*(?:{_SUMS})\b|\b(?:{_SUMS})\W*$"
_OTHER_LABEL = r"(?i)^\W*(?:all|overall|average|avg|mean|mittelwert|moyenne|平均值?)\W*$"
_MAX_LABELLED = 5000  # rows named like totals that are checked, each against the rows above it
_LAST_ROWS = 3  # a total, an average and a count may close a table
_ROUNDING = 5e-3  # a total may be shown to three digits


class Margins:
    """Takes them out of a table's parts, one after another."""

    def __init__(self) -> None:
        self._totals, self._notes = list[int](), list[int]()
        self._above: tuple[Any, int] = 0.0, 0  # the sums and the count of the earlier parts' rows

    def removed_from(self, table: Table, ragged: dict[int, int], is_last: bool) -> Table:
        notes = _find_notes(table, ragged) if is_last else np.empty(0, np.intp)
        totals = _find_totals(table, len(table) - len(notes), is_last, *self._above)
        self._totals += table.rows[totals].tolist()
        self._notes += table.rows[notes].tolist()
        for row in sorted(ragged.keys() - {*self._totals, *self._notes})[:1]:
            raise ValueError(
                f"Row {row} has {wording.count(ragged[row], 'cell')}, but the table has "
                f"{wording.count(len(table.columns), 'column')}. Look there for a missing or extra "
                "separator, or give --separator or --header."
            )
        if len(totals) or len(notes):
            table = table.only(~np.isin(np.arange(len(table)), [*totals, *notes]))
        if not is_last:
            self._above = self._above[0] + _sums(table.numbers), self._above[1] + len(table)
        return table

    def decisions(self) -> list[str]:
        kinds = {"totals": self._totals, "a note below the data": self._notes}
        return [
            f"Skipped {wording.row_numbers(rows)}: {what}." for what, rows in kinds.items() if rows
        ]


def _find_notes(table: Table, ragged: dict[int, int]) -> np.ndarray:
    """The last rows, where they hold only text in the first cell, and that is no row's name."""
    first, *others = table.columns
    start = len(table)
    for row in range(len(table) - 1, max(len(table) - 30, 0), -1) if others else ():
        has_more = np.isfinite(table.numbers[row]).any() or any(
            row in each.strays if each.texts is None else each.texts[row] for each in others
        )
        if has_more:
            break
        stands_apart = table.rows[row] in ragged or table.rows[row] > table.rows[row - 1] + 1
        if row in first.strays or (first.texts is not None and stands_apart):
            start = row
    return np.arange(start, len(table))


def _labelled(table: Table, pattern: str) -> tuple[set[int], set[int]]:
    """The rows with such a label in a column of text, and those with one in place of a number."""
    proper, misplaced = set[int](), set[int]()
    for column in table.columns:
        if column.texts is not None:
            proper.update(column.texts.str.contains(pattern).arg_true().head(_MAX_LABELLED))
        elif len(column.strays):
            is_label = column.stray_texts.str.contains(pattern).to_numpy()
            misplaced.update(column.strays[is_label][:_MAX_LABELLED].tolist())
    return proper, misplaced


def _sums(numbers: np.ndarray) -> np.ndarray:
    sums = np.einsum("ij->j", numbers)
    for slot in np.flatnonzero(np.isnan(sums)):
        sums[slot] = np.nansum(numbers[:, slot])
    return sums


@np.errstate(all="ignore")
def _find_totals(table: Table, stop: int, is_last: bool, above: Any, n_summed: int) -> np.ndarray:
    """Among the rows before `stop`. A label is not enough: a firm can be called Total."""
    summing, misplaced = _labelled(table, _SUM_LABEL)
    closing = set.union(*_labelled(table, _OTHER_LABEL))
    end = stop if is_last else np.inf
    # "Average" is also a rating, so it counts only where nothing above the last rows has it.
    closing = closing if min(closing, default=0) >= end - _LAST_ROWS else set()

    def matches(row: int, *candidates: np.ndarray, rounding: float = _ROUNDING) -> tuple[int, int]:
        """How many of the row's values equal one candidate's, and how many it has."""
        own = table.numbers[row]
        is_set = np.isfinite(own) & (own != 0)
        return max(
            (np.isclose(own, each, rounding, 0) & is_set).sum() for each in candidates
        ), is_set.sum()

    totals: list[int] = []
    if 0 in summing | misplaced and stop > 2 and matches(0, _sums(table.numbers[1:stop]))[0]:
        totals.append(0)
    section = nothing = np.zeros(table.numbers.shape[1])
    whole, start = nothing + above, len(totals)
    for row in sorted(
        each for each in {*summing, *misplaced, *closing, stop - 1} if 0 < each < stop
    ):
        more = _sums(table.numbers[start:row])
        whole, section, n_summed = whole + more, section + more, n_summed + row - start
        if row in misplaced:
            is_total = True
        elif row in summing:
            n_equal, n_set = matches(row, whole, section)
            is_total = 2 * n_equal > n_set or (
                row >= end - _LAST_ROWS and (n_equal > 0 or not n_set)
            )
        elif row in closing:
            n_equal, n_set = matches(row, whole, whole / max(n_summed, 1))
            is_total = n_equal == n_set > 0
        else:
            n_equal, n_set = matches(row, whole, rounding=1e-9)
            has_name = any(each.texts is not None and each.texts[row] for each in table.columns)
            is_total = row >= 5 and n_equal == n_set >= 2 and not has_name
        if is_total:
            totals.append(row)
            section = nothing
        start = row + is_total
    return np.array(totals, np.intp)
