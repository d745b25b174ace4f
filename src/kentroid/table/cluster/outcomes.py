"""Columns that are not clustered on, and are compared between the groups: churn, revenue."""

from typing import NamedTuple

import numpy as np

from kentroid._utils import wording
from kentroid.model.centers import Model
from kentroid.table.categories import category_names, yes_among
from kentroid.table.prepare.columns import MAX_CATEGORIES
from kentroid.table.prepare.plan import Plan
from kentroid.table.prepare.preparation import Feature, Preparation
from kentroid.table.prepare.scaling import Distribution
from kentroid.table.table import Column, Table

from .means import group_means


class Outcome(NamedTuple):
    name: str
    category: str | None  # whose share the values are; None for means
    by_group: np.ndarray
    overall: float
    is_share: bool
    deviation: float  # of the column, by which differences are judged


def compare_outcomes(
    plan: Plan, model: Model, labels: np.ndarray, weights: np.ndarray | None
) -> list[Outcome]:
    """One for a column of numbers or of yes and no, and one for each value of other text."""
    if not plan.outcomes:
        return []
    table, found = plan.table, []
    preparation = Preparation([_feature(table, each) for each in plan.outcomes])
    means = group_means(table, preparation, plan.outcomes, model, labels, weights, False)
    for start, feature, column in zip(
        preparation.starts, preparation.features, plan.outcomes, strict=True
    ):
        if not feature.categories:
            own = Distribution(table.values(column))
            is_flag, values = bool(np.isin(own.values, (0, 1)).all()), means.by_group[:, start]
            found.append(
                Outcome(feature.name, None, values, means.overall[start], is_flag, own.moments()[1])
            )
        shown = list(range(len(feature.categories)))
        if len(shown) == 2:  # the yes, or else the rarer
            yes = yes_among(feature.categories)
            shown = [int(means.overall[start + 1] <= 0.5) if yes is None else yes]
        for at in shown:
            share, values = means.overall[start + at], means.by_group[:, start + at]
            found.append(
                Outcome(
                    feature.name,
                    feature.categories[at],
                    values,
                    share,
                    True,
                    np.sqrt(share * (1 - share)),
                )
            )
    return found


def _feature(table: Table, column: Column) -> Feature:
    if (
        column.slot is not None
        and column.texts is None
        and not np.isnan(table.values(column)).all()
    ):
        return Feature(column.name)
    names = category_names(table.as_text(column))
    if not 0 < len(names) <= MAX_CATEGORIES:
        raise ValueError(
            f"--outcome: {wording.quoted(column.name)} has {len(names):,} different values. "
            f"It needs numbers, or from 1 to {MAX_CATEGORIES} categories."
        )
    return Feature(column.name, categories=names)
