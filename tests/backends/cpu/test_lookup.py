"""A model keeps its centres laid out between questions. That must never show."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import oracle
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from kentroid import KMeans


def nearest(X, centers):
    return oracle.squared_distances(X, centers).argmin(axis=1)


@pytest.mark.parametrize("d", [3, 200])
def test_centres_that_change_in_place_or_are_replaced(d):
    X = oracle.blobs(400, d, 6)
    for model in KMeans(6, random_state=0).fit(X), KMeans.from_centers(X[:6]):
        model.predict(X)
        model.cluster_centers_[2] = X[17]
        assert_array_equal(model.predict(X), nearest(X, model.cluster_centers_))
        model.cluster_centers_ = X[40:49].copy()
        assert_array_equal(model.predict(X), nearest(X, X[40:49]))


def test_centres_spoiled_in_place_are_refused(tmp_path):
    model = KMeans(2).fit(X := oracle.blobs(50, 2, 2))
    model.predict(X)
    model.cluster_centers_[1, 0] = np.nan
    for call in lambda: model.predict(X), lambda: model.save(tmp_path / "model"):
        with pytest.raises(ValueError, match="cluster_centers_ contains NaN at row 1"):
            call()


def test_questions_add_nothing_to_a_pickle():
    model = KMeans(20, random_state=0).fit(X := oracle.blobs(300, 150, 5))
    before = pickle.dumps(model)
    labels, _ = model.predict(X), model.transform(X)
    assert len(pickle.dumps(model)) == len(before)
    assert_array_equal(pickle.loads(pickle.dumps(model)).predict(X), labels)


@pytest.mark.parametrize("scale", [1e-200, 1e-25, 1, 1e25, 1e200])
@pytest.mark.parametrize("reach", [1e-9, 1, 1e12])
def test_rows_of_another_size_than_the_centres(scale, reach):
    rng = np.random.default_rng(0)
    centers, X = rng.normal(size=(5, 3)), rng.normal(size=(40, 3)) * reach
    model = KMeans.from_centers(centers * scale)
    assert_array_equal(model.predict(X * scale), nearest(X, centers))
    assert_allclose(model.transform(X * scale), oracle.squared_distances(X, centers) ** 0.5 * scale)


def test_rows_whose_squares_overflow_beside_the_centres():
    distances = KMeans.from_centers([[0.0], [1]]).transform([[1e200], [-3e200]])
    assert_allclose(distances, [[1e200] * 2, [3e200] * 2])


@pytest.mark.parametrize("d", [5, 140])
def test_one_model_answers_many_threads_and_kinds_of_rows(d):
    X = np.random.default_rng(0).integers(100, size=(3000, d))
    model = KMeans(30, random_state=0).fit(X)
    kinds = [X.astype(each) for each in ("u1", "f2", "f4", ">f8")]
    kinds += [np.asfortranarray(X), sparse.csr_array(X), X.tolist()]
    with ThreadPoolExecutor(4) as pool:
        for labels in pool.map(model.predict, kinds * 6):
            assert_array_equal(labels, model.labels_)


@pytest.mark.parametrize("library", [pd, pl])
def test_frames_of_mixed_numbers_keep_their_names(library):
    columns = {"a": np.int32([1, 2, 80, 90]), "b": np.float32([0.5, 1, 7, 9])}
    model = KMeans(2, random_state=0).fit(frame := library.DataFrame(columns))
    assert sorted(model.cluster_centers_.tolist()) == [[1.5, 0.75], [85, 8]]
    assert_array_equal(model.predict(frame), model.labels_)
    with pytest.raises(ValueError, match="same order"):
        model.predict(frame[["b", "a"]])
    with pytest.raises(ValueError, match="NaN at row 1, column 'a'"):
        model.predict(library.DataFrame({"a": [1, None], "b": [1.0, 2]}))


def test_an_arrow_table_has_its_names():
    table = pytest.importorskip("pyarrow").table({"a": [1.0, 2, 9], "b": [0.0, 1, 5]})
    assert KMeans(2).fit(table).feature_names_in_.tolist() == ["a", "b"]


@pytest.mark.parametrize("kind", oracle.KINDS)
@pytest.mark.parametrize("scale", [1e-170, 1, 1e140])
def test_rows_one_at_a_time_get_the_same_labels(kind, scale):
    X = oracle.KINDS[kind](np.random.default_rng(0), 3000, 11) * scale
    model = KMeans.from_centers(X[:20])
    assert_array_equal([model.predict(row[None])[0] for row in X[:99]], model.predict(X)[:99])
