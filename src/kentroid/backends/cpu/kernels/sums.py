"""Running float64 sums by cluster, updated from the rows that changed cluster.

Rows are summed as offsets from an anchor near their cluster, so that a large common offset costs
no precision. Each fixed block of rows has its own sums, and each cluster takes its rows in order,
so the result does not depend on which thread did what.
"""

from typing import NamedTuple

import numpy as np

from .compiler import helper, kernel
from .loops import set_bits, spans, walk
from .reading import MAX_COUNT, Source, prefetch_row, read_rows
from .simd import bits, fma, lane, load, maximum, minimum, pack, splat, store, total

WIDTH = 4  # columns are padded with zeros to a multiple of this
SCAN = 32  # labels are padded to a multiple of this
BATCH = MAX_COUNT
_TASK_CLUSTERS = 16  # enough to hide the cost of claiming a task

# The tallies kept beside each cluster's sums. Churn is all that was added or taken away since the
# sums were last built: their rounding error is proportional to it.
WEIGHT, SQUARES, COUNT = range(3)
CHURN = 4  # added to those positions
N_TALLIES = 8  # a cache line for each cluster


class Sums(NamedTuple):
    anchors: np.ndarray  # float64 [k, d padded]
    offsets: np.ndarray  # float64 [blocks, k, d padded]: the sum of weight * (row - anchor)
    tallies: np.ndarray  # float64 [blocks, k, N_TALLIES]
    summed: np.ndarray  # uint32 [n padded]: the cluster that each row is counted in, or k


@helper
def _add(
    sums: Sums, block: int, cluster: int, values: np.ndarray, at: int, weight: float, sign: float
) -> None:
    offsets, tallies = sums.offsets[block, cluster], sums.tallies[block, cluster]
    anchor, even, odd = sums.anchors[cluster], splat(0.0, WIDTH), splat(0.0, WIDTH)
    for column in walk(0, len(anchor), WIDTH):
        gaps = load(values, (at, column), WIDTH) - load(anchor, column, WIDTH)
        store(offsets, column, fma(gaps, sign * weight, load(offsets, column, WIDTH)))
        even, odd = odd, fma(gaps, gaps, even)  # two chains of additions, to hide their latency
    amounts = pack(weight, weight * total(even + odd), 1.0, 0.0)
    store(tallies, 0, fma(amounts, sign, load(tallies, 0, CHURN)))
    store(tallies, CHURN, amounts + load(tallies, CHURN, CHURN))


@kernel
def update(
    tickets: np.ndarray,
    scratch: tuple[np.ndarray, np.ndarray],
    source: Source,
    weights: np.ndarray,
    labels: np.ndarray,
    sums: Sums,
    block_rows: int,
    stripes: int,
) -> int:
    """Apply the rows whose label differs from `sums.summed`, and count those that have weight.

    Label k is no cluster. A task is one block of rows and one stripe of the clusters. With one
    stripe it also brings `sums.summed` up to date; with more, other tasks need the old labels.
    """
    rows, values = scratch
    k, n_changed = len(sums.anchors), 0
    for task, _ in spans(tickets, len(sums.offsets) * stripes, 1):
        block, stripe = np.uintp(task // stripes), task % stripes
        low, high = stripe * k // stripes, (stripe + 1) * k // stripes
        first = task // stripes * block_rows
        stop = minimum(first + block_rows, source.n_rows)
        while first < stop:
            count = 0
            while first < stop and count <= BATCH - SCAN:
                new, old = load(labels, first, SCAN), load(sums.summed, first, SCAN)
                mine = bits(new - low < high - low) | bits(old - low < high - low)
                for bit in set_bits(bits(new != old) & mine):
                    rows[np.uintp(count)] = first + bit
                    count += 1
                first += SCAN
            at = len(values)
            for position in range(count):
                if at == len(values):
                    read_rows(source, rows[position:], minimum(count - position, at), values)
                    at = 0
                if len(values) < BATCH and position + len(values) < count:
                    prefetch_row(source, rows[position + len(values)])
                row = np.uintp(rows[position])
                leaves, joins = sums.summed[row], labels[row]
                if stripes == 1:
                    sums.summed[row] = joins
                weight = weights[row] if len(weights) else 1.0
                if weight > 0 and low <= leaves < high:
                    _add(sums, block, leaves, values, at, weight, -1.0)
                    n_changed += joins == k
                if weight > 0 and low <= joins < high:
                    _add(sums, block, joins, values, at, weight, 1.0)
                    n_changed += 1
                at += 1
    return n_changed


# Sums are built anew once a cluster's scatter or weight falls below this share of its churn.
_CANCELLATION = 1e-4


@kernel
def summarize(
    tickets: np.ndarray,
    _: None,
    sums: Sums,
    centers: np.ndarray,
    means: np.ndarray,
    facts: np.ndarray,
) -> bool:
    """Give each cluster's mean, and in `facts` its weight, scatter, squared shift and staleness.

    Returns whether any cluster is stale: cancellation has eaten into its sums. An empty cluster's
    mean is its centre.
    """
    k, n_columns = centers.shape
    any_stale = False
    for start, stop in spans(tickets, k, _TASK_CLUSTERS):
        for cluster in walk(start, stop, 1):
            tallies = splat(0.0, N_TALLIES)
            for block in range(len(sums.tallies)):
                tallies += load(sums.tallies, (block, cluster, 0), N_TALLIES)
            weight, occupied = lane(tallies, WEIGHT), lane(tallies, COUNT) > 0
            scatter = shift = 0.0
            for column in range(n_columns):
                means[cluster, column] = centers[cluster, column]
            if occupied:
                for column in range(n_columns):
                    offset = 0.0
                    for block in range(len(sums.offsets)):
                        offset += sums.offsets[block, cluster, column]
                    offset /= weight
                    anchor = sums.anchors[cluster, column]
                    means[cluster, column] = anchor + offset
                    gap = anchor - centers[cluster, column] + offset
                    shift += gap * gap
                    scatter += offset * offset
                scatter = lane(tallies, SQUARES) - weight * scatter
            stale = not (
                scatter >= _CANCELLATION * lane(tallies, CHURN + SQUARES)
                and weight >= _CANCELLATION * lane(tallies, CHURN + WEIGHT)
            )
            facts[0, cluster] = weight if occupied else 0.0
            facts[1, cluster] = maximum(scatter, 0.0)
            facts[2, cluster] = shift
            facts[3, cluster] = stale
            any_stale |= stale
    return any_stale
