"""The gap statistic (Tibshirani, Walther and Hastie 2001)."""

import numpy as np

from kentroid.backends.cpu.points import data_like

from .sweep import Summary, sweep

_ROWS = 1500  # the whole sweep is repeated for each reference
_REFERENCES = 10  # their mean then errs by a third of their spread


def gap(summary: Summary, k_max: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """For each k, how far the log cost lies below that of structureless data, and its error.

    The references fill a box along the principal axes evenly.
    """
    data, points = summary.data, summary.as_repeats(max(_ROWS, 10 * k_max), rng)

    def log_costs(rows: np.ndarray) -> np.ndarray:
        costs = [fit.run.cost for fit in sweep(data_like(data, rows), k_max, rng)]
        with np.errstate(divide="ignore"):
            return np.log(np.pad(costs, (0, k_max - len(costs))))

    mean = points.mean(axis=0)
    axes = np.linalg.svd(points - mean, full_matrices=False).Vh
    turned = (points - mean) @ axes.T
    boxes = (
        rng.uniform(turned.min(axis=0), turned.max(axis=0), turned.shape)
        for _ in range(_REFERENCES)
    )
    references = np.array([log_costs(data.project(box @ axes + mean)) for box in boxes])
    with np.errstate(invalid="ignore"):
        error = references.std(axis=0) * np.sqrt(1 + 1 / _REFERENCES)
        return references.mean(axis=0) - log_costs(points), error


def near_the_top(gaps: np.ndarray, errors: np.ndarray) -> int:
    """The first position within one error of the highest gap. The first peak comes too early."""
    top = int(np.argmax(np.nan_to_num(gaps, nan=-np.inf)))
    return int(np.argmax(gaps >= gaps[top] - errors[top]))
