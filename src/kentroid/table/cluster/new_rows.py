"""Gives a new table the groups of a model, and says where it differs from the fitted one."""

from dataclasses import replace
from typing import Any

import numpy as np

from kentroid._utils import wording
from kentroid.table.prepare.preparation import Feature, Preparation
from kentroid.table.prepare.recoding import recode
from kentroid.table.prepare.rows import prepare
from kentroid.table.prepare.sentinels import on_sentinels, unseen_sentinels
from kentroid.table.table import Column, Table, unique_names

from .drift import Baseline, Drift
from .labelling import label_rows
from .means import group_means
from .results import AssignedRows, middles_of
from .saved import SavedGroups

_MANY_OUTLIERS = 0.25  # a share of the rows that no table like the fitted one would have


def assign_rows(
    table: Table, saved: SavedGroups, missing: list[float], device: Any
) -> AssignedRows:
    """`missing` are more numbers that stand for no value."""
    preparation, model = saved.preparation, saved.fitted
    columns, decisions = _match(table, saved.columns, saved.unnamed_width)
    recodings, unseen = {}, {}
    for feature, column in zip(preparation.features, columns, strict=True):
        if not feature.categories:
            sentinels = [*feature.recoding.sentinels, *missing]
            found = _unseen_sentinels(table, column, feature) if preparation.filler else []
            unseen[column.position] = new = [each for each in found if each not in sentinels]
            recodings[column.position] = replace(feature.recoding, sentinels=sentinels + new)
    table, decisions = recode(table, recodings), decisions + on_sentinels(table, unseen)
    columns = [table.columns[each.position] for each in columns]
    for feature, column in zip(preparation.features, columns, strict=True):
        if feature.unit and column.unit and feature.unit != column.unit:
            name, now, then = map(wording.quoted, (column.name, column.unit, feature.unit))
            raise ValueError(f"Column {name} is in {now}, but the model was fitted on {then}.")
    prepared = prepare(table, preparation, columns)
    labels, costs, outliers, sizes = label_rows(table, prepared, model, device)
    decisions = [*table.decisions, *decisions, *prepared.decisions]
    surprises = [
        f"{wording.quoted(name)} has {wording.names(texts)}, which the model has not seen. "
        "Such rows are grouped by their other columns."
        for name, texts in prepared.new_categories.items()
    ]
    surprises += _surprises(table, preparation, columns, outliers)
    means, overall = group_means(table, preparation, columns, model, labels)
    baseline = Baseline.of(prepared, sizes, overall)
    return AssignedRows(
        table=table,
        preparation=preparation,
        prepared=prepared,
        fitted=model,
        names=saved.names,
        labels=labels,
        costs=costs,
        outliers=outliers,
        means=means,
        centers=saved.centers,
        baseline=baseline,
        contrasts=baseline.contrasts_of(middles_of(model, preparation, means), means),
        decisions=decisions,
        warnings=surprises,
        drift=Drift(preparation, saved.baseline, baseline) if saved.baseline else None,
    )


def _unseen_sentinels(table: Table, column: Column, feature: Feature) -> list[float]:
    if column.slot is None or feature.low is None or feature.high is None or feature.fill is None:
        return []
    return unseen_sentinels(table.values(column), feature.low, feature.high)


def _match(
    table: Table, names: list[str], unnamed_width: int | None
) -> tuple[list[Column], list[str]]:
    """By name, or by position where one side has no names."""
    columns = table.columns[len(table.source.index) :]
    width, is_named = len(columns), table.source.header is not None
    if unnamed_width is None and (is_named or width != len(names)):
        found = [table.find(name) for name in names]
        if missing := [name for name, each in zip(names, found, strict=True) if not each]:
            raise ValueError(
                f"The model needs {wording.names(missing, 20)}, which the input lacks. "
                f"Its columns are {wording.names((each.name for each in table.columns), 20)}."
            )
        return [each for each in found if each], []
    if width == unnamed_width:
        by_number = dict(zip(unique_names([""] * width), columns, strict=True))
        columns = [by_number[name] for name in names if name in by_number]
    if len(columns) != len(names):
        raise ValueError(
            f"The model was fitted on {unnamed_width} columns without names, and the "
            f"input has {width}."
        )
    return columns, ["Matched the columns by position, for lack of names."]


def _surprises(
    table: Table, preparation: Preparation, columns: list[Column], outliers: np.ndarray
) -> list[str]:
    sentences, step = [], len(table) // 2000 + 1
    for feature, column in zip(preparation.features, columns, strict=True):
        if feature.low is None or feature.high is None or feature.categories:
            continue
        numbers, (slot,) = table.matrix_of([column])
        values = numbers[::step, slot].astype(float)
        values, margin = values[~np.isnan(values)], (feature.high - feature.low) / 20
        # An amount that shrank a thousandfold is barely below its old range.
        floor = (
            max(feature.low - margin, feature.low / 2) if feature.low > 0 else feature.low - margin
        )
        if 2 * np.count_nonzero((values < floor) | (values > feature.high + margin)) > len(values):
            now, low, high = map(wording.number, (np.median(values), feature.low, feature.high))
            sentences.append(
                f"{wording.quoted(feature.name)} lies far from the training data, around {now} "
                f"where that ran from {low} to {high}. Has its unit changed?"
            )
    if not sentences and outliers.mean() > _MANY_OUTLIERS:
        sentences.append(
            f"{outliers.mean():.0%} of the rows lie far from the training data. Has a unit changed?"
        )
    return sentences[:6]
