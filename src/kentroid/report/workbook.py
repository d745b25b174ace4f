"""The sheets that follow the rows in a workbook: the groups side by side, and the decisions."""

from collections.abc import Iterable
from functools import cache
from itertools import zip_longest
from typing import Any

import numpy as np

from kentroid._utils import wording
from kentroid.selection.stability import in_words
from kentroid.table.cluster.results import GroupedRows
from kentroid.table.describe.comparison import Line, column_lines, outcome_lines
from kentroid.table.read.options import OWN_SHEETS
from kentroid.table.write.workbook import HEADING, write_string

_MOST_GROUPS, _MOST_LINES = 200, 1000  # more are not read side by side
_LINE_HEIGHT = 15  # points. Not every program fits a row to its wrapped text
_SHADES = (  # from so many standard deviations on; colour-blind readers can tell these apart
    (1.0, "#F5B971", "#9EC5E8"),
    (0.5, "#FAD7AC", "#C6DDF2"),
    (0.2, "#FDEFDC", "#E6F0F9"),
)
_LEGEND = (
    "Means of each group's rows, or shares. Orange is above all rows, and blue below; darker is "
    "farther. Stability is how well a group comes back on resampled rows, from 0 to 1."
)


def write_summary_sheets(book: Any, result: GroupedRows) -> None:
    _ProfileSheet(book, result).write()
    sheet, wrapped = (
        book.add_worksheet(OWN_SHEETS[2]),
        book.add_format({"text_wrap": True, "valign": "top"}),
    )
    sheet.set_column(0, 0, 120)
    sheet.freeze_panes(1, 0)
    write_string(
        sheet, 0, 0, "Decisions, with the flags that change them", book.add_format(HEADING)
    )
    for row, sentence in enumerate([f"{result.title}. {result.verdict}", *result.decisions], 1):
        sheet.set_row(row, _LINE_HEIGHT * (len(sentence) // 110 + 1))
        write_string(sheet, row, 0, sentence, wrapped)


class _ProfileSheet:
    def __init__(self, book: Any, result: GroupedRows) -> None:
        self._sheet, self._result, self._row = book.add_worksheet(OWN_SHEETS[1]), result, 0
        self._k = min(result.k, _MOST_GROUPS)
        self._style = cache(lambda **properties: book.add_format(properties))

    def write(self) -> None:
        sheet, result, k = self._sheet, self._result, self._k
        outcomes, columns = outcome_lines(result), column_lines(result)[:_MOST_LINES]
        longest = max(len(line.title) for line in outcomes + columns)
        sheet.set_column(0, 0, min(max(longest + 2, 16), 50))
        traits = [name.split(", ") for name in result.names[:k]]
        width = min(max(16, *(len(each) + 3 for own in traits for each in own)), 32)
        sheet.set_column(1, k + 1, width)
        sheet.freeze_panes(1, 1)
        sheet.hide_gridlines(2)
        sheet.set_landscape()
        sheet.fit_to_pages(1, 0)
        sheet.set_row(
            0, _LINE_HEIGHT * max(sum(len(each) // width + 1 for each in own) for own in traits)
        )
        heading = self._style(**HEADING, text_wrap=True, align="right")
        write_string(sheet, 0, 0, "Group", self._style(**HEADING))
        for at, name in enumerate([*result.names[:k], "All rows"], 1):
            write_string(sheet, 0, at, name, heading)

        n_rows = len(result.labels)
        self._cells("Number", range(k), "0")
        self._cells("Rows", [*result.sizes[:k], n_rows], "#,##0")
        self._cells("Share", [*result.sizes[:k] / n_rows, 1], "0%")
        self._cells("Stability", result.stability[:k], "0.00")
        self._cells("Stability in words", map(in_words, result.stability[:k]), "@")
        for title, lines in ("Outcomes", outcomes), ("Clustered on", columns):
            if lines:
                self._row += 2
                write_string(sheet, self._row, 0, title, self._style(bold=True))
            for line in lines:
                values = map(line.feature.recoding.shown, [*line.values[:k], line.values[-1]])
                self._cells(
                    line.title, values, _number_format(line), map(_shade, line.contrasts[:k])
                )
        note = self._style(italic=True, font_color="#666666", text_wrap=True, valign="top")
        sheet.set_row(self._row + 2, 48)
        sheet.merge_range(self._row + 2, 0, self._row + 2, min(k + 1, 5), _LEGEND, note)

    def _cells(
        self,
        title: str,
        values: Iterable[Any],
        number_format: str,
        shades: Iterable[str | None] = (),
    ) -> None:
        self._row += 1
        write_string(self._sheet, self._row, 0, title)
        for at, (value, shade) in enumerate(zip_longest(values, shades), 1):
            fill = {"bg_color": shade} if shade else {}
            style = self._style(num_format=number_format, align="right", **fill)
            if isinstance(value, str):
                write_string(self._sheet, self._row, at, value, style)
            elif np.isfinite(value):
                self._sheet.write_number(self._row, at, float(value), style)


def _shade(contrast: float) -> str | None:
    shades = (
        high if contrast > 0 else low for least, high, low in _SHADES if abs(contrast) >= least
    )
    return next(shades, None)


def _number_format(line: Line) -> str:
    """With as many decimals as the terminal shows for any of its values."""
    if line.is_share:
        return "0%"
    spelled = [wording.number(each, line.feature.span) for each in line.values]
    if any("e" in each for each in spelled):
        return "0.00E+00"
    decimals = len(wording.number(line.values[-1], line.feature.span).partition(".")[2])
    decimals = max(
        decimals, min(max(len(each.partition(".")[2]) for each in spelled), decimals + 1)
    )
    return "#,##0" + ("." + "0" * decimals) * bool(decimals)
