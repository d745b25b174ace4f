"""Farthest-first (Gonzalez 1985): each centre is the row whose nearest centre is farthest.

Costs only fall as centres are added. So after a pass has listed the costliest rows, centres can be
chosen among those alone, for as long as one of them costs more than any other row did.
"""

import numpy as np

from ..data import Data

_LISTED_VALUES = 1 << 17


def farthest(data: Data, k: int, rng: np.random.Generator) -> np.ndarray:
    centers, n_known = [data.draw_by_weight(rng.random(1)).points[0]], 0
    count = min(_LISTED_VALUES // data.n_columns, data.n_rows // 16) + 2
    while len(centers) < k:
        costs, points = data.farthest(np.array(centers[n_known:]), n_known == 0, count)
        listed, beyond, n_known = data.like(points).in_hand(), costs[-1], len(centers)
        while len(centers) < k and (len(centers) == n_known or costs.max() > beyond):
            centers.append(points[costs.argmax()])
            costs = np.minimum(costs, listed.costs(centers[-1][None]))
    return np.array(centers)
