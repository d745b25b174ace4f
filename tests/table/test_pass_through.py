"""Whatever passes through from input to output comes out as it went in."""

import datetime as dt
import json
import pickle
import uuid
import zipfile
from decimal import Decimal

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from oracle import three_groups
from pandas.testing import assert_frame_equal

from kentroid import cluster_table
from kentroid.table.read import text

ADDED = ["cluster_name", "cluster", "distance", "outlier"]
N = 6
WORDS = st.sampled_from(["a", "007", " b ", "x,y", 'q"', "line\nbreak", "é国", "1e5", "TRUE"])
MOMENTS = st.datetimes(dt.datetime(1850, 1, 1), dt.datetime(2100, 1, 1))
# For each pandas dtype: its values, and how to read one back from text.
KINDS = {
    "Int64": (st.integers(-(2**63) + 1, 2**63 - 1), int),
    "UInt64": (st.integers(2**62, 2**64 - 1), int),
    "Int8": (st.integers(-128, 127), int),
    "float64": (st.floats(-1e300, 1e300) | st.just(np.inf), float),
    "Float32": (st.floats(width=32, allow_nan=False, allow_infinity=False), np.float32),
    "boolean": (st.booleans(), lambda cell: cell.lower() == "true"),
    "str": (WORDS, str),
    "category": (WORDS, str),
    "datetime64[us]": (MOMENTS | st.just(dt.datetime(1900, 1, 1, 6)), pd.Timestamp),
    "datetime64[ns]": (st.integers(0, 10**18).map(pd.Timestamp), pd.Timestamp),
    "datetime64[us, Asia/Tokyo]": (
        st.integers(0, 10**9).map(lambda s: pd.Timestamp(s, unit="s", tz="Asia/Tokyo")),
        pd.Timestamp,
    ),
    "timedelta64[ns]": (st.integers(0, 10**15).map(pd.Timedelta), pd.Timedelta),
    "date": (st.dates(dt.date(1850, 1, 1), dt.date(2100, 1, 1)), dt.date.fromisoformat),
    "time": (st.times(), dt.time.fromisoformat),
    "decimal": (st.decimals(-(10**20), 10**20, places=4), Decimal),
}
INDEXES = {
    "default": pd.RangeIndex(N),
    "range": pd.RangeIndex(10, 10 + 2 * N, 2),
    "named range": pd.RangeIndex(N, name="who"),
    "numbers": pd.Index([5, 3, 99, 1, 10**17 + 1, 0]),
    "text": pd.Index(list("uvwxyz")),
    "levels": pd.MultiIndex.from_product([["p", "q"], [7, 8, 9]], names=["one", None]),
}


@st.composite
def frames(draw):
    columns = {"x": [1.5, 1.25, 2, 8, 9, 9.5]}
    for kind in draw(st.lists(st.sampled_from(sorted(KINDS)), min_size=1, max_size=4, unique=True)):
        cells = [draw(KINDS[kind][0]), *(draw(KINDS[kind][0] | st.none()) for _ in range(N - 1))]
        columns[kind] = pd.Series(
            cells, dtype=object if kind in ("date", "time", "decimal") else kind
        )
    return pd.DataFrame(columns).set_axis(INDEXES[draw(st.sampled_from(sorted(INDEXES)))])


def cells_of(path):
    """By column, header first, as another library reads them."""
    if path.suffix == ".xlsx":
        return list(zip(*openpyxl.load_workbook(path).active.values, strict=True))
    if path.suffix == ".parquet":
        return [(each.name, *each.to_list()) for each in pl.read_parquet(path)]
    return [each.to_list() for each in pl.read_csv(path, has_header=False, infer_schema=False)]


def assert_same_values(found, column, kind):
    for cell, value in zip(found, column, strict=True):
        if pd.isna(value):
            assert cell is None
        elif isinstance(cell, str):
            assert KINDS[kind][1](cell) == value
        elif kind == "date":
            assert pd.Timestamp(cell).date() == value
        else:
            assert (Decimal(str(cell)) if kind == "decimal" else cell) == value


@pytest.mark.parametrize("out", ["csv", "xlsx", "parquet"])
@pytest.mark.parametrize("source", ["pandas", "polars", "parquet", "csv", "xlsx"])
@settings(max_examples=20)
@given(frames())
def test_every_pair_of_formats(tmp_path_factory, source, out, frame):
    folder, is_indexed = tmp_path_factory.mktemp("pair"), frame.index.tolist() != list(range(N))
    given, is_indexed = folder / f"in.{source}", is_indexed or frame.index.name is not None
    if source == "pandas":
        given = frame
    elif source == "polars":
        given, is_indexed = pl.from_pandas(frame), False
    elif source == "parquet":
        frame.to_parquet(given)
    else:  # by our own writer, which the first source tests
        cluster_table(frame, 2, columns="x").write(given)
    result = cluster_table(
        given, 2, columns="x", **{"header": 1} if source in ("csv", "xlsx") else {}
    )
    result.write(path := folder / f"out.{out}")

    if out == "parquet" and source in ("pandas", "parquet"):
        assert_frame_equal(pd.read_parquet(path).drop(columns=ADDED), frame, check_index_type=False)
    elif out == "parquet" and source == "polars":
        assert pl.read_parquet(path).drop(ADDED).equals(given)
    else:
        columns = cells_of(path)
        levels = frame.index.to_frame().T.to_numpy(str).tolist() if is_indexed else []
        assert [list(map(str, each[1:])) for each in columns[: len(levels)]] == levels
        for (name, *found), kind in zip(
            columns[len(levels) + 1 :], frame.columns[1:], strict=False
        ):
            assert name == kind
            if (source, out, kind) == ("csv", "xlsx", "Float32") or (source, out, kind) == (
                "csv",
                "parquet",
                "Float32",
            ):
                found = [cell if cell is None else np.float32(cell) for cell in found]
            assert_same_values(found, frame[kind], kind)


@pytest.mark.parametrize("via", ["frame", "parquet"])
def test_what_only_pandas_knows(tmp_path, via):
    frame = (
        three_groups()
        .head(3)
        .assign(
            month=pd.period_range("2024-01", periods=3, freq="M"),
            local=pd.date_range("2024", periods=3, tz="+05:30"),
            size=pd.Categorical(["s", "l", "m"], ["s", "m", "l"], ordered=True),
            key=[uuid.UUID(int=at) for at in range(3)],
        )
    )
    frame.to_parquet(tmp_path / "in.parquet")
    result = cluster_table(frame if via == "frame" else tmp_path / "in.parquet", 1)
    result.write(tmp_path / "out.csv")
    result.write(tmp_path / "out.parquet")
    written = pd.read_csv(tmp_path / "out.csv", dtype=str)
    assert written[["month", "size", "key"]].equals(frame[["month", "size", "key"]].astype(str))
    assert list(map(pd.Timestamp, written["local"])) == frame["local"].tolist()
    expected = pd.read_parquet(tmp_path / "in.parquet")
    assert_frame_equal(pd.read_parquet(tmp_path / "out.parquet").drop(columns=ADDED), expected)


def test_what_parquet_cannot_hold_becomes_text(tmp_path):
    mixed = [1, "two", dt.datetime(2024, 1, 2, 3)]
    frame = pd.DataFrame({0: [1.5, 2, 9], "band": pd.cut([1, 5, 9], [0, 4, 10]), "any": mixed})
    result = cluster_table(frame.assign(huge=[10**30, 1, 2], z=1j).set_axis([1, "b", 3]), 1)
    result.write(tmp_path / "out.parquet")
    result.write(tmp_path / "out.xlsx")
    written = pd.read_parquet(tmp_path / "out.parquet")
    assert written.index.tolist() == ["1", "b", "3"]
    assert written.iloc[0, :5].tolist() == [1.5, "(0, 4]", "1", str(10**30), "1j"]
    assert cells_of(tmp_path / "out.xlsx")[3] == ("any", *mixed)


def test_a_workbooks_types_reach_parquet(tmp_path):
    days, book = [dt.datetime(2024, 1, 1), dt.datetime(2024, 1, 2, 8, 30)], openpyxl.Workbook()
    for row in (
        ["n", "x", "ok", "at"],
        [7, 1.5, True, days[0]],
        [8, 2, None, days[1]],
        ["Total", 3.5],
    ):
        book.active.append(row)
    book.save(tmp_path / "in.xlsx")
    frame = cluster_table(tmp_path / "in.xlsx", 1).frame
    assert frame.drop(ADDED).rows() == [(7, 1.5, True, days[0]), (8, 2, None, days[1])]


def test_the_first_days_of_1900_are_dates_in_a_workbook(tmp_path):
    days = [dt.datetime(1900, 1, 1), dt.datetime(1900, 1, 1, 12), dt.datetime(1900, 2, 28, 6)]
    cluster_table(pl.DataFrame({"x": [1.5, 2, 9], "day": days}), 1).write(tmp_path / "out.xlsx")
    assert list(cells_of(tmp_path / "out.xlsx")[1][1:]) == days


def test_a_sheet_past_the_plain_zip_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(zipfile, "ZIP64_LIMIT", 1000)
    cluster_table(three_groups(), 3).write(tmp_path / "out.xlsx")
    monkeypatch.undo()
    assert len(pd.read_excel(tmp_path / "out.xlsx", engine="openpyxl")) == 120


def test_parquet_is_the_same_for_any_memory(tmp_path, monkeypatch):
    monkeypatch.setattr(text, "_BLOCK_CHARACTERS", 20_000)
    n, rng = 20_000, np.random.default_rng(0)
    late = {
        "half": ["1"] * (n - 1) + ["1.5"],
        "word": ["1"] * (n - 1) + ["x"],
        "zero": ["1"] * (n - 1) + ["01"],
    }
    pl.DataFrame({"id": range(n), "x": rng.integers(99, size=n)} | late).write_csv(
        tmp_path / "in.csv"
    )
    for memory in "200kB", "1GB":
        cluster_table(tmp_path / "in.csv", 2, columns="x", memory=memory).write(
            tmp_path / f"{memory}.parquet"
        )
    small, large = (pq.read_table(tmp_path / f"{each}.parquet") for each in ("200kB", "1GB"))
    assert small.schema == large.schema and small.drop_columns(ADDED) == large.drop_columns(ADDED)
    assert pl.DataFrame(small).dtypes[:5] == [pl.Int64, pl.Int64, pl.Float64, pl.String, pl.String]


def test_geojson_is_valid_json(kentroid, tmp_path):
    odd = {"size": [np.inf, np.nan], "list": [[-np.inf], [1.0]]}
    pl.DataFrame({"lat": [1.0, 1.1], "lon": [2.0, 2.1]} | odd).write_parquet(
        tmp_path / "in.parquet"
    )
    assert kentroid("places", "in.parquet", "-o", "out.geojson")[0] == 0
    found = json.loads((tmp_path / "out.geojson").read_text(), parse_constant=pytest.fail)
    cells = [[each["properties"][name] for name in odd] for each in found["features"]]
    assert cells == [["Infinity", ["-Infinity"]], [None, [1]]]


@pytest.mark.parametrize("k", [None, 3])
@pytest.mark.parametrize("kind", ["frame", "csv", "xlsx", "parquet", "large"])
def test_a_result_can_be_pickled(tmp_path, monkeypatch, kind, k):
    monkeypatch.setattr(text, "_BLOCK_CHARACTERS", 20_000)
    source = frame = three_groups(9000 if kind == "large" else 120).assign(note="#N/A")
    if kind != "frame":
        write = {"xlsx": frame.to_excel, "parquet": frame.to_parquet}.get(kind, frame.to_csv)
        write(source := tmp_path / f"in.{kind}")
    result = cluster_table(source, k, memory="100kB")
    copy = pickle.loads(pickle.dumps(result))
    assert str(copy) == str(result) and copy.frame.equals(result.frame)
