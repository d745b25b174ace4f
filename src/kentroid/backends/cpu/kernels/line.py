"""The best partition of sorted values at a fixed price for each cluster.

The cost of a run of values obeys the quadrangle inequality, so once a later cut is the better
start for some end, it stays so for all later ends. A queue of cuts, each with the first end that it
is best for, then gives every prefix its optimum (Hirschberg and Larmore 1987).

A run's cost is a small difference of large sums, so the sums are kept in pairs of floats.
"""

import numpy as np

from .compiler import helper, kernel
from .loops import walk
from .pairs import Pair, add_pairs, exact_sum, multiply_pairs
from .simd import maximum, minimum


@kernel
def accumulate(values: np.ndarray, weights: np.ndarray, sums: np.ndarray) -> None:
    """Fill sums[cut, power] with the sum of weight * offset ** power, from the middle to the cut.

    Starting in the middle keeps an outlier out of all sums but the outermost.
    """
    middle = len(values) // 2
    for step in walk(0, len(values), 1):
        at, sign = (step, 1.0) if step >= middle else (middle - 1 - step, -1.0)
        before, after = (at, at + 1) if step >= middle else (at + 1, at)
        offset, term = exact_sum(values[at], -values[middle]), (sign * weights[at], 0.0)
        for power in walk(0, 3, 1):
            known = sums[before, power, 0], sums[before, power, 1]
            sums[after, power, 0], sums[after, power, 1] = add_pairs(known, term)
            term = multiply_pairs(term, offset)


@helper
def _between(sums: np.ndarray, start: int, end: int, power: int) -> Pair:
    high, low = exact_sum(sums[end, power, 0], -sums[start, power, 0])
    return high, low + (sums[end, power, 1] - sums[start, power, 1])


@helper
def _run_cost(sums: np.ndarray, start: int, end: int) -> float:
    """(W S2 - S1^2) / W."""
    weight, first = _between(sums, start, end, 0), _between(sums, start, end, 1)
    plus, minus = (
        multiply_pairs(weight, _between(sums, start, end, 2)),
        multiply_pairs(first, first),
    )
    return maximum(((plus[0] - minus[0]) + (plus[1] - minus[1])) / (weight[0] + weight[1]), 0.0)


@helper
def _overtakes(sums: np.ndarray, best: np.ndarray, cut: int, rival: int, end: int) -> bool:
    return best[cut] + _run_cost(sums, cut, end) < best[rival] + _run_cost(sums, rival, end)


@kernel
def extend(
    sums: np.ndarray,
    price: float,
    first: int,
    stop: int,
    best: np.ndarray,
    previous: np.ndarray,
    queue: np.ndarray,
    head: int,
    tail: int,
) -> tuple[int, int]:
    """For each end in a range, the lowest priced cost up to it and the cut before it.

    Rows `head` to `tail` of the queue hold a cut and its first end. Gives the new head and tail.
    """
    last = len(sums) - 1
    for cut in walk(first, stop, 1):
        while head < tail and queue[head + 1, 1] <= cut:
            head += 1
        previous[cut] = queue[head, 0]
        best[cut] = best[previous[cut]] + _run_cost(sums, previous[cut], cut) + price
        # Find the first end at which this cut beats the last in the queue: gallop, then bisect.
        losing, winning, reach = maximum(np.intp(queue[tail, 1]), cut + 1) - 1, last + 1, 0
        while losing + 1 < winning:
            end = minimum(losing + 1 + reach, (losing + winning) >> 1)
            if not _overtakes(sums, best, cut, queue[tail, 0], end):
                losing, reach = end, 2 * reach + 1
                if reach > (31 if queue[tail, 0] == cut - 1 else 0) and winning > last:
                    # It may never win, which is likely if the cut before it did not.
                    if not _overtakes(sums, best, cut, queue[tail, 0], last):
                        break
                    winning = last
            elif reach == 0 and tail > head:
                tail -= 1
                losing, winning = maximum(np.intp(queue[tail, 1]), cut + 1) - 1, end
            else:
                winning = end
        if winning <= last:
            tail += 1
            queue[tail, 0], queue[tail, 1] = cut, winning
    return head, tail


@kernel
def trace(sums: np.ndarray, previous: np.ndarray, cuts: np.ndarray) -> tuple[int, float]:
    """List the best partition's cuts from the last to the first. Give its clusters and cost."""
    count, cost, cuts[0] = 0, 0.0, len(sums) - 1
    while cuts[count]:
        cuts[count + 1] = previous[cuts[count]]
        cost += _run_cost(sums, cuts[count + 1], cuts[count])
        count += 1
    return count, cost
