"""Swaps of medoids on lists of near rows, with random kicks between the descents.

A candidate's best swap comes from one pass over the rows near it, given each row's nearest and
second nearest medoid (FasterPAM; Schubert and Rousseeuw 2021). Each row has a reach, and a distance
beyond it counts as that reach, so all other pairs are left out (as in Resende and Werneck 2004).
After a swap, only the candidates near it are looked at again.
"""

from typing import NamedTuple

import numpy as np

from .compiler import helper, kernel
from .loops import spans, walk
from .simd import maximum, minimum

KICKS = 3  # random swaps in a row, at most
_SETBACK = 0.02  # go on from a result that costs up to this share of one cluster more than the best
_CLEARLY = 1e-9  # of the cost, that a swap must save; rounding could otherwise make swaps cycle


class Lists(NamedTuple):
    """Entries `starts[i]` to `starts[i + 1]` are those of point i."""

    starts: np.ndarray  # int64 [n + 1]
    others: np.ndarray  # uint32
    distances: np.ndarray  # float32


class Graph(NamedTuple):
    by_row: Lists  # the candidates within each row's reach
    by_candidate: Lists  # the rows that reach each candidate
    reaches: np.ndarray  # float32 [n]
    weights: np.ndarray  # float64 [n]
    n_fixed: int


class Chain(NamedTuple):
    """Slot k stands for no medoid within reach."""

    medoids: np.ndarray  # intp [k]
    best: np.ndarray  # intp [k]
    slot_of: np.ndarray  # uint32 [n]: k for a point that is no medoid
    slots: np.ndarray  # uint32 [n, 2]: each row's nearest and second nearest
    distances: np.ndarray  # float32 [n, 2]: to those
    losses: np.ndarray  # float64 [k + 1]: what losing each medoid would add
    refunds: np.ndarray  # float64 [k + 1]: how much of that a candidate would win back
    queue: np.ndarray  # uint32 [a power of two above n]: the candidates to look at
    is_queued: np.ndarray  # bool [n]
    ends: np.ndarray  # int64 [2]: how many have left the queue, and how many have entered
    kept: np.ndarray  # intp [k]: the medoids to go on from
    facts: np.ndarray  # float64 [4]: the cost, the best cost, the work, the kicks since a new best


@helper
def _as_index(unsigned: int) -> int:
    """Signed, so that -1 can stand beside it."""
    return int(np.intp(unsigned))


@helper
def _count(graph: Graph, chain: Chain, row: int, sign: float) -> None:
    weight, nearest = sign * graph.weights[row], np.float64(chain.distances[row, 0])
    chain.losses[chain.slots[row, 0]] += weight * (chain.distances[row, 1] - nearest)
    chain.facts[0] += weight * nearest


@helper
def _offer(chain: Chain, row: int, slot: int, distance: float) -> None:
    slots, distances = chain.slots[row], chain.distances[row]
    if distance < distances[0]:
        slots[0], slots[1], distances[0], distances[1] = slot, slots[0], distance, distances[0]
    elif distance < distances[1]:
        slots[1], distances[1] = slot, distance


@helper
def _look_around(graph: Graph, chain: Chain, row: int) -> None:
    lists, k = graph.by_row, len(chain.medoids)
    chain.slots[row, 0] = chain.slots[row, 1] = k
    chain.distances[row, 0] = chain.distances[row, 1] = graph.reaches[row]
    for entry in walk(lists.starts[row], lists.starts[row + 1], 1):
        if chain.slot_of[lists.others[entry]] < k:
            _offer(chain, row, chain.slot_of[lists.others[entry]], lists.distances[entry])
    chain.facts[2] += (lists.starts[row + 1] - lists.starts[row]) / 2 + 10


@helper
def _enqueue(chain: Chain, candidate: int) -> None:
    if not chain.is_queued[candidate]:
        chain.is_queued[candidate] = True
        chain.queue[chain.ends[1] & (len(chain.queue) - 1)] = candidate
        chain.ends[1] += 1


@helper
def _swap(graph: Graph, chain: Chain, slot: int, newcomer: int) -> None:
    lists, lost = graph.by_candidate, chain.medoids[slot]
    chain.slot_of[lost] = len(chain.medoids)
    for entry in walk(lists.starts[lost], lists.starts[lost + 1], 1):
        row = lists.others[entry]
        if chain.slots[row, 0] == slot or chain.slots[row, 1] == slot:
            _count(graph, chain, row, -1.0)
            _look_around(graph, chain, row)
            _count(graph, chain, row, 1.0)
            _enqueue(chain, row)
    chain.medoids[slot], chain.slot_of[newcomer], chain.losses[slot] = newcomer, slot, 0
    for entry in walk(lists.starts[newcomer], lists.starts[newcomer + 1], 1):
        row = lists.others[entry]
        if lists.distances[entry] < chain.distances[row, 1]:
            _count(graph, chain, row, -1.0)
            _offer(chain, row, slot, lists.distances[entry])
            _count(graph, chain, row, 1.0)
            _enqueue(chain, row)


@helper
def _best_swap(graph: Graph, chain: Chain, candidate: int, cheapest: int) -> tuple[int, float]:
    """The slot to give this candidate, and the change in cost. `cheapest` has the lowest loss."""
    lists, k, gain = graph.by_candidate, len(chain.medoids), 0.0
    first, end = lists.starts[candidate], lists.starts[candidate + 1]
    for entry in walk(first, end, 1):
        # In float64 the differences are exact, so a swap that changes nothing shows no gain.
        row, distance = lists.others[entry], np.float64(lists.distances[entry])
        nearest, second = np.float64(chain.distances[row, 0]), np.float64(chain.distances[row, 1])
        gain += graph.weights[row] * maximum(nearest - distance, 0)
        refund = maximum(second - maximum(distance, nearest), 0)
        chain.refunds[chain.slots[row, 0]] += graph.weights[row] * refund
    best, least, is_short = cheapest, chain.losses[cheapest], end - first < k
    for at in walk(0, minimum(end - first, k), 1):
        slot = np.intp(chain.slots[lists.others[first + at], 0]) if is_short else at
        change, chain.refunds[slot] = chain.losses[slot] - chain.refunds[slot], 0
        if change < least and graph.n_fixed <= slot < k:
            best, least = int(slot), change
    chain.facts[2] += 2 * (end - first) + 20
    return best, least - gain


@helper
def _cheapest_to_lose(graph: Graph, chain: Chain) -> int:
    best = graph.n_fixed
    for slot in walk(best, len(chain.medoids), 1):
        best = slot if chain.losses[slot] < chain.losses[best] else best
    chain.facts[2] += len(chain.medoids)
    return best


@helper
def _next_move(graph: Graph, chain: Chain) -> tuple[int, int]:
    """The first queued candidate whose swap lowers the cost, with its slot, or -1."""
    cheapest = _cheapest_to_lose(graph, chain)
    while chain.ends[0] < chain.ends[1]:
        candidate = chain.queue[chain.ends[0] & (len(chain.queue) - 1)]
        chain.ends[0] += 1
        chain.is_queued[candidate] = False
        if chain.slot_of[candidate] == len(chain.medoids):
            slot, change = _best_swap(graph, chain, candidate, cheapest)
            if change < -_CLEARLY * chain.facts[0] - 1e-12:
                return slot, _as_index(candidate)
    return 0, -1


@helper
def _kick(graph: Graph, chain: Chain, near: int, chances: np.ndarray) -> tuple[int, int]:
    """A candidate within reach of that row, for its nearest medoid or else for any."""
    lists, k = graph.by_row, len(chain.medoids)
    first, count = lists.starts[near], lists.starts[near + 1] - lists.starts[near]
    newcomer = _as_index(lists.others[first + int(chances[0] * count)]) if count else near
    slot = _as_index(chain.slots[near, 0])
    if chances[1] < 0.4 or not graph.n_fixed <= slot < k:
        slot = graph.n_fixed + int(chances[2] * (k - graph.n_fixed))
    return slot, newcomer if chain.slot_of[newcomer] == k else -1


@kernel
def begin(graph: Graph, chain: Chain, order: np.ndarray) -> None:
    """From its medoids and their slots, with zeros elsewhere. Candidates queue in this order."""
    for row in order:
        _look_around(graph, chain, row)
        _count(graph, chain, row, 1.0)
        _enqueue(chain, row)


@helper
def _move_back(chain: Chain) -> tuple[int, int]:
    """A kept medoid that is missing, or -1, and the slot of one that was not kept."""
    k = len(chain.medoids)
    for missing in walk(0, k, 1):
        if chain.slot_of[chain.kept[missing]] == k:
            slot = missing
            while _place_in(chain.kept, chain.medoids[slot]) >= 0:
                slot = _place_in(chain.kept, chain.medoids[slot])
            return slot, chain.kept[missing]
    return 0, -1


@helper
def _try_kicks(graph: Graph, chain: Chain, chances: np.ndarray) -> None:
    """Kick, descend, and go back if the cost is too high. The very first try only descends.

    The three stages share one loop, so that `_swap` is compiled only once.
    """
    n_kicks = 0 if chain.facts[1] == np.inf else 1 + int(chances[0, 0] * KICKS)
    near, is_going_back = int(chances[0, 1] * len(graph.weights)), False
    while True:
        if n_kicks:
            slot, newcomer = _kick(graph, chain, near, chances[n_kicks])
            n_kicks -= 1
        else:
            slot, newcomer = _move_back(chain) if is_going_back else _next_move(graph, chain)
            if newcomer < 0:
                highest = chain.facts[1] * (1 + _SETBACK / len(chain.medoids))
                if is_going_back or chain.facts[0] < highest:
                    return
                is_going_back = True
        if newcomer >= 0:
            _swap(graph, chain, slot, newcomer)


@kernel
def go_on(
    tickets: np.ndarray,
    _: None,
    graph: Graph,
    chains: tuple[Chain, ...],
    chances: np.ndarray,
    until: float,
) -> None:
    """Make a try for each row of `chances[chain]`, until the chain has done that much work."""
    for at, _stop in spans(tickets, len(chains), 1):
        for own in chances[at]:
            _try_kicks(graph, chains[at], own)
            _note(chains[at])
            if chains[at].facts[2] > until:
                break


@helper
def _place_in(medoids: np.ndarray, point: int) -> int:
    for slot in walk(0, len(medoids), 1):
        if medoids[slot] == point:
            return slot
    return -1


@helper
def _note(chain: Chain) -> None:
    """Keep the medoids as they are, and empty the queue that undoing has filled."""
    for at in walk(chain.ends[0], chain.ends[1], 1):
        chain.is_queued[chain.queue[at & (len(chain.queue) - 1)]] = False
    is_best = chain.facts[0] < chain.facts[1] * (1 - _CLEARLY)
    for slot in walk(0, len(chain.medoids), 1):
        chain.kept[slot] = chain.medoids[slot]
        chain.best[slot] = chain.medoids[slot] if is_best else chain.best[slot]
    chain.ends[0], chain.facts[1] = chain.ends[1], chain.facts[0] if is_best else chain.facts[1]
    chain.facts[3] = 0 if is_best else chain.facts[3] + 1


@kernel
def within_reach(
    distances: np.ndarray,
    reaches: np.ndarray,
    scale: float,
    counts: np.ndarray,
    others: np.ndarray,
    kept: np.ndarray,
) -> int:
    """List each row's distances below its reach, times the scale, and count them all."""
    end = np.uintp(0)
    for row in walk(0, len(distances), 1):
        first = end
        for column in walk(0, distances.shape[1], 1):
            others[end], kept[end] = column, distances[row, column] * scale
            end += np.uintp(distances[row, column] < reaches[row])
        counts[row] = end - first
    return int(end)
