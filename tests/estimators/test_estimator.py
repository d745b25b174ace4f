"""KMeans as a drop-in for scikit-learn's."""

import pickle

import numpy as np
import oracle
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from oracle import blobs
from sklearn import cluster
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from kentroid import BisectingKMeans, KMeans, MiniBatchKMeans, k_means, kmeans_plusplus, steps

UNEQUAL_DRAWS = {
    f"check_sample_weight_equivalence_on_{kind}_data": "random starts agree only in distribution"
    for kind in ("dense", "sparse")
}


@parametrize_with_checks(
    [KMeans(2), KMeans(3), MiniBatchKMeans(2), BisectingKMeans(2)],
    expected_failed_checks=lambda _: UNEQUAL_DRAWS,
)
def test_conventions(estimator, check):
    check(estimator)


@pytest.mark.parametrize(("d", "k"), [(2, 30), (20, 6), (200, 40)])
@pytest.mark.parametrize("max_iter", [1, 4, 300])
def test_matches_scikit_learn_from_the_same_start(d, k, max_iter):
    X, weights = blobs(3000, d, 10, spread=1), np.random.default_rng(0).random(3000)
    ours, theirs = (
        kind(k, init=X[:k], max_iter=max_iter, tol=0).fit(X, sample_weight=weights)
        for kind in (KMeans, cluster.KMeans)
    )
    assert_array_equal(ours.labels_, theirs.labels_)
    assert_allclose(ours.cluster_centers_, theirs.cluster_centers_, atol=1e-12)
    assert ours.n_iter_ == theirs.n_iter_
    assert ours.score(X, sample_weight=weights) == pytest.approx(-theirs.inertia_)
    squares = oracle.squared_distances(X, ours.cluster_centers_)
    assert_allclose(ours.transform(X), np.sqrt(squares))
    assert_allclose(ours.score_samples(X), -squares.min(axis=1))


@pytest.mark.parametrize(("n", "d", "k"), [(500, 2, 20), (8000, 2, 64), (5000, 30, 25)])
def test_seeding_is_as_good_as_scikit_learns(n, d, k):
    X = blobs(n, d, k, spread=8)

    def mean_cost(seed_with):
        starts = (seed_with(X, k, random_state=seed)[0] for seed in range(20))
        return np.mean([-KMeans.from_centers(start).score(X) for start in starts])

    assert mean_cost(kmeans_plusplus) < 1.08 * mean_cost(cluster.kmeans_plusplus)
    centers, rows = kmeans_plusplus(X, k)
    assert_array_equal(centers, X[rows])
    assert len(set(rows)) == k


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_frames_keep_their_names(frame):
    X = frame({"a": [0, 1, 10, 11], "b": [0.5, 0.5, 3, 3]})
    model = pickle.loads(pickle.dumps(KMeans(2, random_state=0).fit(X)))
    assert model.feature_names_in_.tolist() == ["a", "b"]
    assert_array_equal(model.predict(X), model.labels_)
    with pytest.raises(ValueError, match="same order"):
        model.predict(X[["b", "a"]])


def test_pipeline_with_frame_output():
    pipeline = make_pipeline(StandardScaler(), KMeans(2)).set_output(transform="pandas")
    assert pipeline.fit_transform(blobs(30, 3, 2)).columns.tolist() == ["kmeans0", "kmeans1"]


def test_n_init_keeps_the_best_start():
    X, starts = oracle.col(0, 1, 10, 11, 20, 21), iter([[0, 1, 2], [0, 2, 4], [3, 4, 5]])

    def init(rows, k, random_state):
        assert (k, type(random_state)) == (3, np.random.RandomState)
        return rows[next(starts)]

    assert KMeans(3, init=init, n_init=3).fit(X).inertia_ == pytest.approx(1.5)


def test_from_centers_and_ties():
    model = KMeans.from_centers([[2, 0], [0, 0], [0, 0]])
    assert model.predict([[1, 5], [0, 1], [3, 0]]).tolist() == [0, 1, 0]


def test_function_form():
    centers, labels, inertia, n_iter = k_means(
        [[0], [2], [9]], 2, init=[[0], [9]], return_n_iter=True
    )
    assert (centers.tolist(), labels.tolist(), inertia, n_iter) == ([[1], [9]], [0, 0, 1], 2, 2)


def test_steps_are_the_textbooks():
    X = blobs(500, 3, 6)
    for step, (labels, centers) in zip(
        steps(X, 8, X[:8]), oracle.lloyd(X, X[:8], 300), strict=True
    ):
        assert_array_equal(step.labels, labels)
        assert_allclose(step.centers, centers)


def test_verbose_shows_progress(capsys):
    KMeans(3, verbose=1).fit(blobs(100, 2, 3))
    shown = capsys.readouterr()
    assert "iteration" in shown.err
    assert not shown.out
