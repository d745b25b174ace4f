"""The answer as plain text, for a terminal."""

import io
from collections.abc import Iterator

import numpy as np
lazy from rich import box
lazy from rich.cells import cell_len
lazy from rich.console import Console
lazy from rich.table import Table
lazy from rich.text import Text

from kentroid._utils import wording
from kentroid.selection.stability import in_words
from kentroid.table.cluster.results import AssignedRows, GroupedRows

from .comparison import column_lines, outcome_lines

_WIDEST = 100  # characters, which any terminal and any pasted e-mail can show
_SIDE_BY_SIDE = 8  # groups that fit beside each other
_MOST_COLUMNS, _MOST_GROUPS, _MOST_OUTLIERS = 12, 60, 5  # what fits in a terminal
_QUICK_K, _QUICK_COLUMNS = 40, 100  # up to here, a verdict on a given k takes a moment


def text_table(header: list[str], rows: list[list[str]], left: set[int], width: int) -> str:
    """`left` are the columns of words, which may wrap. Numbers never do."""

    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False, padding=(0, 1, 0, 0))
    needed, texts = (
        0,
        [[Text(wording.short(cell, 2000)) for cell in row] for row in [header, *rows]],
    )
    for at, name in enumerate(texts[0]):
        longest = max(row[at].cell_len for row in texts[1:])
        least = min(max((word.cell_len for word in name.split(" ")), default=1), 24)
        least = max(least, min(longest, 22) if at in left else longest)
        needed += least + 2
        if at in left:
            table.add_column(name, overflow="fold", min_width=least)
        else:
            table.add_column(
                name, justify="right", overflow="fold", width=max(least, min(name.cell_len, 12))
            )
            needed += max(min(name.cell_len, 12) - least, 0)
    for row in texts[1:]:
        table.add_row(*row)
    out = io.StringIO()
    Console(file=out, width=max(width, needed), color_system=None, force_jupyter=False).print(table)
    return "\n".join(line.rstrip() for line in out.getvalue().splitlines())


def distinctive_features(result: AssignedRows, most: int) -> list[int]:
    """Those in which the groups differ most, in the table's order."""
    differences = np.bincount(result.preparation.owners, result.sizes @ result.contrasts**2)
    return sorted(np.argsort(-differences, kind="stable")[:most].tolist())


def summarize(result: AssignedRows, width: int = _WIDEST) -> str:
    width, lines, stability = min(width, _WIDEST), [f"{result.title}."], None
    is_quick = result.k <= _QUICK_K and result.prepared.X.shape[1] <= _QUICK_COLUMNS
    if isinstance(result, GroupedRows) and (result.answer or is_quick):
        lines[0], stability = f"{lines[0]} {result.verdict}", result.stability
    lines += ["", _groups_table(result, stability, width), "", *_means_table(result, width)]
    if result.drift:
        lines += ["", *result.drift.sentences()]
    if n_outliers := int(np.count_nonzero(result.outliers)):
        worst = [
            f"row {result.prepared.rows[row]} ({wording.quoted(result.columns[feature])})"
            for row, feature, _ in result.worst_outliers(_MOST_OUTLIERS)
        ]
        worst += [f"{n_outliers - len(worst):,} more"] * (n_outliers > len(worst))
        flagged = wording.count(n_outliers, "outlier")
        is_trimmed = (result.labels[result.outliers] < 0).any()
        fate = "trimmed and in no group" if is_trimmed else "flagged and kept"
        lines += ["", f"{flagged}, {fate}: {wording.listing(worst)}."]
    return "\n".join(lines + decision_lines(result.decisions))


def _groups_table(result: AssignedRows, stability: np.ndarray | None, width: int) -> str:
    columns = {
        "Group": list(map(str, range(result.k))),
        "Name": result.names,
        "Rows": [f"{size:,}" for size in result.sizes],
        "Share": list(map(wording.percent, result.sizes / len(result.labels))),
    }
    if result.drift:
        columns["At the fit"] = list(map(wording.percent, result.drift.shares[0]))
    if stability is not None:
        columns["Stability"] = [f"{each:.2f} {in_words(each)}" for each in stability]
    rows = list(map(list, zip(*columns.values(), strict=True)))[:_MOST_GROUPS]
    return text_table(list(columns), rows, {1, 4} if stability is not None else {1}, width)


def _means_table(result: AssignedRows, width: int) -> Iterator[str]:
    """The groups across where they are few, and otherwise down, with the columns that fit."""
    k, outcomes = min(result.k, _MOST_GROUPS), outcome_lines(result)[:_MOST_COLUMNS]
    layouts = [(True, _MOST_COLUMNS, longest) for longest in (24, 12, 8) if k <= _SIDE_BY_SIDE]
    for is_across, most, longest in layouts + [(False, n, 14) for n in range(_MOST_COLUMNS, 0, -1)]:
        shown = column_lines(result, most)
        grid = [["Mean" if is_across else "Group", *map(str, range(k)), "All"]]
        for line in outcomes + shown:
            *cells, overall = line.spelled()
            if line.feature.recoding.is_worded:  # a number is never cut
                *cells, overall = (wording.short(each, longest) for each in [*cells, overall])
            title = wording.short(line.title, 44 if is_across else 24)
            grid.append(
                [title + " (outcome)" * any(line is each for each in outcomes), *cells[:k], overall]
            )
        header, *rows = grid if is_across else map(list, zip(*grid, strict=True))
        table = text_table(header, rows, {0}, width)
        if max(map(cell_len, table.splitlines())) <= max(width, _WIDEST):
            break
    yield table
    if len(shown) < len(result.columns):
        yield (
            f"The groups differ most in these {len(shown)} of {len(result.columns):,} columns. "
            "--json has all."
        )
    if k < result.k:
        yield f"These are the {k} largest of {result.k:,} groups. --json has all."


def decision_lines(decisions: list[str]) -> list[str]:
    heading = ["", "Decisions, with the flags that change them:"] * bool(decisions)
    return heading + [f"- {each}" for each in decisions]
