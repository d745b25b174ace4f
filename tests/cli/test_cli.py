import json
import os

import numpy as np
import pytest
from oracle import blobs

from kentroid import KMeans

ROWS = "Title\nid;x;y\n01;1;2\n\n02;2;1.5\n03;8;9\n04;9;8\n"


@pytest.fixture(autouse=True)
def rows(tmp_path):
    (tmp_path / "in.csv").write_text(ROWS)


def test_fit_and_predict(kentroid, tmp_path):
    args = "-k", 2, "--scale", "None", "--json", "-o", "out.csv", "--model", "m"
    facts = json.loads(kentroid("fit", "in.csv", *args)[1])
    assert (facts["rows"], facts["columns"], facts["inertia"]) == (4, ["x", "y"], 1.625)
    assert (sorted(facts["centers"]), facts["outliers"]) == ([[1.5, 1.75], [8.5, 8.5]], 0)
    assert kentroid("predict", "m", "in.csv", "-o", "again.csv")[0] == 0
    written = (tmp_path / "out.csv").read_text()
    assert written == (tmp_path / "again.csv").read_text()
    assert written.startswith("id;x;y;cluster_name;cluster;distance;outlier\n01;1;2;")
    (tmp_path / "mm.csv").write_text("Y,X\n2000,1\n9000,8\n")
    assert "'y' lies far from the training data" in kentroid("predict", "m", "mm.csv")[2]


def test_predict_with_an_estimators_file(kentroid, tmp_path):
    X = blobs(50, 3, 2)
    np.save(tmp_path / "in.npy", X)
    model = KMeans(2).fit(X)
    model.save("m")
    facts = json.loads(kentroid("predict", "m", "in.npy", "--json")[1])
    assert facts["sizes"] == model.cluster_sizes_.tolist()


def test_standard_input_and_an_ascii_terminal(python):
    rows = ROWS.replace("x", "国")
    done = python("-m", "kentroid", "fit", "-", "-k", 2, stdin=rows, PYTHONIOENCODING="ascii")
    assert done.stdout.startswith("4 rows in 2 groups.")


def test_choosing_k(kentroid, tmp_path):
    np.save(tmp_path / "in.npy", blobs(300, 3, 4, spread=10))
    facts = json.loads(kentroid("choose-k", "in.npy", "--k-max", 9, "--json")[1])
    assert (facts["k"], facts["verdict"], facts["picks"]["bic"]) == (4, "clear groups", 4)
    assert facts["scores"]["k"] == list(range(1, 10))
    assert "300 rows in 4 groups. Clear groups" in kentroid("fit", "in.npy")[1]


@pytest.mark.parametrize(
    ("args", "message"),
    [
        ("fit nothing.csv", "nothing.csv: No such file"),
        ("fit .", "without .parquet or .npy files"),
        ("fit in.csv -k 5", "only 4 rows"),
        ("fit in.csv -o ./in.csv", "is the input"),
        ("fit in.csv -o out.csv --model in.csv", "is the input"),
        ("fit in.csv -o out.csv --model out.csv", "same name"),
        ("fit in.csv -o no/out.csv", "no folder"),
        ("fit in.csv -o out.xls", "use .csv"),
        ("fit in.csv -o out.csv --plot p.jpg", "use .png"),
        ("steps in.csv -k 2 --init 1,2", "row 1 holds no data"),
        ("steps in.csv -k 2 --init near", "--init must be first"),
        ("places in.csv", "Addresses must be geocoded"),
        ("fit in.csv --scale big", "--scale must be one of"),
        ("fit in.csv --encoding klingon", "no text encoding"),
        ("fit in.csv --header top", "--header must be"),
        ("fit in.csv -k 3 -o out.csv --method knee", "method must be one of"),
        ("fit in.csv -k 3 -o out.csv --k-max 5000", "at most 1000"),
        ("fit in.csv --encoding klingon --device tpu", "device must be"),
        ("fit in.csv --encoding klingon --metric haversine --scale minmax", "cannot be scaled"),
        ("fit in.csv --device tpu", "device must be"),
        ("fit in.csv --ignore x,y", "No column is left"),
        ("predict in.csv in.csv", "no kentroid model"),
    ],
)
def test_bad_input_gets_a_message(kentroid, tmp_path, args, message):
    status, out, err = kentroid(*args.split())
    assert (status, out) == (2, "") and message in err
    assert [each.read_text() for each in tmp_path.iterdir()] == [ROWS]


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
@pytest.mark.parametrize("name", ["out.csv", "out.xlsx", "out.parquet"])
def test_a_full_disk_gets_a_message(kentroid, name):
    os.symlink("/dev/full", name)
    status, _, err = kentroid("fit", "in.csv", "-k", 2, "-o", name)
    assert status == 2 and ("No space" in err or "disk full" in err)
