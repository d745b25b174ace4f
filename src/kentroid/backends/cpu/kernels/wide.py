"""Assignment for many columns: a lower bound for each centre, and a screen in 16-bit integers.

The bounds are Elkan's (2003). Each is stored in ticks, as the bound plus its centre's total
travel, so that the scan only reads. Where memory is short, a group of centres shares one bound
(Ding et al. 2015): group g holds slots g, g + groups, g + 2 groups, and so on. The centres that
survive the scan are measured one by one. A row with many survivors goes through the tile, which
renews all its bounds.

Each step is done for all rows of a task before the next begins. One row's steps depend on each
other, and the processor can overlap only those of different rows.
"""

from typing import Any, NamedTuple

import numpy as np

from .compiler import helper, kernel
from .exact import NO_CENTER, candidate, nearer
from .loops import spans, walk
from .quantizing import (
    PANEL,
    TILE_ROWS,
    Batch,
    Centers,
    Rounded,
    blur_of,
    four_dots,
    lower_bounds,
    one_dot,
    take_in,
    tile_dots,
    upper_bound,
)
from .reading import Source, read_rows
from .screening import TwoLowest, rank, two_lowest
from .simd import (
    LANES,
    append_set_bits,
    bits,
    convert,
    gather,
    lane,
    load,
    maximum,
    minimum,
    saturating_add,
    scatter,
    select,
    splat,
    sqrt,
    store,
)

SCAN = 32  # bounds compared at once: one cache line
TASK_ROWS = 64  # their bounds and values stay in the second-level cache
TICKS = np.float32(8192)  # to a unit of distance; the working space has a radius of about 1

_MAX_TICKS = np.float32(65535)  # what 16 bits hold
_UP = np.float32(1 + 2.0**-22)  # these two round a float32 outwards
_DOWN = np.float32(1 - 2.0**-22)
_ZERO = np.float32(0)
_INFINITY = np.float32(np.inf)
_LANE = np.arange(4, dtype=np.int32)


class Bounds(NamedTuple):
    labels: np.ndarray  # uint32 [n]
    upper: np.ndarray  # float32 [n]
    lower: np.ndarray  # uint16 [n, groups]
    travel: np.ndarray  # float32 [groups], in ticks
    whole_travel: np.ndarray  # uint16 [groups]: the same, rounded up


class Scratch(NamedTuple):
    """For one task. Rows are known by their offset from its first."""

    batch: Batch
    row: np.ndarray  # float64 [1, d]
    pending: np.ndarray  # intp [TASK_ROWS]: rows that the scan could not clear
    waiting: np.ndarray  # intp [TASK_ROWS]: those of them that go through the tile
    lines: np.ndarray  # uint32 [TASK_ROWS, groups / SCAN]: where each row has survivors
    n_lines: np.ndarray  # intp [TASK_ROWS]
    starts: np.ndarray  # intp [TASK_ROWS]: where each row's candidates begin in the next two
    n_groups: np.ndarray  # intp [TASK_ROWS]: from how many groups they are
    slots: np.ndarray  # uint32: the candidates, padded to fours
    lower: np.ndarray  # float32: their lower bounds
    all_slots: np.ndarray  # uint32 [slots]: 0, 1, 2, ...


@helper
def _ticks_above(distance: float) -> np.uint16:
    return np.uint16(np.int32(minimum(distance * TICKS + np.float32(1), _MAX_TICKS)))


@helper
def _in_ticks(lower: Any, travel: Any) -> Any:
    ticks = minimum(maximum(lower * TICKS + travel - np.float32(0.125), _ZERO), _MAX_TICKS)
    return convert(convert(ticks, np.int32), np.uint16)


@helper
def _survivors(bounds: Bounds, row: int, first: int, upper_ticks: np.uint16) -> int:
    """Among `SCAN` groups, a bit for each that may hold a centre as near as the row's own."""
    threshold = saturating_add(load(bounds.whole_travel, first, SCAN), upper_ticks)
    return bits(load(bounds.lower, (row, first), SCAN) <= threshold)


@helper
def _scan(centers: Centers, bounds: Bounds, scratch: Scratch, start: int, count: int) -> int:
    """List the rows that have survivors, and the lines of bounds in which those are."""
    for at in walk(0, count, 1):
        row = start + at
        upper = (bounds.upper[row] + centers.drift[centers.slot_of[bounds.labels[row]]]) * _UP
        bounds.upper[row] = upper
        ticks, n_lines = _ticks_above(upper), np.uintp(0)
        for first in walk(0, bounds.lower.shape[1], SCAN):
            scratch.lines[at, n_lines] = first
            n_lines += np.uintp(_survivors(bounds, row, first, ticks) != 0)
        scratch.n_lines[at] = n_lines
    n_pending = np.uintp(0)
    for at in walk(0, count, 1):
        scratch.pending[n_pending] = at
        n_pending += np.uintp(scratch.n_lines[at] != 0)
    return int(n_pending)


@helper
def _upper_to_own(centers: Centers, rounded: Rounded, at: int, own: int, blur: float) -> float:
    norm, step = rounded.norms[at], rounded.steps[at]
    dot = splat(one_dot(rounded.shorts, at, centers.shorts, own), 1)
    lower = lower_bounds(dot, centers.norms[own], centers.steps[own], norm, step, blur)
    return upper_bound(lane(lower, 0), centers, own, norm, step, blur)


@helper
def _list_groups(bounds: Bounds, scratch: Scratch, row: int, at: int, end: int) -> int:
    """Append the groups that survive the row's upper bound to the slots, and give the new end."""
    ticks = _ticks_above(bounds.upper[row])
    for line in walk(0, scratch.n_lines[at], 1):
        first = scratch.lines[at, line]
        end = append_set_bits(scratch.slots, end, _survivors(bounds, row, first, ticks), first)
    return end


@helper
def _add_members(slots: np.ndarray, n_listed: int, n_groups: int, n_slots: int) -> int:
    """After the listed groups' first members come their second ones, and so on. Count them all."""
    end = n_listed
    for offset in walk(n_groups, n_slots, n_groups):
        for at in walk(0, n_listed, 4):
            store(slots, end + at, load(slots, at, 4) + offset)
        end += n_listed
    store(slots, end, splat(np.uint32(n_slots), 4))
    return end


@helper
def _measure_listed(
    centers: Centers,
    rounded: Rounded,
    at: int,
    slots: np.ndarray,
    count: int,
    out: np.ndarray,
    blur: float,
) -> TwoLowest:
    best = second = splat(_INFINITY, 4)
    firsts = splat(np.uint32(0), 4)
    for first in walk(0, count, 4):
        dots, where = (
            four_dots(rounded.shorts, at, centers.shorts, slots, first),
            load(slots, first, 4),
        )
        norms, steps = gather(centers.norms, where), gather(centers.steps, where)
        lower = lower_bounds(dots, norms, steps, rounded.norms[at], rounded.steps[at], blur)
        store(out, first, lower)
        best, second, firsts = rank(lower, first, best, second, firsts)
    return two_lowest(best, second, firsts)


@helper
def _measure_all(
    centers: Centers,
    rounded: Rounded,
    at: int,
    dots: np.ndarray,
    count: int,
    out: np.ndarray,
    blur: float,
) -> TwoLowest:
    best = second = splat(_INFINITY, LANES)
    firsts = splat(np.uint32(0), LANES)
    for first in walk(0, count, LANES):
        norms, steps = load(centers.norms, first, LANES), load(centers.steps, first, LANES)
        own = load(dots, first, LANES)
        lower = lower_bounds(own, norms, steps, rounded.norms[at], rounded.steps[at], blur)
        store(out, first, lower)
        best, second, firsts = rank(lower, first, best, second, firsts)
    return two_lowest(best, second, firsts)


@helper
def _settle_close_call(
    source: Source,
    centers: Centers,
    scratch: Scratch,
    row: int,
    slots: np.ndarray,
    lower: np.ndarray,
    count: int,
    upper: float,
) -> tuple[int, float, bool]:
    """By differences. Gives the winner, its upper bound, and whether its distance is finite."""
    nearest, winner = NO_CENTER, 0
    scratch.batch.single[0] = row
    read_rows(source, scratch.batch.single, 1, scratch.row)
    for at in walk(0, count, 1):
        if lower[at] > upper or centers.label_of[slots[at]] == len(centers.exact):
            continue
        measured = candidate(scratch.row, 0, centers.exact, centers.label_of[slots[at]])
        distance, nearest = np.float32(sqrt(measured[0])), nearer(nearest, measured)
        lower[at] = distance * _DOWN
        if nearest[1] == measured[1]:
            winner, upper = at, minimum(upper, distance * _UP + np.float32(1e-37))
    return winner, upper, nearest[0] < np.inf


@helper
def _renew_listed(
    bounds: Bounds, row: int, slots: np.ndarray, lower: np.ndarray, n_listed: int, count: int
) -> None:
    for first in walk(0, n_listed, 4):
        least = splat(_INFINITY, 4)
        for member in walk(first, count, n_listed):
            least = minimum(load(lower, member, 4), least)
        # Lanes past the end repeat the first.
        real, where = load(_LANE, 0, 4) < n_listed - first, load(slots, first, 4)
        where, least = select(real, where, lane(where, 0)), select(real, least, lane(least, 0))
        scatter(bounds.lower[row], where, _in_ticks(least, gather(bounds.travel, where)))


@helper
def _renew_all(bounds: Bounds, row: int, lower: np.ndarray, count: int) -> None:
    n_groups = bounds.lower.shape[1]
    for first in walk(0, n_groups, PANEL):
        least = splat(_INFINITY, PANEL)
        for member in walk(first, count, n_groups):
            least = minimum(load(lower, member, PANEL), least)
        store(bounds.lower, (row, first), _in_ticks(least, load(bounds.travel, first, PANEL)))


@helper
def _decide(
    source: Source,
    centers: Centers,
    bounds: Bounds,
    scratch: Scratch,
    rounded: Rounded,
    start: int,
    at: int,
    slots: np.ndarray,
    lower: np.ndarray,
    count: int,
    found: TwoLowest,
) -> bool:
    """Label a row from its candidates' lower bounds, and strike out the winner's.

    False if the row has no finite distance.
    """
    (winner, least, second), finite = found, True
    norm, step, blur = rounded.norms[at], rounded.steps[at], blur_of(source.n_columns)
    upper = upper_bound(least, centers, slots[winner], norm, step, blur)
    if not second > upper:
        winner, upper, finite = _settle_close_call(
            source, centers, scratch, start + at, slots, lower, count, upper
        )
    lower[winner] = _INFINITY
    bounds.labels[start + at], bounds.upper[start + at] = centers.label_of[slots[winner]], upper
    return finite


@helper
def _try_survivors(
    source: Source,
    centers: Centers,
    bounds: Bounds,
    scratch: Scratch,
    rounded: Rounded,
    start: int,
    n_pending: int,
    limit: int,
) -> tuple[bool, int]:
    """Label the pending rows that have up to `limit` surviving groups. The others wait.

    Gives whether all distances were finite, and how many rows wait.
    """
    n_slots, n_groups = len(centers.label_of), bounds.lower.shape[1]
    pending, blur, finite = scratch.pending, blur_of(source.n_columns), True
    for index in walk(0, n_pending, 1):
        at = np.uintp(pending[index])
        row = np.uintp(start + pending[index])
        upper = _upper_to_own(centers, rounded, at, centers.slot_of[bounds.labels[row]], blur)
        bounds.upper[row] = minimum(upper, bounds.upper[row])  # so no other line has survivors

    end = n_listed = n_waiting = 0
    for index in walk(0, n_pending, 1):
        at = pending[index]
        row, listed = start + at, _list_groups(bounds, scratch, start + at, at, end) - end
        if listed >= limit:
            scratch.waiting[n_waiting] = at
            n_waiting += 1
        elif listed:
            own = centers.slot_of[bounds.labels[row]] % np.uint32(n_groups)
            if bounds.lower[row, own] > _threshold(bounds, row, own):
                scratch.slots[end + listed] = own
                listed += 1
            pending[n_listed], scratch.starts[n_listed], scratch.n_groups[n_listed] = (
                at,
                end,
                listed,
            )
            end += _add_members(scratch.slots[end:], listed, n_groups, n_slots) + 3
            n_listed += 1

    members = n_slots // n_groups
    for index in walk(0, n_listed, 1):
        at, first, count = pending[index], scratch.starts[index], scratch.n_groups[index] * members
        slots, lower = scratch.slots[first:], scratch.lower[first:]
        found = _measure_listed(centers, rounded, at, slots, count, lower, blur)
        finite &= _decide(
            source, centers, bounds, scratch, rounded, start, at, slots, lower, count, found
        )
    for index in walk(0, n_listed, 1):
        first, listed = scratch.starts[index], scratch.n_groups[index]
        slots, lower = scratch.slots[first:], scratch.lower[first:]
        _renew_listed(bounds, start + pending[index], slots, lower, listed, listed * members)
    return finite, n_waiting


@helper
def _threshold(bounds: Bounds, row: int, group: int) -> np.uint16:
    """What `_survivors` compares one group's bound with."""
    travel = load(bounds.whole_travel, group, 1)
    return lane(saturating_add(travel, _ticks_above(bounds.upper[row])), 0)


@kernel
def assign(
    tickets: np.ndarray,
    scratch: Scratch,
    source: Source,
    centers: Centers,
    bounds: Bounds,
    kept: Rounded,
    slots_in_use: int,
    survivor_limit: int,
    has_bounds: bool,
    is_first: bool,
) -> bool:
    """Bring the labels up to date. False if some row has no finite distance.

    `kept` is empty, or has room for every row, which the first pass fills.
    """
    batch, blur, finite = scratch.batch, blur_of(source.n_columns), True
    for start, stop in spans(tickets, source.n_rows, TASK_ROWS):
        n_pending = stop - start
        if has_bounds:
            n_pending = _scan(centers, bounds, scratch, start, n_pending)
        else:
            for at in walk(0, n_pending, 1):
                scratch.pending[at] = at

        rounded = batch.rounded
        if len(kept.norms):
            rounded = Rounded(kept.shorts[start:], kept.norms[start:], kept.steps[start:])
        if is_first or not len(kept.norms):
            for index in walk(0, n_pending, 1):
                at, following = (
                    scratch.pending[index],
                    scratch.pending[minimum(index + 1, n_pending - 1)],
                )
                take_in(source, batch, start + at, start + following, rounded, at)

        waiting, n_waiting = scratch.pending, n_pending
        if has_bounds and survivor_limit:
            is_finite, n_waiting = _try_survivors(
                source, centers, bounds, scratch, rounded, start, n_pending, survivor_limit
            )
            waiting, finite = scratch.waiting, finite & is_finite
        for first in walk(0, n_waiting, TILE_ROWS):
            tiled = waiting[first : minimum(first + TILE_ROWS, n_waiting)]
            tile_dots(rounded.shorts, tiled, centers.panels, slots_in_use // PANEL, batch.dots)
            for index in walk(0, len(tiled), 1):
                at, slots, lower = tiled[index], scratch.all_slots, scratch.lower
                found = _measure_all(
                    centers, rounded, at, batch.dots[index], slots_in_use, lower, blur
                )
                finite &= _decide(
                    source,
                    centers,
                    bounds,
                    scratch,
                    rounded,
                    start,
                    at,
                    slots,
                    lower,
                    slots_in_use,
                    found,
                )
                _renew_all(bounds, start + at, lower, slots_in_use)
    return finite
