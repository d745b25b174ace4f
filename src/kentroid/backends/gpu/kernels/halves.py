"""Rows and centres in half precision, with bounds on all that this loses.

A point is stored about the space's origin, rounded to float16, with its `error`: how far the
rounding moved it. A true distance is within the two points' errors of the stored points' distance.

Tensor cores multiply float16 exactly, and add in float32, rounding towards zero. `slack(W)` of the
two squared lengths covers that, so the lengths are stored that much too short, and
`|x|^2 + |c|^2 - 2 x.c` never comes out too high.
"""

from typing import Any, NamedTuple

import triton
import triton.language as tl

from .common import kernel, span
from .reading import Source, locate, read

LIMIT = tl.constexpr(60000.0)  # values are clamped to this; their error says by how much
FAR = tl.constexpr(1e30)  # the squared length of the centre that pads a tile
_HOPELESS = tl.constexpr(1e15)  # an error that already exceeds every stored distance


class Halves(NamedTuple):
    matrix: Any  # float16 [points, W], padded with zeros
    norms: Any  # float32, squared
    errors: Any  # float32


@triton.constexpr_function
def slack(width: int) -> float:
    return (width + 16) * 2.0**-22


@triton.jit
def _round(gaps: tl.tensor) -> tl.tuple:
    """The halves, and by row the squares of them and of what they lost."""
    singles = tl.minimum(tl.maximum(gaps.to(tl.float32), -_HOPELESS), _HOPELESS)
    halves = tl.minimum(tl.maximum(singles, -LIMIT), LIMIT).to(tl.float16)
    kept = halves.to(tl.float32)
    return halves, kept * kept, (singles - kept) * (singles - kept)


@triton.jit
def _measure(
    out: Halves, at: tl.tensor, live: tl.tensor, kept: tl.tensor, lost: tl.tensor, W: tl.constexpr
) -> None:
    norms = tl.sum(kept, 1)
    # The second term is the step from float64 to float32, and the third covers underflow.
    errors = tl.sqrt(tl.sum(lost, 1)) * (1 + slack(W)) + tl.sqrt(norms) * 2.0**-23 + 1e-12
    tl.store(out.norms + at, norms * (1 - slack(W)), live)
    tl.store(out.errors + at, errors, live)


@kernel
def place_rows(
    source: Source,
    order: tl.tensor,
    origin: tl.tensor,
    out: Halves,
    is_bad: tl.tensor,
    n: tl.int32,
    D: tl.constexpr,
    W: tl.constexpr,
    ROWS: tl.constexpr,
    STEP: tl.constexpr,
) -> None:
    """Store row `order[i]` at position i. A bad value is one whose square is not finite."""
    at = span(tl.program_id(0), ROWS)
    live = at < n
    located = locate(source, tl.load(order + at, live, 0), live)
    kept, lost = tl.zeros([ROWS, STEP], tl.float32), tl.zeros([ROWS, STEP], tl.float32)
    for start in range(0, W, STEP):
        columns = start + tl.arange(0, STEP)
        mask = live[:, None] & (columns < D)[None, :]
        gaps = read(source, located, columns, mask) - tl.load(origin + columns, columns < D, 0)
        halves, more_kept, more_lost = _round(gaps)
        tl.store(out.matrix + at[:, None] * W + columns[None, :], halves, live[:, None])
        kept = tl.where(tl.abs(gaps) < 1e152, kept + more_kept, float("inf"))
        lost += more_lost
    _measure(out, at, live, kept, lost, W)
    tl.store(is_bad, 1, tl.max(kept) == float("inf"))


@kernel
def place_centers(
    moved: tl.tensor,
    exact: tl.tensor,
    origin: tl.tensor,
    out: Halves,
    drifts: tl.tensor,
    counters: tl.tensor,
    k: tl.int32,
    D: tl.constexpr,
    W: tl.constexpr,
    ROWS: tl.constexpr,
    STEP: tl.constexpr,
) -> None:
    """Begin a pass: replace `exact` by `moved`, note how far each went, and clear the counters."""
    at = span(tl.program_id(0), ROWS)
    live = at < k
    kept, lost = tl.zeros([ROWS, STEP], tl.float32), tl.zeros([ROWS, STEP], tl.float32)
    travel = tl.zeros([ROWS, STEP], tl.float64)
    for start in range(0, W, STEP):
        columns = start + tl.arange(0, STEP)
        cells, mask = at[:, None] * D + columns[None, :], live[:, None] & (columns < D)[None, :]
        values = tl.load(moved + cells, mask, 0)
        steps = values - tl.load(exact + cells, mask, 0)
        tl.debug_barrier()
        tl.store(exact + cells, values, mask)
        halves, more_kept, more_lost = _round(values - tl.load(origin + columns, columns < D, 0))
        tl.store(out.matrix + at[:, None] * W + columns[None, :], halves, live[:, None])
        kept, lost, travel = kept + more_kept, lost + more_lost, travel + steps * steps
    _measure(out, at, live, kept, lost, W)
    drift = tl.sqrt(tl.sum(travel, 1)) * (1 + 2.0**-20)
    tl.store(drifts + at, tl.where(drift < _HOPELESS, drift, _HOPELESS), live)
    if tl.program_id(0) == 0:
        tl.store(counters + tl.arange(0, 2), 0)


@triton.jit
def load_tile(
    points: Halves, at: tl.tensor, start: tl.tensor, W: tl.constexpr, STEP: tl.constexpr
) -> tl.tensor:
    return tl.load(points.matrix + at.to(tl.int64)[:, None] * W + start + tl.arange(0, STEP))


@triton.jit
def products(
    left: Halves,
    left_at: tl.tensor,
    right: Halves,
    right_at: tl.tensor,
    W: tl.constexpr,
    STEP: tl.constexpr,
) -> tl.tensor:
    """Dot products, `[left, right]`."""
    dots = tl.zeros([left_at.shape[0], right_at.shape[0]], tl.float32)
    for start in range(0, W, STEP):
        across = tl.trans(load_tile(right, right_at, start, W, STEP))
        dots = tl.dot(load_tile(left, left_at, start, W, STEP), across, dots)
    return dots


@triton.jit
def lower_squares(dots: tl.tensor, left_norms: tl.tensor, right_norms: tl.tensor) -> tl.tensor:
    return tl.fma(dots, -2.0, left_norms[:, None] + right_norms[None, :])
