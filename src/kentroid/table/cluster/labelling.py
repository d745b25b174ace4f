"""Each row's weight in the fit, and its group afterwards, in blocks."""

from typing import Any, NamedTuple

import numpy as np

from kentroid._utils.threads import count_threads
from kentroid.core.arrays import as_weights
from kentroid.model.centers import Model
from kentroid.table.prepare.rows import Prepared
from kentroid.table.table import Table

_BLOCK_ROWS = 1 << 20  # keeps the temporary arrays of a large table to some megabytes


class Labelled(NamedTuple):
    labels: np.ndarray  # -1 for a row that is unassigned or trimmed
    costs: np.ndarray  # NaN for an unassigned row
    outliers: np.ndarray
    sizes: np.ndarray  # by group


def fit_weights(table: Table, prepared: Prepared, is_extreme: np.ndarray) -> np.ndarray | None:
    """For the rows that are placed: any that are given, and 0 for one with an extreme value."""
    given, spill = prepared.weights, table.new_spill()
    if given is None and not is_extreme.any():
        return None
    for start in range(0, len(is_extreme), _BLOCK_ROWS):
        span = slice(start, start + _BLOCK_ROWS)
        weights = np.where(is_extreme[span], 0.0, 1 if given is None else given[span])
        spill.append(weights[prepared.is_placed[span]])
    return as_weights(spill.finish(), len(prepared.X))


def _change_of_cost(model: Model, predicted: np.ndarray, given: np.ndarray) -> np.ndarray:
    """Rows that tie have the same sum of cost and price at both centres."""
    assert model.prices is not None
    return (model.prices[predicted] - model.prices[given]) * model.metric.cost_of_a_square


def label_rows(
    table: Table,
    prepared: Prepared,
    model: Model,
    device: Any,
    is_extreme: np.ndarray | None = None,
    given: np.ndarray | None = None,
) -> Labelled:
    """Labels that are `given`, for the placed rows, stand in for the model's."""
    spills, where = [table.new_spill() for _ in range(3)], (count_threads(None), device)
    sizes, done = np.zeros(len(model.centers) + 1, np.intp), 0
    for start in range(0, len(prepared.rows), _BLOCK_ROWS):
        span = slice(start, start + _BLOCK_ROWS)
        is_placed = prepared.is_placed[span]
        n, X = len(is_placed), prepared.X[done : done + np.count_nonzero(is_placed)]
        labels, costs, outliers = np.full(n, -1, np.int32), np.full(n, np.nan), np.zeros(n, bool)
        if len(X):
            labels[is_placed], costs[is_placed] = model.predict(X, *where), model.costs(X, *where)
            if given is not None:
                own = given[done : done + len(X)]
                costs[is_placed] += _change_of_cost(model, labels[is_placed], own)
                labels[is_placed] = own
            if model.metric.name == "cosine":  # a row of zeros has no distance
                costs[np.flatnonzero(is_placed)[~X.any(axis=1)]] = np.nan
            outliers[is_placed] = model.knows_outliers and model.outliers(X, *where)
        if is_extreme is not None:
            outliers |= is_extreme[span] & is_placed
        for spill, own in zip(spills, (labels, costs, outliers), strict=True):
            spill.append(own)
        sizes, done = sizes + np.bincount(labels + 1, minlength=len(sizes)), done + len(X)
    labels, costs, outliers = (spill.finish() for spill in spills)
    return Labelled(labels, costs, outliers, sizes[1:])
