"""Embeddings as people keep them: shards, Parquet columns, Arrow chunks, tensors and bfloat16."""

import json
import tracemalloc
from itertools import pairwise
from pathlib import Path

import ml_dtypes
import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from oracle import blobs

import kentroid
from kentroid import BisectingKMeans, KMeans, MiniBatchKMeans, cluster_table, metrics, scan

X = blobs(6000, 24, 5).astype("f4")
CUTS = [0, 1000, 1001, 1001, 4000, 6000]


def as_lists(rows):
    return pa.FixedSizeListArray.from_arrays(pa.array(rows.ravel()), rows.shape[1])


@pytest.fixture
def shards(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for folder in "npy", "parquet":
        Path(folder).mkdir()
        Path(folder, "README.txt").write_text("notes")
    for at, (start, stop) in enumerate(pairwise(CUTS)):
        np.save(f"npy/{at}.npy", X[start:stop])
        ids = np.arange(start, stop)
        table = {"id": ids, "text": ids.astype(str), "score": ids / 7, "e": as_lists(X[start:stop])}
        pq.write_table(pa.table(table), f"parquet/{at}.parquet")


@pytest.mark.parametrize("memory", [None, "200kB"])
@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_every_way_to_name_them_gives_the_arrays_fit(shards, memory, metric):
    expected = KMeans(5, init=X[:5], metric=metric).fit(X)
    listed = [f"npy/{at}.npy" for at in range(5)]
    for rows in "npy", "npy/*.npy", scan(listed), scan("parquet", "e"), scan("*/*.parquet", ["e"]):
        model = KMeans(5, init=X[:5], metric=metric, memory=memory).fit(rows)
        assert_allclose(model.cluster_centers_, expected.cluster_centers_, atol=1e-6)
        assert_array_equal(model.predict(rows), expected.labels_)
        assert_array_equal(model.nearest(rows, 2)[0], expected.nearest(X, 2)[0])


def test_a_list_keeps_its_order(shards):
    model = KMeans.from_centers(X[:5])
    found = model.predict(scan(["npy/4.npy", "npy/0.npy"]))
    assert_array_equal(found, model.predict(np.r_[X[4000:], X[:1000]]))


def test_shards_of_other_dtypes_and_orders(shards):
    np.save("npy/0.npy", np.asfortranarray(X[:1000], "f8"))
    model = KMeans.from_centers(X[:5])
    assert_array_equal(model.predict("npy"), model.predict(X))


def test_wrong_shards_are_named(shards):
    def fails(rows, message):
        with pytest.raises(ValueError, match=message):
            KMeans(3, memory="200kB").fit(rows)

    fails("npy/*.npz", "No file matches")
    fails(scan("parquet", "vector"), "0.parquet has no column 'vector'")
    np.save("npy/3.npy", X[:9, :5])
    fails("npy", "3.npy has 5 columns")
    np.save("npy/3.npy", np.where(np.arange(9)[:, None] == 4, np.nan, X[:9]).astype("f4"))
    fails("npy", r"NaN at row 1005.*row 4 of .*3\.npy")
    Path("npy/3.npy").write_bytes(Path("npy/0.npy").read_bytes()[:999])
    fails("npy", "3.npy is damaged or cut short")
    for cells in [[1.0] * 24, None], [[1.0] * 24, [1.0] * 23 + [None]], [[1.0] * 24, [2.0]]:
        pq.write_table(pa.table({"e": cells}), "parquet/3.parquet")
        fails(scan("parquet", "e"), r"row 1 of .*3\.parquet")
    pq.write_table(pa.table({"e": as_lists(X[:9, :5].copy())}), "parquet/3.parquet")
    fails(scan("parquet", "e"), r"3\.parquet")


class OnlyDLPack:
    def __init__(self, array):
        self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__


KEPT = {
    "Arrow": as_lists,
    "Arrow chunks": lambda rows: pa.chunked_array(map(as_lists, np.array_split(rows, 7))),
    "Polars": lambda rows: pl.DataFrame({"id": range(len(rows)), "e": rows}),
    "DLPack": OnlyDLPack,
    "bfloat16": lambda rows: rows.astype(ml_dtypes.bfloat16),
}


@pytest.mark.parametrize("kind", KEPT)
def test_rows_are_read_where_they_are(kind):
    rows = blobs(40_000, 128, 5).astype(ml_dtypes.bfloat16).astype("f4")
    kept, expected = KEPT[kind](rows), KMeans(5, random_state=0).fit(rows)
    KMeans(5).fit(KEPT[kind](rows[:3000]))
    tracemalloc.start()
    before = pa.total_allocated_bytes()
    model = KMeans(5, random_state=0).fit(kept)
    peak = tracemalloc.get_traced_memory()[1] + pa.total_allocated_bytes() - before
    tracemalloc.stop()
    assert peak < rows.nbytes / 2
    assert_array_equal(model.cluster_centers_, expected.cluster_centers_)
    assert model.cluster_centers_.dtype == np.float32


@pytest.mark.parametrize("kind", ["Arrow chunks", "bfloat16"])
def test_every_call_takes_them(kind):
    rows = X.astype(ml_dtypes.bfloat16).astype("f4")
    calls = [
        lambda own: MiniBatchKMeans(4, random_state=0).fit(own).labels_,
        lambda own: MiniBatchKMeans(4, random_state=0).partial_fit(own).cluster_centers_,
        lambda own: BisectingKMeans(4, random_state=0).fit_transform(own),
        lambda own: KMeans("auto", trim=0.01, random_state=0).fit(own).outliers(own),
        lambda own: KMeans(4, metric="cosine", balance=1, random_state=0).fit(own).labels_,
        lambda own: kentroid.kmeans_plusplus(own, 4, random_state=0)[1],
        lambda own: metrics.silhouette_score(
            own, np.arange(6000) % 3, sample_size=99, random_state=0
        ),
        lambda own: metrics.davies_bouldin_score(own, np.arange(6000) % 3),
    ]
    for call in calls:
        assert_array_equal(call(KEPT[kind](rows)), call(rows))


@pytest.mark.parametrize("memory", ["256MB", "200kB"])
def test_the_command_line(shards, kentroid, memory):
    expected = cluster_table(X, 5).sizes.tolist()
    for given in (
        ["npy"],
        ["npy/*.npy"],
        ["npy/0.npy", "npy/[1-4].npy"],
        ["parquet", "--columns", "e"],
    ):
        status, printed, error = kentroid("fit", *given, "-k", "5", "--json", "--memory", memory)
        assert status == 0 and json.loads(printed)["sizes"] == expected, error
    kentroid("fit", "parquet", "--columns", "e", "-k", "5", "-o", "a.parquet", "--model", "m")
    assert kentroid("predict", "m", "parquet", "-o", "b.csv", "--memory", memory)[0] == 0
    fitted, predicted = pl.read_parquet("a.parquet"), pl.read_csv("b.csv")
    assert fitted.columns[:4] == ["id", "text", "score", "e"] and fitted["id"].to_list() == list(
        range(6000)
    )
    assert predicted.select("id", "cluster").rows() == fitted.select("id", "cluster").rows()
    assert kentroid("fit", "parquet/*", "-k", "5", "-o", "parquet/0.parquet")[0] == 2
