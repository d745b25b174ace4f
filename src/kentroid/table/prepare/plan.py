"""What a user has asked about a table's columns, and what has been decided."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from kentroid._utils import wording
from kentroid._utils.parameters import require_choice
from kentroid.table.table import Column, Table

from .columns import Names
from .importance import Importance
from .preparation import Preparation
from .scaling import SCALES


@dataclass(frozen=True)
class Wishes:
    """What a user has said about the columns. These are the flags of `kentroid fit`."""

    columns: Names = None
    ignore: Names = None
    scale: str = "auto"
    metric: str = "euclidean"
    weights: str | None = None
    outcome: Names = None
    label: str | None = None
    importance: Importance = None
    keep_wild: bool = False
    missing: Sequence[float] = ()
    is_lesson: bool = False  # numbers only, and scaled as if they had no names

    def __post_init__(self) -> None:
        require_choice("--scale", self.scale, SCALES)
        if self.metric == "haversine" and (self.scale not in ("auto", "none") or self.importance):
            flag = "--importance" if self.importance else "--scale"
            raise ValueError(
                f"Degrees cannot be scaled under --metric haversine. Leave out {flag}."
            )


@dataclass(frozen=True)
class Plan:
    table: Table  # with its words, dates and sentinels recoded
    preparation: Preparation
    columns: list[Column]  # of the features
    roles: dict[str, str]  # of the columns that were not ignored
    weighting: Column | None
    fences: dict[int, tuple[float, float]]  # by slot, where some values are extreme
    outcomes: list[Column]
    label: Column | None
    is_embedding: bool
    decisions: list[str]

    def weights_in(self, part: Table) -> np.ndarray:
        assert self.weighting
        return weights_of(part, part.columns[self.weighting.position])

    def extremes_in(self, part: Table) -> np.ndarray:
        is_extreme = np.zeros(len(part), bool)
        for slot, (low, high) in self.fences.items():
            is_extreme |= (part.numbers[:, slot] < low) | (part.numbers[:, slot] > high)
        return is_extreme


def weights_of(table: Table, column: Column) -> np.ndarray:
    weights = table.require_numbers(column)
    for row in np.flatnonzero(~(weights >= 0))[:1]:
        what = "missing" if np.isnan(weights[row]) else "negative"
        raise ValueError(
            f"Row {table.rows[row]}, column {wording.quoted(column.name)}: the weight is {what}."
        )
    return weights
