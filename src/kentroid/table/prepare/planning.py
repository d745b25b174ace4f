"""Decides, as a careful analyst would, which columns to cluster on and how to scale them."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from kentroid._utils import wording
from kentroid.table.categories import category_names
from kentroid.table.read.matrix import MatrixSource
from kentroid.table.table import Column, Table

from . import roles as kinds
from .columns import (
    MAX_CATEGORIES,
    can_be_category,
    coordinates,
    find_recodings,
    left_out,
    named_columns,
    on_recodings,
)
from .importance import given_importance
from .measurements import scale_measurements
from .plan import Plan, Wishes, weights_of
from .preparation import Feature, Preparation
from .recoding import Recoding, recode, without_values
from .roles import Survey
from .weighing import weigh_columns


def make_plan(table: Table, wishes: Wishes) -> Plan:
    table, recodings, decisions = _recoded(table, wishes)
    survey, importance = Survey.of(table), given_importance(table, wishes.importance)
    roles = kinds.find_roles(table, survey)
    for position, recoding in recodings.items():
        if recoding.words and roles[table.columns[position].name] != kinds.GAPS:
            role = kinds.FLAG if recoding.is_tick_box else kinds.MEASUREMENT
            roles[table.columns[position].name] = kinds.ORDERED if recoding.is_worded else role

    outcomes = named_columns(table, wishes.outcome, "--outcome")
    label = None if wishes.label is None else table.column(wishes.label, "--label")
    weighting = None if wishes.weights is None else table.column(wishes.weights, "--weights")
    aside = [*named_columns(table, wishes.ignore, "--ignore"), *outcomes, label, weighting]
    for name in [each.name for each in aside if each] + [
        n for n in importance if not importance[n]
    ]:
        roles.pop(name, None)
    row_weights = None if weighting is None else weights_of(table, weighting)
    decisions += _on_columns_aside(weighting, row_weights, outcomes)

    chosen, is_wide = _candidates(table, survey, roles, wishes, importance)
    if not chosen:
        reasons = decisions + left_out(table, roles)
        raise ValueError(" ".join(["No column is left to cluster on.", *reasons]))
    if wishes.metric == "cosine" and len(chosen) == 1 and chosen[0].slot is not None:
        raise ValueError("--metric cosine compares directions, which takes two columns or more.")
    measured = [c for c in chosen if c.slot is not None and not _is_code(c, roles, recodings)]
    for column in measured:
        _require_values(table, column, survey, row_weights)
    is_bare = wishes.is_lesson or table.source.header is None
    found = scale_measurements(
        table, measured, survey, row_weights, wishes.scale, wishes.metric, is_bare, is_wide
    )
    features = [found.features.get(each.name) or _categories(table, each) for each in chosen]
    for at, column in enumerate(chosen):
        features[at] = replace(features[at], recoding=recodings.get(column.position, Recoding()))
        if roles[column.name] == kinds.FLAG and found.scale == "auto":
            features[at] = replace(features[at], is_flag=True, spread=0.5, low=0.0, high=1.0)
            found.fences.pop(column.slot or 0, None)

    plan = Plan(
        table, Preparation(features), chosen, roles, weighting, found.fences, outcomes, label,
        is_wide, [],
    )  # fmt: skip
    plan = weigh_columns(plan, wishes, importance, found.scale in ("auto", "standard", "robust"))
    counted = {each.name for each in plan.columns}
    if wishes.columns is None and wishes.metric != "haversine":
        decisions += left_out(table, {n: role for n, role in roles.items() if n not in counted})
    decisions += [
        f"Clustered on {wording.names((c.name for c in plan.columns), 12)} (--columns, --ignore).",
        *on_recodings(plan.preparation.features),
        *found.decisions,
        *plan.decisions,
    ]
    if table.full:
        decisions.append(
            f"Read the file in parts, and judged and described its columns by {len(table):,} "
            "of the rows (--memory)."
        )
    return replace(plan, decisions=decisions)


def _recoded(table: Table, wishes: Wishes) -> tuple[Table, dict[int, Recoding], list[str]]:
    table = without_values(table, wishes.missing)
    ignored = {each.name for each in named_columns(table, wishes.ignore, "--ignore")}
    named = named_columns(table, wishes.columns, "--columns")
    wanted = named + named_columns(table, wishes.outcome, "--outcome") if named else table.columns
    is_plain = isinstance(table.source, MatrixSource) or wishes.metric == "haversine"
    columns = [] if is_plain else [each for each in wanted if each.name not in ignored]
    recodings, decisions = find_recodings(
        table, columns, [] if is_plain else named, not (wishes.keep_wild or wishes.is_lesson)
    )
    return recode(table, recodings), recodings, decisions


def _on_columns_aside(
    weighting: Column | None, row_weights: np.ndarray | None, outcomes: list[Column]
) -> Iterator[str]:
    if weighting and row_weights is not None:
        name = wording.quoted(weighting.name)
        if not row_weights.any():
            raise ValueError(f"Every weight in {name} is zero.")
        yield f"Weighted each row by {name}, in the groups' means too (--weights)."
    if outcomes:
        listed = wording.names(each.name for each in outcomes)
        yield f"Compared the groups by {listed}, without clustering on that (--outcome)."


def _candidates(
    table: Table,
    survey: Survey,
    roles: dict[str, str],
    wishes: Wishes,
    importance: dict[str, float],
) -> tuple[list[Column], bool]:
    """The columns that may be clustered on, and whether they are an embedding."""
    chosen = [c for c in named_columns(table, wishes.columns, "--columns") if c.name in roles]
    if wishes.metric == "haversine":
        return coordinates(table, chosen, roles), False
    if wishes.columns is None:
        numbers = kinds.MEASUREMENT, kinds.FLAG
        chosen = [each for each in table.columns if roles.get(each.name) in numbers]
    is_wide = kinds.is_embedding(table, chosen, survey)
    takes_categories = not (is_wide or wishes.is_lesson) and wishes.metric == "euclidean"
    if wishes.columns is None and (takes_categories or not chosen):
        chosen += [
            each
            for each in table.columns
            if roles.get(each.name) == kinds.ORDERED
            or (roles.get(each.name) in (kinds.TEXT, kinds.CODE) and can_be_category(table, each))
        ]
        chosen.sort(key=lambda each: each.position)
    wanted = {name for name, value in importance.items() if value} - {c.name for c in chosen}
    if wanted:
        raise ValueError(
            f"--importance: {wording.names(sorted(wanted))} would not be clustered on. "
            "Name it in --columns too."
        )
    return chosen, is_wide


def _is_code(column: Column, roles: dict[str, str], recodings: dict[int, Recoding]) -> bool:
    is_date = recodings.get(column.position, Recoding()).date_format
    return roles[column.name] == kinds.CODE and not is_date


def _require_values(
    table: Table, column: Column, survey: Survey, weights: np.ndarray | None
) -> None:
    name, slot = wording.quoted(column.name), column.slot
    if np.isinf([survey.lows[slot], survey.highs[slot]]).any():
        table.require_numbers(column, ", or leave the column out with --ignore")
    has_gaps = survey.n_missing[slot] > 0
    if has_gaps and np.isnan(table.values(column)[... if weights is None else weights > 0]).all():
        raise ValueError(f"Column {name} has no values. Leave it out with --ignore.")


def _categories(table: Table, column: Column) -> Feature:
    values = category_names(table.as_text(column))
    if not 0 < len(values) <= MAX_CATEGORIES:
        raise ValueError(
            f"Column {wording.quoted(column.name)} has {len(values):,} different values. "
            f"To be clustered on as categories it needs from 1 to {MAX_CATEGORIES}."
        )
    return Feature(column.name, categories=values)
