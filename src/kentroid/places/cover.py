"""The fewest stops that have every place within reach: a set-cover problem."""

import heapq
from typing import Any

import numpy as np
from scipy.optimize import Bounds, LinearConstraint, milp
from scipy.sparse import csgraph, csr_array
from scipy.spatial import KDTree

MAX_EXACT = 500  # places that are linked by walks
MAX_PAIRS = 40_000_000  # the covering problem holds them all, in about a gigabyte
_MAX_NODES = 50  # of the solver's search. Work is counted and not timed, so results repeat
_MAX_SOLVED = 5000  # places in all that the solver is given


def fewest_stops(points: np.ndarray, reach: float) -> tuple[np.ndarray, bool]:
    """Positions among these distinct points, and whether no fewer can do."""
    tree = KDTree(points)
    some = points[:: len(points) // 500 + 1]
    if tree.query_ball_point(some, reach, return_length=True).mean() * len(points) > MAX_PAIRS:
        raise ValueError(
            f"Over {MAX_PAIRS:,} pairs of places lie within the radius of each other, which is the "
            "limit. Give a smaller --radius, or -k."
        )
    pairs, own = (
        tree.query_pairs(reach, output_type="ndarray").astype(np.int32),
        np.arange(len(points), dtype=np.int32),
    )
    ends = np.r_[pairs[:, 0], pairs[:, 1], own], np.r_[pairs[:, 1], pairs[:, 0], own]
    near = csr_array((np.ones(len(ends[0]), np.int8), ends))
    stops = _greedy(near)
    regions = csgraph.connected_components(near, directed=False)[1]
    sizes, counts = np.bincount(regions), np.bincount(regions[stops])
    # The greedy choice takes one stop wherever one will do, so two are the fewest as well.
    doubtful = np.flatnonzero(counts > 2)
    doubtful = doubtful[np.argsort(sizes[doubtful], kind="stable")]
    solvable = doubtful[(sizes[doubtful] <= MAX_EXACT) & (sizes[doubtful].cumsum() <= _MAX_SOLVED)]
    is_proven = len(solvable) == len(doubtful)
    for region in solvable:
        members = np.flatnonzero(regions == region)
        found, is_best = _solve(near[members][:, members])
        is_proven &= is_best
        if 0 < len(found) < counts[region]:
            stops = np.r_[stops[regions[stops] != region], members[found]]
    return np.sort(stops), is_proven


def _solve(near: Any) -> tuple[np.ndarray, bool]:
    ones = np.ones(near.shape[0])
    result = milp(
        ones,
        integrality=ones,
        bounds=Bounds(0, 1),
        constraints=LinearConstraint(near.astype(float), lb=1),
        options={"node_limit": _MAX_NODES},
    )
    return np.flatnonzero([] if result.x is None else result.x > 0.5), result.status == 0


def _greedy(near: Any) -> np.ndarray:
    """Always the stop that reaches most new places, and then without any that became needless."""
    reached = np.split(near.indices, near.indptr[1:-1])
    times, stops = np.zeros(len(reached), np.intp), []
    waiting = [(-len(own), stop) for stop, own in enumerate(reached)]
    heapq.heapify(waiting)
    while waiting:
        claimed, stop = heapq.heappop(waiting)
        gain = len(reached[stop]) - int(np.count_nonzero(times[reached[stop]]))
        if gain == -claimed:
            stops.append(stop)
            times[reached[stop]] += 1
        elif gain:
            heapq.heappush(waiting, (-gain, stop))
    needed = []
    for stop in stops:
        if times[reached[stop]].min() > 1:
            times[reached[stop]] -= 1
        else:
            needed.append(stop)
    return np.array(needed)
