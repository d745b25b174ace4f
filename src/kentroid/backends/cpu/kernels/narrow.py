"""Assignment for few columns: rows lie across the lanes, and are screened in float32.

A row keeps its label while its margin lasts: the gap between a lower bound on the distance to
every other centre and an upper bound on the distance to its own (Hamerly 2010). Moving centres
erode the margins of a whole cluster at once, so the scan only reads. Rows whose margin has
expired queue up by cluster, and each full tile is compared with only those centres that the
triangle inequality leaves (as in Newling and Fleuret's Exponion, 2016). Where that would leave
them all, tiles are filled in row order, and have no home but label k.
"""

from typing import Any, NamedTuple

import numpy as np

from .compiler import helper, kernel
from .exact import NO_CENTER, candidate, nearer
from .loops import claim, set_bits, spans, walk
from .reading import Source, read_rows, read_transposed, row_address
from .screening import (
    ALL_LANES,
    BY_NORM,
    DOWN,
    TILE,
    UNDERFLOW,
    UP,
    at_least,
    at_most,
    rank,
    slack_of,
)
from .simd import (
    append_set_bits,
    bits,
    convert,
    fma,
    gather,
    highest,
    load,
    lowest,
    maximum,
    minimum,
    prefetch,
    scatter,
    select,
    splat,
    sqrt,
    store,
)
from .squares import four_squares

TASK_ROWS = 2048  # most rows are only scanned, so a task needs many
SCAN = 32  # the arrays by row are padded to a multiple of this
_TASK_CENTERS = 32  # enough to hide the cost of claiming a task

_SUM_UP = np.float32(1 + 2.0**-22)  # outward rounding for a single addition
_SUM_DOWN = np.float32(1 - 2.0**-22)  # rounds a float32 sum downwards
_FAR = np.float32(1e34)  # squared distances stop here, short of overflow
_ZERO = np.float32(0)
_LANE = np.arange(TILE, dtype=np.uint32)


class Centers(NamedTuple):
    exact: np.ndarray  # float64 [k, d]
    screened: np.ndarray  # float32 [d, k padded with infinity]
    drift: np.ndarray  # float32 [k padded]: the length of the last move, rounded up


class Margins(NamedTuple):
    """Label k marks a row that has none yet; the arrays by cluster have an entry for it."""

    labels: np.ndarray  # uint32 [n]
    expiry: np.ndarray  # float32 [n]: the margin, plus its cluster's erosion at the time
    erosion: np.ndarray  # float32 [k + 1]: what the cluster's margins have lost in all
    due: np.ndarray  # float32 [k + 1]: the erosion, or _FAR where it has just restarted


class Scratch(NamedTuple):
    masks: np.ndarray  # uint32 [TASK_ROWS / SCAN]
    expired: np.ndarray  # uint32 [TASK_ROWS + TILE]
    queues: np.ndarray  # intp [k + 1, TILE]
    queued: np.ndarray  # uint32 [k + 1]
    ready: np.ndarray  # intp [k + 1 + TASK_ROWS / TILE, TILE]: full queues
    tile: np.ndarray  # float32 [d, TILE]
    candidates: np.ndarray  # uint32 [k padded]
    winners: np.ndarray  # uint32 [TILE]
    bounds: np.ndarray  # float32 [2, TILE]: margin and reach
    single: np.ndarray  # intp [1]: the row of a close call
    row: np.ndarray  # float64 [1, d]: its values
    reach: np.ndarray  # float32 [k + 1]: the largest upper + lower bound given out, by cluster


@helper
def _squared_gaps(screened: np.ndarray, home: int, first: int) -> Any:
    """From one centre to `TILE` others."""
    squares = splat(_ZERO, TILE)
    for column in range(len(screened)):
        gap = load(screened, (column, first), TILE) - screened[column, home]
        squares = fma(gap, gap, squares)
    return squares


@kernel
def place_centers(moved: np.ndarray, origin: np.ndarray, centers: Centers) -> None:
    """Move the centres to new positions, and note how far each went."""
    for center in walk(0, len(moved), 1):
        square = 0.0
        for column in walk(0, len(origin), 1):
            gap = moved[center, column] - centers.exact[center, column]
            square += gap * gap
            centers.exact[center, column] = moved[center, column]
            centers.screened[column, center] = moved[center, column] - origin[column]
        centers.drift[center] = sqrt(square) * (1 + 2.0**-22)


@kernel
def erode(
    tickets: np.ndarray,
    _: None,
    centers: Centers,
    reaches: np.ndarray,
    margins: Margins,
) -> None:
    """Charge each cluster for its own centre's drift and that of its worst neighbour.

    A centre at a gap g from home is at least g - upper from a row, so it lowers that row's lower
    bound by at most upper + lower - g <= reach - g, however far it drifted.
    """
    screened, drift, k = centers.screened, centers.drift, len(centers.exact)
    for start, stop in spans(tickets, k, _TASK_CENTERS):
        for home in walk(start, stop, 1):
            norm = _ZERO
            for column in range(len(screened)):
                norm = fma(screened[column, home], screened[column, home], norm)
            reach = _ZERO
            for thread in range(len(reaches)):
                reach = maximum(maximum(reaches[thread, home], reaches[thread, k]), reach)
                reaches[thread, home] = _ZERO
            extent = (reach + drift[home]) * _SUM_UP
            padded = (extent + sqrt(norm) * BY_NORM + UNDERFLOW) * UP
            losses = splat(_ZERO, TILE)
            for first in walk(0, k, TILE):
                gaps = sqrt(minimum(_squared_gaps(screened, home, first), _FAR)) * DOWN
                others = select(
                    load(_LANE, 0, TILE) + first == home, _ZERO, load(drift, first, TILE)
                )
                losses = maximum(minimum(padded - gaps, others), losses)
            loss = highest(losses)
            charge = (drift[home] + loss) * _SUM_UP
            if charge < reach:
                if charge > 0:
                    margins.erosion[home] = (margins.erosion[home] + charge) * _SUM_UP
                margins.due[home] = margins.erosion[home]
                reaches[0, home] = (extent - loss) * _SUM_UP
            else:  # no margin is left, so the count can start afresh
                margins.erosion[home] = _ZERO
                margins.due[home] = _FAR


@helper
def _list_neighbours(
    screened: np.ndarray, k: int, home: int, radius: float, candidates: np.ndarray
) -> tuple[int, float]:
    """List the centres within a radius of home. Also bound the gap to the rest from below."""
    limit = radius * radius
    count = 0
    beyond = splat(_FAR, TILE)
    if limit < _FAR:
        for first in walk(0, k, TILE):
            squares = _squared_gaps(screened, home, first)
            near = squares <= limit
            beyond = minimum(select(near, _FAR, squares), beyond)
            count = append_set_bits(candidates, count, bits(near), first)
    else:
        for first in walk(0, k, TILE):
            store(candidates, first, load(_LANE, 0, TILE) + first)
        count = k
    store(candidates, count, splat(np.uint32(k), 4))  # centre k lies at infinity
    return count, sqrt(lowest(beyond)) * DOWN


@helper
def _two_nearest(
    tile: np.ndarray, screened: np.ndarray, candidates: np.ndarray, count: int
) -> tuple[Any, Any, Any]:
    """For each row of the tile, the two lowest squared distances and the nearest candidate."""
    best = second = splat(_FAR, TILE)
    winner = splat(np.uint32(0), TILE)
    for at in walk(0, count, 4):
        p, q, r, s = candidates[at], candidates[at + 1], candidates[at + 2], candidates[at + 3]
        a, b, c, d = four_squares(
            tile, splat(_ZERO, TILE), screened[:, p], screened[:, q], screened[:, r], screened[:, s]
        )
        best, second, winner = rank(a, p, best, second, winner)
        best, second, winner = rank(b, q, best, second, winner)
        best, second, winner = rank(c, r, best, second, winner)
        best, second, winner = rank(d, s, best, second, winner)
    return best, second, winner


@helper
def _settle_tile(
    source: Source,
    centers: Centers,
    margins: Margins,
    scratch: Scratch,
    rows: np.ndarray,
    by_cluster: bool,
) -> bool:
    """Label a tile of rows from one cluster, or from any. False if one has no finite distance."""
    screened, tile, candidates = centers.screened, scratch.tile, scratch.candidates
    k = len(centers.exact)
    home = np.intp(margins.labels[rows[0]]) if by_cluster else k
    read_transposed(source, rows, TILE, tile)

    norms = to_home = splat(_ZERO, TILE)
    for column in range(len(tile)):
        values = load(tile, (column, 0), TILE)
        norms = fma(values, values, norms)
        gap = values - screened[column, home]
        to_home = fma(gap, gap, to_home)
    slack = slack_of(norms)
    to_home = minimum(at_most(to_home, slack), _FAR)
    # A centre more than twice as far from home as the row is cannot be the nearer of the two.
    radius = highest(to_home) * np.float32(2.125)
    count, beyond = _list_neighbours(screened, k, home, radius, candidates)

    best, second, winner = _two_nearest(tile, screened, candidates, count)
    upper, lower = at_most(best, slack), at_least(second, slack)
    close_calls = bits(upper < lower) ^ ALL_LANES
    lower = minimum(beyond - to_home, lower) if count < k else lower
    margin = maximum(lower - upper, _ZERO)
    reach = select(upper < lower, upper + lower, _ZERO) * _SUM_UP

    # Most rows stay at home. Treat all as if they did, and then see to the rest.
    where, stays = load(rows, 0, TILE), winner == home
    erosion = splat(margins.erosion[home], TILE)
    if not by_cluster:
        scatter(margins.labels, where, winner)
        erosion, stays = gather(margins.erosion, winner), winner < k
    scatter(margins.expiry, where, (margin + erosion) * _SUM_DOWN)
    scratch.reach[home] = maximum(highest(select(stays, reach, _ZERO)), scratch.reach[home])
    store(scratch.winners, 0, winner)
    store(scratch.bounds, (0, 0), margin)
    store(scratch.bounds, (1, 0), reach)
    for lane in set_bits((bits(stays) | close_calls) ^ ALL_LANES):
        row, label = np.uintp(rows[lane]), scratch.winners[lane]
        margins.labels[row] = label
        margins.expiry[row] = (scratch.bounds[0, lane] + margins.erosion[label]) * _SUM_DOWN
        scratch.reach[label] = maximum(scratch.bounds[1, lane], scratch.reach[label])

    finite = True
    for lane in set_bits(close_calls):
        scratch.single[0] = rows[lane]
        read_rows(source, scratch.single, 1, scratch.row)
        nearest = NO_CENTER
        for at in walk(0, count, 1):
            nearest = nearer(nearest, candidate(scratch.row, 0, centers.exact, candidates[at]))
        margins.labels[rows[lane]], margins.expiry[rows[lane]] = nearest[1], _ZERO
        finite &= nearest[0] < np.inf
    return finite


@helper
def _release(scratch: Scratch, home: int, n_ready: int) -> None:
    store(scratch.ready, (n_ready, 0), load(scratch.queues, (home, 0), TILE))
    scratch.queued[home] = 0


@helper
def _queue_expired(
    source: Source, margins: Margins, scratch: Scratch, start: int, by_cluster: bool
) -> int:
    """Queue one task's expired rows, and count the tiles that became ready."""
    labels, expired, queued = margins.labels, scratch.expired, scratch.queued
    n_words = (minimum(source.n_rows - start, TASK_ROWS) + SCAN - 1) // SCAN
    for word in walk(0, n_words, 1):
        first = start + word * SCAN
        due = gather(margins.due, load(labels, first, SCAN))
        scratch.masks[word] = bits(load(margins.expiry, first, SCAN) <= due)
    count = 0
    for word in walk(0, n_words, 1):
        count = append_set_bits(expired, count, scratch.masks[word], word * SCAN)
    if not by_cluster:
        store(expired, count, splat(expired[0], TILE))
        for at in walk(0, count, TILE):
            store(scratch.ready, (at // TILE, 0), convert(load(expired, at, TILE), np.intp) + start)
        return (count + TILE - 1) // TILE
    expired[count] = expired[count + 1] = 0

    # Loads run ahead of the stores here, since some processors hold back every load until the
    # addresses of all earlier stores are known.
    n_ready, next_row, later = 0, np.uintp(start + expired[0]), expired[1]
    next_home = labels[next_row]
    for at in walk(2, count + 2, 1):
        row, home, next_row = next_row, next_home, np.uintp(start + later)
        length, next_home, later = queued[home], labels[next_row], expired[at]
        prefetch(row_address(source, row))
        scratch.queues[home, length] = row
        queued[home] = length + 1
        if length == TILE - 1:
            _release(scratch, home, n_ready)
            n_ready += 1
    return n_ready


@helper
def _release_leftovers(scratch: Scratch) -> int:
    """Fill each part-full queue with repeats of its first row, and count them."""
    n_ready = 0
    for home in range(len(scratch.queued)):
        if scratch.queued[home]:
            in_use = load(_LANE, 0, TILE) < scratch.queued[home]
            rows = select(in_use, load(scratch.queues, (home, 0), TILE), scratch.queues[home, 0])
            store(scratch.queues, (home, 0), rows)
            _release(scratch, home, n_ready)
            n_ready += 1
    return n_ready


@kernel
def assign(
    tickets: np.ndarray,
    scratch: Scratch,
    source: Source,
    centers: Centers,
    margins: Margins,
    by_cluster: bool,
) -> int:
    """Bring the labels up to date. Count the tiles, or give -1 if a row has no finite distance."""
    finite = more = True
    n_tiles = 0
    while more:
        start = claim(tickets) * TASK_ROWS
        more = start < source.n_rows
        if more:
            n_ready = _queue_expired(source, margins, scratch, start, by_cluster)
        else:
            n_ready = _release_leftovers(scratch)
        for at in range(n_ready):
            finite &= _settle_tile(source, centers, margins, scratch, scratch.ready[at], by_cluster)
        n_tiles += n_ready
    return n_tiles if finite else -1
