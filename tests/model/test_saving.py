"""Model files."""

import json
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal, assert_equal
from oracle import blobs

from kentroid import BisectingKMeans, Canopy, KMeans, MiniBatchKMeans, cluster_table, load

STORED = Path(__file__).parents[1] / "stored"
X = np.r_[blobs(300, 2, 4), [[60, 60]]]
FRAME = pd.DataFrame({"size": X[:, 0] + 50, "sales": np.exp(X[:, 1] / 3), "kind": X[:, 1] > 0})


@pytest.mark.parametrize(
    "model",
    [
        KMeans(4, trim=0.02, random_state=np.int64(3)),
        KMeans("auto", metric="cosine", init=Canopy(0.5, 0.2)),
        KMeans(3, metric="haversine", init=X[:3]),
        MiniBatchKMeans(4, batch_size=50),
        BisectingKMeans(4, bisecting_strategy="largest_cluster"),
    ],
    ids=lambda model: type(model).__name__,
)
@pytest.mark.parametrize("rows", [X.astype("f4"), FRAME.iloc[:-1, :2] / 2], ids=["array", "frame"])
def test_estimators_come_back_whole(tmp_path, model, rows):
    model.fit(rows).save(tmp_path / "model")
    loaded = load(tmp_path / "model")
    assert type(loaded) is type(model)
    start = {"init": model.cluster_centers_} if isinstance(model.init, np.ndarray) else {}
    assert_equal(loaded.get_params(), model.get_params() | start)
    for method in "predict", "transform", "outliers", "score":
        assert_array_equal(getattr(loaded, method)(rows), getattr(model, method)(rows), strict=True)
    for name in {name for name in vars(model) if name[-1] == "_"} - {"labels_", "choice_"}:
        pair = [getattr(each, name) for each in (loaded, model)]
        assert_equal(*(map(vars, pair) if name == "tree_" else pair))
    if isinstance(model, MiniBatchKMeans):
        moved = (each.partial_fit(rows * 2).cluster_centers_ for each in (loaded, model))
        assert_array_equal(*moved)


@pytest.mark.parametrize("kind", [KMeans, MiniBatchKMeans])
def test_a_file_holds_no_rows_of_a_given_start(tmp_path, kind):
    kind(3, init=X[:3]).fit(X[:-1]).save(tmp_path / "model")
    assert not any(row.tobytes() in (tmp_path / "model").read_bytes() for row in X)


def test_what_cannot_be_saved(tmp_path):
    with pytest.raises(ValueError, match="not fitted"):
        KMeans().save(tmp_path / "model")
    with pytest.raises(ValueError, match="callable metric cannot be saved"):
        KMeans.from_centers(X[:2], metric=lambda a, b: 1.0).save(tmp_path / "model")


def test_a_table_model_reuses_its_preparation(tmp_path):
    result = cluster_table(FRAME, 4, columns="size,sales,kind")
    result.save(tmp_path / "model")
    model = load(tmp_path / "model")
    new = model.assign(
        FRAME.iloc[:40, ::-1].rename(columns=lambda name: f" {name.upper()}").assign(z=1)
    )
    assert_array_equal(new.labels, result.labels[:40])
    assert_array_equal(new.distances, result.distances[:40])
    assert (new.names, new.centers, new.warnings) == (result.names, result.centers, [])
    with pytest.raises(ValueError, match="needs 'sales', which the input lacks"):
        model.predict(FRAME.drop(columns="sales"))
    for factor in 1000, 1 / 1000:
        (warning,) = model.assign(FRAME.assign(size=FRAME["size"] * factor)).warnings
        assert "'size' lies far from the training data" in warning


def test_a_new_file_is_read_as_the_fitted_one_was(tmp_path):
    path = tmp_path / "in.csv"
    path.write_text("g;a;7\n01;1.200;1,5 kg\n01;1.300;2 kg\nA;100;2,5 kg\nA;150;2 kg\nA;9;1 kg\n")
    result = cluster_table(path, 2, columns="g,a,7", header=1)
    path.write_text("g;a;7\n01;1.300;2 kg\n")
    assert result.model.assign(path).distances == result.distances[1]
    path.write_text("g;a;7\n01;1.300;2 lb\n")
    with pytest.raises(ValueError, match="is in 'lb', but the model was fitted on 'kg'"):
        result.model.predict(path)


def rewritten(source, target, change):
    with zipfile.ZipFile(source) as old, zipfile.ZipFile(target, "w") as new:
        facts = json.loads(old.read("model.json"))
        change(facts)
        for name in old.namelist():
            new.writestr(name, json.dumps(facts) if name == "model.json" else old.read(name))
    return target


def test_a_newer_file_is_refused(tmp_path):
    path = rewritten(STORED / "kmeans.v1.kentroid", tmp_path / "m", lambda f: f.update(version=99))
    with pytest.raises(ValueError, match=r"format version 99.*Upgrade"):
        load(path)


@given(st.sampled_from(sorted(STORED.glob("*.kentroid"))), st.randoms(use_true_random=False))
def test_damaged_bytes_are_refused_or_harmless(tmp_path_factory, source, random):
    content, path = bytearray(source.read_bytes()), tmp_path_factory.mktemp("fuzz") / "model"
    at = random.randrange(len(content))
    content[at : random.choice([at + 1, None])] = random.randbytes(1)
    path.write_bytes(content)
    try:
        assert_array_equal(load(path).cluster_centers_, load(source).cluster_centers_)
    except ValueError as error:
        assert "is damaged" in str(error)


@given(
    st.randoms(use_true_random=False), st.sampled_from([None, -1, "x", [], {}, [1], 1e999, True])
)
def test_edited_facts_give_a_message(tmp_path_factory, random, value):
    def change(facts):
        holder = random.choice([facts, facts["table"], *facts["table"]["features"]])
        holder[random.choice(sorted(holder))] = value

    path = rewritten(STORED / "table.v1.kentroid", tmp_path_factory.mktemp("fuzz") / "m", change)
    rows = pd.DataFrame({"size": [1.0], "sales": [5], "kind": ["a"]})
    try:
        model = load(path)
        assert len(model.predict(rows if hasattr(model, "assign") else np.ones((1, 4)))) == 1
    except ValueError as error:
        assert type(error) is ValueError
