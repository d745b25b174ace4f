"""The search under size limits or with fixed centres: move a centre, iterate, keep what is better.

The other searches assume that a row may always go to its nearest mean. This one knows only the
objective's own Lloyd steps, so it works on a sample, and tries few moves where those are dear.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from kentroid.algorithms import lloyd
from kentroid.algorithms.coresets import coreset
from kentroid.algorithms.init import Start
from kentroid.algorithms.init.plusplus import plusplus, plusplus_rows
from kentroid.algorithms.init.random_rows import random_rows
from kentroid.algorithms.limits.assignment import Limited
from kentroid.core import Data
from kentroid.core.objectives import Objective
from kentroid.core.objectives.fixed import Fixed

from .effort import Effort
from .inliers import rough_inliers

_ROWS_PER_CENTER, _SMALL_ROWS = 100, 2000  # in the sample; fewer than the second get many moves
_MOST_TRIES, _MOST_WORK = 100, 4e6  # moves on small data, and moves times rows times centres
_LEAST_GAIN = 1e-3  # of one cluster's cost, that an iteration of a try must bring
_JOLT = 0.1, 0.6  # the range of a jolt, against a row's usual distance from its centre


def is_constrained(objective: Objective) -> bool:
    return isinstance(objective.assignment, Limited) or bool(objective.update.n_fixed)


def beside_fixed(start: Start, objective: Objective) -> Start:
    """A start whose first centres are the fixed ones."""
    if not isinstance(fixed := objective.update, Fixed):
        return start

    def with_fixed(data: Data, k: int, rng: np.random.Generator) -> np.ndarray:
        if start is plusplus or k == fixed.n_fixed:
            return plusplus_rows(data, k, rng, given=fixed.centers)[0]
        return np.concatenate([fixed.centers, start(data, k - fixed.n_fixed, rng)])

    return with_fixed


def search_constrained(
    data: Data,
    k: int,
    start: Start,
    search_freely: Callable[[Data], lloyd.Run],
    effort: Effort,
    rule: lloyd.Rule,
    rng: np.random.Generator,
) -> lloyd.Run:
    assignment, n_fixed, starts = data.objective.assignment, data.objective.update.n_fixed, []
    limited = assignment if isinstance(assignment, Limited) else None
    if n_fixed == k:
        return lloyd.run(data, beside_fixed(start, data.objective)(data, k, rng), rule)
    if limited and not (n_fixed or limited.are_tight):
        free = search_freely(data.unconstrained())
        if limited.allows(free.totals.weights):
            return lloyd.run(data, free.centers, rule)
        starts.append(_matched(free, limited))

    few = _sample(data, k, effort, rng)
    if n_fixed:
        starts.append(beside_fixed(start, data.objective)(few.unconstrained(), k, rng))
    elif limited and not starts:
        starts.append(_matched(search_freely(few.unconstrained()), limited))
    if limited:  # centres then belong where the rows are, more than where the cost is
        starts.append(beside_fixed(random_rows, data.objective)(few.unconstrained(), k, rng))
    centers, prices = _walk(few, starts, effort, replace(rule, watch=None), rng)
    data.forget()
    if limited:
        limited.restart(prices)
    is_dear = limited and rule.tol and data.n_rows > _SMALL_ROWS
    return lloyd.run(data, centers, rule.for_search(effort.least_gain) if is_dear else rule)


def _matched(free: lloyd.Run, limited: Limited) -> np.ndarray:
    """Its centres, in the order that gives the largest clusters the largest limits."""
    ranks = np.argsort(limited.low + limited.high, kind="stable").argsort()
    return free.centers[np.argsort(free.totals.weights, kind="stable")[ranks]]


def _sample(data: Data, k: int, effort: Effort, rng: np.random.Generator) -> Data:
    """With the same constraints. Small data is its own."""
    size, whole = (
        max(int(_ROWS_PER_CENTER * k * max(effort.swaps, 1) ** 0.5), _SMALL_ROWS),
        data.objective,
    )
    few = coreset(rough_inliers(data, k, rng), size, rng)
    if not isinstance(whole.assignment, Limited):
        return replace(few, objective=Objective(update=whole.update))
    own = Limited(whole.assignment.limits, is_strict=False)
    own.prepare(few.shards, k, like=whole.assignment)
    return replace(few, objective=Objective(own, whole.update))


def _walk(
    data: Data, starts: list[np.ndarray], effort: Effort, rule: lloyd.Rule, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """The best centres that it finds, and their prices."""
    assignment, k = data.objective.assignment, len(starts[0])
    quick = rule.for_search(_LEAST_GAIN / k)

    def settle(centers: np.ndarray, prices: np.ndarray) -> tuple[lloyd.Run, np.ndarray]:
        data.forget()
        if not isinstance(assignment, Limited):
            return lloyd.run(data, centers, quick), prices
        assignment.restart(prices)
        return lloyd.run(data, centers, quick), assignment.prices

    found = [settle(each, np.zeros(k)) for each in starts]
    best, prices = min(found, key=lambda each: each[0].cost)
    tries = min(k * k + 4, _MOST_TRIES, _MOST_WORK / (data.n_rows * k))
    if isinstance(assignment, Limited) and data.n_rows >= _SMALL_ROWS:
        tries = min(k // 6, 4)
    for _ in range(int(effort.swaps * max(tries, 1)) if best.cost > 0 else 0):
        run, new_prices = settle(_shaken(data, best, prices, rng), prices)
        if run.cost < best.cost * (1 - 1e-9):
            best, prices = run, new_prices
    return best.centers, prices


def _shaken(data: Data, run: lloyd.Run, prices: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """With a cheap centre moved to a costly row. Under limits, also two exchanged or all jolted."""
    centers, limited, chance = run.centers.copy(), data.objective.assignment, rng.random()
    one, other = rng.integers(data.objective.update.n_fixed, len(centers), size=2)
    if isinstance(limited, Limited):
        if chance < 0.5:
            rows = data.draw_by_weight(rng.random(size=len(centers))).points
            spread = max(rows.var(axis=0).sum() * run.totals.weights.sum(), 1e-300)
            return centers + (rows - rows.mean(axis=0)) * rng.uniform(*_JOLT) * np.sqrt(
                run.cost / spread
            )
        if chance > 0.7 and any(each[one] != each[other] for each in (limited.low, limited.high)):
            centers[[one, other]] = centers[[other, one]]
            return centers
    if drawn := data.draw(rng.random(1), centers, evenness=1):
        cheap = min(one, other, key=lambda at: (prices[at], run.totals.scatter[at]))
        centers[cheap] = drawn.points[0]
    return centers
