"""Files and Dask give what memory gives."""

import errno
import json
import os
import signal
import tempfile
import tracemalloc

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse
from distributed import Client, LocalCluster
from numpy.testing import assert_allclose, assert_array_equal
from oracle import assert_exact, blobs, same_groups

from kentroid import KMeans, MiniBatchKMeans, choose_k, cluster_table, metrics
from kentroid.algorithms.init import STARTS
from kentroid.backends.dask import worker
from kentroid.backends.files import mapped
from kentroid.backends.files import store as file
from kentroid.core import Data
from kentroid.fitting.kmeans import fit_kmeans
from kentroid.fitting.settings import Settings
from kentroid.table.read import text

X = blobs(6000, 4, 5, spread=1.5) + 3
WEIGHTS = np.random.default_rng(0).integers(3, size=len(X)) * (np.arange(len(X)) > 1100)
CHUNKS = (1, 1000, 0, 2999, 2000), (3, 1)


@pytest.fixture(scope="module")
def cluster():
    options = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 50}
    with LocalCluster(n_workers=2, threads_per_worker=1, **options) as started:
        yield started


@pytest.fixture
def client(cluster):
    with Client(cluster) as connected:
        connected.wait_for_workers(2)
        yield connected


@pytest.fixture(params=["npy", "parquet", "local", "cluster"])
def far(request, tmp_path, monkeypatch):
    """Put a matrix out of memory, in several blocks."""
    monkeypatch.setattr(file, "BLOCK_ROWS", 1100)
    monkeypatch.setattr(mapped, "_SMALLEST_FILE", 0)
    if request.param == "cluster":
        request.getfixturevalue("client")

    def put(rows):
        if request.param == "npy":
            np.save(tmp_path / "rows.npy", rows)
            return tmp_path / "rows.npy"
        if request.param == "parquet":
            for at, part in enumerate(np.array_split(rows, 11)):
                pl.DataFrame({"vector": part}).write_parquet(tmp_path / f"part.{at:02}.parquet")
            return str(tmp_path)
        return da.from_array(rows, CHUNKS if rows.shape[1] == 4 else 1000)

    return put


@pytest.mark.parametrize(
    ("params", "weights"),
    [
        ({}, None),
        ({"metric": "cosine"}, WEIGHTS),
        ({"trim": 0.03}, None),
        ({"trim": 0.03}, WEIGHTS),
    ],
)
def test_the_same_start_gives_the_same_fit(far, params, weights):
    rows = X.copy()
    rows[:1] = rows[4000] = 0
    params = {"init": X[[1, 1, 2, 3, 4]], "max_iter": 5, **params}
    expected = KMeans(5, **params).fit(rows, sample_weight=weights)
    source = far(rows)
    model = KMeans(5, memory="100kB", **params).fit(source, sample_weight=weights)
    assert_allclose(model.cluster_centers_, expected.cluster_centers_, rtol=1e-11)
    assert_array_equal(model.labels_, expected.labels_)
    assert_array_equal(model.predict(source), model.labels_)
    assert_array_equal(model.cluster_sizes_, expected.cluster_sizes_)
    assert model.inertia_ == pytest.approx(expected.inertia_)
    assert model.score(source, sample_weight=weights) == pytest.approx(-model.inertia_)
    assert_allclose(model.transform(source), expected.transform(rows), atol=1e-9)


def test_the_search_k_and_the_scores(far):
    rows = blobs(6000, 4, 6, spread=9)
    source, expected = far(rows), KMeans(6, random_state=0).fit(rows)
    model = choose_k(source, random_state=0, k_max=8, memory="100kB").model
    labels, model.labels_ = model.labels_, np.asarray(model.labels_)
    assert_exact(model, rows)
    assert same_groups(model.labels_, expected.labels_)
    for score in metrics.davies_bouldin_score, metrics.calinski_harabasz_score:
        assert score(source, labels) == pytest.approx(score(rows, model.labels_))
    sampled = (
        metrics.silhouette_score(each, labels, sample_size=300, random_state=0)
        for each in (source, rows)
    )
    assert_array_equal(*sampled)
    rows[::100] += np.random.default_rng(0).normal(size=(60, 4)) * 500
    trimmed = KMeans(6, trim=0.01, random_state=0, memory="100kB").fit(far(rows))
    assert np.flatnonzero(np.asarray(trimmed.labels_) < 0).tolist() == list(range(0, 6000, 100))


@pytest.mark.parametrize("init", STARTS)
def test_every_start_on_dask(init):
    model = KMeans(5, init=init, n_init=1, effort="plain", max_iter=2, random_state=0)
    model.labels_ = model.fit(da.from_array(X, CHUNKS)).labels_.compute()
    assert_exact(model, X)


@pytest.mark.parametrize("metric", ["euclidean", "cosine", "haversine"])
def test_bad_values_are_located(far, metric):
    rows = np.tile(X[:, :2], (2, 1))
    rows[5555, 1] = np.nan
    with pytest.raises(ValueError, match="NaN at row 5555, column 1"):
        KMeans(3, metric=metric, memory="100kB").fit(far(rows))


def test_repeated_rows_beside_an_empty_chunk():
    rows = np.r_[np.zeros((39_998, 2)), [[1, 2], [5, 5]]]
    model = KMeans(3).fit(da.from_array(rows, ((7000, 0, 33_000), 2)))
    assert sorted(model.cluster_sizes_) == [1, 1, 39_998]


def test_dask_frames_of_unknown_size_get_lazy_answers():
    frame = pd.DataFrame(X, columns=list("abcd")).assign(w=WEIGHTS)
    lazy = dd.from_pandas(frame, npartitions=4)
    lazy, frame = (each[(each["a"] > 2) & (each["w"] > 0)] for each in (lazy, frame))
    fits = [
        KMeans(3, init=X[:3], max_iter=4).fit(each[list("abcd")], None, each["w"])
        for each in (lazy, frame)
    ]
    assert_allclose(fits[0].cluster_centers_, fits[1].cluster_centers_)
    assert fits[0].feature_names_in_.tolist() == list("abcd")
    for labels in fits[0].labels_, fits[0].predict(lazy[list("abcd")]):
        assert_array_equal(labels.compute(), fits[1].labels_)
    with pytest.raises(ValueError, match="feature names should match"):
        fits[0].predict(lazy[list("dcba")])
    with pytest.raises(ValueError, match="no rows"):
        KMeans(3).fit(lazy[lazy["a"] > 99])
    with pytest.raises(ValueError, match="KMeans also fits"):
        MiniBatchKMeans(3).fit(lazy)


def fit_while(source, disturb, journal_path=None, **params):
    """Call `disturb(n_iter)` after each iteration."""
    settings, rng = Settings(7, memory="100kB", **params), np.random.default_rng(0)
    return fit_kmeans(
        source,
        None,
        settings,
        rng,
        1,
        progress=lambda now: disturb(now.number) and None,
        checkpoint=journal_path,
    )


@pytest.mark.skipif(os.name != "posix", reason="needs SIGKILL")
def test_a_worker_dies_in_mid_fit(client):
    rows, params = (
        da.random.default_rng(0).normal(size=(8000, 3), chunks=1000),
        {"tol": 0, "max_iter": 12},
    )
    expected, victim = fit_while(rows, int, **params), min(client.run(os.getpid).values())
    found = fit_while(
        rows, lambda n_iter: n_iter == 3 and os.kill(victim, signal.SIGKILL), **params
    )
    assert_allclose(found.model.centers, expected.model.centers, atol=1e-12)
    assert_array_equal(found.labels, expected.labels)
    client.wait_for_workers(2)
    assert victim not in client.run(os.getpid).values()
    assert not any(client.run(lambda: len(worker._cache)).values())


@pytest.mark.parametrize("params", [{"trim": 0.02}, {"init": "farthest", "effort": "plain"}])
def test_the_cache_can_go_at_any_time(monkeypatch, params):
    rows, perform, rng = da.from_array(X, 2000), worker.perform, np.random.default_rng(0)
    expected = fit_while(rows, int, max_iter=4, **params)
    assert not worker._cache

    def forgetful(order, *blocks):
        if rng.random() < 0.4:
            worker._cache.pop((order.fit, order.loaders[0].first_row), None)
        return perform(order, *blocks)

    monkeypatch.setattr(worker, "perform", forgetful)
    assert_allclose(
        fit_while(rows, int, max_iter=4, **params).model.centers, expected.model.centers
    )


def test_only_a_sample_reaches_the_driver(monkeypatch):
    sizes, draw, everything = [], Data.draw, Data.everything
    monkeypatch.setattr(
        Data,
        "everything",
        lambda data, *odds: (
            pytest.fail("all rows") if data.runner.has_expensive_passes else everything(data, *odds)
        ),
    )
    monkeypatch.setattr(
        Data,
        "draw",
        lambda data, chances, *a, **k: sizes.append(len(chances)) or draw(data, chances, *a, **k),
    )
    KMeans(2, max_iter=2).fit(da.random.default_rng(0).random((300_000, 2), chunks=100_000))
    assert max(sizes) == 44_000


@pytest.mark.parametrize("params", [{"tol": 0}, {"effort": "plain", "n_init": 2}])
@pytest.mark.parametrize("stop", [1, 4, 9])
def test_a_killed_fit_resumes(tmp_path, monkeypatch, params, stop):
    monkeypatch.setattr("kentroid.fitting.checkpoint._WRITING_SHARE", np.inf)
    whole, resumed, path = [], [], tmp_path / "fit.checkpoint"
    expected = fit_while(X, whole.append, **params)
    with pytest.raises(ZeroDivisionError):
        fit_while(X, lambda n_iter: 1 / (n_iter - stop), path, **params)
    changed = X.copy()
    changed[4321, 2] += 1e-3
    for rows, other, word in (changed, {}, "data"), (X, {"max_iter": 77}, "settings"):
        with pytest.raises(ValueError, match=f"from a fit with other {word}"):
            fit_while(rows, int, path, **params, **other)
    found = fit_while(X, resumed.append, path, **params)
    assert_allclose(found.model.centers, expected.model.centers)
    assert len(resumed) <= len(whole) - stop + 2 and not path.exists()


def test_a_file_that_is_cut_or_changes(tmp_path):
    np.save(path := tmp_path / "rows.npy", X)
    with pytest.raises(ValueError, match="has changed while it was being read"):
        fit_while(np.load(path, mmap_mode="r"), lambda _: os.truncate(path, 999))
    with pytest.raises(ValueError, match="cut short"):
        KMeans(3).fit(path)
    pl.DataFrame(X).write_parquet(path)
    os.truncate(path, 9999)
    with pytest.raises(ValueError, match="cut short"):
        KMeans(3).fit(path)


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
def test_a_full_disk(tmp_path, monkeypatch):
    pl.DataFrame(np.tile(X, (9, 1))).write_parquet(path := tmp_path / "rows.parquet")
    with open("/dev/full", "wb", 0) as full, pytest.raises(OSError, match="TMPDIR") as caught:
        monkeypatch.setattr(tempfile, "TemporaryFile", lambda: full)
        KMeans(3, memory="1MB").fit(path)
    assert caught.value.errno == errno.ENOSPC


def test_memory_grows_by_a_few_bytes_a_row(tmp_path):
    peaks = []
    for n in 20_000, 20_000, 200_000:
        np.save(path := tmp_path / f"{len(peaks)}.npy", blobs(n, 40, 9).astype("f4"))
        tracemalloc.start()
        KMeans(200, memory="2MB", max_iter=3, random_state=0).fit(path)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert (peaks[2] - peaks[1]) / 180_000 < 40


@pytest.fixture
def large_table(tmp_path, monkeypatch):
    monkeypatch.setattr(text, "_BLOCK_CHARACTERS", 20_000)
    monkeypatch.setattr(mapped, "_SMALLEST_FILE", 0)
    rng = np.random.default_rng(0)
    values = (blobs(20_000, 3, 4, spread=12) * [1, 100, 1e4]).round(2)
    values[17], values[15_001, 1], values[12_345, 0] = np.nan, np.nan, 1e6
    frame = pl.DataFrame(values, list("abc"), nan_to_null=True).with_columns(
        serial=rng.permutation(20_000), kind=pl.Series(rng.choice(["x", "y"], 20_000))
    )
    frame.write_parquet(tmp_path / "in.parquet")
    totals = ",".join(map(str, np.nansum(values, axis=0)))
    (tmp_path / "in.csv").write_text(f"{frame.write_csv()}{totals},,Total\n")
    np.save(tmp_path / "in.npy", values)


@pytest.mark.usefixtures("large_table")
@pytest.mark.parametrize(
    ("kind", "out"), [("csv", "csv"), ("csv", "parquet"), ("parquet", "parquet"), ("npy", "csv")]
)
def test_a_large_table_gives_the_small_ones_answer(kentroid, tmp_path, kind, out):
    expected = cluster_table(f"in.{kind}")
    outputs = "-o", f"out.{out}", "--report", "r.html", "--model", "m"
    facts = json.loads(kentroid("fit", f"in.{kind}", "--memory", "200kB", "--json", *outputs)[1])
    assert any("in parts" in sentence for sentence in facts["decisions"])
    for key in "k", "rows", "columns", "sizes", "unassigned":
        assert facts[key] == expected.to_dict()[key]
    assert_allclose(facts["centers"], expected.centers, rtol=1e-12)
    written = getattr(pl, f"read_{out}")(tmp_path / f"out.{out}")
    assert written.schema == expected.frame.schema or out == "csv"
    assert written[:, :-2].equals(expected.frame[:, :-2]) and written["outlier"][12_345]
    page = (tmp_path / "r.html").read_text(encoding="utf-8")
    assert f"{expected.sizes[0]:,} rows" in page and "<strong>1000000</strong>" in page
    again = json.loads(kentroid("predict", "m", f"in.{kind}", "--memory", "200kB", "--json")[1])
    assert again["sizes"] == facts["sizes"]


@pytest.mark.usefixtures("large_table")
def test_a_stray_cell_outside_the_sample(kentroid, tmp_path):
    lines = (tmp_path / "in.csv").read_text().splitlines()
    lines[18_000] = "12 kg,1,1,20001,x"
    (tmp_path / "in.csv").write_text("\n".join(lines))
    assert (
        "column 'a' has '12 kg' in row 18001" in kentroid("fit", "in.csv", "--memory", "200kB")[1]
    )


@pytest.mark.usefixtures("large_table")
def test_the_command_on_a_cluster(kentroid, cluster):
    args = "fit", "in.csv", "-k", 4, "--json", "--checkpoint", "progress"
    there, here = kentroid(*args, "--scheduler", cluster.scheduler_address), kentroid(*args)
    assert json.loads(there[1])["sizes"] == json.loads(here[1])["sizes"]


@pytest.mark.skipif(os.name != "posix", reason="needs SIGKILL")
def test_a_table_on_a_cluster_outlives_a_worker(client, cluster):
    victims = [min(client.run(os.getpid).values())]

    def kill_one(_):
        while victims:
            client.amm.run_once()  # which drops any spare copy of the rows
            os.kill(victims.pop(), signal.SIGKILL)

    found = cluster_table(X, 5, scheduler=cluster.scheduler_address, progress=kill_one)
    assert not victims and found.inertia == pytest.approx(cluster_table(X, 5).inertia, rel=1e-3)


@pytest.mark.parametrize("scheduler", ["threads", "synchronous"])
def test_a_local_scheduler_beside_a_client(client, scheduler):
    with dask.config.set(scheduler=scheduler):
        model = KMeans(5, init=X[:5], max_iter=3).fit(da.from_array(X, 2000))
        assert_array_equal(model.labels_, KMeans(5, init=X[:5], max_iter=3).fit(X).labels_)


def test_a_sparse_start_with_a_checkpoint(tmp_path):
    rows = scipy.sparse.csr_array(X)
    model = KMeans(3, init=rows[:3], checkpoint=tmp_path / "progress").fit(rows)
    assert_array_equal(model.labels_, KMeans(3, init=X[:3]).fit(X).labels_)
