"""The answer as plain text, for a terminal."""

import io

import numpy as np
lazy from rich import box
lazy from rich.console import Console
lazy from rich.table import Table
lazy from rich.text import Text

from kentroid._utils import wording
from kentroid.table.cluster.results import AssignedRows, GroupedRows

_MOST_COLUMNS, _MOST_GROUPS, _MOST_OUTLIERS = 8, 60, 5  # what fits in a terminal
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
    if not isinstance(result, GroupedRows):
        return list(range(min(len(result.columns), most)))
    differences = np.bincount(result.preparation.owners, result.sizes @ result.contrasts**2)
    return sorted(np.argsort(-differences, kind="stable")[:most].tolist())


def summarize(result: AssignedRows, width: int = 100) -> str:
    shown, n_rows = distinctive_features(result, _MOST_COLUMNS), len(result.labels)
    features = [result.preparation.features[at] for at in shown]
    spreads = [each.span for each in features]
    rows = [
        [
            *(str(label), name, f"{size:,}", f"{size / n_rows:.0%}"),
            *(
                wording.number(center[at], spread)
                for at, spread in zip(shown, spreads, strict=True)
            ),
        ]
        for label, name, size, center in zip(
            range(_MOST_GROUPS),
            result.names,
            result.sizes,
            result.preparation.by_feature(result.means),
            strict=False,
        )
    ]
    header = ["Group", "Name", "Rows", "Share", *(each.name for each in features)]
    lines = [f"{result.title}."]
    is_quick = result.k <= _QUICK_K and result.prepared.X.shape[1] <= _QUICK_COLUMNS
    if isinstance(result, GroupedRows) and (result.is_chosen or is_quick):
        lines[0] += f" {result.verdict}"
    lines += ["", text_table(header, rows, {1}, width)]
    if len(shown) < len(result.columns) or result.k > _MOST_GROUPS:
        lines.append(
            f"These are {len(rows)} of {result.k:,} groups and {len(shown)} of "
            f"{len(result.columns):,} columns. --json has them all."
        )
    if n_outliers := int(np.count_nonzero(result.outliers)):
        worst = [
            f"row {result.prepared.rows[row]} ({wording.quoted(result.columns[feature])})"
            for row, feature, _ in result.worst_outliers(_MOST_OUTLIERS)
        ]
        worst += [f"{n_outliers - len(worst):,} more"] * (n_outliers > len(worst))
        flagged = wording.count(n_outliers, "outlier")
        lines += ["", f"{flagged}, flagged and kept: {wording.listing(worst)}."]
    return "\n".join(lines + decision_lines(result.decisions))


def decision_lines(decisions: list[str]) -> list[str]:
    return ["", "Decisions, with the flags that change them:", *(f"- {each}" for each in decisions)]
