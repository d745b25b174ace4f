"""Prepares all of a table's rows, part by part. Those of a large one end up in mapped files."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from .. import wording
from ..inputs import as_weights
from ..model import Model
from ..stores.mapped import Spill
from ..threads import count_threads
from .categories import codes_of, key_of
from .planning import Plan
from .preparation import Feature, Preparation
from .reading.matrix import MatrixSource
from .reading.spelling import MISSING
from .table import Column, Table

_JUDGED_ROWS = 1 << 20
_MOST_NEW = 1000  # categories that are remembered for a warning


@dataclass(frozen=True)
class Prepared:
    X: np.ndarray  # only the rows that are placed
    is_placed: np.ndarray
    rows: np.ndarray  # each row's number in the source
    is_wild: np.ndarray  # by row, as are the weights
    weights: np.ndarray | None
    decisions: list[str]
    new_categories: dict[str, list[str]]  # by feature, some texts that are none of its own

    def require_rows(self, k: int) -> None:
        if len(self.X) < k:
            rows = wording.count(len(self.X), "row")
            raise ValueError(f"-k is {k}, but only {rows} can be grouped.")


def _spill(table: Table) -> Spill:
    return Spill(0 if table.whole else None)


def prepare(
    table: Table, preparation: Preparation, columns: list[Column], plan: Plan | None = None
) -> Prepared:
    """Only with the plan of a fit are there wild rows and weights."""
    source, whole = table.source, table.whole
    is_complete = whole is not None and not whole.has_gaps and isinstance(source, MatrixSource)
    is_ready = is_complete and preparation.changes_nothing(table, columns)
    points, placed, numbered, wild, weights = (_spill(table) for _ in range(5))
    n_filled = np.zeros(len(columns), np.intp)
    new_categories: dict[str, list[str]] = {}
    for _, part in table.parts():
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
        wild.append(plan.wild_in(part) if plan else np.zeros(len(part), bool))
        if plan and plan.weighting:
            weights.append(plan.weights_in(part))
    is_placed, rows = placed.finish(), numbered.finish()

    decisions = []
    if n_filled.any():
        cells = wording.count(int(n_filled.sum()), "missing cell")
        where = (
            f"{wording.quoted(c.name)} ({n:,})" for c, n in zip(columns, n_filled, strict=True) if n
        )
        decisions.append(f"Filled {cells} with the column's median: {wording.listing(where)}.")
    if len(lost := rows[~is_placed]):
        decisions.append(
            f"Left {wording.count(len(lost), 'row')} unassigned, for lack of measurements: "
            f"{wording.row_numbers(lost)}."
        )
    X = source.matrix if is_ready and isinstance(source, MatrixSource) else points.finish()
    given = weights.finish() if plan and plan.weighting else None
    return Prepared(X, is_placed, rows, wild.finish(), given, decisions, new_categories)


def _new_categories(part: Table, feature: Feature, column: Column) -> list[str]:
    texts = part.as_text(column).drop_nulls().unique(maintain_order=True)
    new = texts.filter(codes_of(texts, feature.categories, column.slot is not None) < 0)
    return [text for text in new.head(_MOST_NEW) if key_of(text) not in MISSING]


def fit_weights(table: Table, prepared: Prepared, is_wild: np.ndarray) -> np.ndarray | None:
    """For the rows that are placed: any that are given, and 0 for a wild row."""
    given, spill = prepared.weights, _spill(table)
    if given is None and not is_wild.any():
        return None
    for start in range(0, len(is_wild), _JUDGED_ROWS):
        span = slice(start, start + _JUDGED_ROWS)
        weights = np.where(is_wild[span], 0.0, 1 if given is None else given[span])
        spill.append(weights[prepared.is_placed[span]])
    return as_weights(spill.finish(), len(prepared.X))


def judge(
    table: Table, prepared: Prepared, model: Model, device: Any, is_wild: np.ndarray | None = None
) -> tuple[np.ndarray, ...]:
    """Every row's label, cost and whether it is an outlier, and the groups' sizes."""
    spills, where = [_spill(table) for _ in range(3)], (count_threads(None), device)
    sizes, done = np.zeros(len(model.centers) + 1, np.intp), 0
    for start in range(0, len(prepared.rows), _JUDGED_ROWS):
        span = slice(start, start + _JUDGED_ROWS)
        is_placed = prepared.is_placed[span]
        n, X = len(is_placed), prepared.X[done : done + np.count_nonzero(is_placed)]
        labels, costs, outliers = np.full(n, -1, np.int32), np.full(n, np.nan), np.zeros(n, bool)
        if len(X):
            labels[is_placed], costs[is_placed] = model.predict(X, *where), model.costs(X, *where)
            if model.metric.name == "cosine":  # a row of zeros has no distance
                costs[np.flatnonzero(is_placed)[~X.any(axis=1)]] = np.nan
            outliers[is_placed] = model.knows_outliers and model.outliers(X, *where)
        if is_wild is not None:
            outliers |= is_wild[span] & is_placed
        for spill, own in zip(spills, (labels, costs, outliers), strict=True):
            spill.append(own)
        sizes, done = sizes + np.bincount(labels + 1, minlength=len(sizes)), done + len(X)
    return *(spill.finish() for spill in spills), sizes[1:]
