"""Points drawn evenly within each column's range. Lloyd's loop refills those that win no row."""

import numpy as np

from kentroid.core import Data


def uniform(data: Data, k: int, rng: np.random.Generator) -> np.ndarray:
    low, high = data.extent()
    return low + rng.random((k, data.n_columns)) * (high - low)
