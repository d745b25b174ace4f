"""How each column of numbers is scaled, and which of its values are extreme."""

from typing import Any, NamedTuple

import numpy as np

from kentroid._utils import wording
from kentroid._utils.threads import count_threads, for_each
from kentroid.table.table import Column, Table

from .preparation import Feature
from .roles import MANY, Survey
from .scaling import SMALL, Distribution, exponential

_UNEVEN = 5  # times, between the spreads of a bare matrix's columns

_SCALED = {
    "none": "Did not scale the columns",
    "auto": "Standardised the columns, so that their units do not matter",
    "standard": "Standardised the columns",
    "minmax": "Scaled each column to run from 0 to 1",
    "robust": "Scaled each column by its median and quartiles",
}


class Measurements(NamedTuple):
    features: dict[str, Feature]  # by name
    fences: dict[int, tuple[float, float]]  # by slot, where some values are extreme
    scale: str  # that was used
    decisions: list[str]


def scale_measurements(
    table: Table,
    columns: list[Column],
    survey: Survey,
    weights: np.ndarray | None,
    scale: str,
    metric: str,
    is_bare: bool,
    is_wide: bool,
) -> Measurements:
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
    return Measurements(features, fences, scale, decisions)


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
    each = (Distribution(table.values(column)) for column in columns[: MANY + 1])
    spreads = [spread for own in each if (spread := own.moments(own.ordinary(SMALL))[1])]
    return len(columns) <= MANY and max(spreads, default=0) > _UNEVEN * min(spreads, default=0)
