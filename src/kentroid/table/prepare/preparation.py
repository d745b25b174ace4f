"""The saved way from a table's columns to the rows that are clustered, and back."""

import re
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from kentroid._utils import wording
from kentroid._utils.threads import count_threads, for_each
from kentroid.table.categories import codes_of
from kentroid.table.table import Column, Table

from .gaps import GapFiller
from .recoding import Recoding
from .scaling import exponential, logarithm

_BLOCK_VALUES = 1 << 16  # stay in the cache while they are converted


@dataclass(frozen=True)
class Feature:
    """A measurement becomes (value or its logarithm - offset) / spread.

    A column with `categories` becomes one indicator for each, divided by `spread`.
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
    recoding: Recoding = field(default_factory=Recoding)
    is_flag: bool = False  # a measurement of 0 and 1, which is scaled like a category

    @property
    def has_levels(self) -> bool:
        """Whether it has gaps between its values by its nature, which are no sign of groups."""
        return bool(self.categories) or self.is_flag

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
    filler: GapFiller | None = None  # without, a gap takes the median, or none of the categories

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
        numbers, n_filled = table.numbers, np.zeros(len(columns), np.intp)
        if (
            self.changes_nothing(table, columns)
            and np.isfinite([numbers.min(), numbers.max()]).all()
        ):
            return Applied(numbers, np.ones(len(table), bool), n_filled)
        X, is_placed = self.with_gaps(table, columns), np.ones(len(table), bool)
        step = _BLOCK_VALUES * 16 // X.shape[1] + 1
        for start in range(0, len(X), step):
            if np.isnan((block := X[start : start + step]).min()):
                is_missing = np.isnan(block[:, self.starts])
                is_placed[start : start + step] = placed = self._can_place(is_missing)
                n_filled += is_missing[placed].sum(axis=0)
                self._fill(block)
        return Applied(X if is_placed.all() else X[is_placed], is_placed, n_filled)

    def with_gaps(self, table: Table, columns: list[Column]) -> np.ndarray:
        """The prepared rows, with NaN for a missing cell or an unknown category."""
        X = np.empty((len(table), len(self.owners)))
        numeric = [at for at, feature in enumerate(self.features) if not feature.categories]
        if numeric:
            self._measure(table, numeric, [columns[at] for at in numeric], X)
        for start, feature, column in zip(self.starts, self.features, columns, strict=True):
            if width := len(feature.categories):
                codes = np.nan_to_num(feature.values_in(table, column), nan=width).astype(np.intp)
                indicators = np.r_[np.eye(width), np.full((1, width), np.nan)] / feature.spread
                X[:, start : start + width] = indicators[codes]
        return X

    def _can_place(self, is_missing: np.ndarray) -> np.ndarray:
        """Not without a coordinate, or without any measurement where those are the main part."""
        is_numeric = np.array([not each.categories for each in self.features])
        is_needed = is_numeric & [each.fill is None for each in self.features]
        if self.filler:
            is_lost = is_missing[:, is_numeric if is_numeric.mean() > 0.5 else ...].all(axis=1)
        else:
            is_lost = is_missing.all(axis=1) & is_numeric.all()
        return ~(is_lost | is_missing[:, is_needed].any(axis=1))

    def _fill(self, X: np.ndarray) -> None:
        if self.filler:
            self.filler.fill(X)
            return
        fills = np.array([each.fill or 0 for each in self.features], float)[self.owners]
        np.copyto(X, self.scaled(fills[None]), where=np.isnan(X))

    def changes_nothing(self, table: Table, columns: list[Column]) -> bool:
        """Of a table that has no missing cell."""
        is_plain = all(
            (f.knee, f.offset, f.spread, f.categories) == (0, 0, 1, []) for f in self.features
        )
        return is_plain and [each.slot for each in columns] == list(range(table.numbers.shape[1]))

    def in_file_units(self, points: np.ndarray) -> np.ndarray:
        """A category's indicator becomes 0 or 1, and a mean of them its share."""
        knees, offsets, spreads = self._scaling
        values, logged = points * spreads + offsets, np.flatnonzero(knees)
        values[:, logged] = exponential(values[:, logged], knees[logged])
        return values

    def scaled(self, values: np.ndarray) -> np.ndarray:
        """The inverse of `in_file_units`."""
        (knees, offsets, spreads), values = self._scaling, values.copy()
        values[:, knees > 0] = logarithm(values[:, knees > 0], knees[knees > 0])
        return (values - offsets) / spreads

    @cached_property
    def _scaling(self) -> np.ndarray:
        return np.array([[f.knee, f.offset, f.spread] for f in self.features], float)[self.owners].T

    def feature_of(self, column: int) -> Feature:
        return self.features[self.owners[column]]

    def category_of(self, column: int) -> str | None:
        categories = self.feature_of(column).categories
        return categories[column - self.starts[self.owners[column]]] if categories else None

    def title_of(self, column: int) -> str:
        """Of a prepared column."""
        name, category = self.feature_of(column).name, self.category_of(column)
        return name if category is None else f"{name}: {category}"

    def spelled(self, column: int, mean: float) -> str:
        """A prepared column's mean, given in the file's units."""
        feature = self.feature_of(column)
        if feature.has_levels:
            return wording.percent(mean)
        return wording.number(feature.recoding.shown(mean), feature.span)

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
                columns.append(list(map(each.recoding.shown, own[:, 0].tolist())))
        return [list(row) for row in zip(*columns, strict=True)]

    def _measure(
        self, table: Table, numeric: list[int], columns: list[Column], X: np.ndarray
    ) -> None:
        """Fill the measurements' columns of X."""
        knees, offsets, spreads = self._scaling[:, self.starts[numeric]]
        logged, step = np.flatnonzero(knees), _BLOCK_VALUES // len(numeric) + 1
        targets = slice(None) if len(numeric) == X.shape[1] else self.starts[numeric]
        numbers, slots = table.matrix_of(columns)
        has_infinity = np.zeros(len(numeric), bool)

        def measure(start: int) -> None:
            rows = slice(start, start + step)
            values = numbers[rows][:, slots].astype(np.float64, copy=False)
            if not np.isfinite(values).all():
                has_infinity[np.isinf(values).any(axis=0)] = True
            values[:, logged] = logarithm(values[:, logged], knees[logged])
            values -= offsets
            values /= spreads
            X[rows, targets] = values

        for_each(measure, range(0, len(table), step), count_threads(None))
        for at in np.flatnonzero(has_infinity):
            table.require_numbers(columns[at])


def _as_code(category: str) -> float | str:
    return int(category) if re.fullmatch("0|[1-9][0-9]{0,14}", category) else category
