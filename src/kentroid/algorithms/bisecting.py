"""Bisecting k-means (Steinbach, Karypis and Kumar 2000): split one cluster in two, k - 1 times."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from kentroid.backends.cpu.grouped import GroupedShard
from kentroid.backends.cpu.points import only_shard
from kentroid.core import Data, Totals

from .splitting import Splitter


@dataclass(frozen=True)
class Tree:
    """The splits, as arrays by node. Node 0 is the root, and split s made nodes 2s + 1 and 2s + 2.

    Weights and inertias are those of the rows that each split gave the node.
    """

    children: np.ndarray  # [nodes, 2], -1 for a leaf
    labels: np.ndarray  # the cluster that a leaf is, -1 for other nodes
    centers: np.ndarray
    weights: np.ndarray
    inertias: np.ndarray


@dataclass(frozen=True)
class _Nodes:
    """Every cluster found so far, with some whose split will turn out not to be needed."""

    centers: np.ndarray
    weights: np.ndarray
    scatter: np.ndarray
    sizes: np.ndarray  # by the strategy, at most the parent's, and 0 for a single point
    first_child: np.ndarray  # or -1

    def largest(self, count: int) -> np.ndarray:
        """In the order in which splitting the largest leaf, again and again, would reach them."""
        return np.argsort(-self.sizes, kind="stable")[: min(count, np.count_nonzero(self.sizes))]

    def to_split(self, count: int) -> np.ndarray:
        largest = self.largest(count)
        return largest[self.first_child[largest] < 0]

    def with_halves(self, parents: np.ndarray, halves: Totals, strategy: str) -> "_Nodes":
        self.first_child[parents] = len(self.sizes) + 2 * np.arange(len(parents))
        new = _Nodes.of(halves, strategy, np.repeat(self.sizes[parents], 2))
        return _Nodes(
            *map(np.concatenate, zip(vars(self).values(), vars(new).values(), strict=True))
        )

    @classmethod
    def of(cls, totals: Totals, strategy: str, most: Any = np.inf) -> "_Nodes":
        sizes = totals.scatter if strategy == "biggest_inertia" else totals.weights
        sizes = np.where(totals.scatter > 0, np.minimum(sizes, most), 0)
        return cls(totals.means, totals.weights, totals.scatter, sizes, np.full(len(sizes), -1))


def bisect(data: Data, k: int, strategy: str, splitter: Splitter) -> tuple[np.ndarray, Tree, int]:
    """The leaves' centres, the tree, and the most iterations that a split took.

    No half is larger than its parent, so the k - 1 largest clusters are those to split. Each round
    splits all that are among the largest known so far.
    """
    nodes = _Nodes.of(
        data.assign(data.draw_by_weight(splitter.rng.random(1)).points, once=True), strategy
    )
    data.forget()
    shard, node_of, n_iter = only_shard(data), np.zeros(data.n_rows, np.intp), 1
    while len(parents := nodes.to_split(k - 1)):
        pair_of = np.full(len(nodes.sizes), -1)
        pair_of[parents] = range(len(parents))
        pairs = pair_of[node_of]
        positions: Any = slice(None) if pairs.min() >= 0 else np.flatnonzero(pairs >= 0)
        rows = shard if isinstance(positions, slice) else shard.part(positions)
        grouped = GroupedShard(rows, pairs[positions], 2 * np.arange(len(parents) + 1))
        halves, labels, steps = splitter.split(data, grouped, nodes.weights[parents])
        node_of[positions], n_iter = labels + len(nodes.sizes), max(n_iter, steps)
        nodes = nodes.with_halves(parents, halves, strategy)
    return *_as_tree(data, nodes, k), n_iter


def _as_tree(data: Data, nodes: _Nodes, k: int) -> tuple[np.ndarray, Tree]:
    """Of the splits that are needed, numbered in their order."""
    split = nodes.largest(k - 1)
    found = [0, *(nodes.first_child[split, None] + [0, 1]).flat]
    place_of = np.empty(len(nodes.sizes), np.intp)
    place_of[found] = range(len(found))
    parents, weights = list(place_of[split]), list(nodes.weights[found])
    single = len(found) - 1
    while len(parents) < k - 1:  # every leaf is one point, so one splits into itself and nothing
        parents.append(single)
        found += found[single], found[single]
        weights += weights[single], 0
        single = len(found) - 2
    children, labels = np.full((2 * k - 1, 2), -1), np.full(2 * k - 1, -1)
    children[parents] = np.arange(1, 2 * k - 1).reshape(-1, 2)
    leaves, centers = _leaves(children), nodes.centers[found]
    labels[leaves] = range(k)
    shown = data.space.leave(centers, data.center_dtype)
    inertias = data.space.unscale_cost(nodes.scatter[found])
    return centers[leaves], Tree(children, labels, shown, np.array(weights), inertias)


def _leaves(children: np.ndarray) -> list[int]:
    """From left to right, so that each node's clusters have consecutive labels."""
    leaves, waiting = [], [0]
    while waiting:
        node = waiting.pop()
        if children[node, 0] < 0:
            leaves.append(node)
        else:
            waiting += children[node, ::-1].tolist()
    return leaves
