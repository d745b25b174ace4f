import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from oracle import assert_exact, blobs, col, same_groups
from scipy import stats
from scipy.sparse import csr_array
from sklearn import metrics
from sklearn.datasets import load_iris

from kentroid import KMeans, choose_k
from kentroid.selection import METHODS
from kentroid.selection.gmeans import CRITICAL, anderson_darling
from kentroid.selection.strength import agreement


def groups(k, d=2, rows_each=60, apart=10, seed=0):
    """On a grid, with sizes from one to three times `rows_each`."""
    rng, side = np.random.default_rng(seed), int(np.ceil(np.sqrt(k)))
    truth = np.repeat(range(k), rng.integers(rows_each, 3 * rows_each, k))
    X = rng.normal(size=(len(truth), d))
    X[:, :2] += apart * np.column_stack(np.divmod(truth, side))
    return X, truth


@pytest.mark.parametrize("method", sorted(set(METHODS) - {"aic"}))
def test_every_method_finds_plain_groups(method):
    choice = choose_k(groups(4, d=3)[0], k_max=9, method=method, random_state=0)
    assert (choice.k, choice.verdict, choice.model.n_clusters_) == (4, "clear groups", 4)
    assert choice.picks["auto" if method == "all" else method] == 4


def test_scores_are_their_definitions():
    X = load_iris().data
    scores, (n, d) = choose_k(X, k_max=4, random_state=0).scores, X.shape
    assert_allclose(scores["cost"], [681.3706, 152.348, 78.8514, 57.2285], rtol=1e-3)
    model, k = KMeans(2, random_state=0).fit(X), 2
    sizes, variance = model.cluster_sizes_, model.inertia_ / (d * (n - k))
    likelihood = (
        sizes @ np.log(sizes / n) - n * d / 2 * np.log(2 * np.pi * variance) - d * (n - k) / 2
    )
    transformed, drops = scores["cost"] ** (-d / 2), -np.diff(np.log(scores["cost"]))
    expected = {
        "mean_distance": model.transform(X).min(axis=1).mean(),
        "silhouette": metrics.silhouette_score(X, model.labels_),
        "davies-bouldin": metrics.davies_bouldin_score(X, model.labels_),
        "calinski-harabasz": metrics.calinski_harabasz_score(X, model.labels_),
        "aic": likelihood - k * (d + 1),
        "bic": likelihood - k * (d + 1) * np.log(n) / 2,
        "elbow": drops[0] / drops[1:3].mean(),
    }
    assert {name: scores[name][1] for name in expected} == pytest.approx(expected)
    jumps = np.diff(transformed, prepend=0)
    assert_allclose(scores["jump"] / scores["jump"][0], jumps / jumps[0])


def test_the_gap_of_even_data_is_zero_within_its_error():
    X = np.random.default_rng(0).random((500, 1))
    choice = choose_k(X, k_max=5, method="gap", random_state=0)
    assert (abs(choice.scores["gap"]) < 4 * choice.scores["gap_error"]).all()


def test_prediction_strength_counts_pairs():
    labels, predicted = np.array([0, 0, 0, 0, 1, 1, 1]), np.array([0, 0, 0, 1, 1, 1, 1])
    assert agreement(labels, predicted) == 3 / 6


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_anderson_darling_is_scipys_and_seldom_rejects_a_gaussian():
    samples = np.random.default_rng(0).normal(size=(3000, 200))
    correction = 1 + 4 / 200 - 25 / 200**2
    assert anderson_darling(samples[0]) == pytest.approx(
        stats.anderson(samples[0]).statistic * correction
    )
    assert sum(anderson_darling(sample) > CRITICAL for sample in samples) <= 2


def test_the_cost_never_rises_and_the_elbow_ignores_the_range():
    X = groups(6, apart=6)[0]
    short, long = (choose_k(X, k_max=k_max, method="elbow", random_state=0) for k_max in (7, 50))
    assert (np.diff(long.scores["cost"]) <= 0).all()
    assert short.k == long.k == 6


@pytest.mark.parametrize("d", [1, 2, 20])
@pytest.mark.parametrize("kind", ["round", "elongated", "uniform", "skewed", "ratings"])
def test_one_cloud_is_no_groups(kind, d):
    rng = np.random.default_rng(0)
    normal = rng.normal(size=(1000, d + (kind == "ratings")))
    X = {
        "round": normal,
        "elongated": normal * np.r_[12, np.ones(normal.shape[1] - 1)],
        "uniform": stats.norm.cdf(normal),
        "skewed": np.exp(normal),
        "ratings": np.clip(np.round(normal + 3), 1, 5),
    }[kind]
    choice = choose_k(X, k_max=15, random_state=0)
    assert (choice.k, choice.verdict) == (1, "no groups")
    assert "To segment anyway" in repr(choice)


def test_overlapping_groups_are_called_so():
    choice = choose_k(groups(4, rows_each=200, apart=3.6)[0], random_state=0)
    assert (choice.k, choice.verdict) == (4, "weak or overlapping groups")


@pytest.mark.parametrize(("k", "d"), [(49, 2), (30, 10)])
def test_the_range_widens(k, d):
    X, truth = groups(k, d, rows_each=30)
    model = KMeans("auto", random_state=0).fit(X)
    assert (model.n_clusters, model.n_clusters_, model.choice_.k) == ("auto", k, k)
    assert same_groups(model.labels_, truth)


def test_large_data_is_swept_on_a_summary_and_fitted_whole():
    X = np.concatenate([groups(5, rows_each=15_000)[0], blobs(40, 2, 1) + 300])
    choice = choose_k(X, k_max=12, random_state=0)
    assert choice.k == 6
    assert_exact(choice.model, X)
    assert choice.scores["cost"][5] == pytest.approx(choice.model.inertia_, rel=0.05)


def test_weights_shape_the_groups_but_add_no_evidence():
    X, truth = groups(4)
    weights = np.where(truth == 3, 0, 1 + np.arange(len(X)) % 3)
    weighted, heavy = (
        choose_k(X, k_max=3, sample_weight=weights * n, random_state=0) for n in (1, 512)
    )
    repeated = choose_k(np.repeat(X, weights, axis=0), k_max=3, random_state=0)
    assert weighted.k == repeated.k == 3
    for name in "cost", "davies-bouldin":
        assert weighted.scores[name][2] == pytest.approx(repeated.scores[name][2])
    for name in "groups", "bic", "silhouette", "calinski-harabasz":
        assert weighted.scores[name][2] == pytest.approx(heavy.scores[name][2])
    assert choose_k(X, sample_weight=weights / 1e6, random_state=0).k == 3


def test_other_metrics_and_sparse_rows():
    X, _ = groups(4)
    across_the_date_line = np.column_stack([X[:, 0] / 10, (X[:, 1] / 10 + 359.5) % 360 - 180])
    assert choose_k(across_the_date_line, metric="haversine", method="all", k_max=7).k == 4
    directions = blobs(400, 20, 5) * np.random.default_rng(0).lognormal(size=(400, 1))
    assert choose_k(directions, metric="cosine", random_state=0).k == 5
    wide = csr_array(np.pad(X, ((0, 0), (0, 6000))))
    assert choose_k(wide, k_max=6, method="silhouette", random_state=0).k == 4


def test_wild_rows_are_trimmed_before_k_is_chosen():
    X = np.concatenate([groups(4)[0], np.random.default_rng(0).uniform(-500, 500, (8, 2))])
    assert KMeans("auto", trim=0.03, random_state=0).fit(X).n_clusters_ == 4


@pytest.mark.parametrize(
    ("X", "k"),
    [(col(7), 1), (col(7, 7, 7), 1), (col(1, 2), 1), (col(np.repeat([0.1, 0.7, 1.3], 7)), 3)],
)
def test_degenerate_data(X, k):
    assert choose_k(X, method="all", random_state=0).k == k


def test_the_result_reads_well_and_is_repeatable():
    X = groups(3)[0]
    choice, again = (choose_k(X * factor, 2, 6, random_state=0) for factor in (1, 1e-9))
    assert repr(choice).startswith("k = 3 by auto, from 2 to 6: clear groups. Runners-up:")
    assert "<td>silhouette</td><td>3</td>" in choice._repr_html_()
    assert_array_equal(pickle.loads(pickle.dumps(choice)).model.labels_, again.model.labels_)


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"k_min": 5, "k_max": 3}, "k_max must"),
        ({"method": "knee"}, "method must"),
        ({"k_min": 30}, "only 20 distinct"),
        ({"metric": np.dot}, "callable"),
    ],
)
def test_bad_requests(params, message):
    with pytest.raises(ValueError, match=message):
        choose_k(blobs(20, 2, 2), **params)


@pytest.mark.parametrize("shape", [(1000, 300), (200, 1000), (1000, 2)])
def test_g_means_in_many_columns(shape):
    X = np.random.default_rng(0).normal(size=shape)
    assert choose_k(X, k_max=6, method="g-means", random_state=0).k == 1
    X[::2] += 16 / shape[1] ** 0.5
    assert choose_k(X, k_max=6, method="g-means", random_state=0).k == 2
