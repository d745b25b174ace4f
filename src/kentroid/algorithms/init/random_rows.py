"""Forgy's start (1965): k different rows, drawn by weight."""

import numpy as np

from kentroid.core import Data


def random_rows(data: Data, k: int, rng: np.random.Generator) -> np.ndarray:
    """Rows that equal one already drawn are passed over, so weights and repeats agree."""
    return fill_up(data, np.empty((0, data.n_columns)), k, rng)


def fill_up(data: Data, centers: np.ndarray, k: int, rng: np.random.Generator) -> np.ndarray:
    """Add rows until there are k centres. Drawing by cost finds even the rarest other points."""
    while len(centers) < k:
        chances = rng.random(2 * (k - len(centers)) + 2)
        drawn = data.draw(chances, centers if len(centers) else None)
        if drawn is None:
            break
        points = drawn.points + 0.0  # -0.0 and 0.0 are one point
        distinct = {point.tobytes(): point for point in points}
        centers = np.concatenate([centers, list(distinct.values())])[:k]
    return np.resize(centers, (k, data.n_columns))
