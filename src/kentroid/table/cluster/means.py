"""The groups' means in the file's units, as a pivot table of the output gives them."""

import numpy as np

from kentroid.backends.cpu.kernels.means import add_present
from kentroid.model.centers import Model
from kentroid.table.prepare.preparation import Preparation
from kentroid.table.table import Column, Table

_BLOCK_VALUES = 1 << 16  # stay in the cache while they are converted


def group_means(
    table: Table,
    preparation: Preparation,
    columns: list[Column],
    model: Model,
    labels: np.ndarray,
    weights: np.ndarray | None = None,
) -> np.ndarray:
    """[group, prepared column], of the cells that are not missing. NaN where there are none.

    A category's entry is its share of the group.
    """
    k, features = len(model.centers), preparation.features
    numeric = [at for at, feature in enumerate(features) if not feature.categories]
    sums, masses = np.zeros((2, k, len(numeric)))
    means = np.zeros((k, len(preparation.owners)))
    for span, part in table.parts():
        own_labels, own_columns = labels[span], [part.columns[each.position] for each in columns]
        own_weights = np.ones(len(part)) if weights is None else weights[span]
        numbers, slots = part.matrix_of([own_columns[at] for at in numeric])
        chosen = slice(None) if slots == list(range(numbers.shape[1])) else slots
        step = _BLOCK_VALUES // max(len(slots), 1) + 1
        for start in range(0, len(part), step):
            rows = slice(start, start + step)
            values = np.array(numbers[rows, chosen], np.float64, order="C")
            if model.metric.name == "haversine":  # across the date line, 179 and -179 are close
                values[:, 1] += 360 * np.round(
                    (model.centers[own_labels[rows], 1] - values[:, 1]) / 360
                )
            add_present(values, own_labels[rows].copy(), own_weights[rows].copy(), sums, masses)
        for feature, column, first in zip(features, own_columns, preparation.starts, strict=True):
            if feature.categories:
                codes = feature.values_in(part, column)
                counted = (own_labels >= 0) & ~np.isnan(codes)
                cells = own_labels[counted], first + codes[counted].astype(np.intp)
                np.add.at(means, cells, own_weights[counted])
    totals = np.add.reduceat(means, preparation.starts, axis=1)[:, preparation.owners]
    means /= np.where(totals > 0, totals, 1)
    means[:, preparation.starts[numeric]] = sums / np.where(masses > 0, masses, np.nan)
    return means
