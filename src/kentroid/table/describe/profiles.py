"""What each group is like, in the file's own terms. Every figure is that of all rows."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import polars as pl

from kentroid._utils import wording
from kentroid.core.sampling import scattered_positions
from kentroid.table import categories
from kentroid.table.cluster.results import GroupedRows
from kentroid.table.prepare import roles
from kentroid.table.prepare.scaling import Distribution
from kentroid.table.table import Column

from .comparison import outcome_lines
from .rules import Rule, RuleFinder, Variable
from .summary import distinctive_features

# These limits keep the report readable, and under 2 MB.
MOST_GROUPS, MOST_FEATURES, MOST_OUTLIERS = 60, 12, 15
_MOST_MIXES, _MOST_SHARES, _MOST_CATEGORIES = 4, 3, 60
_EXAMPLES, _EXAMPLE_COLUMNS = 3, 10
_SMALL_TABLE = 200  # rows, up to which every member is named
_RULE_ROWS, _RULE_FEATURES = 6000, 24  # that rules are searched on; they are judged on all rows

_DESCRIBING = roles.TEXT, roles.CODE, roles.ORDERED, roles.UNRELATED


class Typical(NamedTuple):
    name: str
    mean: str
    median: str
    overall: str  # the mean of all rows
    contrast: float


class Share(NamedTuple):
    category: str
    in_group: float
    overall: float


@dataclass(frozen=True)
class Profile:
    label: int
    name: str
    size: int
    stability: float
    outcomes: list[tuple[str, str, str]]  # the title, and the value here and in all rows
    typical: list[Typical]
    mixes: list[tuple[str, list[Share]]]  # by column
    members: list[str]
    examples: list[list[str]]


class Description:
    def __init__(self, result: GroupedRows) -> None:
        self._result, self._table = result, result.table
        self._n_groups = min(result.k, MOST_GROUPS)
        self._members = self._by_group(result.labels)
        self._features = distinctive_features(result, MOST_FEATURES)
        self._rule_features = distinctive_features(result, _RULE_FEATURES) if result.k > 1 else []
        self._worst = result.worst_outliers(MOST_OUTLIERS)
        self._naming = result.plan.label or roles.naming_column(result.table, result.plan.roles)
        self._values, self._counts = self._go_through_rows()

    def _by_group(self, labels: np.ndarray) -> list[np.ndarray]:
        order = np.argsort(labels, kind="stable")
        return np.split(order, np.searchsorted(labels[order], range(self._n_groups + 1)))[1:-1]

    def _go_through_rows(self) -> tuple[dict[int, np.ndarray], dict[str, Counter[tuple[int, str]]]]:
        """The values of the features that are shown, and each group's count of each category."""
        result = self._result
        wanted = {*self._features, *self._rule_features, *(at for _, at, _ in self._worst)}
        spills = {at: self._table.new_spill() for at in wanted}
        counts = {each.name: Counter[tuple[int, str]]() for each in self._categorical}
        for span, part in self._table.parts():
            for at, spill in spills.items():
                column = part.columns[result.plan.columns[at].position]
                spill.append(result.preparation.features[at].values_in(part, column))
            for column in self._categorical:
                texts = part.as_text(part.columns[column.position]).fill_null("missing")
                pairs = pl.DataFrame({"label": result.labels[span], "text": texts})
                for label, text, count in pairs.group_by("label", "text").len().iter_rows():
                    counts[column.name][label, text] += count
        return {at: spill.finish() for at, spill in spills.items()}, counts

    @cached_property
    def example_columns(self) -> list[Column]:
        naming, clustered = self._naming, self._result.plan.columns
        shown = [
            *filter(None, [naming]),
            *(clustered[at] for at in self._features),
            *self._categorical,
        ]
        return list({each.name: each for each in shown}.values())[:_EXAMPLE_COLUMNS]

    def profiles(self) -> list[Profile]:
        """The examples of a large table come from its sample."""
        result, table = self._result.described, self._table
        members = self._members if result is self._result else self._by_group(result.labels)
        nearest = [own[np.argsort(result.costs[own], kind="stable")[:_EXAMPLES]] for own in members]
        cells = table.spelled(np.concatenate(nearest), self.example_columns)
        naming = self._naming if len(table) <= _SMALL_TABLE else None
        names = table.row_names(np.arange(len(table)), naming) if naming else None
        outcomes = [(line.title, line.spelled()) for line in outcome_lines(result)]
        return [
            Profile(
                label,
                result.names[label],
                int(result.sizes[label]),
                float(self._result.stability[label]),
                [(title, shown[label], shown[-1]) for title, shown in outcomes],
                self._typical(label),
                [(name, mix[label]) for name, mix in self._mixes.items() if mix[label]],
                [names[row] for row in own] if names else [],
                [[str(table.rows[row]), *cells[row]] for row in nearest[label].tolist()],
            )
            for label, own in enumerate(members)
        ]

    def rules(self) -> list[tuple[int, Rule]]:
        variables, labels = [], self._result.labels
        for at in self._rule_features:
            feature, values = self._result.preparation.features[at], self._values[at]
            variables += [
                Variable(feature.name, values, category, code)
                for code, category in enumerate(feature.categories)
            ] or [Variable(feature.name, values, spell=feature.recoding.shown_limit)]
        finder = RuleFinder(variables, labels, scattered_positions(len(labels), _RULE_ROWS))
        found = [(label, finder.rule_for(label)) for label in range(self._n_groups)]
        return [(label, rule) for label, rule in found if rule]

    def outliers(self) -> list[tuple[str, str, str, str]]:
        """Each one's row, the column responsible, its cell, and the group's median there."""
        result, table = self._result, self._table
        rows = np.array([row for row, *_ in self._worst], np.intp)
        naming = None if table.full else self._naming  # a sample knows few of the names
        names, listed = table.row_names(rows, naming) if naming else {}, []
        for row, at, value in self._worst:
            label, feature = result.labels[row], result.preparation.features[at]
            is_own = 0 <= label < self._n_groups and result.fitted.outlier_limits(1)[label] >= 0
            title = f"{result.prepared.rows[row]}" + (
                f" ({naming.name}: {names[row]})" if naming else ""
            )
            shown = "" if feature.categories else feature.recoding.shown(value)
            cell = shown if isinstance(shown, str) else f"{shown:.10g}"
            listed.append((title, feature.name, cell, self._median(at, label if is_own else None)))
        return listed

    def _present(self, at: int, label: int | None) -> tuple[np.ndarray, np.ndarray | None]:
        """A feature's values and their weights, in one group or in all rows."""
        rows = slice(None) if label is None else self._members[label]
        values, weights = self._values[at][rows], self._result.prepared.weights
        is_present = ~np.isnan(values)
        if weights is None:
            return values[is_present], None
        is_present &= weights[rows] > 0
        return values[is_present], weights[rows][is_present]

    def _median(self, at: int, label: int | None) -> str:
        feature, (values, weights) = self._result.preparation.features[at], self._present(at, label)
        if feature.categories or not len(values):
            return ""
        if weights is None:
            median = np.median(values, overwrite_input=True)
        else:
            median = Distribution(values, weights).quantiles(0.5)[0]
        return wording.number(feature.recoding.shown(median), feature.span)

    @cached_property
    def _overall(self) -> dict[int, str]:
        preparation = self._result.preparation
        means = preparation.by_feature(self._result.baseline.means[None])[0]
        numeric = (at for at in self._features if not preparation.features[at].categories)
        return {at: wording.number(means[at], preparation.features[at].span) for at in numeric}

    def _typical(self, label: int) -> list[Typical]:
        result = self._result
        return [
            Typical(
                result.columns[at],
                wording.number(result.centers[label][at], result.preparation.features[at].span),
                self._median(at, label),
                overall,
                float(result.contrasts[label, result.preparation.starts[at]]),
            )
            for at, overall in self._overall.items()
        ]

    @cached_property
    def _categorical(self) -> list[Column]:
        kinds, table = self._result.plan.roles, self._table
        columns = [c for c in table.columns if kinds.get(c.name) in _DESCRIBING]
        most = min(_MOST_CATEGORIES, max(len(table) // 3, 2))
        return [each for each in columns[:30] if 1 < table.as_text(each).n_unique() <= most]

    @cached_property
    def _mixes(self) -> dict[str, list[list[Share]]]:
        """For the categories that differ most between the groups, each group's commonest values."""
        found = []
        for column in self._categorical:
            pairs = self._counts[column.name]
            labels, texts = (
                np.array([label for label, _ in pairs]),
                pl.Series([t for _, t in pairs]),
            )
            values = categories.distinct(pl.concat([self._table.as_text(column), texts]))
            every = np.zeros((self._result.k + 1, len(values)))  # label -1 comes last
            np.add.at(every, (labels, categories.codes_of(texts, values)), list(pairs.values()))
            counts, overall = every[: self._n_groups], every.sum(axis=0) / every.sum()
            shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
            tops = np.argsort(-shares, axis=1, kind="stable")[:, :_MOST_SHARES].tolist()
            mix = [
                [Share(values[at], own[at], overall[at]) for at in top if own[at]]
                for own, top in zip(shares, tops, strict=True)
            ]
            difference = counts.sum(axis=1) @ np.abs(shares - overall).sum(axis=1)
            found.append((-difference, column.name, mix))
        return {name: mix for _, name, mix in sorted(found)[:_MOST_MIXES]}
