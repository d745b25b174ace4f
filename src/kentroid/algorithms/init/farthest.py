"""Farthest-first (Gonzalez 1985): each centre is the row whose nearest centre is farthest.

Costs only fall as centres are added. So after a pass has listed the costliest rows, centres can be
chosen among those alone, for as long as one of them costs more than any other row did.
"""

import numpy as np

from kentroid.backends.cpu.points import data_like, only_shard
from kentroid.core import Data

_LISTED_VALUES = 1 << 17  # a megabyte of candidates, which stays in the cache


def farthest(data: Data, k: int, rng: np.random.Generator) -> np.ndarray:
    centers = [data.draw_by_weight(rng.random(1)).points[0]]
    count = min(_LISTED_VALUES // data.n_columns, data.n_rows // 16) + 2
    while len(centers) < k:
        costs, points = data.farthest(np.array(centers), count)
        listed, beyond, n_known = only_shard(data_like(data, points)), costs[-1], len(centers)
        while len(centers) < k and (len(centers) == n_known or costs.max() > beyond):
            centers.append(points[costs.argmax()])
            costs = np.minimum(costs, listed.costs(centers[-1][None]))
    return np.array(centers)
