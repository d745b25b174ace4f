"""The groups' means in the file's units, as a pivot table of the output gives them."""

from typing import NamedTuple

import numpy as np

from kentroid.backends.cpu.kernels.means import add_present
from kentroid.model.centers import Model
from kentroid.table.prepare.preparation import Preparation
from kentroid.table.table import Column, Table

_BLOCK_VALUES = 1 << 16  # stay in the cache while they are converted


class Means(NamedTuple):
    """By prepared column, of the cells that are not missing. NaN where there are none.

    A category's entry is its share.
    """

    by_group: np.ndarray
    overall: np.ndarray  # of all rows, also those without a group


def group_means(
    table: Table,
    preparation: Preparation,
    columns: list[Column],
    model: Model,
    labels: np.ndarray,
    weights: np.ndarray | None = None,
    is_clustered: bool = True,
) -> Means:
    k, features = len(model.centers), preparation.features
    numeric = [at for at, feature in enumerate(features) if not feature.categories]
    sums, masses = np.zeros((2, k + 1, len(numeric)))
    means = np.zeros((k + 1, len(preparation.owners)))
    for span, part in table.parts():
        own_labels = np.where(labels[span] < 0, np.int32(k), labels[span])
        own_columns = [part.columns[each.position] for each in columns]
        own_weights = np.ones(len(part)) if weights is None else weights[span]
        numbers, slots = part.matrix_of([own_columns[at] for at in numeric])
        chosen = slice(None) if slots == list(range(numbers.shape[1])) else slots
        step = _BLOCK_VALUES // max(len(slots), 1) + 1
        for start in range(0, len(part), step):
            rows = slice(start, start + step)
            values = np.array(numbers[rows, chosen], np.float64, order="C")
            if model.metric.name == "haversine" and is_clustered:  # 179 and -179 are close
                values[:, 1] += 360 * np.round(
                    (model.centers[own_labels[rows] % k, 1] - values[:, 1]) / 360
                )
            add_present(values, own_labels[rows].copy(), own_weights[rows].copy(), sums, masses)
        for feature, column, first in zip(features, own_columns, preparation.starts, strict=True):
            if feature.categories:
                codes = feature.values_in(part, column)
                counted = ~np.isnan(codes)
                cells = own_labels[counted], first + codes[counted].astype(np.intp)
                np.add.at(means, cells, own_weights[counted])
    for each in means, sums, masses:
        each[k] = each.sum(axis=0)
    totals = np.add.reduceat(means, preparation.starts, axis=1)[:, preparation.owners]
    means /= np.where(totals > 0, totals, np.nan)
    means[:, preparation.starts[numeric]] = sums / np.where(masses > 0, masses, np.nan)
    return Means(means[:k], means[k])
