"""Folders, frames and stored arrays give the rows that their own libraries give."""

import tracemalloc

import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import zarr
from numpy.testing import assert_allclose, assert_array_equal
from oracle import blobs, three_groups

from kentroid import KMeans, cluster_table, kmeans_plusplus, metrics, steps
from kentroid.backends.opening import open_rows

T, X = three_groups(), blobs(90, 4, 3).astype("f4")


@pytest.mark.parametrize(
    "names",
    [
        ["a.parquet", "_temporary/0/b.parquet", ".hidden/c.parquet", "d.parquet"],
        ["jan.parquet/part-0.parquet", "feb.parquet/part-0.parquet"],
        [f"part.{at}.parquet" for at in range(12)],
        ["000000_0", "000001_0"],
    ],
)
def test_a_folder_has_pyarrows_rows(tmp_path, names):
    for at, name in enumerate(names):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        T.iloc[at :: len(names)].to_parquet(tmp_path / name, index=False)
    expected = pd.read_parquet(tmp_path)
    (tmp_path / "README.txt").write_text("Notes are no data.")
    assert_array_equal(open_rows(tmp_path).matrix, expected)
    assert_array_equal(cluster_table(tmp_path, 3).frame[:, :2], expected)


@pytest.mark.parametrize("writer", ["pandas", "polars"])
def test_partitions_are_columns(tmp_path, writer):
    frame = T.assign(region=["north", "south east", "west"] * 40, shard=[1, 2] * 60)
    if writer == "pandas":
        frame.to_parquet(tmp_path / "in", partition_cols=["region", "shard"])
        assert KMeans(3).fit(tmp_path / "in").feature_names_in_.tolist() == ["spend", "visits"]
    else:
        pl.from_pandas(frame).write_parquet(tmp_path / "in", partition_by=["region", "shard"])
    cluster_table(tmp_path / "in", 3).write(tmp_path / "out.parquet")
    written = pd.read_parquet(tmp_path / "out.parquet")[frame.columns]
    assert sorted(written.to_numpy().tolist()) == sorted(frame.to_numpy().tolist())


def test_parts_whose_types_differ_and_a_part_that_is_damaged(tmp_path):
    pl.DataFrame({"a": [1, 2], "b": [3, 4]}).write_parquet(tmp_path / "1.parquet")
    pl.DataFrame({"b": [5], "a": [0.5]}).write_parquet(tmp_path / "2.parquet")
    assert open_rows(tmp_path).matrix.tolist() == [[1, 3], [2, 4], [0.5, 5]]
    (tmp_path / "3.parquet").write_bytes(b"torn")
    with pytest.raises(ValueError, match=r"3\.parquet is damaged"):
        open_rows(tmp_path)


def test_pandas_index_is_not_clustered_on(tmp_path):
    T.sample(50, random_state=0).rename_axis("who").to_parquet(tmp_path / "in.parquet")
    assert KMeans(3).fit(tmp_path / "in.parquet").feature_names_in_.tolist() == ["spend", "visits"]


EMBEDDINGS = pl.DataFrame({"id": range(90), "title": "a text", "embedding": X})
FORMS = {
    "arrays": EMBEDDINGS,
    "lists": EMBEDDINGS.with_columns(pl.col("embedding").arr.to_list()),
    "column": EMBEDDINGS["embedding"],
    "lazy": EMBEDDINGS.lazy(),
    "lazy numbers": pl.LazyFrame(X),
    "pandas": EMBEDDINGS.to_pandas(),
    "pandas column": pd.Series(list(X)),
    "arrow": EMBEDDINGS.to_arrow(),
}


@pytest.mark.parametrize("form", [*FORMS, "parquet"])
def test_embeddings_go_in_alone(tmp_path, form):
    EMBEDDINGS.write_parquet(path := tmp_path / "in.parquet")
    rows, expected = FORMS.get(form, path), KMeans(3, init=X[:3]).fit(X)
    model = KMeans(3, init=X[:3]).fit(rows)
    assert_array_equal(model.cluster_centers_, expected.cluster_centers_, strict=True)
    assert_array_equal(model.predict(rows), expected.labels_)
    assert_array_equal(list(steps(rows, 3, X[:3]))[-1].labels, expected.labels_)
    assert_array_equal(*(kmeans_plusplus(each, 3, random_state=0)[1] for each in (rows, X)))
    assert_allclose(*(metrics.silhouette_score(each, model.labels_) for each in (rows, X)))


def test_what_is_unclear_beside_embeddings_is_named():
    with pytest.raises(
        ValueError, match="'embedding' holds lists of numbers, and beside it 'price'"
    ):
        KMeans(3).fit(EMBEDDINGS.with_columns(price=1.5))
    with pytest.raises(ValueError, match="'e' has 1 values in row 1"):
        KMeans(1).fit(pl.DataFrame({"e": [[1, 2], [3]]}))
    with pytest.raises(ValueError, match="NaN at row 1, column 'b'"):
        KMeans(1).fit(pl.LazyFrame({"a": [1, 2], "b": [3, None]}))


@pytest.mark.parametrize("dtype", ["float16", "int8", "uint8", "float32"])
def test_parquet_keeps_its_dtype(tmp_path, dtype):
    rows = abs(X * 9).astype(dtype)
    for table in pa.table(list(rows.T), list("abcd")), pa.table({"e": list(rows)}):
        pq.write_table(table, tmp_path / "in.parquet")
        assert_array_equal(open_rows(tmp_path / "in.parquet").matrix, rows, strict=True)


def test_a_zarr_array_stays_within_the_budget(tmp_path):
    rows = blobs(100_000, 64, 3).astype("f4")
    stored = zarr.create_array(tmp_path / "rows", data=rows, chunks=(2000, 64))
    model = KMeans(3, init=rows[:3], max_iter=2, memory="2MB")
    expected = model.fit(rows).cluster_centers_
    tracemalloc.start()
    model.fit(stored)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < rows.nbytes / 3
    assert_array_equal(model.cluster_centers_, expected)
