"""Each row's nearest centre: screened on tensor cores, and decided in float64 where that is close.

The screen keeps each row's three nearest. If the second is within the screen's error of the first,
the row is close, and float64 decides between the two. If the third is too, the row is crowded, and
a second screen first lists every centre within that error.
"""

from typing import Any, NamedTuple

import triton
import triton.language as tl

from .bounds import Bounds, listed
from .common import INTERPRETED, kernel, reserve, span
from .halves import LIMIT, Halves, load_tile, lower_squares, products, slack
from .reading import Source, locate, squared_distances

SHORTLIST = tl.constexpr(16)  # a row with more candidates is measured against every centre
_NOTHING = tl.constexpr(0x7FFFFFFF)  # above every key
_RESCREEN_SPAN = tl.constexpr(256)  # centres in one task


class Labels(NamedTuple):
    held: Any  # int32, by position
    order: Any  # int32: the row at each position
    by_row: Any


class Doubts(NamedTuple):
    counters: Any  # int32: how many rows are close, and how many of those crowded
    close: Any  # int32 positions
    crowded: Any
    limits: Any  # float32, by position: a stored distance that no nearest centre exceeds
    sizes: Any  # int32, by position
    shortlists: Any  # [positions, SHORTLIST]


@triton.jit
def _least_three(
    a1: tl.tensor, a2: tl.tensor, a3: tl.tensor, b1: tl.tensor, b2: tl.tensor, b3: tl.tensor
) -> tl.tuple:
    """Of two rising triples."""
    loser, rival = tl.maximum(a1, b1), tl.minimum(a2, b2)
    third = tl.minimum(tl.maximum(loser, rival), tl.minimum(a3, b3))
    return tl.minimum(a1, b1), tl.minimum(loser, rival), third


@triton.jit
def _tile_three(keys: tl.tensor) -> tl.tuple:
    if INTERPRETED:  # it reduces tuples one value at a time
        first = tl.min(keys, 1)
        second = tl.min(tl.where(keys > first[:, None], keys, _NOTHING), 1)
        return first, second, tl.min(tl.where(keys > second[:, None], keys, _NOTHING), 1)
    else:
        nothing = tl.full(keys.shape, _NOTHING, tl.int32)
        return tl.reduce((keys, nothing, nothing), 1, _least_three)


@triton.jit
def _distance_in(keys: tl.tensor, CENTERS: tl.constexpr) -> tl.tensor:
    """Rounded down. Negative squares sort in the wrong order, but they all stand for 0."""
    return tl.sqrt((tl.maximum(keys, 0) & -CENTERS).to(tl.float32, bitcast=True))


@triton.jit
def _relabel(labels: Labels, at: tl.tensor, found: tl.tensor, live: tl.tensor) -> None:
    differs = live & (found != tl.load(labels.held + at, live, 0))
    tl.store(labels.by_row + tl.load(labels.order + at, differs, 0), found, differs)
    tl.debug_barrier()  # several threads read each old label
    tl.store(labels.held + at, found, differs)


@kernel
def screen(
    rows: Halves,
    labels: Labels,
    centers: Halves,
    bounds: Bounds,
    doubts: Doubts,
    n: tl.int32,
    k: tl.int32,
    W: tl.constexpr,
    BLOCK: tl.constexpr,
    ROWS: tl.constexpr,
    CENTERS: tl.constexpr,
    STEP: tl.constexpr,
) -> None:
    """Against the contenders of the rows' block, or against all centres where `BLOCK` is 0."""
    at = span(tl.program_id(0), ROWS)
    live, count = at < n, k
    if BLOCK:
        block = tl.program_id(0) // (BLOCK // ROWS)
        contenders, count = bounds.lists + block.to(tl.int64) * k, tl.load(bounds.counts + block)
        if count < 2:
            return
    norms, lanes = tl.load(rows.norms + at), tl.arange(0, CENTERS)
    first = tl.full([ROWS], _NOTHING, tl.int32)
    second, third = first, first
    first_start, second_start = tl.zeros([ROWS], tl.int32), tl.zeros([ROWS], tl.int32)
    worst_errors = tl.zeros([CENTERS], tl.float32)
    if W == STEP:
        own = load_tile(rows, at, 0, W, W)
    for start in range(0, count, CENTERS):
        chosen = listed(contenders, start + lanes, count, k) if BLOCK else start + lanes
        if W == STEP:
            dots = tl.dot(own, tl.trans(load_tile(centers, chosen, 0, W, W)))
        else:
            dots = products(rows, at, centers, chosen, W, STEP)
        squares = lower_squares(dots, norms, tl.load(centers.norms + chosen))
        worst_errors = tl.maximum(worst_errors, tl.load(centers.errors + chosen))
        # With its lane in the lowest bits, a square carries its centre through every minimum.
        a, b, c = _tile_three((squares.to(tl.int32, bitcast=True) & -CENTERS) | lanes[None, :])
        second_start = tl.where(a < second, start, second_start)
        second_start = tl.where(a < first, tl.where(b < first, start, first_start), second_start)
        first_start = tl.where(a < first, start, first_start)
        first, second, third = _least_three(first, second, third, a, b, c)
    best, runner_up = first_start + (first & (CENTERS - 1)), second_start + (second & (CENTERS - 1))
    if BLOCK:
        best = listed(contenders, best, count, k)
        runner_up = listed(contenders, runner_up, count, k)

    nearest = _distance_in(first, CENTERS)
    lost = 2.5 * slack(W) * (norms + tl.load(centers.norms + best))
    limits = tl.sqrt(nearest * nearest * (1 + CENTERS * 2.0**-21) + lost)
    limits += tl.load(centers.errors + best) + 2 * tl.load(rows.errors + at)
    # A centre within reach lies no farther out than this, which bounds its rounding too.
    extent = tl.sqrt(norms) + limits
    within_reach = tl.where(extent < LIMIT / 2, extent * 2.0**-10 + W * 2.0**-25, float("inf"))
    reach = limits + tl.minimum(tl.max(worst_errors), within_reach)
    is_close = live & (runner_up < k) & (_distance_in(second, CENTERS) <= reach)
    is_crowded = is_close & (_distance_in(third, CENTERS) <= reach)

    _relabel(labels, at, best, live & ~is_close)
    if not BLOCK:
        tl.store(bounds.uppers + at, limits)
    if tl.max(is_close.to(tl.int32)) > 0:
        tl.store(doubts.close + reserve(doubts.counters, is_close), at, is_close)
        tl.store(doubts.crowded + reserve(doubts.counters + 1, is_crowded), at, is_crowded)
        tl.store(doubts.limits + at, limits, is_crowded)
        tl.store(doubts.sizes + at, tl.where(is_crowded, 0, 2), is_close)
        tl.store(doubts.shortlists + at * SHORTLIST, best, is_close)
        tl.store(doubts.shortlists + at * SHORTLIST + 1, runner_up, is_close)


@kernel
def rescreen(
    rows: Halves,
    centers: Halves,
    doubts: Doubts,
    k: tl.int32,
    W: tl.constexpr,
    TILE: tl.constexpr,
    STEP: tl.constexpr,
) -> None:
    """Fill the crowded rows' shortlists, in any order."""
    count, spans = tl.load(doubts.counters + 1), tl.cdiv(k, _RESCREEN_SPAN)
    for task in range(tl.program_id(0), tl.cdiv(count, TILE) * spans, tl.num_programs(0)):
        slots, low = span(task // spans, TILE), task % spans * _RESCREEN_SPAN
        at = tl.load(doubts.crowded + slots, slots < count, 0).to(tl.int64)
        norms, limits = tl.load(rows.norms + at), tl.load(doubts.limits + at)
        for start in range(low, tl.minimum(low + _RESCREEN_SPAN, k), TILE):
            chosen = start + tl.arange(0, TILE)
            dots = products(rows, at, centers, chosen, W, STEP)
            squares = lower_squares(dots, norms, tl.load(centers.norms + chosen))
            reach = limits[:, None] + tl.load(centers.errors + chosen)[None, :]
            hits = (squares <= reach * reach) & (slots < count)[:, None] & (chosen < k)[None, :]
            # Hits are few: take each row's next one until none is left.
            waiting = tl.where(hits, chosen[None, :], k)
            hit = tl.min(waiting, 1)
            while tl.min(hit) < k:
                place = tl.atomic_add(doubts.sizes + at, 1, hit < k, sem="relaxed")
                fits = (hit < k) & (place < SHORTLIST)
                tl.store(doubts.shortlists + at * SHORTLIST + place, hit, fits)
                hit = tl.min(tl.where((waiting > hit[:, None]) & fits[:, None], waiting, k), 1)


@kernel
def decide(
    source: Source,
    labels: Labels,
    centers: tl.tensor,
    doubts: Doubts,
    k: tl.int32,
    D: tl.constexpr,
    ROWS: tl.constexpr,
    STEP: tl.constexpr,
) -> None:
    """Label the close rows by float64 differences. Ties go to the lowest index."""
    count = tl.load(doubts.counters)
    for task in range(tl.program_id(0), tl.cdiv(count, ROWS), tl.num_programs(0)):
        slots = span(task, ROWS)
        live = slots < count
        at = tl.load(doubts.close + slots, live, 0).to(tl.int64)
        located = locate(source, tl.load(labels.order + at), live)
        sizes = tl.load(doubts.sizes + at, live, 0)
        overflows = sizes > SHORTLIST
        sizes = tl.where(overflows, k, sizes)
        best, least = tl.zeros([ROWS], tl.int32) + k, tl.full([ROWS], float("inf"), tl.float64)
        for place in range(tl.max(sizes)):
            is_open = place < sizes
            center = tl.load(doubts.shortlists + at * SHORTLIST + place, is_open & ~overflows, 0)
            center = tl.where(overflows, place, center.to(tl.int32))
            squares = squared_distances(source, located, centers, center, is_open, D, STEP)
            wins = is_open & ((squares < least) | (~(squares > least) & (center < best)))
            best, least = tl.where(wins, center, best), tl.where(wins, squares, least)
        _relabel(labels, at, best, live)
