"""Where the header is, among the titles, notes and units at the top of a sheet."""

from collections import Counter
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import polars as pl

from kentroid._utils import wording

from .options import Reading, require_few_columns
from .spelling import dissect

HEAD_ROWS = 120  # in which the header is looked for
_MAX_TIERS = 3  # rows of one header; more are titles and notes
_MAX_COLUMNS_SEEN = 400  # enough to tell a header from data


@dataclass(frozen=True)
class Layout:
    header: list[str] | None
    skipped: int  # rows above the data
    width: int
    needed: int  # cells that a row must have: up to the last name
    decisions: list[str]


def filled_length(cells: list[str]) -> int:
    return next((at for at in range(len(cells), 0, -1) if cells[at - 1].strip()), 0)


def find_layout(head: list[list[str]], options: Reading) -> Layout:
    """`head` is the first rows, the empty ones included."""
    filled = [at for at, row in enumerate(head) if filled_length(row)]
    if not filled:
        raise ValueError("The input has no data rows.")
    require_few_columns(max(map(len, head)))
    header_row = options.header
    if header_row is None:
        at, start = _find_header(head, filled, set(map(wording.folded, options.known_names)))
    elif header_row > len(head) or (header_row and header_row - 1 not in filled):
        raise ValueError(f"--header is {header_row}, but that row is empty.")
    else:
        at, start = header_row - 1 if header_row else None, header_row
    body = [head[row] for row in filled if row >= start]
    if not body:
        raise ValueError("The input has a header, but no data rows.")
    width = max(Counter(map(len, body)).items(), key=lambda pair: pair[::-1])[0]
    tiers = [] if at is None else [at] if header_row else _header_rows(head, at)
    start = max([start, *(row + 1 for row in tiers)])
    left_out = [row + 1 for row in filled if row < start and row not in tiers]
    decisions = [f"Skipped {wording.row_numbers(left_out)}, above the data (--header)."]
    decisions = decisions if left_out else []
    if at is None:
        decisions.append("No header, so the columns are column_1, column_2 and so on (--header).")
        return Layout(None, start, width, min(width, max(map(filled_length, body))), decisions)

    header = _joined([head[row] for row in tiers]) if tiers[1:] else head[at]
    if 2 <= len(header) == width - 1 and _has_row_names(body):
        header = ["", *header]
    needed = filled_length(header)
    width = max(min(width, len(header)), needed)
    if tiers[1:]:
        decisions.append(f"Joined rows {tiers[0] + 1} to {tiers[-1] + 1} as the header (--header).")
    else:
        decisions.append(f"Row {at + 1} is the header (--header).")
    return Layout(header[:width], start, width, needed, decisions)


def _header_rows(head: list[list[str]], at: int) -> list[int]:
    """This row, and those next to it that hold the rest of the names, as under merged cells."""
    width = max(map(len, head[: at + _MAX_TIERS]))

    def is_set(row: int) -> np.ndarray:
        cells = head[row] if 0 <= row < len(head) else []
        return np.array([bool(cell.strip()) for cell in cells] + [False] * width)[:width]

    def is_incomplete() -> bool:
        names = _joined([head[row] for row in rows])
        names = [name for name, used in zip(names, is_set(rows[-1] + 1), strict=False) if used]
        return "" in names[1:] or len(set(names)) < len(names)

    def repeats_a_heading(row: int) -> bool:
        """As pandas writes one, over each of its names, where numbers follow those."""
        if row < 0 or row + 2 >= len(head) or not is_set(row + 1)[1:].all():
            return False
        is_repeated = any(a == b and a.strip() for a, b in pairwise(head[row]))
        return is_repeated and _kinds(head[row : row + 3])[0].any(axis=1).tolist() == [0, 0, 1]

    rows = [at, at + 1] if repeats_a_heading(at) else [at]
    if repeats_a_heading(at - 1):
        rows.insert(0, at - 1)
    while len(rows) < _MAX_TIERS and rows[-1] + 2 < len(head):
        below = head[rows[-1] + 1]
        is_new = is_set(rows[-1] + 1) & ~is_set(rows[-1])
        has_numbers = dissect(pl.Series(below, dtype=pl.String))["number"].any() if below else True
        has_heading = filled_length(head[rows[-1] + 1]) > 1 and not is_set(rows[-1] + 1)[0]
        if (
            not is_new[1:].any()
            or (has_numbers and not has_heading)
            or not is_set(rows[0])[1:].any()
        ):
            break
        rows.append(rows[-1] + 1)
    while len(rows) < _MAX_TIERS:
        above, own = is_set(rows[0] - 1), is_set(rows[0])
        # A title starts in the first column, over a name. A heading spans two names or more.
        named = is_set(rows[-1])
        spans = (above[:-1] & ~above[1:] & named[:-1] & named[1:])[1:].any()
        is_needed = is_incomplete() or bool((above & ~own).any())
        if not spans or not (is_needed or ((above.sum() > 1 or rows[1:]) and not above[0])):
            break
        rows.insert(0, rows[0] - 1)
    return rows


def _joined(tiers: list[list[str]]) -> list[str]:
    """A merged cell has its text on the left, and goes on over the names below it."""
    width = max(map(len, tiers))
    names = [""] * width
    for tier in reversed(tiers):
        heading = ""
        for at, cell in enumerate([*map(str.strip, tier), *[""] * (width - len(tier))]):
            heading = cell if cell else heading * bool(names[at])
            names[at], heading = f"{heading} {names[at]}".strip(), heading * bool(names[at])
    return names


def _has_row_names(body: list[list[str]]) -> bool:
    """R writes them as a first column that the header leaves out."""
    firsts = [row[0] for row in body]
    are_counted = firsts == [str(number + 1) for number in range(len(body))]
    are_words = len(set(firsts)) == len(body) and not any(cell[:1].isdigit() for cell in firsts)
    return (are_counted or are_words) and any(row[-1].strip() for row in body)


def _find_header(
    head: list[list[str]], filled: list[int], known: set[str]
) -> tuple[int | None, int]:
    """The header's row, if there is one, and the row where the data starts.

    A header has words in the columns that further down hold numbers.
    """
    rows = [head[at][:_MAX_COLUMNS_SEEN] for at in filled]
    is_number, is_word = _kinds(rows)
    lower = slice(len(rows) // 2, None)
    numeric = is_number[lower].sum(axis=0) > is_word[lower].sum(axis=0)
    distinct = [len({cell.strip() for cell in row} - {""}) for row in rows]
    if not numeric.any():
        best = int(np.argmax(distinct))
        return filled[best], filled[best] + 1

    is_named = [bool(known) and known <= set(map(wording.folded, head[at])) for at in filled[:10]]
    for at in range(min(len(rows) - 1, 10)):
        if is_named[at] or _numbers_are_names(rows, at, is_number):
            is_number[at], is_word[at] = False, is_number[at] | is_word[at]
        elif is_number[at].sum() > 1:
            break
    n_filled = (is_number | is_word).sum(axis=1)
    n_numbers, n_words = is_number[:, numeric].sum(axis=1), is_word[:, numeric].sum(axis=1)
    is_full = 2 * n_filled > np.median(n_filled[lower])
    is_data = (n_numbers > n_words) & is_full
    # Notes such as "Rows, 200" can pass for data, but only above a row that is all names.
    all_names = np.flatnonzero((n_words == numeric.sum()) & (n_words > 1) & is_full)
    if len(all_names) and all_names[0] < min(10, len(rows) // 2):
        is_data[: all_names[0]] = False
    first = int(is_data.argmax()) if is_data.any() else len(rows)

    above = [at for at in range(first) if n_words[at] and (is_full[at] or distinct[at] > 1)]
    if not above:
        start = next((at for at in range(first) if distinct[at] > 1), first)
        return None, filled[min(start, len(rows) - 1)]
    # Of equals, the first after the last gap: a title stands apart, and units come below.
    gap = max((at for at in above[1:] if filled[at] - filled[at - 1] > 1), default=0)
    best = max(above, key=lambda at: (rows[at][0][:2] != "# ", distinct[at], at >= gap, -at))
    below = best + 1
    has_units = (
        below < first and not n_numbers[below] and _are_units(rows[below], numeric, n_words[below])
    )
    return filled[best], filled[below if has_units else best] + 1


def _kinds(rows: list[list[str]]) -> tuple[np.ndarray, np.ndarray]:
    """Which cells are numbers, and which words. "2018 cup" is a word unless its column is cups."""
    width = max(map(len, rows))
    cells = [cell for row in rows for cell in (*row, *[""] * (width - len(row)))]
    facts = dissect(pl.Series(cells, dtype=pl.String))
    number, missing, units = (
        facts[name].to_numpy().reshape(-1, width) for name in ("number", "missing", "unit")
    )
    number = number & ((units == "") | (units == units[-1]) | (units == units[len(rows) // 2]))
    return number, ~number & ~missing


def _are_units(row: list[str], numeric: np.ndarray, n_words: int) -> bool:
    """Or a second line of names. A row that has a name of its own, or "12 kg", is data."""
    for cell, is_numeric in zip(map(str.strip, row), numeric, strict=False):
        is_plain = cell.isdecimal() or not cell[:1].isdigit() if is_numeric else cell[:1] in "-(["
        if not is_plain:
            return False
    return n_words > 0 or not "".join(row).strip(" -")


def _numbers_are_names(rows: list[list[str]], at: int, is_number: np.ndarray) -> bool:
    """Whether this row's numbers are years or even steps, unlike those of the rows below."""
    columns = np.flatnonzero(is_number[at])

    def whole_numbers(row: list[str]) -> list[int]:
        cells = [row[column].strip() for column in columns if column < len(row)]
        return list(map(int, cells)) if all(c.isdecimal() and len(c) < 6 for c in cells) else []

    def are_years(values: list[int]) -> bool:
        return len(values) > 1 and all(1900 <= each <= 2100 for each in values)

    def step(values: list[int]) -> int:
        steps = {b - a for a, b in pairwise(values)}
        return steps.pop() if len(steps) == 1 else 0

    own, below = whole_numbers(rows[at]), [whole_numbers(row) for row in rows[at + 1 : at + 21]]
    if are_years(own):
        return 4 * sum(map(are_years, below)) <= len(below)
    if step(own) <= 0 or 4 * sum(step(each) > 0 for each in below) > len(below):
        return False
    is_pandas = own[:2] == [0, 1] and (columns[0] == 1 or not any(below))
    return is_pandas or (columns[0] > 0 and (len(own) > 3 or (len(own) == 3 and step(own) >= 10)))
