"""Sums by cluster that have the same bits in every run.

Rows are summed as offsets from an anchor, one of the cluster's own rows. The `base` is built in
float64, from rows sorted by cluster and added in a fixed order. Rows that move afterwards are added
to `changes` as integers, whose sum does not depend on the order. Each cluster has its own units for
them, and the base is built anew before those become too coarse or too fine.
"""

from typing import Any, NamedTuple

import triton
import triton.language as tl

from .common import kernel, reserve, span
from .reading import Source, locate, read

# A cluster's record holds these tallies, and then the sums of weight * (row - anchor).
WEIGHT, SQUARES, COUNT, CHURN, TALLIES = map(tl.constexpr, range(5))

_FINE = tl.constexpr(2.0**50)  # integer steps in a unit
_HEADROOM = tl.constexpr(2.0**11)  # units that may pass through a cluster without overflow
_CHURN_STEPS = tl.constexpr(2.0**18)  # integer steps in a unit of churn, which need not be fine
_CANCELLATION = tl.constexpr(1e-4)  # of all that has passed through, as on the CPU


class Sums(NamedTuple):
    anchors: Any  # float64 [k, D]
    base: Any  # float64 [k, TALLIES + D]
    changes: Any  # int64, likewise
    units: Any  # float64 [k, 2]: powers of two near the base's weight and squares


class Moves(NamedTuple):
    counter: Any  # int32 [1]
    rows: Any  # int32
    left: Any  # the cluster that each was counted in


@kernel
def find_moves(
    labels: tl.tensor,
    summed: tl.tensor,
    weights: tl.tensor,
    weight_stride: tl.int32,
    moves: Moves,
    n: tl.int32,
    ROWS: tl.constexpr,
) -> None:
    """List the rows with weight whose label differs from `summed`, and update that."""
    rows = span(tl.program_id(0), ROWS)
    new, old = tl.load(labels + rows, rows < n, 0), tl.load(summed + rows, rows < n, 0)
    moved = tl.load(weights + rows * weight_stride, new != old, 0) > 0
    slots = reserve(moves.counter, moved)
    tl.store(moves.rows + slots, rows, moved)
    tl.store(moves.left + slots, old, moved)
    tl.store(summed + rows, new, moved)


@kernel
def sum_runs(
    source: Source,
    order: tl.tensor,
    starts: tl.tensor,
    owners: tl.tensor,
    weights: tl.tensor,
    weight_stride: tl.int32,
    sums: Sums,
    runs: tl.tensor,
    D: tl.constexpr,
    RUN: tl.constexpr,
    ROWS: tl.constexpr,
    STEP: tl.constexpr,
) -> None:
    """Sum a run: one cluster's rows within one stretch of `RUN` sorted rows.

    Stretch and cluster both only rise, so their sum is a number that no other run has.
    """
    run = tl.program_id(0).to(tl.int64)
    cluster = tl.load(owners + run)
    low = tl.maximum(tl.load(starts + cluster), (run - cluster) * RUN)
    high = tl.minimum(tl.load(starts + cluster + 1), (run - cluster + 1) * RUN)
    if low >= high:
        return
    record = runs + run * (TALLIES + D)
    squares, masses = tl.zeros([ROWS, STEP], tl.float64), tl.zeros([ROWS], tl.float64)
    for start in range(0, D, STEP):
        columns = start + tl.arange(0, STEP)
        anchor = tl.load(sums.anchors + cluster * D + columns, columns < D, 0)
        totals, masses = tl.zeros([ROWS, STEP], tl.float64), tl.zeros([ROWS], tl.float64)
        for first in range(low, high, ROWS):
            at = first + tl.arange(0, ROWS)
            rows = tl.load(order + at, at < high, 0)
            own = tl.load(weights + rows * weight_stride, at < high, 0)
            mask = (at < high)[:, None] & (columns < D)[None, :]
            offsets = read(source, locate(source, rows, at < high), columns, mask) - anchor[None, :]
            terms = offsets * own[:, None]
            totals, squares, masses = totals + terms, tl.fma(terms, offsets, squares), masses + own
        tl.store(record + TALLIES + columns, tl.sum(totals, 0), columns < D)
    tl.store(record + WEIGHT, tl.sum(masses))
    tl.store(record + SQUARES, tl.sum(squares))
    tl.store(record + COUNT + tl.arange(0, 2), (high - low).to(tl.float64))


@kernel
def add_runs(
    runs: tl.tensor,
    starts: tl.tensor,
    sums: Sums,
    D: tl.constexpr,
    RUN: tl.constexpr,
    RUNS: tl.constexpr,
    FIELDS: tl.constexpr,
) -> None:
    """Add up one cluster's runs into its base, and clear its changes."""
    cluster, fields = tl.program_id(0).to(tl.int64), span(tl.program_id(1), FIELDS)
    low, high = tl.load(starts + cluster), tl.load(starts + cluster + 1)
    stop = tl.where(high > low, tl.cdiv(high, RUN), 0)
    totals, is_field = tl.zeros([RUNS, FIELDS], tl.float64), fields < TALLIES + D
    for start in range(low // RUN, stop, RUNS):
        tiles = start + tl.arange(0, RUNS)
        cells = (tiles + cluster)[:, None] * (TALLIES + D) + fields[None, :]
        totals += tl.load(runs + cells, (tiles < stop)[:, None] & is_field[None, :], 0)
    tl.store(sums.base + cluster * (TALLIES + D) + fields, tl.sum(totals, 0), is_field)
    tl.store(sums.changes + cluster * (TALLIES + D) + fields, 0, is_field)


@triton.jit
def _units(sums: Sums, clusters: tl.tensor, live: tl.tensor) -> tl.tuple:
    """Of weight, of squares, and of offsets, whose sum those two bound (Cauchy and Schwarz)."""
    weight = tl.load(sums.units + 2 * clusters + WEIGHT, live, 1)
    squares = tl.load(sums.units + 2 * clusters + SQUARES, live, 1)
    return weight, squares, tl.sqrt(weight) * tl.sqrt(squares)


@kernel
def apply_moves(
    source: Source,
    labels: tl.tensor,
    weights: tl.tensor,
    weight_stride: tl.int32,
    moves: Moves,
    sums: Sums,
    k: tl.int32,
    D: tl.constexpr,
    ROWS: tl.constexpr,
    STEP: tl.constexpr,
) -> None:
    """Even tasks take rows out of the clusters that they left, and odd ones add them."""
    count = tl.load(moves.counter)
    for task in range(tl.program_id(0), 2 * tl.cdiv(count, ROWS), tl.num_programs(0)):
        slots, sign = span(task // 2, ROWS), tl.cast(task % 2 * 2 - 1, tl.int64)
        rows = tl.load(moves.rows + slots, slots < count, 0)
        left = tl.load(moves.left + slots, slots < count, 0)
        clusters = tl.where(sign > 0, tl.load(labels + rows), left).to(tl.int64)
        live = (slots < count) & (clusters < k)
        located, own = locate(source, rows, live), tl.load(weights + rows * weight_stride, live, 0)
        weight_unit, squares_unit, offset_unit = _units(sums, clusters, live)
        records, factors = sums.changes + clusters * (TALLIES + D), sign * own / offset_unit * _FINE
        squares = tl.zeros([ROWS], tl.float64)
        for start in range(0, D, STEP):
            columns = start + tl.arange(0, STEP)
            mask = live[:, None] & (columns < D)[None, :]
            anchors = tl.load(sums.anchors + clusters[:, None] * D + columns[None, :], mask, 0)
            offsets = read(source, located, columns, mask) - anchors
            squares += tl.sum(offsets * offsets, 1)
            cells, terms = records[:, None] + TALLIES + columns[None, :], offsets * factors[:, None]
            tl.atomic_add(cells, terms.to(tl.int64), mask, sem="relaxed")
        weight, squares = own / weight_unit, own * squares / squares_unit
        churn = tl.minimum(tl.maximum(weight, squares), _HEADROOM) * _CHURN_STEPS + 1
        kinds = tl.arange(0, TALLIES)[None, :]
        tallies = sign * _FINE * tl.where(kinds == WEIGHT, weight[:, None], squares[:, None])
        tallies = tl.where(kinds < COUNT, tallies, tl.where(kinds == COUNT, sign, churn[:, None]))
        tl.atomic_add(records[:, None] + kinds, tallies.to(tl.int64), live[:, None], sem="relaxed")


@triton.jit
def _total(sums: Sums, cells: tl.tensor, step: tl.tensor, mask: tl.tensor) -> tl.tensor:
    changes = tl.load(sums.changes + cells, mask, 0).to(tl.float64)
    return tl.load(sums.base + cells, mask, 0) + changes * step


@kernel
def summarize(
    sums: Sums,
    centers: tl.tensor,
    counter: tl.tensor,
    means: tl.tensor,
    facts: tl.tensor,
    k: tl.int32,
    D: tl.constexpr,
    ROWS: tl.constexpr,
    STEP: tl.constexpr,
) -> None:
    """Give the means, and in `facts` the weights, scatters, squared shifts and staleness.

    After them comes the count of moves, which is cleared. An empty cluster's mean is its centre.
    """
    clusters = span(tl.program_id(0), ROWS)
    live, records = clusters < k, clusters * (TALLIES + D)
    weight_unit, squares_unit, offset_unit = _units(sums, clusters, live)
    occupied = _total(sums, records + COUNT, 1, live) > 0
    weight = tl.where(occupied, _total(sums, records + WEIGHT, weight_unit / _FINE, live), 0)
    drawn, shifts = tl.zeros([ROWS], tl.float64), tl.zeros([ROWS], tl.float64)
    for start in range(0, D, STEP):
        columns = start + tl.arange(0, STEP)
        cells, fields = (
            clusters[:, None] * D + columns[None, :],
            records[:, None] + TALLIES + columns[None, :],
        )
        mask = live[:, None] & (columns < D)[None, :]
        center, anchor = tl.load(centers + cells, mask, 0), tl.load(sums.anchors + cells, mask, 0)
        offset = _total(sums, fields, (offset_unit / _FINE)[:, None], mask)
        offset = tl.where(occupied[:, None], offset / tl.where(occupied, weight, 1)[:, None], 0)
        anchor = tl.where(occupied[:, None], anchor, center)
        tl.store(means + cells, anchor + offset, mask)
        gaps = anchor - center + offset
        drawn, shifts = drawn + tl.sum(offset * offset, 1), shifts + tl.sum(gaps * gaps, 1)
    scatter = _total(sums, records + SQUARES, squares_unit / _FINE, live) - weight * drawn
    churn = tl.load(sums.changes + records + CHURN, live, 0).to(tl.float64) / _CHURN_STEPS
    least = _CANCELLATION * (1 + churn)
    is_sound = (scatter >= least * squares_unit) & (weight >= least * weight_unit)
    is_stale = occupied & (churn > 0) & ~(is_sound & (churn < _HEADROOM))
    tl.store(facts + clusters, weight, live)
    tl.store(facts + k + clusters, tl.where(occupied, tl.maximum(scatter, 0), 0), live)
    tl.store(facts + 2 * k + clusters, shifts, live)
    tl.store(facts + 3 * k + clusters, is_stale.to(tl.float64), live)
    if tl.program_id(0) == 0:
        tl.store(facts + 4 * k, tl.atomic_xchg(counter, 0).to(tl.float64))
