"""Elkan's bounds (2003), kept for each block of rows, so that what is left is whole tiles.

Rows are sorted by cluster, so a block's rows have much the same neighbours. Each row has an upper
bound on the distance to its own centre. Each block has, for each centre, a margin: every row is
farther from that centre than its upper bound, by at least so much. A centre without a positive
margin is a contender, and a block with one contender keeps its labels.
"""

from typing import Any, NamedTuple

import triton
import triton.language as tl

from .common import kernel, span
from .halves import Halves, load_tile, products, slack

_NO_MARGIN = tl.constexpr(float("-inf"))
_ULPS = tl.constexpr(2.0**-20)  # rounds a bound outward
_REFRESH_EVERY = tl.constexpr(8)  # passes, for a block whose list stays short


class Bounds(NamedTuple):
    uppers: Any  # float32 [rows], raised by the row's error, as of the block's last refresh
    owed: Any  # float32 [blocks]: how far the block's own centres have drifted since
    margins: Any  # float32 [blocks, k]
    lists: Any  # [blocks, k]: the centres without a margin
    counts: Any  # int32 [blocks]: how many there are; negative while they wait for `survey`


@triton.jit
def _erode(margins: tl.tensor, amount: tl.tensor) -> tl.tensor:
    return margins - tl.abs(margins) * _ULPS - amount


@triton.jit
def _append(out: tl.tensor, count: tl.tensor, centers: tl.tensor, wanted: tl.tensor) -> tl.tensor:
    flags = wanted.to(tl.int32)
    tl.store(out + count + tl.cumsum(flags) - 1, centers, wanted)
    return count + tl.sum(flags)


@triton.jit
def _own_distances(
    rows: Halves, at: tl.tensor, centers: Halves, labels: tl.tensor, W: tl.constexpr
) -> tl.tensor:
    STEP: tl.constexpr = min(W, 4096 // at.shape[0])
    squares = tl.zeros(at.shape, tl.float32)
    for start in tl.range(0, W, STEP, num_stages=1):
        own = load_tile(centers, labels, start, W, STEP).to(tl.float32)
        gaps = load_tile(rows, at, start, W, STEP).to(tl.float32) - own
        squares += tl.sum(gaps * gaps, 1)
    return tl.sqrt(squares) * (1 + slack(W))


@triton.jit
def listed(contenders: tl.tensor, slots: tl.tensor, count: tl.tensor, k: tl.tensor) -> tl.tensor:
    """Past the list's end comes centre k, which is far from every row."""
    return tl.where(slots < count, tl.load(contenders + slots, slots < count, 0).to(tl.int32), k)


@kernel
def triage(
    rows: Halves,
    held: tl.tensor,
    centers: Halves,
    drifts: tl.tensor,
    bounds: Bounds,
    n: tl.int32,
    k: tl.int32,
    turn: tl.int32,
    W: tl.constexpr,
    ROWS: tl.constexpr,
    FEW: tl.constexpr,
    SCAN: tl.constexpr,
) -> None:
    """List the centres whose margin has failed, for one block.

    Drift alone decides, without reading the rows, while the list is no longer than `FEW`. Beyond
    that, each row's own distance is measured, which grows far less than its centre drifts.
    """
    block = tl.program_id(0)
    at, table = span(block, ROWS), block.to(tl.int64) * k
    live, margins, failing = at < n, bounds.margins + table, bounds.lists + table
    labels = tl.load(held + at, live, k)
    owed = (tl.load(bounds.owed + block) + tl.max(tl.load(drifts + labels))) * (1 + _ULPS)
    count = 0
    for start in range(0, k, SCAN):
        each = start + tl.arange(0, SCAN)
        left = _erode(tl.load(margins + each, each < k, 0), tl.load(drifts + each, each < k, 0))
        tl.store(margins + each, left, each < k)
        count = _append(failing, count, each, (each < k) & ~(left > owed))

    few = tl.where((block + turn) % _REFRESH_EVERY == 0, 1, FEW)
    if count > few:
        errors = tl.load(centers.errors + labels) + 2 * tl.load(rows.errors + at)
        uppers = tl.where(live, _own_distances(rows, at, centers, labels, W) + errors, 0)
        before = tl.load(bounds.uppers + at)
        rise = tl.max(tl.where(live, uppers - before + (uppers + before) * _ULPS, _NO_MARGIN))
        tl.debug_barrier()  # what other threads have read or written is now replaced
        tl.store(bounds.uppers + at, uppers)
        count, owed = 0, 0.0
        for start in range(0, k, SCAN):
            each = start + tl.arange(0, SCAN)
            left = _erode(tl.load(margins + each, each < k, 0), rise)
            tl.store(margins + each, left, each < k)
            count = _append(failing, count, each, (each < k) & ~(left > 0))
    tl.store(bounds.owed + block, owed)
    tl.store(bounds.counts + block, tl.where(count > few, -count, count))


@kernel
def survey(
    rows: Halves,
    centers: Halves,
    bounds: Bounds,
    n: tl.int32,
    k: tl.int32,
    W: tl.constexpr,
    ROWS: tl.constexpr,
    CENTERS: tl.constexpr,
    STEP: tl.constexpr,
    SCAN: tl.constexpr,
) -> None:
    """Measure a block's failed margins, and keep the contenders on its list."""
    block = tl.program_id(0)
    count = -tl.load(bounds.counts + block)
    if count <= 0:
        return
    at, table = span(block, ROWS), block.to(tl.int64) * k
    margins, failing, uppers = (
        bounds.margins + table,
        bounds.lists + table,
        tl.load(bounds.uppers + at),
    )
    reach = tl.where(at < n, (uppers * uppers - tl.load(rows.norms + at)) / 2, _NO_MARGIN)
    if W == STEP:
        across = tl.trans(load_tile(rows, at, 0, W, W))
    for start in range(0, count, CENTERS):
        chosen = listed(failing, start + tl.arange(0, CENTERS), count, k)
        if W == STEP:
            dots = tl.dot(load_tile(centers, chosen, 0, W, W), across)
        else:
            dots = products(centers, chosen, rows, at, W, STEP)
        tl.store(margins + chosen, tl.max(dots + reach[None, :], 1), chosen < k)

    tl.debug_barrier()
    widest, kept = tl.max(uppers), 0
    for start in range(0, count, SCAN):
        each = listed(failing, start + tl.arange(0, SCAN), count, k)
        # The least distance^2 - upper^2. As a distance, that is least for the widest upper.
        excess = tl.load(centers.norms + each) - 2 * tl.load(margins + each, each < k, 0)
        margin = excess / (tl.sqrt(widest * widest + tl.abs(excess)) + widest)
        margin = _erode(margin, tl.load(centers.errors + each))
        tl.debug_barrier()
        tl.store(margins + each, tl.where(margin > 0, margin, _NO_MARGIN), each < k)
        kept = _append(failing, kept, each, (each < k) & ~(margin > 0))
    tl.store(bounds.counts + block, kept)
