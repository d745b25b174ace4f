"""No input is replaced or added to, and no output is left half written."""

import os
import signal

import numpy as np
import pytest
from oracle import blobs, three_groups

from kentroid import KMeans, cluster_table
from kentroid._utils import files
from kentroid.fitting import kmeans as fit


@pytest.fixture
def data(tmp_path):
    (tmp_path / "data" / "deep").mkdir(parents=True)
    for name in "data/a.parquet", "data/deep/b.parquet", "linked.parquet":
        three_groups().to_parquet(tmp_path / name)
    (tmp_path / "data" / "c.parquet").symlink_to(tmp_path / "linked.parquet")
    (tmp_path / "alias").symlink_to(tmp_path / "data")
    return tmp_path / "data"


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    "flags",
    [
        "-o data/a.parquet",
        "-o data/new.parquet",
        "-o alias/deep/new.csv",
        "-o linked.parquet",
        "--report data/r.html",
        "--model data/m",
        "--checkpoint data/progress",
    ],
)
def test_a_command_writes_nothing_into_its_input(kentroid, data, flags):
    before = contents(data.parent)
    status, _, message = kentroid("fit", "data", "-k", 3, *flags.split())
    assert status == 2 and "the input" in message and contents(data.parent) == before


def test_python_writes_nothing_into_its_input(data):
    before, result = contents(data.parent), cluster_table(data, 3)
    for write, name in (
        (result.write, "a.parquet"),
        (result.report, "r.html"),
        (result.plot, "p.png"),
        (result.model.save, "m"),
        (KMeans(3).fit(data).save, "a.parquet"),
        (lambda path: KMeans(3, checkpoint=path).fit(data), "progress"),
        (lambda path: cluster_table(data, 3, checkpoint=path), "progress"),
    ):
        with pytest.raises(ValueError, match="the input"):
            write(data / name)
    assert contents(data.parent) == before


def test_a_checkpoint_invites_no_deletion(tmp_path):
    np.save(path := tmp_path / "rows.npy", X := blobs(99, 2, 3))
    for rows, message in (
        (path, "is the input"),
        (np.load(path, "r"), "is the input"),
        (X, "is no checkpoint"),
    ):
        with pytest.raises(ValueError, match=message) as refusal:
            KMeans(3, checkpoint=path).fit(rows)
        assert "emove" not in str(refusal.value) and (np.load(path) == X).all()


@pytest.mark.parametrize("n_rows", [500, 50])
@pytest.mark.parametrize("run", [KMeans(3).fit, cluster_table], ids=["estimator", "table"])
def test_a_small_file_that_is_rewritten_stops_the_fit(tmp_path, monkeypatch, run, n_rows):
    np.save(path := tmp_path / "rows.npy", blobs(500, 4, 3))
    os.utime(path, (0, 0))
    finish = fit.finish
    monkeypatch.setattr(
        fit, "finish", lambda *a, **k: np.save(path, np.ones((n_rows, 4))) or finish(*a, **k)
    )
    with pytest.raises(ValueError, match=r"rows\.npy has changed"):
        run(path)


def test_a_file_is_synced_before_it_gets_its_name(tmp_path, monkeypatch):
    seen, path = [], tmp_path / "out"
    monkeypatch.setattr(
        os, "fsync", lambda file: seen.append((os.fstat(file).st_size, path.exists()))
    )
    with files.replacing(path) as file:
        file.write(b"abc")
    assert seen == [(3, False)]


@pytest.mark.skipif(os.name != "posix", reason="needs signals")
def test_sigterm_leaves_nothing_of_a_workbook(python, tmp_path):
    script = """
import signal, sys, numpy as np, kentroid, kentroid.table.write.workbook as module
module._rows_of = lambda *_: signal.raise_signal(signal.SIGTERM)
kentroid.cluster_table(np.random.default_rng(0).random((1000, 2)), 2).write(sys.argv[1])
"""
    done = python("-c", script, tmp_path / "out.xlsx", check=False, TMPDIR=str(tmp_path))
    assert (done.returncode, done.stderr, list(tmp_path.iterdir())) == (-signal.SIGTERM, "", [])
