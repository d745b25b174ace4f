"""How the rows of neighbouring clusters lie along the line through their centres."""

import numpy as np

from .compiler import kernel
from .loops import walk

BINS = 24  # along the line through two centres, which lie at bins 4 and 20
_PER_GAP, _FIRST = 16, 4  # bins between the two centres, and before the first


@kernel
def profile_pairs(
    distances: np.ndarray,
    labels: np.ndarray,
    weights: np.ndarray,
    gaps: np.ndarray,
    partners: np.ndarray,
    profiles: np.ndarray,
    moments: np.ndarray,
) -> None:
    """Place each cluster's rows on the line from its centre, at 0, to each partner's, at 1.

    `profiles[cluster, partner]` takes their weight by bin, and `moments` their weighted t and t^2.
    A cluster's list of partners ends at -1.
    """
    for row in walk(0, len(labels), 1):
        home = labels[row]
        for at in walk(0, partners.shape[1], 1):
            other = partners[home, at]
            if other < 0:
                break
            near, far = (
                distances[row, home] / gaps[home, other],
                distances[row, other] / gaps[home, other],
            )
            t = (near * near - far * far + 1) / 2
            moments[home, at, 0] += weights[row] * t
            moments[home, at, 1] += weights[row] * t * t
            place = t * _PER_GAP + _FIRST
            if 0 <= place < BINS:
                profiles[home, at, int(place)] += weights[row]
