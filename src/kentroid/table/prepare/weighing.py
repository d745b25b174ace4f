"""The second half of planning, which looks at the columns together."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import compress

import numpy as np

from kentroid._utils import wording
from kentroid.core.sampling import scattered_positions

from . import roles as kinds
from .gaps import MAX_COLUMNS, GapFiller
from .importance import category_weights, on_near_copies, weighted
from .plan import Plan, Wishes
from .preparation import Feature, Preparation
from .relations import SAMPLE_ROWS

_LIGHT = 0.5  # a category that counts less than this is said to count little


def weigh_columns(
    plan: Plan, wishes: Wishes, importance: dict[str, float], is_standardised: bool
) -> Plan:
    """With the columns weighted, unrelated categories left out, and a way to fill gaps."""
    table, features = plan.table, plan.preparation.features
    weights, is_plain = np.ones(len(features)), plan.is_embedding or wishes.metric != "euclidean"
    is_judged = np.array(
        [(f.has_levels or f.recoding.is_worded) and f.name not in importance for f in features]
    )
    is_sampled = np.zeros(len(table), bool)
    counted = ~plan.extremes_in(table) & (plan.weights_in(table) > 0 if plan.weighting else True)
    positions = np.flatnonzero(counted) if counted.any() else np.arange(len(table))
    is_sampled[positions[scattered_positions(len(positions), 1 if is_plain else SAMPLE_ROWS)]] = (
        True
    )
    sample = table.only(is_sampled)
    own_columns = [sample.columns[each.position] for each in plan.columns]
    if wishes.columns is None and is_judged.any() and not is_plain:
        rows = plan.preparation.with_gaps(sample, own_columns)
        weights = category_weights(plan.preparation, rows, is_judged)

    kept = np.flatnonzero(weights).tolist()
    decisions = list(_on_weights(features, weights, importance, plan.roles))
    factors = weights * np.sqrt([importance.get(each.name, 1) for each in features])
    preparation = Preparation([weighted(features[at], factors[at], is_standardised) for at in kept])
    if not is_plain and len(kept) > 1 and len(preparation.owners) <= MAX_COLUMNS:
        rows = preparation.with_gaps(sample, [own_columns[at] for at in kept])
        row_weights = (
            plan.weights_in(sample) if plan.weighting and counted.any() else np.ones(len(rows))
        )
        preparation = replace(preparation, filler=GapFiller.of(rows, row_weights))
        decisions += on_near_copies(preparation, rows)
    columns = [plan.columns[at] for at in kept]
    return replace(plan, preparation=preparation, columns=columns, decisions=decisions)


def _on_weights(
    features: list[Feature],
    weights: np.ndarray,
    importance: dict[str, float],
    roles: dict[str, str],
) -> Iterator[str]:
    """Marks the unrelated columns in `roles` too."""
    kinds_of = {kinds.CODE: "an integer code", kinds.FLAG: "a flag"}
    unrelated: dict[str, list[str]] = {}
    for feature in compress(features, weights == 0):
        unrelated.setdefault(kinds_of.get(roles[feature.name], "text"), []).append(feature.name)
        roles[feature.name] = kinds.UNRELATED
    for kind, names in unrelated.items():
        yield (
            f"Left out {wording.names(names, 12)}: {kind} that is unrelated to the other columns, "
            "and only describes the groups (--importance)."
        )
    if names := [each.name for each in compress(features, weights > 0) if each.categories]:
        yield (
            f"Took {wording.names(names)} as categories, any two values equally far apart "
            "(--ignore)."
        )
    if names := [each.name for each in compress(features, (weights > 0) & (weights < _LIGHT))]:
        yield (
            f"Let {wording.names(names)} count little, for being weakly related to the rest "
            "(--importance)."
        )
    if given := [f"{wording.quoted(name)} {value:g} times" for name, value in importance.items()]:
        yield f"Counted {wording.listing(given)} (--importance)."
