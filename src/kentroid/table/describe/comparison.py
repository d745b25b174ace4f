"""The groups side by side with all rows, one line for each figure."""

from typing import NamedTuple

import numpy as np

from kentroid._utils import wording
from kentroid.table.categories import yes_among
from kentroid.table.cluster.naming import says_the_same
from kentroid.table.cluster.results import AssignedRows, GroupedRows
from kentroid.table.prepare.preparation import Feature


class Line(NamedTuple):
    title: str
    feature: Feature
    values: np.ndarray  # by group, and then of all rows; in the file's units, or shares
    contrasts: np.ndarray  # by group, in standard deviations
    is_share: bool

    def spelled(self) -> list[str]:
        if self.is_share:
            return list(map(wording.percent, self.values))
        shown = map(self.feature.recoding.shown, self.values.tolist())
        return [wording.number(each, self.feature.span) for each in shown]


def outcome_lines(result: AssignedRows) -> list[Line]:
    return [
        Line(
            each.name if each.category is None else f"{each.name}: {each.category}",
            Feature(each.name),
            np.append(each.by_group, each.overall),
            (each.by_group - each.overall) / (each.deviation or np.inf),
            each.is_share,
        )
        for each in (result.outcomes if isinstance(result, GroupedRows) else [])
    ]


def column_lines(result: AssignedRows, most: int | None = None) -> list[Line]:
    """In the table's order. With `most`, those in which the groups differ most, one a column."""
    preparation, columns = result.preparation, list[int]()
    differences = result.sizes @ np.nan_to_num(result.contrasts) ** 2
    for start, feature in zip(preparation.starts.tolist(), preparation.features, strict=True):
        own = range(start, start + (len(feature.categories) or 1))
        if (yes := yes_among(feature.categories)) is not None:
            own = own[yes : yes + 1]
        columns += own if most is None else [max(own, key=differences.__getitem__)]
    if most is not None:
        distinct, echoes = list[int](), list[int]()
        for column in sorted(columns, key=lambda column: -differences[column]):
            (echoes if says_the_same(result.contrasts, column, distinct) else distinct).append(
                column
            )
            if len(distinct) == most:
                break
        columns = sorted((distinct + echoes)[:most])
    return [
        Line(
            preparation.title_of(column),
            preparation.feature_of(column),
            np.append(result.means[:, column], result.baseline.means[column]),
            result.contrasts[:, column],
            preparation.feature_of(column).has_levels,
        )
        for column in columns
    ]
