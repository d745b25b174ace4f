"""k-means|| (Bahmani et al. 2012): draw many candidates in a few passes, then cluster those."""

import numpy as np

from kentroid.algorithms import lloyd
from kentroid.backends.cpu.points import data_like
from kentroid.core import Data

from .plusplus import plusplus
from .random_rows import fill_up

_ROUNDS = 5  # after which the paper finds no more gain
_OVERSAMPLING = 2  # times k, in each round


def parallel(data: Data, k: int, rng: np.random.Generator) -> np.ndarray:
    candidates = data.draw_by_weight(rng.random(1)).points
    for _ in range(_ROUNDS):
        drawn = data.draw(rng.random(_OVERSAMPLING * k), candidates)
        if drawn is None:
            break
        candidates = np.concatenate([candidates, drawn.points])
    weights = data.assign(candidates).weights  # 0 for a candidate that was drawn before
    data.forget()
    if np.count_nonzero(weights) <= k:
        return fill_up(data, candidates[weights > 0], k, rng)
    weighted = data_like(data, candidates, weights)
    return lloyd.run(weighted, plusplus(weighted, k, rng), lloyd.Rule(max_iter=30)).centers
