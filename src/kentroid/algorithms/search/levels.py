"""The search for very many centres, in two levels. No step takes time or memory in k squared.

About the root of k coarse groups each get their share of the centres, and fit those alone. Rows
then move among the centres near their group, which mends the groups' borders.
"""

from dataclasses import replace
from math import isqrt

import numpy as np

from kentroid.algorithms import lloyd
from kentroid.algorithms.coresets import coreset, coreset_for
from kentroid.algorithms.init import Start
from kentroid.algorithms.init.plusplus import plusplus
from kentroid.algorithms.init.random_rows import random_rows
from kentroid.backends.cpu.grouped import GroupedShard
from kentroid.backends.cpu.points import data_like, only_shard
from kentroid.backends.cpu.shard import MemoryShard
from kentroid.core import Data, Totals

from .effort import Effort
from .moves import move_rows

LEAST_K = 4096  # from here on, a flat search takes longer than it is worth
_ROWS_PER_CENTER = 100  # that the coarse groups are fitted on, and at fast effort all centres
_ROWS_PER_START = 8  # that a group's first centres are chosen from, for each
_RANDOM_COLUMNS = 32  # with more, random rows end as low as k-means++ does, and in more even cells
_QUICK_ITERATIONS = 2  # within the groups, where they get no search of their own


def in_two_levels(
    data: Data,
    k: int,
    start: Start,
    fit: Start,
    effort: Effort,
    rule: lloyd.Rule,
    rng: np.random.Generator,
) -> Totals:
    """Of labels that are nearly the nearest. `fit` is a search for fewer centres."""

    def seed(rows: Data, count: int, own: np.random.Generator) -> np.ndarray:
        is_random = start is plusplus and data.n_columns > _RANDOM_COLUMNS
        return (random_rows if is_random else start)(
            coreset(rows, _ROWS_PER_START * count, own), count, own
        )

    data = data if effort.seen is None else coreset(data, _ROWS_PER_CENTER * k, rng)
    grouped = _grouped_by_cost(data, k, fit, rng)
    seeds = rng.integers(2**63, size=len(grouped.starts) - 1)
    centers, alone = np.empty((k, data.n_columns)), replace(data, threads=1)

    def start_group(group: int, _: np.ndarray, own: MemoryShard) -> None:
        first, end = grouped.starts[group : group + 2].tolist()
        find = fit if effort.converges else seed
        centers[first:end] = find(alone.of(own), end - first, np.random.default_rng(seeds[group]))

    grouped.for_each_group(start_group)
    if not effort.converges:
        quick = lloyd.Rule(min(_QUICK_ITERATIONS, rule.max_iter), watch=rule.watch)
        centers = lloyd.run(data.of(grouped), centers, quick).centers
        grouped.forget()
    sweeps = effort.sweeps if effort.converges else effort.sweeps // 3
    return move_rows(grouped, centers, effort.listings, sweeps)


def _grouped_by_cost(data: Data, k: int, fit: Start, rng: np.random.Generator) -> GroupedShard:
    shard, n_groups = only_shard(data), isqrt(k)
    middles = fit(coreset_for(data, n_groups, _ROWS_PER_CENTER * n_groups, rng), n_groups, rng)
    scatter, groups = data.assign(middles, once=True).scatter, shard.labels()
    data.forget()
    counts = np.bincount(
        groups if shard.weights is None else groups[shard.weights > 0], minlength=n_groups
    )
    # Halving a cluster's radius takes 2^d centres, so the best shares go by cost^(d / (d + 2)).
    claims = scatter ** (data.n_columns / (data.n_columns + 2))
    return _sorted(shard, groups, share_out(k, claims, counts))


def grouped_like(
    data: Data, centers: np.ndarray, rng: np.random.Generator
) -> tuple[GroupedShard, np.ndarray]:
    """The rows in groups of these centres, and the order that puts the centres in those groups."""
    own, n_groups = data_like(data, centers), isqrt(len(centers))
    middles = lloyd.run(own, random_rows(own, n_groups, rng), lloyd.Rule(5)).centers
    used, of_centers, counts = np.unique(
        only_shard(own).nearest(middles), return_inverse=True, return_counts=True
    )
    shard = only_shard(data)
    return _sorted(shard, shard.nearest(middles[used]), counts), np.argsort(
        of_centers, kind="stable"
    )


def _sorted(shard: MemoryShard, groups: np.ndarray, quotas: np.ndarray) -> GroupedShard:
    """Rows in the order of their groups keep a group's centres in the cache."""
    order, is_used = np.argsort(groups.astype(np.uint16), kind="stable"), quotas > 0
    order, numbers = order[is_used[groups[order]]], np.cumsum(is_used) - 1
    return GroupedShard(
        shard.part(order), numbers[groups[order]], np.r_[0, quotas[is_used].cumsum()]
    )


def share_out(total: int, claims: np.ndarray, most: np.ndarray) -> np.ndarray:
    """Whole numbers in about the claims' proportions, each from 1 up to its `most`, or 0 with it.

    If those limits are too low, the one with the highest takes the rest.
    """
    quotas = np.minimum(most, 1)
    while left := total - quotas.sum():
        open_claims = np.where(quotas < most, claims + 1e-300, 0)
        if not open_claims.any():
            quotas[most.argmax()] += left
            break
        ends = np.rint(np.cumsum(open_claims / open_claims.sum()) * left).astype(np.intp)
        quotas = np.minimum(quotas + np.diff(ends, prepend=0), most)
    return quotas
