"""Lloyd's algorithm (1957): give each row its nearest centre, move each centre to its mean."""

from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any, Protocol

import numpy as np

from kentroid.core import Data, Totals

_PATIENCE = 10  # iterations without a new lowest cost, where the cost can rise

type Watcher = Callable[[Totals, np.ndarray], None]  # gets the centres that were reached too


class Stopped(Exception):
    """A watcher has ended the fit at these centres."""

    def __init__(self, centers: np.ndarray, n_iter: int) -> None:
        self.centers, self.n_iter = centers, n_iter


@dataclass(frozen=True)
class Position:
    """All that a run needs to go on."""

    centers: np.ndarray
    n_done: int = 0
    overshoot: float = 0
    last_cost: float = np.inf


class Journal(Protocol):
    """Remembers the runs on one data, in the order in which they begin."""

    data: Data

    def recall(self, k: int) -> "Run | Position | None":
        """How far the run of k centres that begins now has come before."""

    def note(self, state: "Run | Position") -> None: ...


@dataclass(frozen=True)
class Rule:
    """How to iterate. A run always ends once no label changes."""

    max_iter: int
    # End once the centres' squared shifts add up to this times a column's variance within clusters.
    tol: float = 0
    least_gain: float = 0  # end once an iteration lowers the cost by less than this share
    overshoot: float = 0  # move each centre this share of its step past the mean
    watch: Watcher | None = None
    journal: Journal | None = None

    def for_search(self, least_gain: float) -> "Rule":
        """For the search. Overshooting saves a third of the iterations, and ends no higher."""
        return replace(self, tol=0, least_gain=least_gain, overshoot=0.7)


@dataclass(frozen=True)
class Run:
    totals: Totals  # of the last iteration
    centers: np.ndarray  # that were reached
    cost: float  # at most, with those centres
    n_iter: int
    converged: bool
    tried: Any = None  # the centres that the totals are about, where `iterations` gives them

    @classmethod
    def to_means(cls, totals: Totals, n_iter: int, converged: bool, tried: Any = None) -> "Run":
        return cls(totals, totals.means, float(totals.scatter.sum()), n_iter, converged, tried)


def assign(data: Data, centers: np.ndarray) -> tuple[np.ndarray, Totals]:
    """Assign the rows, moving the centres of empty clusters onto costly rows until none is empty.

    A centre on a row keeps that row, so k rounds are enough. A cluster stays empty only where
    every row already lies on a centre.
    """
    centers = data.project(centers)
    totals = data.assign(centers)
    n_fixed = data.objective.update.n_fixed
    for _ in range(len(centers)):
        if totals.weights[n_fixed:].all():
            break
        empty = n_fixed + np.flatnonzero(totals.weights[n_fixed:] == 0)
        points = data.costliest(len(empty))
        if not len(points):
            break
        centers = centers.copy()
        centers[empty[: len(points)]] = points
        totals = data.assign(centers)
    return centers, totals


def iterations(
    data: Data, start: Position, rule: Rule, note: Callable[[Position], None] | None = None
) -> Iterator[Run]:
    """The state after each iteration."""
    centers, overshoot, last_cost = start.centers, start.overshoot, start.last_cost
    for n_iter in range(start.n_done + 1, rule.max_iter + 1):
        if note:
            note(Position(centers, n_iter - 1, overshoot, last_cost))
        centers, totals = assign(data, centers)
        cost = float(totals.scatter.sum())
        converged = n_iter > 1 and totals.n_changed == 0
        if rule.tol and not converged:
            variance = cost / totals.weights.sum() / data.n_columns
            converged = bool(totals.shifts.sum() <= rule.tol * variance)
        if rule.watch:
            rule.watch(totals, totals.means)
        if not data.objective.update.lowers_cost:  # so only centres that were tried count
            yield Run(totals, centers, totals.cost, n_iter, converged, centers)
        else:
            yield Run.to_means(totals, n_iter, converged, centers)
        if converged or 0 <= last_cost - cost < rule.least_gain * cost:
            return
        centers = totals.means + overshoot * (totals.means - centers) if overshoot else totals.means
        overshoot = rule.overshoot if n_iter == 1 else overshoot / (1 + (cost > last_cost))
        last_cost = cost


def run(data: Data, centers: np.ndarray, rule: Rule) -> Run:
    journal = rule.journal if rule.journal and rule.journal.data is data else None
    start = (journal and journal.recall(len(centers))) or Position(centers)
    if isinstance(start, Run):
        return start
    if not data.objective.update.lowers_cost:
        found = _best_seen(data, iterations(data, start, rule))
    else:
        found = deque(iterations(data, start, rule, journal.note if journal else None), maxlen=1)[0]
    if journal:
        journal.note(found)
    return found


def _best_seen(data: Data, states: Iterator[Run]) -> Run:
    """For an update under which the cost can rise, and labels can cycle."""
    best = last = next(states)
    for last in states:
        best = last if last.cost < best.cost else best
        if last.n_iter - best.n_iter >= _PATIENCE:
            break
    means_cost = assign(data, last.totals.means)[1].cost
    if means_cost <= best.cost:
        return replace(last, centers=last.totals.means, cost=means_cost)
    return replace(best, n_iter=last.n_iter, converged=last.converged)
