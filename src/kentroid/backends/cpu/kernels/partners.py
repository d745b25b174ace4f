"""Each cluster's cheapest merger by Ward's rule, without a matrix of all pairs."""

from typing import Any

import numpy as np

from .compiler import helper, kernel
from .loops import spans, walk
from .simd import LANES, bits, divide, first_bit, load, lowest, on_stack, select, splat, store
from .squares import four_in_a_row

_LANE = np.arange(LANES)


@helper
def _keep_cheaper(
    squares: Any, own: int, first: int, lightness: np.ndarray, best: np.ndarray, which: np.ndarray
) -> None:
    others = load(_LANE, 0, LANES) + first
    costs = divide(squares, load(lightness, first, LANES) + lightness[own])
    held = load(best, (own & 3, 0), LANES)
    is_cheaper = select(others == own, np.inf, costs) < held
    store(best, (own & 3, 0), select(is_cheaper, costs, held))
    store(which, (own & 3, 0), select(is_cheaper, others, load(which, (own & 3, 0), LANES)))


@kernel
def find_partners(
    tickets: np.ndarray,
    _: None,
    centers: np.ndarray,
    panels: np.ndarray,
    lightness: np.ndarray,
    partners: np.ndarray,
    costs: np.ndarray,
) -> None:
    """Lightness is 1 / weight. All arrays are padded to whole panels, and lightness with NaN."""
    best = on_stack(np.float64, 64, (4, LANES))
    which = on_stack(np.intp, 64, (4, LANES))
    for start, stop in spans(tickets, len(centers), 4):
        for own in walk(start, stop, 1):
            store(best, (own & 3, 0), splat(np.inf, LANES))
            store(which, (own & 3, 0), splat(np.intp(own == 0), LANES))
        for panel in walk(0, len(panels), 1):
            a, b, c, d = four_in_a_row(panels[panel], splat(0.0, LANES), centers, start)
            _keep_cheaper(a, start, panel * LANES, lightness, best, which)
            _keep_cheaper(b, start + 1, panel * LANES, lightness, best, which)
            _keep_cheaper(c, start + 2, panel * LANES, lightness, best, which)
            _keep_cheaper(d, start + 3, panel * LANES, lightness, best, which)
        for own in walk(start, stop, 1):
            held = load(best, (own & 3, 0), LANES)
            costs[own] = lowest(held)
            partners[own] = which[own & 3, first_bit(bits(held == costs[own]))]
