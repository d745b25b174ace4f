"""How much each column counts. A category counts as far as the other columns bear it out."""

import math
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from kentroid._utils import wording
from kentroid.table.table import Table

from .preparation import Feature, Preparation
from .relations import explained_shares, near_copies

_FULL_WEIGHT = 0.25  # the R² from which a category counts fully
# Indicators this high put two categories 2 apart, as the halves of a standardised flag are.
_INDICATOR_HEIGHT = math.sqrt(2)
_LEAST_COPIES, _OUTWEIGHS = 3, 0.4  # columns, and their share of all, from which it is worth saying

type Importance = str | Mapping[str, float] | None


def given_importance(table: Table, importance: Importance) -> dict[str, float]:
    """By column name, from a mapping or from text such as "A=2,B=0.5"."""
    pairs: Any = importance.items() if isinstance(importance, Mapping) else []
    if isinstance(importance, str):
        pairs = re.findall(r",?([^=]+)=([^,]*)", importance)
        if importance.strip() and not re.fullmatch(r"(,?[^=]+=[^,=]*)+,?", importance):
            raise ValueError(f"--importance must be as in A=2,B=0.5, not {importance!r}.")
    found = {}
    for name, value in pairs:
        column, number = table.column(str(name), "--importance"), math.nan
        with suppress(TypeError, ValueError):
            number = float(value)
        if not 0 <= number <= 1e12:
            raise ValueError(
                f"--importance: {wording.quoted(column.name)} needs a number from 0 up, not "
                f"{value!r}."
            )
        found[column.name] = number
    return found


def category_weights(
    preparation: Preparation, sample: np.ndarray, judged: np.ndarray
) -> np.ndarray:
    """From 0 to 1 for each feature, and 1 for those that are not `judged`."""
    shares = explained_shares(sample, preparation.owners)
    weights = np.where(judged, np.clip(shares / _FULL_WEIGHT, 0, 1), 1)
    return weights if weights.any() else np.ones(len(weights))  # there is nothing else to go by


def weighted(feature: Feature, factor: float, is_standardised: bool) -> Feature:
    """With its prepared columns multiplied by the factor."""
    if feature.categories and is_standardised:
        factor *= _INDICATOR_HEIGHT
    return replace(feature, spread=feature.spread / factor)


def on_near_copies(preparation: Preparation, sample: np.ndarray) -> list[str]:
    """A decision, where one measurement is there several times over and outweighs the rest."""
    plain = [at for at, each in enumerate(preparation.features) if not each.has_levels]
    if len(plain) < _LEAST_COPIES:
        return []
    columns = preparation.starts[plain]
    copies, variances = columns[near_copies(sample[:, columns])], np.nanvar(sample, axis=0)
    share = variances[copies].sum() / (variances.sum() or 1)
    names = [preparation.features[at].name for at in preparation.owners[copies]]
    is_series = len({re.sub(r"\d+", "", name) for name in names}) == 1 and len(names) > 5
    if len(copies) < _LEAST_COPIES or not _OUTWEIGHS <= share < 1 - 1e-9 or is_series:
        return []
    return [
        f"{wording.names(names)} are nearly one measurement. It counts {len(names)} times over, "
        f"and makes up {share:.0%} of all differences (--ignore, --importance)."
    ]
