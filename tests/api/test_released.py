"""What a release wrote keeps working. The files in stored/, and their answers, are never remade."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from kentroid import KMeans, cluster_table, load

STORED = Path(__file__).parents[1] / "stored"
ANSWERS = json.loads((STORED / "answers.json").read_text())
X = np.loadtxt(STORED / "rows.csv", delimiter=",")
NEW = X[::12] * 1.25


@pytest.mark.parametrize(
    "name", ["given-start", "trimmed", "cosine", "haversine", "stream", "tree"]
)
def test_estimators_predict_as_they_did(tmp_path, name):
    load(STORED / f"{name}.v1.kentroid").save(tmp_path / "again")
    for model in load(STORED / f"{name}.v1.kentroid"), load(tmp_path / "again"):
        assert model.cluster_centers_.tolist() == ANSWERS[name]["centers"]
        assert model.predict(NEW).tolist() == ANSWERS[name]["labels"]
        assert model.outliers(NEW).tolist() == ANSWERS[name]["outliers"]
        assert model.score(NEW) == pytest.approx(ANSWERS[name]["score"])


def test_a_stored_start_is_kept():
    assert_array_equal(load(STORED / "given-start.v1.kentroid").init, X[:4])


def test_categories_that_differ_only_in_case_stay_apart():
    x, y = NEW.T
    tier = np.where(x > 1, "gold", np.where(y > 0, "GOLD", "basic"))
    model, expected = load(STORED / "categories.v1.kentroid"), ANSWERS["categories"]
    found = model.assign(
        pd.DataFrame({"size": x, "sales": np.exp(y / 2), "tier": tier, "flag": y > 0})
    )
    assert (found.labels.tolist(), found.names) == (expected["labels"], expected["names"])
    assert_allclose(found.distances, expected["distances"])
    for row, before in zip(model.cluster_centers_.tolist(), expected["centers"], strict=True):
        assert row == pytest.approx(before)


def test_the_smallest_files_of_each_kind():
    table = load(STORED / "table.v1.kentroid")
    rows = pd.DataFrame({"size": [1.0, None, 9], "sales": [5, 900, 9e6], "kind": ["a", "b", "c"]})
    assert table.columns == ["size", "sales", "kind"]
    found = table.assign(rows)
    assert (found.labels.tolist(), found.outliers.tolist()) == ([0, 1, 1], [False, False, True])
    assert_allclose(found.distances, [0.7185037, 1.8249524, 5.7935741], rtol=1e-6)
    trimmed = load(STORED / "kmeans.v1.kentroid")
    assert trimmed.predict([[0.4], [10.6], [99]]).tolist() == [0, 1, -1]
    assert load(STORED / "minibatch.v1.kentroid").partial_fit([[0.5]]).n_steps_ == 2
    assert load(STORED / "bisecting.v1.kentroid").tree_.children[0].tolist() == [1, 2]


def test_an_estimators_checkpoint_resumes(tmp_path):
    """Its fit had no seed, so only the file can lead to the same centres."""
    path = Path(shutil.copy(STORED / "estimator.v1.checkpoint", tmp_path))
    model = KMeans(7, effort="plain", n_init=2, tol=0, checkpoint=path).fit(X)
    assert_allclose(model.cluster_centers_, ANSWERS["estimator"]["centers"])
    assert not path.exists()


def test_a_tables_checkpoint_resumes(tmp_path):
    path, whole, resumed = shutil.copy(STORED / "table.v1.checkpoint", tmp_path), [], []
    cluster_table(STORED / "rows.csv", 7, effort="plain", progress=whole.append)
    result = cluster_table(
        STORED / "rows.csv", 7, effort="plain", checkpoint=path, progress=resumed.append
    )
    assert (result.sizes.tolist(), len(resumed)) == (ANSWERS["table"]["sizes"], len(whole) - 3)
    assert result.inertia == pytest.approx(ANSWERS["table"]["inertia"])
