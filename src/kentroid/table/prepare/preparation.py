"""The saved way from a table's columns to the rows that are clustered, and back."""

import re
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from kentroid._utils.threads import count_threads, for_each
from kentroid.table.categories import codes_of
from kentroid.table.table import Column, Table

from .scaling import exponential, logarithm

_BLOCK_VALUES = 1 << 16  # stay in the cache while they are converted


@dataclass(frozen=True)
class Feature:
    """A measurement becomes (value or its logarithm - offset) / spread.

    A column with `categories` becomes one indicator for each, all 0 for any other value.
    """

    name: str
    fill: float | None = None  # for a missing cell; None where such a row cannot be placed
    knee: float = 0  # of the logarithm, or 0 for none
    offset: float = 0
    spread: float = 1
    low: float | None = None  # the range that was fitted, in the file's units
    high: float | None = None
    categories: list[str] = field(default_factory=list)
    unit: str = ""  # that its cells were written with

    @property
    def span(self) -> float:
        """What its values' digits are judged against. Amounts are judged against themselves."""
        return 0 if self.knee else (self.high or 0) - (self.low or 0)

    def values_in(self, table: Table, column: Column) -> np.ndarray:
        """In the file's units, or as positions among the categories. NaN where there is none."""
        if not self.categories:
            return table.values(column)
        codes = codes_of(table.as_text(column), self.categories, column.slot is not None)
        return np.where(codes < 0, np.nan, codes)


class Applied(NamedTuple):
    X: np.ndarray  # only the rows that can be placed
    is_placed: np.ndarray
    n_filled: np.ndarray  # missing cells, by feature


@dataclass(frozen=True)
class Preparation:
    features: list[Feature]

    @cached_property
    def owners(self) -> np.ndarray:
        """For each prepared column, its feature."""
        widths = [len(each.categories) or 1 for each in self.features]
        return np.repeat(np.arange(len(widths)), widths)

    @cached_property
    def starts(self) -> np.ndarray:
        """For each feature, its first prepared column."""
        return np.searchsorted(self.owners, np.arange(len(self.features)))

    def apply(self, table: Table, columns: list[Column]) -> Applied:
        numeric = [at for at, feature in enumerate(self.features) if not feature.categories]
        measured, n_filled = [columns[at] for at in numeric], np.zeros(len(columns), np.intp)
        for column in measured:
            if column.texts is not None or len(column.strays):
                table.require_numbers(column)
        numbers, is_placed = table.numbers, np.ones(len(table), bool)
        if (
            self.changes_nothing(table, columns)
            and np.isfinite([numbers.min(), numbers.max()]).all()
        ):
            return Applied(numbers, is_placed, n_filled)

        X = np.empty((len(table), len(self.owners)))
        if numeric:
            n_filled[numeric] = self._measure(table, numeric, measured, X, is_placed)
        for at, (feature, column) in enumerate(zip(self.features, columns, strict=True)):
            if feature.categories:
                X[:, self.owners == at] = feature.values_in(table, column)[:, None] == np.arange(
                    len(feature.categories)
                )
        return Applied(X if is_placed.all() else X[is_placed], is_placed, n_filled)

    def changes_nothing(self, table: Table, columns: list[Column]) -> bool:
        """Of a table that has no missing cell."""
        is_plain = all(
            (f.knee, f.offset, f.spread, f.categories) == (0, 0, 1, []) for f in self.features
        )
        return is_plain and [each.slot for each in columns] == list(range(table.numbers.shape[1]))

    def in_file_units(self, points: np.ndarray) -> np.ndarray:
        """Indicators stay as they are."""
        knees, offsets, spreads = np.array([[f.knee, f.offset, f.spread] for f in self.features])[
            self.owners
        ].T
        values, logged = points * spreads + offsets, np.flatnonzero(knees)
        values[:, logged] = exponential(values[:, logged], knees[logged])
        return values

    def scaled(self, values: np.ndarray) -> np.ndarray:
        """The inverse of `in_file_units`, for columns without a logarithm."""
        offsets, spreads = np.array([[f.offset, f.spread] for f in self.features])[self.owners].T
        return (values - offsets) / spreads

    def restore(self, centers: np.ndarray) -> list[list[float | str]]:
        return self.by_feature(self.in_file_units(centers))

    def by_feature(self, values: np.ndarray) -> list[list[float | str]]:
        """From prepared columns in the file's units. Indicators give their commonest category."""
        columns: list[list] = []
        for start, each in zip(self.starts, self.features, strict=True):
            own = values[:, start : start + (len(each.categories) or 1)]
            if each.categories:
                names = [_as_code(each.categories[at]) for at in own.argmax(axis=1)]
                columns.append(
                    [
                        n if most > 0 else np.nan
                        for n, most in zip(names, own.max(axis=1), strict=True)
                    ]
                )
            else:
                columns.append(own[:, 0].tolist())
        return [list(row) for row in zip(*columns, strict=True)]

    def _measure(
        self,
        table: Table,
        numeric: list[int],
        columns: list[Column],
        X: np.ndarray,
        is_placed: np.ndarray,
    ) -> np.ndarray:
        """Fill the measurements' columns of X, and count the cells filled in each."""
        own = [self.features[at] for at in numeric]
        fills, knees, offsets, spreads = np.array(
            [[each.fill, each.knee, each.offset, each.spread] for each in own], float
        ).T
        n_filled, logged = [np.zeros(len(own), np.intp)], np.flatnonzero(knees)
        targets = slice(None) if len(own) == X.shape[1] else self.starts[numeric]
        step = _BLOCK_VALUES // len(own) + 1
        numbers, slots = table.matrix_of(columns)
        has_infinity = np.zeros(len(own), bool)

        def measure(start: int) -> None:
            rows = slice(start, start + step)
            values = numbers[rows][:, slots].astype(np.float64, copy=False)
            if not np.isfinite(values).all():
                has_infinity[np.isinf(values).any(axis=0)] = True
                is_missing = np.isnan(values)
                is_lost = is_missing.all(axis=1) & (len(own) == len(self.features))
                is_placed[rows] = ~(is_lost | (is_missing & np.isnan(fills)).any(axis=1))
                n_filled.append(is_missing[is_placed[rows]].sum(axis=0))
                values = np.where(is_missing, fills, values)
            values[:, logged] = logarithm(values[:, logged], knees[logged])
            values -= offsets
            values /= spreads
            X[rows, targets] = values

        for_each(measure, range(0, len(table), step), count_threads(None))
        for at in np.flatnonzero(has_infinity):
            table.require_numbers(columns[at])
        return np.sum(n_filled, axis=0)


def _as_code(category: str) -> float | str:
    return int(category) if re.fullmatch("0|[1-9][0-9]{0,14}", category) else category
