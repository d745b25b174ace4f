"""Prepares all of a table's rows, part by part. Those of a large one end up in mapped files."""

from dataclasses import dataclass

import numpy as np

from kentroid._utils import wording
from kentroid.table.categories import MISSING, codes_of, key_of
from kentroid.table.read.matrix import MatrixSource
from kentroid.table.table import Column, Table

from .odd_cells import OddCells
from .plan import Plan
from .preparation import Feature, Preparation

_MOST_NEW = 1000  # categories that are remembered for a warning


@dataclass(frozen=True)
class Prepared:
    X: np.ndarray  # only the rows that are placed
    is_placed: np.ndarray
    rows: np.ndarray  # each row's number in the source
    is_extreme: np.ndarray  # by row, as are the weights
    weights: np.ndarray | None
    decisions: list[str]
    new_categories: dict[str, list[str]]  # by feature, some texts that are none of its own

    def require_rows(self, k: int) -> None:
        if len(self.X) < k:
            rows = wording.count(len(self.X), "row")
            raise ValueError(f"-k is {k}, but only {rows} can be grouped.")


def prepare(
    table: Table, preparation: Preparation, columns: list[Column], plan: Plan | None = None
) -> Prepared:
    """Only with the plan of a fit are there extreme values and weights."""
    source, whole = table.source, table.full
    is_complete = whole is not None and not whole.has_gaps and isinstance(source, MatrixSource)
    is_ready = is_complete and preparation.changes_nothing(table, columns)
    points, placed, numbered, extreme, weights = (table.new_spill() for _ in range(5))
    n_filled = np.zeros(len(columns), np.intp)
    new_categories: dict[str, list[str]] = {}
    numeric = [c for c, f in zip(columns, preparation.features, strict=True) if not f.categories]
    odd_cells = OddCells(
        numeric + [c for c in (plan.outcomes if plan else []) if c.slot is not None]
    )
    for _, part in table.parts():
        odd_cells.add(part)
        is_placed, own = np.ones(len(part), bool), [part.columns[c.position] for c in columns]
        for feature, column in zip(preparation.features, own, strict=True):
            if feature.categories and (found := _new_categories(part, feature, column)):
                known = new_categories.get(feature.name, [])
                new_categories[feature.name] = list(dict.fromkeys(known + found))[:_MOST_NEW]
        if not is_ready:
            X, is_placed, more = preparation.apply(part, own)
            points.append(X.astype(np.float64, copy=False) if whole else X)
            n_filled += more
        placed.append(is_placed)
        numbered.append(part.rows)
        extreme.append(plan.extremes_in(part) if plan else np.zeros(len(part), bool))
        if plan and plan.weighting:
            weights.append(plan.weights_in(part))
    is_placed, rows = placed.finish(), numbered.finish()

    decisions = odd_cells.decisions()
    if n_filled.any():
        cells = wording.count(int(n_filled.sum()), "missing cell")
        where = (
            f"{wording.quoted(c.name)} ({n:,})" for c, n in zip(columns, n_filled, strict=True) if n
        )
        how = "from each row's other columns" if preparation.filler else "with the column's median"
        decisions.append(f"Filled {cells} {how}: {wording.listing(where)}.")
    if len(lost := rows[~is_placed]):
        decisions.append(
            f"Left {wording.count(len(lost), 'row')} unassigned, for lack of measurements: "
            f"{wording.row_numbers(lost)}."
        )
    X = source.matrix if is_ready and isinstance(source, MatrixSource) else points.finish()
    given = weights.finish() if plan and plan.weighting else None
    return Prepared(X, is_placed, rows, extreme.finish(), given, decisions, new_categories)


def _new_categories(part: Table, feature: Feature, column: Column) -> list[str]:
    texts = part.as_text(column).drop_nulls().unique(maintain_order=True)
    new = texts.filter(codes_of(texts, feature.categories, column.slot is not None) < 0)
    return [text for text in new.head(_MOST_NEW) if key_of(text) not in MISSING]
