"""What each group is like, in the file's own terms."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from .. import wording
from ..data.shard import scattered_positions
from . import roles
from .grouping import Grouping
from .rules import Rule, RuleFinder, Variable
from .summary import telling_features
from .table import Column

MOST_GROUPS, MOST_FEATURES = 60, 12
_MOST_MIXES, _MOST_SHARES, _MOST_CATEGORIES = 4, 3, 60
_EXAMPLES, _EXAMPLE_COLUMNS = 3, 10
_SMALL_TABLE = 200
_MEDIAN_ROWS, _RULE_ROWS, _RULE_FEATURES = 50_000, 6000, 24


@dataclass(frozen=True)
class Typical:
    name: str
    value: str
    overall: str
    contrast: float


@dataclass(frozen=True)
class Portrait:
    label: int
    name: str
    size: int
    typical: list[Typical]
    mixes: list[tuple[str, list[tuple[str, float, float]]]]  # values' shares here and in all rows
    members: list[str]
    examples: list[list[str]]


class Description:
    def __init__(self, result: Grouping) -> None:
        self._whole, result = result, result.described
        self._result, self._table = result, result.table
        order = np.argsort(result.labels, kind="stable")
        starts = np.searchsorted(result.labels[order], range(min(result.k, MOST_GROUPS) + 1))
        self._members = np.split(order, starts)[1:-1]
        self._features = telling_features(result, MOST_FEATURES)
        self._naming = roles.naming_column(result.table, result.plan.roles)

    @cached_property
    def example_columns(self) -> list[Column]:
        naming, clustered = self._naming, self._result.plan.columns
        shown = [
            *filter(None, [naming]),
            *(clustered[at] for at in self._features),
            *self._categorical,
        ]
        return list({each.name: each for each in shown}.values())[:_EXAMPLE_COLUMNS]

    def portraits(self) -> list[Portrait]:
        result, table = self._result, self._table
        nearest = [
            own[np.argsort(result.costs[own], kind="stable")[:_EXAMPLES]] for own in self._members
        ]
        cells = table.spelled(np.concatenate(nearest), self.example_columns)
        naming = self._naming if len(table) <= _SMALL_TABLE else None
        names = table.row_names(np.arange(len(table)), naming) if naming else None
        return [
            Portrait(
                label,
                result.names[label],
                int(result.sizes[label]),
                self._typical(label),
                [(name, mix[label]) for name, mix in self._mixes.items() if mix[label]],
                [names[row] for row in own] if names else [],
                [[str(table.rows[row]), *cells[row]] for row in nearest[label].tolist()],
            )
            for label, own in enumerate(self._members)
        ]

    def rules(self) -> list[tuple[int, Rule]]:
        result, variables = self._result, []
        is_placed = result.prepared.is_placed
        for at in telling_features(result, _RULE_FEATURES) if result.k > 1 else ():
            feature, start = result.preparation.features[at], result.preparation.starts[at]
            for index, category in enumerate(feature.categories):
                variables.append(
                    Variable(feature.name, result.prepared.X[:, start + index], category)
                )
            if not feature.categories:
                values = self._table.values(result.plan.columns[at])[is_placed]
                variables.append(
                    Variable(feature.name, np.nan_to_num(values, nan=feature.fill or 0))
                )
        labels = result.labels[is_placed]
        finder = RuleFinder(variables, labels, scattered_positions(len(labels), _RULE_ROWS))
        found = [(label, finder.rule_for(label)) for label in range(len(self._members))]
        return [(label, rule) for label, rule in found if rule]

    def outliers(self, most: int) -> list[tuple[str, str, str, str]]:
        """Each one's row, the column responsible, its cell, and the group's centre there."""
        result, table, culprits = self._whole, self._table, self._whole.culprits(most)
        rows = np.array([row for row, *_ in culprits], np.intp)
        naming = None if table.whole else self._naming  # a sample knows few of the names
        names, listed = table.row_names(rows, naming) if naming else {}, []
        for row, at, value in culprits:
            label, feature = result.labels[row], result.preparation.features[at]
            is_own = 0 <= label < len(self._members) and result.fitted.outlier_limits(1)[label] >= 0
            among = self._members[label] if is_own else np.arange(len(table))
            title = f"{result.prepared.rows[row]}" + (
                f" ({naming.name}: {names[row]})" if naming else ""
            )
            cell = "" if feature.categories else f"{value:.10g}"
            listed.append((title, feature.name, cell, self._median(at, among)))
        return listed

    def _median(self, at: int, rows: np.ndarray) -> str:
        feature, column = self._result.preparation.features[at], self._result.plan.columns[at]
        if feature.categories:
            return ""
        rows = rows[scattered_positions(len(rows), _MEDIAN_ROWS)] if len(rows) else rows
        values = self._table.numbers[rows, column.slot].astype(float)
        values = values[~np.isnan(values)]
        return wording.number(np.median(values), feature.span) if len(values) else ""

    @cached_property
    def _overall(self) -> dict[int, str]:
        return {at: self._median(at, np.arange(len(self._table))) for at in self._features}

    def _typical(self, label: int) -> list[Typical]:
        result = self._result
        return [
            Typical(
                result.columns[at],
                self._median(at, self._members[label]),
                self._overall[at],
                float(result.contrasts[label, result.preparation.starts[at]]),
            )
            for at in self._features
            if self._overall[at]
        ]

    @cached_property
    def _categorical(self) -> list[Column]:
        kinds, table = self._result.plan.roles, self._table
        columns = [c for c in table.columns if kinds.get(c.name) in (roles.TEXT, roles.CODE)]
        most = min(_MOST_CATEGORIES, max(len(table) // 3, 2))
        return [each for each in columns[:30] if 1 < table.as_text(each).n_unique() <= most]

    @cached_property
    def _mixes(self) -> dict[str, list[list[tuple[str, float, float]]]]:
        """For the categories that differ most between the groups, each group's commonest values."""
        found, labels, k = [], self._result.labels, len(self._members)
        for column in self._categorical:
            texts = self._table.as_text(column).fill_null("missing")
            values = texts.unique().sort()
            codes = texts.cast(pl.Enum(values)).to_physical().to_numpy().astype(np.intp)
            counts = np.array(
                [np.bincount(codes[own], minlength=len(values)) for own in self._members]
            )
            shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
            overall = np.bincount(codes[labels >= 0], minlength=len(values)) / (labels >= 0).sum()
            tops = np.argsort(-shares, axis=1, kind="stable")[:, :_MOST_SHARES].tolist()
            mix = [
                [(values[at], shares[g, at], overall[at]) for at in tops[g] if shares[g, at]]
                for g in range(k)
            ]
            found.append(
                (-(counts.sum(axis=1) @ np.abs(shares - overall).sum(axis=1)), column.name, mix)
            )
        return {name: mix for _, name, mix in sorted(found)[:_MOST_MIXES]}
