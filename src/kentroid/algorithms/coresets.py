"""Small weighted samples that stand for all rows: lightweight coresets (Bachem et al. 2017)."""

from dataclasses import replace

import numpy as np

from kentroid.backends.cpu.points import data_like
from kentroid.core import Data, Sample
from kentroid.core.arrays import as_dense
from kentroid.core.objectives.objective import Nearest
from kentroid.core.objectives.trimmed import Trimmed
from kentroid.core.sampling import stratified_chances

_MAX_DENSE_VALUES = 1 << 25  # 270 MB, for a sample of sparse rows that has to be made dense
_SUMMARY_ROWS, _LEAST_SUMMARY_ROWS = 2000, 12  # for each centre, as the budget allows
ROUGH_CENTERS = 32  # enough to tell remote rows from the bulk, and cheap to measure against


def coreset(
    data: Data, size: int, rng: np.random.Generator, centers: np.ndarray | None = None
) -> Data:
    """At most `size` rows: in place, or a copy in memory where passes are expensive.

    With centres, half are drawn by cost, so that small remote groups are not missed.
    """
    if not data.runner.has_expensive_passes:
        is_small = data.n_rows <= size
        return data if is_small else data.view(stratified_chances(size, rng), centers, evenness=1)
    if data.n_rows <= size:
        sample = data.everything()
    else:
        chances = stratified_chances(size, rng)
        sample = data.draw(chances, centers, evenness=1) or data.draw_by_weight(chances)
    return data_like(data, sample.points, sample.weights)


def coreset_for(data: Data, k: int, size: int, rng: np.random.Generator) -> Data:
    """The same before there are any centres. A few random rows stand in for them."""
    if data.n_rows <= size:
        return coreset(data, size, rng)
    return coreset(data, size, rng, data.draw_by_weight(rng.random(min(k, ROUGH_CENTERS))).points)


def summary(data: Data, k: int, rng: np.random.Generator, leans: bool = True) -> Data:
    """As many rows as the budget holds, on which to search for k centres in memory.

    It `leans` towards costly rows, which suits the cost, and not the clusters' sizes.
    """
    affordable = data.runner.budget // (24 * data.n_columns + 100)  # three float64 copies
    size = max(min(affordable, _SUMMARY_ROWS * (k + 20)), _LEAST_SUMMARY_ROWS * (k + 50))
    rows = coreset_for(data, k, size, rng) if leans else coreset(data, size, rng)
    assignment: Nearest = data.objective.assignment
    if isinstance(assignment, Trimmed):
        # A sample may hold more than its share of outliers, and one left in would get a centre.
        assignment = Trimmed(assignment.share + min(assignment.share, 1 - assignment.share) / 2)
    else:
        assignment = Nearest()
    return replace(rows, objective=replace(rows.objective, assignment=assignment))


def dense_sample(data: Data, size: int, rng: np.random.Generator) -> Sample:
    require_room_for(data, min(size, data.n_rows))
    sample = data.sample(size, rng)
    assert sample is not None  # some row has weight
    return sample._replace(points=as_dense(sample.points))


def require_room_for(data: Data, size: int) -> None:
    if not data.has_dense_samples and size * data.n_columns > _MAX_DENSE_VALUES:
        raise ValueError(
            f"This method needs {size} rows made dense, and {data.n_columns:,} columns are too "
            "many for that. The default one works on sparse rows."
        )
