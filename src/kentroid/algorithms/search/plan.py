"""Which search suits which shape of data."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from kentroid.algorithms import lloyd
from kentroid.algorithms.coresets import coreset, summary
from kentroid.algorithms.init import Start
from kentroid.algorithms.init.plusplus import plusplus
from kentroid.backends.cpu.kernels.moves import LISTED, MAX_K
from kentroid.backends.cpu.points import is_one_shard, only_shard
from kentroid.core import Data
from kentroid.core.objectives.objective import Searches
from kentroid.core.objectives.trimmed import Trimmed

from . import sparse
from .breathing import breathe, is_settled
from .cells import MAX_COLUMNS, make_cells, swap_cells, swap_points
from .constrained import is_constrained, search_constrained
from .crowding import crowded_start, has_wide_clusters
from .effort import EFFORTS, Effort
from .inliers import inliers, rough_inliers
from .levels import LEAST_K, in_two_levels
from .line import optimal_centers
from .moves import move_rows
from .small import is_small, search_small
from .sweeps import is_codebook, settle_among_neighbours

# The sample for the start, which the search corrects anyway.
_START_ROWS, _START_VALUES = 2048, 2**18
# Swaps move one centre at a time, so for more centres breathing is quicker. A projection to 32 axes
# keeps only about that many clusters apart.
_SWAP_K, _PROJECTED_SWAP_K = 256, 40
# Beyond both, swaps on the host take longer than a GPU's whole fit.
_GPU_SWAP_K, _GPU_SWAP_ROWS = 64, 2048
_CHEAP_ROWS = 8192  # with few centres, breathing on all of them costs next to nothing
_MOVE_COLUMNS = 8  # in fewer, few rows are nearly as close to a second centre
_MOVE_ROWS_PER_CENTER = 512  # in larger clusters one row barely moves the mean
_CHEAP_LISTING_K = 512  # up to here, listing costs no more than a few sweeps


def search(
    data: Data, k: int, start: Start, effort: Effort, rule: lloyd.Rule, rng: np.random.Generator
) -> lloyd.Run:
    """The best run that this effort finds. Its last stage is Lloyd's algorithm on all rows."""
    valid = data.objective.searches
    if is_constrained(data.objective):
        freely = partial(search, k=k, start=start, effort=effort, rule=rule, rng=rng)
        return search_constrained(data, k, start, freely, effort.within(rule.max_iter), rule, rng)
    if data.runner.has_expensive_passes:
        return _from_summary(data, k, start, effort, rule, rng)
    if isinstance(data.objective.assignment, Trimmed):
        return _among_inliers(data, k, start, effort, rule, rng)
    if data.n_columns == 1 and Searches.ONE_COLUMN in valid and is_one_shard(data):
        return lloyd.run(data, optimal_centers(only_shard(data), k), rule)
    if k == 1 or rule.max_iter == 1:
        return lloyd.run(data, start(data, k, rng), rule)
    effort = effort.within(rule.max_iter)
    if Searches.LOCAL not in valid:
        restarts = (lloyd.run(data, start(data, k, rng), rule) for _ in range(effort.restarts))
        return min(restarts, key=lambda run: run.cost)
    if not data.has_dense_samples:
        return min(_sparse_runs(data, k, start, effort, rule, rng), key=lambda run: run.cost)
    if data.is_on_gpu and k > _GPU_SWAP_K and data.n_rows > _GPU_SWAP_ROWS:
        return _on_gpu(data, k, start, effort, rule, rng)
    if k >= LEAST_K and is_one_shard(data):
        return _in_two_levels(data, k, start, effort, rule, rng)
    return _search_flat(data, k, start, effort, rule, rng)


def _search_flat(
    data: Data, k: int, start: Start, effort: Effort, rule: lloyd.Rule, rng: np.random.Generator
) -> lloyd.Run:
    """For dense rows in memory, with all centres at once."""
    if k == 1:
        return lloyd.run(data, start(data, k, rng), rule)
    if is_small(data, k) and (found := search_small(data, k, start, effort, rng)) is not None:
        return lloyd.run(data, found, rule)
    if start is plusplus:
        start = partial(plusplus, trials=effort.trials)
    # An even sample will do for the start: the search draws by cost, and finds what it missed.
    size = max(min(_START_ROWS, _START_VALUES // data.n_columns), k * effort.cells // 2)
    few = coreset(data, size, rng)
    centers = start(few, k, rng)

    if not effort.converges and is_codebook(data, k):
        rows = few.everything()
        swapped = swap_points(data, rows.points, rows.weights, centers, effort, rng)
        found = settle_among_neighbours(data, centers if swapped is None else swapped, effort, rng)
        return lloyd.run(data, found, replace(rule, max_iter=1) if rule.tol else rule)
    if effort.stops_when_settled:
        totals = few.assign(centers)
        centers = totals.means
        if is_settled(few, totals):
            run = lloyd.run(data, centers, rule)
            if is_settled(data, run.totals):
                return run
    return _improve(data, centers, effort, rule, rng)


def _from_summary(
    data: Data, k: int, start: Start, effort: Effort, rule: lloyd.Rule, rng: np.random.Generator
) -> lloyd.Run:
    """Where a pass over the data is expensive: search in memory, and then refine on all rows."""
    centers = search(
        summary(data, k, rng), k, start, effort, replace(rule, watch=None), rng
    ).centers
    run = lloyd.run(data, centers, rule.for_search(effort.least_gain))
    return lloyd.run(data, run.centers, rule) if effort.converges or not rule.tol else run


def _on_gpu(
    data: Data, k: int, start: Start, effort: Effort, rule: lloyd.Rule, rng: np.random.Generator
) -> lloyd.Run:
    """For many centres. Passes are cheap, and steps of one centre are slow."""
    centers = crowded_start(data, k, start, effort, rng)
    quick = rule.for_search(effort.least_gain)
    run = lloyd.run(data, centers, quick)
    if not effort.stops_when_settled or has_wide_clusters(run.totals):
        run = breathe(data, run, quick, effort.gpu_breaths, effort.gpu_breaths // 3 + 1, rng)
    return lloyd.run(data, run.centers, rule) if effort.converges or not rule.tol else run


def _in_two_levels(
    data: Data, k: int, start: Start, effort: Effort, rule: lloyd.Rule, rng: np.random.Generator
) -> lloyd.Run:
    """Each pass over all rows and centres is now dear, so they end once they gain little."""
    quick, inner = EFFORTS["fast"].within(rule.max_iter), lloyd.Rule(rule.max_iter, tol=1e-2)

    def fit(rows: Data, count: int, own: np.random.Generator) -> np.ndarray:
        return _search_flat(rows, count, start, quick, inner, own).centers

    totals = in_two_levels(data, k, start, fit, effort, rule, rng)
    if rule.tol and not effort.converges:
        return lloyd.Run.to_means(totals, 1, converged=False)
    return lloyd.run(
        data, totals.means, replace(rule, least_gain=effort.least_gain * bool(rule.tol))
    )


def _among_inliers(
    data: Data, k: int, start: Start, effort: Effort, rule: lloyd.Rule, rng: np.random.Generator
) -> lloyd.Run:
    """Search among the inliers, and again while they turn out to have been much the wrong ones."""
    kept, best = rough_inliers(data, k, rng), None
    for _ in range(effort.restarts):
        found = search(kept, k, start, effort, rule, rng)
        run = lloyd.run(data, found.centers, rule)
        best = run if best is None or run.cost < best.cost else best
        if run.cost > 0.9 * found.cost:
            break
        kept = inliers(data, best.centers)
    assert best is not None
    return best


def _sparse_runs(
    data: Data, k: int, start: Start, effort: Effort, rule: lloyd.Rule, rng: np.random.Generator
) -> Iterator[lloyd.Run]:
    """For very sparse rows."""
    yield lloyd.run(data, sparse.from_columns(data, k, effort.sweeps), rule)
    # The columns replace the default start. One that the user chose always gets its turn.
    for _ in range(max(effort.restarts // 4, start is not plusplus)):
        yield lloyd.run(data, sparse.from_centers(data, start(data, k, rng), effort.sweeps), rule)


def _improve(
    data: Data, centers: np.ndarray, effort: Effort, rule: lloyd.Rule, rng: np.random.Generator
) -> lloyd.Run:
    """Rearrange the centres on cells or a sample, then refine them on all rows."""
    k = len(centers)
    converges = effort.converges or not rule.tol
    seen = data if effort.seen is None else coreset(data, effort.seen * (k + 8), rng)
    found = None
    if k <= (_SWAP_K if data.n_columns <= MAX_COLUMNS else _PROJECTED_SWAP_K):
        found = swap_cells(data, *make_cells(seen, centers, effort, rng), centers, effort, rng)
    if found is None:
        found = _breathe(seen, centers, effort, rule, rng)

    if is_one_shard(seen) and _moves_pay(data, k) and effort.sweeps:
        listings = effort.listings + (k <= _CHEAP_LISTING_K)
        totals = move_rows(only_shard(seen), found, listings, effort.sweeps)
        if seen is data and not converges:
            return lloyd.Run.to_means(totals, min(effort.sweeps, rule.max_iter), converged=False)
        found = totals.means

    quick = rule.for_search(effort.least_gain)
    run = lloyd.run(data, found, quick)
    # Slow progress means that many optima are close, and only all rows can rank them.
    if run.n_iter >= effort.slow_after or (data.n_rows <= _CHEAP_ROWS and k <= _PROJECTED_SWAP_K):
        run = breathe(data, run, quick, effort.breaths // 4, effort.breaths // 4, rng)
    return lloyd.run(data, run.centers, rule) if converges else run


def _moves_pay(data: Data, k: int) -> bool:
    are_small = data.n_rows <= _MOVE_ROWS_PER_CENTER * k
    return are_small and data.n_columns >= _MOVE_COLUMNS and LISTED < k <= MAX_K


def _breathe(
    data: Data, centers: np.ndarray, effort: Effort, rule: lloyd.Rule, rng: np.random.Generator
) -> np.ndarray:
    k = len(centers)
    breaths = int(effort.breaths * min(max(32 / k, 0.25), 1))
    if not breaths:  # the first, large steps need few rows
        rule = replace(rule, max_iter=1 if _moves_pay(data, k) else rule.max_iter)
        return lloyd.run(coreset(data, 16 * k + 2000, rng), centers, rule.for_search(2e-3)).centers
    rows = coreset(data, effort.sample * (k + 3), rng, centers)
    rule = rule.for_search(1e-3 if k < 64 else 2e-3)
    run = breathe(rows, lloyd.run(rows, centers, rule), rule, breaths, max(breaths // 3, 2), rng)
    rows.forget()
    return run.centers
