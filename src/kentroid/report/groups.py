"""A grouping as a page for people who were not there."""

import numpy as np

from kentroid._utils.parameters import as_generator
from kentroid.core.sampling import scattered_positions
from kentroid.selection import shapes
from kentroid.selection.choice import CLEAR
from kentroid.selection.stability import in_words
from kentroid.table.cluster.results import GroupedRows
from kentroid.table.describe.profiles import MOST_FEATURES, MOST_GROUPS, Description

from . import pages
from .figures import pictures

_MOST_SHAPE_COLUMNS = 50  # beyond, neighbours are slow to find and say little about shape


def misfit(result: GroupedRows) -> float:
    X, metric = result.prepared.X, result.fitted.metric
    if X.shape[1] > _MOST_SHAPE_COLUMNS or any(
        each.categories for each in result.preparation.features
    ):
        return 0
    ordinary = np.flatnonzero(~result.is_extreme[result.prepared.is_placed])
    points = X[ordinary[scattered_positions(len(ordinary), shapes.MAX_ROWS)]].astype(np.float64)
    points = points[points.any(axis=1)] if metric.name == "cosine" else points
    return shapes.misfit(metric.embed(points), as_generator(0)) if len(points) else 0


def render_report(result: GroupedRows) -> str:
    description, omissions = Description(result), []
    if result.k > MOST_GROUPS:
        omissions.append(f"These are the {MOST_GROUPS} largest of {result.k:,} groups.")
    if len(result.columns) > MOST_FEATURES:
        omissions.append(
            f"The {MOST_FEATURES} most distinctive of {len(result.columns):,} columns are shown."
        )
    return pages.render(
        "report",
        source=result.table.name,
        title=result.title,
        verdict=result.verdict,
        is_clear=result.choice.verdict == CLEAR and result.choice.k == result.k,
        misfit=misfit(result.described),
        n_rows=len(result.labels),
        in_words=in_words,
        groups=description.profiles(),
        example_columns=[each.name for each in description.example_columns],
        omissions=omissions,
        rules=description.rules(),
        pictures=[
            (pages.picture(each.draw), each.caption) for each in pictures(result.described).values()
        ],
        n_outliers=int(np.count_nonzero(result.outliers)),
        outliers=description.outliers(),
        decisions=result.decisions,
    )
