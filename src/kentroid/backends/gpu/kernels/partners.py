"""For each cluster, the one that is cheapest to merge with. Half precision is enough for that."""

import triton.language as tl

from .common import kernel, span
from .halves import FAR, Halves, lower_squares, products, slack


@kernel
def best_partners(
    centers: Halves,
    lightness: tl.tensor,
    out: tl.tensor,
    k: tl.int32,
    W: tl.constexpr,
    TILE: tl.constexpr,
    STEP: tl.constexpr,
) -> None:
    """Give the partners, and after them the costs: squared distance / the sum of 1 / weight."""
    own = span(tl.program_id(0), TILE)
    norms = tl.load(centers.norms + own) / (1 - slack(W))
    own_lightness = tl.load(lightness + own, own < k, 1)
    partners, least = tl.zeros([TILE], tl.int32), tl.full([TILE], FAR, tl.float32)
    for start in range(0, k, TILE):
        others = start + tl.arange(0, TILE)
        dots = products(centers, own, centers, others, W, STEP)
        squares = lower_squares(dots, norms, tl.load(centers.norms + others) / (1 - slack(W)))
        costs = tl.maximum(squares, 0) / (
            own_lightness[:, None] + tl.load(lightness + others, others < k, 1)[None, :]
        )
        costs = tl.where((others < k)[None, :] & (others[None, :] != own[:, None]), costs, FAR)
        cost, lane = tl.min(costs, 1, return_indices=True)
        partners, least = tl.where(cost < least, start + lane, partners), tl.minimum(cost, least)
    tl.store(out + own, partners.to(tl.float64), own < k)
    tl.store(out + k + own, least, own < k)
