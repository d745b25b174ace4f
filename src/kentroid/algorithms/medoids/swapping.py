"""The best medoids among some thousands of points. The method is in `kernels.medoids`."""

__lazy_modules__ = ["scipy.sparse"]

from collections.abc import Callable

import numpy as np
from scipy.sparse import csr_array

from kentroid._utils import threads
from kentroid.backends.cpu.kernels import medoids as kernels
from kentroid.backends.cpu.kernels.medoids import KICKS, Chain, Graph, Lists
from kentroid.backends.cpu.rows import aligned

type Among = Callable[[np.ndarray | slice, np.ndarray], np.ndarray]  # from rows to medoids

REACH = 4  # a row's reach is the distance to its fourth nearest medoid
_CHAINS = 2  # whatever the number of threads, so that the result does not depend on that
_LISTINGS = 3  # at most; another follows where a row has ended with no medoid within reach
_BLOCK_VALUES = 1 << 17  # distances that stay in the cache while they are listed
_ROUND, _ROUND_KICKS = 2e7, 512  # nanoseconds and kicks, between which Ctrl-C is heard
_PATIENCE = 40  # kicks for each medoid, without a new best


def swap_medoids(
    among: Among,
    weights: np.ndarray,
    medoids: np.ndarray,
    n_fixed: int,
    effort: float,
    n_threads: int,
    rng: np.random.Generator,
) -> np.ndarray:
    """At an `effort` of 0 it only descends. At 1 it kicks for as long as a few descents take."""
    n, k = len(weights), len(medoids)
    best, lowest, reaches, weights = medoids, np.inf, np.zeros(n), weights / weights.max()
    expected, budget = -1.0, effort * (2e5 + 100 * n * min(k, 100) * max(n / 700, 1))
    for listing in range(_LISTINGS + 1):
        distances = among(slice(None), medoids)
        cost = float((distances.min(axis=1) * weights).sum())
        best, lowest = (medoids, cost) if cost < lowest else (best, lowest)
        if not cost or n_fixed == k or cost <= expected * (1 + 1e-6) or listing == _LISTINGS:
            break
        farthest = np.sort(distances)[:, REACH - 1] * (1 + 1e-6) if k > REACH else np.inf
        reaches, scale = np.maximum(reaches, farthest), weights.sum() / cost
        graph = _graph(among, reaches, scale, weights, n_fixed)
        medoids, expected = _search(graph, medoids, budget / 2**listing, effort, n_threads, rng)
        expected /= scale
    return best


def _graph(
    among: Among, reaches: np.ndarray, scale: float, weights: np.ndarray, n_fixed: int
) -> Graph:
    n, parts = len(weights), []
    everyone, step, starts = np.arange(n), _BLOCK_VALUES // n + 16, np.zeros(n + 1, np.int64)
    others, kept = np.empty(step * n + 1, np.uint32), np.empty(step * n + 1, np.float32)
    largest = np.zeros(n)
    for start in range(0, n, step):
        rows = slice(start, start + step)
        distances = among(rows, everyone)
        end = kernels.within_reach(distances, reaches[rows], scale, starts[1:][rows], others, kept)
        parts.append((others[:end].copy(), np.minimum(kept[:end], 1e30)))
        largest[rows] = distances.max(axis=1) if reaches[start] == np.inf else reaches[rows]
    by_row = Lists(starts.cumsum(), *map(np.concatenate, zip(*parts, strict=True)))
    indices = by_row.others.view(np.int32), by_row.starts.astype(np.int32)
    turned = csr_array((by_row.distances, *indices), (n, n)).tocsc()
    by_candidate = Lists(
        turned.indptr.astype(np.int64), turned.indices.view(np.uint32), turned.data
    )
    return Graph(
        by_row, by_candidate, np.minimum(largest * scale, 1e30).astype(np.float32), weights, n_fixed
    )


def _search(
    graph: Graph,
    medoids: np.ndarray,
    budget: float,
    effort: float,
    n_threads: int,
    rng: np.random.Generator,
) -> tuple[np.ndarray, float]:
    chains = tuple(_chain(graph, medoids, rng) for _ in range(_CHAINS))
    idle, until = [None] * min(n_threads, _CHAINS), 0.0
    while True:
        chances = rng.random((_CHAINS, _ROUND_KICKS if until else 1, 1 + KICKS, 3))
        threads.run(kernels.go_on, idle, _ROUND, graph, chains, chances, until)
        facts = np.array([each.facts for each in chains])
        spent = facts[:, 2].max()
        budget += 0 if until else spent  # the first descent is free
        if spent >= budget or facts[:, 3].min() > _PATIENCE * len(medoids) * effort:
            best = chains[int(facts[:, 1].argmin())]
            return best.best, float(best.facts[1])
        until = min(spent + _ROUND, budget)


def _chain(graph: Graph, medoids: np.ndarray, rng: np.random.Generator) -> Chain:
    n, k = len(graph.weights), len(medoids)
    chain = Chain(
        medoids=medoids.copy(),
        best=medoids.copy(),
        slot_of=aligned(n, np.uint32, k),
        slots=aligned((n, 2), np.uint32),
        distances=aligned((n, 2), np.float32),
        losses=aligned(k + 1, np.float64),
        refunds=aligned(k + 1, np.float64),
        queue=aligned(1 << n.bit_length(), np.uint32),
        is_queued=aligned(n, np.bool_),
        ends=aligned(2, np.int64),
        kept=medoids.copy(),
        facts=aligned(4, np.float64),
    )
    chain.slot_of[medoids], chain.facts[1] = np.arange(k), np.inf
    kernels.begin(graph, chain, rng.permutation(n))
    return chain
