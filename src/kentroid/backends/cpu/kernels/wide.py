"""Assignment for many columns: a lower bound for each centre, and a screen in 16-bit integers.

The bounds are Elkan's (2003). Each is stored in ticks, as the bound plus its centre's total
travel, so that the scan only reads. Where memory is short, a group of centres shares one bound
(Ding et al. 2015): group g holds slots g, g + groups, g + 2 groups, and so on. The centres that
survive the scan are measured one by one. A row with many survivors goes through the tile, which
renews all its bounds.
"""

from typing import Any, NamedTuple

import numpy as np

from .compiler import helper, kernel
from .exact import NO_CENTER, candidate, nearer
from .loops import claim, walk
from .quantizing import (
    PANEL,
    TILE_ROWS,
    Centers,
    blur_of,
    four_dots,
    lower_bounds,
    one_dot,
    quantize,
    tile_dots,
    upper_bound,
)
from .reading import Source, prefetch_row, read_rows
from .simd import (
    LANES,
    append_set_bits,
    bits,
    convert,
    count_bits,
    first_bit,
    gather,
    lane,
    load,
    lowest,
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
TASK_ROWS = 128  # enough to fill several tiles
TICKS = np.float32(8192)  # to a unit of distance; the working space has a radius of about 1

_MAX_TICKS = np.float32(65535)  # what 16 bits hold
_UP = np.float32(1 + 2.0**-22)  # these two round a float32 outwards
_DOWN = np.float32(1 - 2.0**-22)
_ZERO = np.float32(0)
_INFINITY = np.float32(np.inf)
_LANE = np.arange(LANES, dtype=np.int32)


class Bounds(NamedTuple):
    labels: np.ndarray  # uint32 [n]
    upper: np.ndarray  # float32 [n]
    lower: np.ndarray  # uint16 [n, groups]
    travel: np.ndarray  # float32 [groups], in ticks
    whole_travel: np.ndarray  # uint16 [groups]: the same, rounded up


class Scratch(NamedTuple):
    pending: np.ndarray  # intp [TASK_ROWS]: rows that the scan could not clear
    single: np.ndarray  # intp [1]: the current row
    values: np.ndarray  # float32 [1, d padded]
    row: np.ndarray  # float64 [1, d]
    waiting: np.ndarray  # intp [TILE_ROWS]: rows waiting for the tile
    shorts: np.ndarray  # int16 [TILE_ROWS, d padded]
    norms: np.ndarray  # float32 [TILE_ROWS]
    steps: np.ndarray  # float32 [TILE_ROWS]
    dots: np.ndarray  # int32 [TILE_ROWS, slots]
    masks: np.ndarray  # uint32 [groups / SCAN]: the groups that survived
    slots: np.ndarray  # uint32 [slots padded]: the candidates
    lower: np.ndarray  # float32 [slots padded]: their lower bounds
    all_slots: np.ndarray  # uint32 [slots]: 0, 1, 2, ...


@helper
def _ticks_above(distance: float) -> np.uint16:
    return np.uint16(np.int32(minimum(distance * TICKS + np.float32(1), _MAX_TICKS)))


@helper
def _survivors(bounds: Bounds, row: int, first: int, upper_ticks: np.uint16) -> int:
    """Among `SCAN` groups, a bit for each that may hold a centre as near as the row's own."""
    threshold = saturating_add(load(bounds.whole_travel, first, SCAN), upper_ticks)
    return bits(load(bounds.lower, (row, first), SCAN) <= threshold)


@helper
def _list_pending(centers: Centers, bounds: Bounds, start: int, stop: int, out: np.ndarray) -> int:
    count = 0
    for row in walk(start, stop, 1):
        upper = (bounds.upper[row] + centers.drift[centers.slot_of[bounds.labels[row]]]) * _UP
        bounds.upper[row] = upper
        ticks, found = _ticks_above(upper), 0
        for first in walk(0, bounds.lower.shape[1], SCAN):
            found |= _survivors(bounds, row, first, ticks)
        out[row - start] = found
    for row in walk(start, stop, 1):
        found = out[row - start]
        out[count] = row
        count += found != 0
    return count


@helper
def _list_candidates(
    centers: Centers, bounds: Bounds, scratch: Scratch, row: int, upper: float, limit: int
) -> int:
    """List the slots of the row's own group and of the survivors, one member after another.

    Gives the number of groups, and lists nothing if there are more than the limit.
    """
    n_groups, slots = bounds.lower.shape[1], scratch.slots
    bounds.lower[row, centers.slot_of[bounds.labels[row]] % np.uint32(n_groups)] = 0
    ticks, count = _ticks_above(upper), 0
    for word in range(len(scratch.masks)):
        mask = _survivors(bounds, row, word * SCAN, ticks)
        scratch.masks[word] = mask
        count += count_bits(mask)
    if count > limit:
        return count

    end = 0
    for word in range(len(scratch.masks)):
        end = append_set_bits(slots, end, scratch.masks[word], word * SCAN)
    for offset in walk(n_groups, len(centers.label_of), n_groups):
        for at in walk(0, count, LANES):
            store(slots, end + at, load(slots, at, LANES) + offset)
        end += count
    store(slots, end, splat(np.uint32(len(centers.label_of)), LANES))
    return count


@helper
def _smallest(values: np.ndarray, count: int) -> float:
    least = splat(_INFINITY, LANES)
    for first in walk(0, count, LANES):
        least = minimum(load(values, first, LANES), least)
    return lowest(least)


@helper
def _decide(
    source: Source,
    centers: Centers,
    bounds: Bounds,
    scratch: Scratch,
    slots: np.ndarray,
    count: int,
    at: int,
) -> bool:
    """Label waiting row `at` from its candidates' lower bounds, and strike out the winner's.

    False if the row has no finite distance.
    """
    row, lower = scratch.waiting[at], scratch.lower
    least, winner = _smallest(lower, count), 0
    for first in walk(0, count, LANES):
        mask = bits(load(lower, first, LANES) == least)
        if mask:
            winner = first + first_bit(mask)
            break
    blur = blur_of(source.n_columns)
    upper = upper_bound(least, centers, slots[winner], scratch.norms[at], scratch.steps[at], blur)
    label = centers.label_of[slots[winner]]
    lower[winner] = _INFINITY
    if _smallest(lower, count) > upper:
        bounds.labels[row], bounds.upper[row] = label, upper
        return True
    lower[winner], nearest = least, NO_CENTER  # a close call
    scratch.single[0] = row
    read_rows(source, scratch.single, 1, scratch.row)
    for at in range(count):
        if lower[at] > upper or centers.label_of[slots[at]] == len(centers.exact):
            continue
        measured = candidate(scratch.row, 0, centers.exact, centers.label_of[slots[at]])
        distance, nearest = np.float32(sqrt(measured[0])), nearer(nearest, measured)
        lower[at] = distance * _DOWN
        if nearest[1] == measured[1]:
            winner, upper = at, minimum(upper, distance * _UP + np.float32(1e-37))
    lower[winner] = _INFINITY
    bounds.labels[row], bounds.upper[row] = nearest[1], upper
    return nearest[0] < np.inf


@helper
def _in_ticks(lower: Any, travel: Any) -> Any:
    ticks = minimum(maximum(lower * TICKS + travel - np.float32(0.125), _ZERO), _MAX_TICKS)
    return convert(convert(ticks, np.int32), np.uint16)


@helper
def _measure_survivors(
    centers: Centers, scratch: Scratch, count: int, at: int, blur: float
) -> None:
    for first in walk(0, count, 4):
        dots = four_dots(scratch.shorts, at, centers.shorts, scratch.slots, first)
        store(scratch.dots, (at, first), dots)
    for first in walk(0, count, LANES):
        slots = load(scratch.slots, first, LANES)
        norms, steps = gather(centers.norms, slots), gather(centers.steps, slots)
        dots = load(scratch.dots, (at, first), LANES)
        lower = lower_bounds(dots, norms, steps, scratch.norms[at], scratch.steps[at], blur)
        store(scratch.lower, first, lower)


@helper
def _renew_survivors(bounds: Bounds, scratch: Scratch, row: int, groups: int, count: int) -> None:
    for first in walk(0, groups, LANES):
        lower = splat(_INFINITY, LANES)
        for member in walk(first, count, groups):
            lower = minimum(load(scratch.lower, member, LANES), lower)
        # Lanes past the end repeat the first.
        real, where = load(_LANE, 0, LANES) < groups - first, load(scratch.slots, first, LANES)
        where, lower = select(real, where, lane(where, 0)), select(real, lower, lane(lower, 0))
        scatter(bounds.lower[row], where, _in_ticks(lower, gather(bounds.travel, where)))


@helper
def _measure_all(centers: Centers, scratch: Scratch, count: int, at: int, blur: float) -> None:
    for first in walk(0, count, LANES):
        norms, steps = load(centers.norms, first, LANES), load(centers.steps, first, LANES)
        dots = load(scratch.dots, (at, first), LANES)
        lower = lower_bounds(dots, norms, steps, scratch.norms[at], scratch.steps[at], blur)
        store(scratch.lower, first, lower)


@helper
def _renew_all(bounds: Bounds, scratch: Scratch, row: int, count: int) -> None:
    n_groups = bounds.lower.shape[1]
    for first in walk(0, n_groups, PANEL):
        lower = splat(_INFINITY, PANEL)
        for member in walk(first, count, n_groups):
            lower = minimum(load(scratch.lower, member, PANEL), lower)
        store(bounds.lower, (row, first), _in_ticks(lower, load(bounds.travel, first, PANEL)))


@kernel
def assign(
    tickets: np.ndarray,
    scratch: Scratch,
    source: Source,
    centers: Centers,
    bounds: Bounds,
    slots_in_use: int,
    survivor_limit: int,
    has_bounds: bool,
) -> bool:
    """Bring the labels up to date. False if some row has no finite distance."""
    blur = blur_of(source.n_columns)
    members = len(centers.label_of) // bounds.lower.shape[1]
    finite = more = True
    n_waiting = n_pending = next_pending = 0
    while more:
        if next_pending == n_pending:
            start = claim(tickets) * TASK_ROWS
            stop = minimum(start + TASK_ROWS, source.n_rows)
            more, next_pending = start < stop, 0
            if has_bounds:
                n_pending = _list_pending(centers, bounds, start, stop, scratch.pending)
            else:
                n_pending = maximum(stop - start, 0)
                for at in range(n_pending):
                    scratch.pending[at] = start + at

        while next_pending < n_pending and n_waiting < TILE_ROWS:
            row, at = scratch.pending[next_pending], n_waiting
            next_pending += 1
            scratch.waiting[at] = scratch.single[0] = row
            read_rows(source, scratch.single, 1, scratch.values)
            if next_pending < n_pending:
                prefetch_row(source, scratch.pending[next_pending])
            norm, step = quantize(scratch.values, scratch.shorts, at)
            scratch.norms[at], scratch.steps[at] = norm, step
            if has_bounds and survivor_limit:
                own = centers.slot_of[bounds.labels[row]]
                dot = splat(one_dot(scratch.shorts, at, centers.shorts, own), 1)
                lower = lower_bounds(dot, centers.norms[own], centers.steps[own], norm, step, blur)
                upper = upper_bound(lane(lower, 0), centers, own, norm, step, blur)
                groups = _list_candidates(centers, bounds, scratch, row, upper, survivor_limit)
                if groups <= survivor_limit:
                    count = groups * members
                    _measure_survivors(centers, scratch, count, at, blur)
                    finite &= _decide(source, centers, bounds, scratch, scratch.slots, count, at)
                    _renew_survivors(bounds, scratch, row, groups, count)
                    continue
            n_waiting += 1

        if n_waiting == TILE_ROWS or not more:
            tile_dots(
                scratch.shorts, n_waiting, centers.panels, slots_in_use // PANEL, scratch.dots
            )
            for at in range(n_waiting):
                _measure_all(centers, scratch, slots_in_use, at, blur)
                finite &= _decide(
                    source, centers, bounds, scratch, scratch.all_slots, slots_in_use, at
                )
                _renew_all(bounds, scratch, scratch.waiting[at], slots_in_use)
            n_waiting = 0
    return finite
