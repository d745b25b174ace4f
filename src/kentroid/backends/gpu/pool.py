"""Greedy k-means++ on a pool of rows on the device, many centres at a time."""

import numpy as np
import torch

from kentroid.core import Sample

from .array import as_tensor
from .transfer import download

_MAX_DISTANCES = 1 << 27  # between candidates and the pool, at once


def choose(
    sample: Sample, n_before: int, k: int, trials: int, spent: float, rng: np.random.Generator
) -> np.ndarray:
    """Positions in the sample, until there are k centres or the share `spent` of its cost is left.

    Each centre is the best of its own trials. Of those drawn together, one is dropped where the
    ones before it have already taken half its gain.
    """
    points = sample.points.tensor
    points = points - points[0]
    device, norms = points.device, (points * points).sum(1)
    weights, costs = as_tensor(sample.weights, device), as_tensor(sample.costs, device)
    chosen: list[int] = []
    first_cost = sample.weights @ sample.costs
    while n_before + len(chosen) < k:
        running = download(weights * costs).cumsum()
        if running[-1] <= spent * first_cost:
            break
        count = n_before + len(chosen)
        batch = min(count // 3 + 1, k - count, max(_MAX_DISTANCES // (trials * len(costs)), 1))
        targets = rng.random(batch * trials) * np.nextafter(running[-1], 0)
        drawn = as_tensor(np.searchsorted(running, targets, side="right"), device)
        squares = torch.addmm(norms, points[drawn], points.T, alpha=-2).add_(norms[drawn, None])
        savings = squares.clamp_(min=0).neg_().add_(costs).clamp_(min=0)
        gains, trial = (savings @ weights).view(batch, trials).max(1)
        best = trial + torch.arange(0, batch * trials, trials, device=device)
        together = savings[best].cummax(0).values @ weights
        is_kept = together.diff(prepend=together.new_zeros(1)) > gains / 2
        is_kept[0] = True
        kept = best[is_kept]
        costs = (costs - savings[kept].amax(0)).index_fill_(0, drawn[kept], 0)
        chosen += drawn[kept].tolist()
    return np.array(chosen, np.intp)
