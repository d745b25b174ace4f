"""k-means as the textbook has it, in float64, and the promises as assertions."""

import numpy as np
import pandas as pd
from numpy.testing import assert_allclose, assert_array_equal


def col(*values):
    return np.hstack(values).astype(float)[:, None]


def squared_distances(X, centers):
    X = np.ascontiguousarray(X, dtype=np.float64)
    centers = np.asarray(centers, np.float64)
    return np.stack([((X - center) ** 2).sum(axis=1) for center in centers], axis=1)


def lloyd(X, centers, max_iter, weights=None):
    """Yield each iteration's labels and means, until a cluster is empty or nothing changes."""
    X, before = np.asarray(X, dtype=np.float64), None
    weights = np.ones(len(X)) if weights is None else weights
    for _ in range(max_iter):
        labels = squared_distances(X, centers).argmin(axis=1)
        if not np.bincount(labels, weights, len(centers)).all():
            return
        groups = [labels == label for label in range(len(centers))]
        centers = np.array([np.average(X[group], 0, weights[group]) for group in groups])
        yield labels, centers
        if before is not None and (labels == before)[weights > 0].all():
            return
        before = labels


def assert_exact(model, X, weights=None):
    """Promise 1."""
    squares = squared_distances(X, model.cluster_centers_)
    assert_array_equal(model.labels_, squares.argmin(axis=1))
    assert_array_equal(model.predict(X), model.labels_)
    cost = (squares.min(axis=1) * (1 if weights is None else weights)).sum()
    assert_allclose(model.inertia_, cost, rtol=1e-9)


def same_groups(a, b):
    return len(set(zip(a, b, strict=True))) == len(set(a)) == len(set(b))


def blobs(n, d, groups, seed=0, spread=3.0):
    rng = np.random.default_rng(seed)
    return rng.normal(size=(groups, d))[rng.integers(groups, size=n)] * spread + rng.normal(
        size=(n, d)
    )


# Rows that are hard on a screen in low precision.
KINDS = {
    "blobs": lambda rng, n, d: blobs(n, d, 12, rng.integers(99)),
    "ties": lambda rng, n, d: rng.integers(3, size=(n, d)).astype(float),
    "offset": lambda rng, n, d: 1e9 + rng.normal(size=(n, d)),
    "tight and far apart": lambda rng, n, d: (
        rng.integers(2, size=(n, 1)) + 1e-7 * rng.random((n, d))
    ),
    "heavy tails": lambda rng, n, d: rng.standard_cauchy((n, d)) ** 3,
    "all magnitudes": lambda rng, n, d: (
        rng.normal(size=(n, d)) * 10.0 ** rng.integers(-30, 30, (n, 1))
    ),
    "a line": lambda rng, n, d: rng.random((n, 1)) * rng.normal(size=d),
}


def three_groups(n=120):
    """A table of three clear groups of equal size, in turn."""
    rng, group = np.random.default_rng(0), np.arange(n) % 3
    return pd.DataFrame(
        {
            "spend": (np.array([200, 500, 800])[group] + rng.normal(size=n) * 20).round(2),
            "visits": (np.array([10, 30, 15])[group] + rng.normal(size=n)).round(2),
        }
    )
