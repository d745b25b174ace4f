"""scikit-learn's callbacks. Its own estimator checks hold the order of the hooks."""

import pytest
import sklearn
from oracle import assert_exact, blobs
from sklearn.callback import FitCallback, ProgressBar
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from kentroid import BisectingKMeans, KMeans, MiniBatchKMeans

X = blobs(3000, 4, 9, spread=1)


class Scoring(FitCallback):
    def __init__(self, patience=None):
        self.patience, self.scores = patience, []

    def setup(self, estimator, context):
        pass

    def teardown(self, estimator, context):
        pass

    def on_fit_task_begin(self, estimator, context):
        pass

    def on_fit_task_end(self, estimator, context, *, X=None, fitted_estimator=None):
        if fitted_estimator is not None:
            self.scores.append(fitted_estimator.score(X))
        return len(self.scores) == self.patience


@pytest.mark.parametrize("routing", [False, True])
def test_each_iteration_can_be_scored(routing):
    with sklearn.config_context(enable_metadata_routing=routing):
        model = KMeans(9, init=X[:9]).set_callbacks(callback := Scoring()).fit(X, sample_weight=1)
    assert len(callback.scores) == model.n_iter_ + 1
    assert callback.scores[:-1] == sorted(callback.scores[:-1])
    assert callback.scores[-1] == pytest.approx(-model.inertia_)


@pytest.mark.parametrize("model", [KMeans(9, init=X[:9]), KMeans(9, tol=0), MiniBatchKMeans(9)])
def test_a_callback_can_stop_the_fit(model):
    model.set_callbacks(callback := Scoring(patience=2)).fit(X)
    assert len(callback.scores) == 3 and callback.scores[1] == pytest.approx(-model.inertia_)
    assert_exact(model, X)


@pytest.mark.parametrize("kind", [KMeans, MiniBatchKMeans, BisectingKMeans])
def test_a_pipelines_progress_bar_reaches_the_estimator(capsys, kind):
    pipeline = make_pipeline(StandardScaler(), kind(3, random_state=0))
    expected = pipeline.fit_predict(X)
    pipeline.set_callbacks(ProgressBar(max_propagation_depth=None)).fit(X)
    assert (pipeline.predict(X) == expected).all() and kind.__name__ in capsys.readouterr().out
