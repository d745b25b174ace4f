"""Whether the rows form shapes, such as rings or crescents, that k-means cannot fit.

Rows that are each other's near neighbours are linked, and the large linked pieces are the shapes.
k-means parts space by the nearest mean. It fails where that parts far more neighbours than the gaps
between the shapes do, unless a shape is only a chain of ordinary groups.
"""

__lazy_modules__ = ["scipy.sparse", "scipy.spatial"]

from collections.abc import Iterator

import numpy as np
from scipy.sparse import coo_array, csgraph
from scipy.spatial import KDTree

from kentroid.backends.cpu.loading import in_memory

from .choose import choose

_MIN_ROWS, MAX_ROWS = 60, 1500  # fewer show no shape, and more add only time
_NEIGHBOURS = 16, 11, 8, 6  # to link; fewer break thinner bridges
_NEAR = 8  # neighbours that measure how sparse a row's surroundings are
_DENSE_SHARES = 1, 0.85, 0.7  # thinning out the sparsest rows breaks bridges of noise
# Shares of the rows: smaller pieces are noise, and the others must hold most rows.
_LEAST_PIECE, _LEAST_COVER = 0.08, 0.85
_LEAST_MISFIT = 0.075  # of a piece; the rims of ordinary groups account for less
_CLEANER = 5  # times fewer neighbours parted
_ALIKE = 0.9  # the share of their rows that two findings of one piece have in common
_VALLEY = 1.3  # times as sparse on the borders between a chain's groups


def misfit(points: np.ndarray, rng: np.random.Generator) -> float:
    """The share of the worst shape that lies nearer another's mean, or 0 if k-means suits."""

    points = np.unique(points, axis=0)
    if len(points) < _MIN_ROWS or points.shape[1] < 2:
        return 0
    points = np.column_stack([_spread_over_steps(column, rng) for column in points.T])
    points -= points.mean(axis=0)
    points /= np.abs(points).max()
    distances, neighbours = (
        each[:, 1:] for each in KDTree(points).query(points, max(_NEIGHBOURS) + 1)
    )
    sparseness, near = distances[:, :_NEAR].mean(axis=1), neighbours[:, :_NEAR]
    chains: list[np.ndarray] = []  # most ways of linking find them again, and each takes a sweep
    for pieces in _partitions(neighbours, sparseness):
        is_linked = pieces >= 0
        pieces = pieces[is_linked][KDTree(points[is_linked]).query(points)[1]]
        members = [pieces == piece for piece in np.unique(pieces)]
        nearest = KDTree([points[own].mean(axis=0) for own in members]).query(points)[1]
        parted, cut = ((each[near] != each[:, None]).sum() for each in (pieces, nearest))
        if cut <= _CLEANER * parted:
            continue
        for at, own in enumerate(members):
            share = float(np.mean(nearest[own] != at))
            if share < _LEAST_MISFIT or any(_are_alike(own, chain) for chain in chains):
                continue
            if not _is_chain(points, own, near, sparseness, rng):
                return share
            chains.append(own)
    return 0


def _are_alike(one: np.ndarray, other: np.ndarray) -> bool:
    return bool((one & other).sum() >= _ALIKE * (one | other).sum())


def _spread_over_steps(column: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Counts and ratings lie in sheets, and the gaps between those are no shape."""
    values, ranks = np.unique(column, return_inverse=True)
    if len(values) > len(column) / 8:
        return column
    return np.interp(ranks + rng.uniform(-0.5, 0.5, len(ranks)), range(len(values)), values)


def _partitions(neighbours: np.ndarray, sparseness: np.ndarray) -> Iterator[np.ndarray]:
    """Each row's piece, or -1, for every way of linking that leaves several large ones."""

    n = len(neighbours)
    for share in _DENSE_SHARES:
        is_dense = sparseness <= np.quantile(sparseness, share)
        for count in _NEIGHBOURS:
            own, other = np.repeat(np.arange(n), count), neighbours[:, :count].ravel()
            links = coo_array((is_dense[own], (own, other)), (n, n)).tocsr()
            mutual = links.multiply(links.T)
            mutual.eliminate_zeros()
            pieces = csgraph.connected_components(mutual, directed=False)[1]
            is_large = np.bincount(pieces) >= _LEAST_PIECE * is_dense.sum()
            if is_large.sum() > 1 and is_large[pieces].sum() >= _LEAST_COVER * is_dense.sum():
                yield np.where(is_large[pieces], pieces, -1)


def _is_chain(
    points: np.ndarray,
    own: np.ndarray,
    near: np.ndarray,
    sparseness: np.ndarray,
    rng: np.random.Generator,
) -> bool:
    """Whether the piece has groups of its own, with sparse borders between them."""
    data = in_memory(points[own], None, 1)
    choice, centers = choose(data, 1, None, "auto", rng)
    if choice.k == 1:
        return False
    data.assign(centers)
    labels = np.full(len(points), -1)
    labels[own] = data.labels()
    on_border = own & ((labels[near] != labels[:, None]) & own[near]).any(axis=1)
    return not on_border.any() or np.median(sparseness[on_border]) > _VALLEY * np.median(
        sparseness[own]
    )
