"""Rows that stand among the data without being data: totals, and notes below the table."""

import numpy as np
import polars as pl

from ..table import Table

_SUMMARY = (
    r"(?i)^\W*(?:(?:grand |sub-? ?|sous-)?totals?|totale|totaal|totaux|sum|summe|summa|suma|gesamt"
    r"(?:summe|ergebnis)?|insgesamt|all|overall|average|avg|mean|mittelwert|moyenne|итого|всего"
    r"|合计|总计|小计|合計|總計|平均值?|합계)\b"
)
_MAX_LABELLED = 2000
_ROUNDING = 5e-3


def find_notes(table: Table, ragged: dict[int, int]) -> np.ndarray:
    """The last rows, where they hold only text in a first cell that cannot be a row's name."""
    first, *others = table.columns
    at = len(table)
    while others and at > max(len(table) - 30, 1):
        row = at - 1
        is_alone = all(
            column.texts[row] is None
            if column.texts is not None
            else np.isnan(table.numbers[row, column.slot]) and row not in column.strays
            for column in others
        )
        is_text = row in first.strays or (first.texts is not None and table.rows[row] in ragged)
        if not (is_alone and is_text):
            break
        at = row
    return np.arange(at, len(table))


def find_totals(table: Table, stop: int) -> np.ndarray:
    """Among the rows before `stop`. A label is not enough: a firm can be called Total."""
    labelled, misplaced = set[int](), set[int]()
    for column in table.columns:
        if column.texts is not None:
            labelled.update(column.texts.str.contains(_SUMMARY).arg_true().head(_MAX_LABELLED))
        else:
            is_label: pl.Series = column.stray_texts.str.contains(_SUMMARY)
            misplaced.update(column.strays[is_label.to_numpy()][:_MAX_LABELLED].tolist())
    totals: list[int] = []
    whole, section, n_summed, start = 0.0, 0.0, 0, 0
    for row in sorted(each for each in labelled | misplaced | {stop - 1} if 2 <= each < stop):
        above = table.numbers[start:row]
        more = np.einsum("ij->j", above)
        for slot in np.flatnonzero(np.isnan(more)):
            more[slot] = np.nansum(above[:, slot])
        whole, section, n_summed = whole + more, section + more, n_summed + len(above)
        own = table.numbers[row]
        is_set = np.isfinite(own) & (own != 0)
        if row in labelled:
            options = [whole, section, whole / max(n_summed, 1)]
            fits = max((np.isclose(own, each, _ROUNDING, 0) & is_set).sum() for each in options)
            is_total = 2 * fits >= max(is_set.sum(), 1) or not np.isfinite(own).any()
        else:
            fits = (np.isclose(own, whole, 1e-9, 0) & is_set).sum()
            is_total = row in misplaced or (row >= 5 and fits == is_set.sum() >= 2)
        if is_total:
            totals.append(row)
            section = 0.0
        start = row + is_total
    return np.array(totals, np.intp)
