"""Decides, as a careful analyst would, which columns to cluster on and how to scale them."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Any

import numpy as np

from kentroid._utils import wording
from kentroid._utils.parameters import require_choice
from kentroid._utils.threads import count_threads, for_each
from kentroid.table import categories
from kentroid.table.table import Column, Table, is_unnamed_index

from . import roles as kinds
from .coordinates import named_coordinates, require_on_earth
from .preparation import Feature, Preparation
from .roles import Survey
from .scaling import SCALES, Distribution, exponential

_MAX_CATEGORIES = 50  # each becomes a column; with more, the values are names
_UNEVEN = 5  # times, between the spreads of a bare matrix's columns
_REASONS = {
    kinds.ID: "an ID",
    kinds.YEAR: "a year",
    kinds.DATE: "a date",
    kinds.CONSTANT: "constant",
    kinds.GAPS: "more than half missing",
    kinds.EARLIER: "added by an earlier run",
    kinds.TEXT: "text, which only describes the groups",
    kinds.CODE: "an integer code, which only describes the groups",
}
_SCALED = {
    "none": "Did not scale the columns",
    "auto": "Standardised the columns, so that their units do not matter",
    "standard": "Standardised the columns",
    "minmax": "Scaled each column to run from 0 to 1",
    "robust": "Scaled each column by its median and quartiles",
}

Names = str | Sequence[str] | None


@dataclass(frozen=True)
class Plan:
    preparation: Preparation
    columns: list[Column]  # of the features
    roles: dict[str, str]  # of the columns that were not ignored
    weighting: Column | None
    fences: dict[int, tuple[float, float]]  # by slot, where some values are extreme
    decisions: list[str]

    def weights_in(self, part: Table) -> np.ndarray:
        assert self.weighting
        return _weights(part, part.columns[self.weighting.position])

    def extremes_in(self, part: Table) -> np.ndarray:
        is_extreme = np.zeros(len(part), bool)
        for slot, (low, high) in self.fences.items():
            is_extreme |= (part.numbers[:, slot] < low) | (part.numbers[:, slot] > high)
        return is_extreme


def make_plan(
    table: Table,
    columns: Names,
    ignore: Names,
    weights: str | None,
    scale: str,
    metric: str,
    is_bare: bool = False,
) -> Plan:
    """With `is_bare`, the columns are scaled as if they had no names."""
    is_bare |= table.source.header is None
    survey, decisions = Survey.of(table), list[str]()
    roles = kinds.find_roles(table, survey)
    for column in named_columns(table, ignore, "--ignore"):
        del roles[column.name]
    row_weights, weighting = None, None
    if weights is not None:
        weighting = table.column(weights, "--weights")
        row_weights, name = _weights(table, weighting), wording.quoted(weighting.name)
        if not row_weights.any():
            raise ValueError(f"Every weight in {name} is zero.")
        roles.pop(weighting.name, None)
        decisions.append(f"Weighted each row by {name}, in the groups' means too (--weights).")

    chosen = [each for each in named_columns(table, columns, "--columns") if each.name in roles]
    if metric == "haversine":
        chosen = _coordinates(table, chosen, roles)
    elif columns is None:
        chosen = [each for each in table.columns if roles.get(each.name) == kinds.MEASUREMENT]
        decisions += _left_out(table, roles)
    if not chosen:
        raise ValueError(" ".join(["No column is left to cluster on.", *decisions]))
    decisions.append(
        f"Clustered on {wording.names((c.name for c in chosen), 12)} (--columns, --ignore)."
    )

    are_categories = [c.slot is None or roles.get(c.name) == kinds.CODE for c in chosen]
    categorical = list(compress(chosen, are_categories))
    measured = list(compress(chosen, np.logical_not(are_categories)))
    for column in measured:
        _require_values(table, column, survey, row_weights)
    features, fences, scaling = _measurements(
        table, measured, survey, row_weights, scale, metric, is_bare
    )
    decisions += scaling
    features |= {each.name: _categories(table, each) for each in categorical}
    if categorical:
        listed = wording.names(each.name for each in categorical)
        decisions.append(
            f"Took {listed} as categories, any two of them equally far apart (--columns)."
        )
    preparation = Preparation([features[each.name] for each in chosen])
    if table.full:
        decisions.append(
            f"Read the file in parts, and judged and described its columns by {len(table):,} "
            "of the rows (--memory)."
        )
    return Plan(preparation, chosen, roles, weighting, fences, decisions)


def require_scale(scale: str, metric: str) -> None:
    require_choice("--scale", scale, SCALES)
    if metric == "haversine" and scale not in ("auto", "none"):
        raise ValueError("Degrees cannot be scaled under --metric haversine. Leave out --scale.")


def named_columns(table: Table, names: Names, flag: str) -> list[Column]:
    """From a list, or from text with commas between names that may hold commas themselves."""
    if not isinstance(names, str):
        wanted = [] if names is None else list(map(str, names))
    else:
        parts, wanted = [part for part in names.split(",") if part.strip()], []
        while parts:
            tries = range(min(len(parts), 8), 0, -1)
            count = next((n for n in tries if table.find(",".join(parts[:n]))), 1)
            wanted.append(",".join(parts[:count]))
            del parts[:count]
    found = [table.column(name, flag) for name in wanted]
    return list({each.name: each for each in found}.values())


def _weights(table: Table, column: Column) -> np.ndarray:
    weights = table.require_numbers(column)
    for row in np.flatnonzero(~(weights >= 0))[:1]:
        what = "missing" if np.isnan(weights[row]) else "negative"
        raise ValueError(
            f"Row {table.rows[row]}, column {wording.quoted(column.name)}: the weight is {what}."
        )
    return weights


def _coordinates(table: Table, named: list[Column], roles: dict[str, str]) -> list[Column]:
    among = named or [each for each in table.columns if each.name in roles]
    found = named_coordinates(among) or named
    found = found or [each for each in among if roles[each.name] == kinds.MEASUREMENT]
    if len(found) != 2:
        raise ValueError("--metric haversine needs latitude and longitude: give --columns LAT,LON.")
    require_on_earth(table, found)
    return found


def _left_out(table: Table, roles: dict[str, str]) -> list[str]:
    sentences = [
        f"Left out {wording.names(names)}: {reason} (--columns)."
        for role, reason in _REASONS.items()
        if (names := [name for name in roles if roles[name] == role])
    ]
    if index := [name for name in roles if roles[name] == kinds.INDEX]:
        named = wording.names(name for name in index if not is_unnamed_index(name))
        sentences.insert(0, f"Left out {named + ': ' if named else ''}the index (--columns).")
    for column in table.columns:
        if roles.get(column.name) == kinds.MIXED:
            sentences.append(
                f"Left out {wording.quoted(column.name)}: {len(column.strays):,} of its cells "
                f"are not numbers, such as {wording.quoted(column.stray_texts[0])} in row "
                f"{table.rows[column.strays[0]]} (--columns)."
            )
    return sentences


def _require_values(
    table: Table, column: Column, survey: Survey, weights: np.ndarray | None
) -> None:
    name, slot = wording.quoted(column.name), column.slot
    if len(column.strays) or np.isinf([survey.lows[slot], survey.highs[slot]]).any():
        table.require_numbers(column, ", or leave the column out with --ignore")
    has_gaps = survey.n_missing[slot] > 0
    if has_gaps and np.isnan(table.values(column)[... if weights is None else weights > 0]).all():
        raise ValueError(f"Column {name} has no values. Leave it out with --ignore.")


def _categories(table: Table, column: Column) -> Feature:
    values = categories.distinct(table.as_text(column))
    if not 0 < len(values) <= _MAX_CATEGORIES:
        raise ValueError(
            f"Column {wording.quoted(column.name)} has {len(values):,} different values. "
            f"To be clustered on as categories it needs from 1 to {_MAX_CATEGORIES}."
        )
    return Feature(column.name, categories=values)


def _measurements(
    table: Table,
    columns: list[Column],
    survey: Survey,
    weights: np.ndarray | None,
    scale: str,
    metric: str,
    is_bare: bool,
) -> tuple[dict[str, Feature], dict[int, tuple[float, float]], list[str]]:
    """The features by name, the fences, and the decisions."""
    numbered = kinds.numbered_columns(table)
    is_wide = sum(each.name in numbered for each in columns) > max(kinds.MANY, 0.9 * len(columns))
    scale, why = _choose_scale(table, columns, scale, metric, is_wide, is_bare)
    can_be_extreme = scale != "none" or (metric == "euclidean" and not is_wide)
    may_log = scale == "auto" and not is_bare
    features: dict[str, Feature] = {}
    fences: dict[int, tuple[float, float]] = {}

    def examine(column: Column) -> None:
        slot: Any = column.slot
        if can_be_extreme or survey.n_missing[slot]:
            own = Distribution(table.values(column), weights)
        else:  # only a later table's missing cells need this median, so a sample will do
            own = Distribution(table.numbers[:: len(table) // 1000 + 1, slot].astype(float))
        fill, plain = None if metric == "haversine" else float(own.quantiles(0.5)[0]), own.values
        if knee := own.knee() if may_log else 0:
            own.take_logarithm(knee)
        low, high = survey.lows[slot], survey.highs[slot]
        with np.errstate(over="ignore"):
            bottom, top = exponential(np.array(own.fences), knee) if knee else own.fences
        if can_be_extreme and (low < bottom or high > top):
            fences[slot], (low, high) = (bottom, top), plain[own.ordinary()][[0, -1]]
        offset, spread = own.offset_and_spread(scale)
        if scale != "none" and survey.is_constant(slot, table.numbers.dtype):
            spread = abs(offset) or 1
        features[column.name] = Feature(
            column.name, fill, knee, offset, spread, float(low), float(high), unit=column.unit
        )

    if columns:
        for_each(examine, columns, min(count_threads(None), 4) if len(table) > 50_000 else 1)
    decisions = [f"{_SCALED[scale]}{why} (--scale)."] if columns else []
    if logged := wording.names(each.name for each in columns if features[each.name].knee):
        decisions.insert(0, f"Took the logarithm of {logged}: skewed amounts (--scale standard).")
    return features, fences, decisions


def _choose_scale(
    table: Table, columns: list[Column], scale: str, metric: str, is_wide: bool, is_bare: bool
) -> tuple[str, str]:
    """And the reason, where "auto" comes to "none"."""
    if scale != "auto":
        return scale, ""
    if metric != "euclidean":
        return "none", f", since the metric is {metric}"
    if is_wide:
        return "none", ", since they look like an embedding or pixels"
    if is_bare and not _are_uneven(table, columns):
        return "none", ", since their spreads are alike"
    return scale, ""


def _are_uneven(table: Table, columns: list[Column]) -> bool:
    each = (Distribution(table.values(column)) for column in columns[: kinds.MANY + 1])
    spreads = [spread for own in each if (spread := own.moments(own.ordinary())[1])]
    return len(columns) <= kinds.MANY and max(spreads, default=0) > _UNEVEN * min(
        spreads, default=0
    )
