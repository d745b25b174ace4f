"""Fits a table's prepared rows by the method that was asked for."""

import warnings
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
lazy from sklearn.exceptions import ConvergenceWarning

from kentroid._utils.parameters import as_generator
from kentroid._utils.progress import Progress
from kentroid._utils.threads import count_threads
from kentroid.backends.dask.cluster import on_cluster
from kentroid.core import Data
from kentroid.fitting.kmeans import Chosen, fit_kmeans
from kentroid.fitting.result import Result
from kentroid.model.centers import Model
lazy from kentroid.estimators.bisecting import BisectingKMeans
lazy from kentroid.estimators.medoids import KMedoids
lazy from kentroid.estimators.minibatch import MiniBatchKMeans

from .choosing import KAnswer
from .options import FitOptions


class Fitted(NamedTuple):
    model: Model  # with the groups in order of size
    tree: Any  # of a bisecting fit
    labels: np.ndarray | None  # under size limits, which prices alone do not keep where rows tie
    medoids: np.ndarray | None  # their positions among the rows that were fitted


def fit_rows(
    X: np.ndarray,
    weights: np.ndarray | None,
    options: FitOptions,
    answer: KAnswer | None,
    progress: Progress | None,
) -> Fitted:
    """`answer` is given where the options have no k."""
    tree = labels = medoids = None
    if options.variant == "kmeans":
        work = partial(_fit_kmeans, options, answer, progress)
        address = options.scheduler
        result = on_cluster(address, work, X, weights) if address else work(X, weights)
        model, sizes = result.model, result.sizes
        labels = result.labels if options.settings.limits else None
    else:
        estimator = _fit_variant(options, answer.k if answer else options.k, X, weights)
        model, sizes = estimator._model(), estimator.cluster_sizes_
        tree = getattr(estimator, "tree_", None)
        medoids = getattr(estimator, "medoid_indices_", None)
    order = np.argsort(-sizes, kind="stable")
    if tree is not None:
        tree = replace(tree, labels=np.append(np.argsort(order), -1)[tree.labels])
    if np.ndim(options.settings.min_size) or np.ndim(options.settings.max_size):
        order = np.arange(len(sizes))  # so that each group has the limit in its place
    if labels is not None:
        labels = np.append(np.argsort(order), -1).astype(np.int32)[labels]
    return Fitted(model.reordered(order), tree, labels, None if medoids is None else medoids[order])


def _fit_kmeans(
    options: FitOptions, answer: KAnswer | None, progress: Progress | None, X: Any, weights: Any
) -> Result:
    def chooser(data: Data, _: np.random.Generator) -> Chosen:
        assert answer
        return Chosen(
            answer.k, None if answer.centers is None else data.space.enter(answer.centers)
        )

    return fit_kmeans(
        X,
        weights,
        options.settings,
        as_generator(options.seed),
        count_threads(None),
        chooser=chooser if answer else None,
        progress=progress,
        checkpoint=options.checkpoint,
        identity=(options.k, options.seed, options.k_max, options.k_method),
    )


def _fit_variant(options: FitOptions, k: Any, X: np.ndarray, weights: np.ndarray | None) -> Any:
    kinds: Any = {"minibatch": MiniBatchKMeans, "bisecting": BisectingKMeans, "medoids": KMedoids}
    kind = kinds[options.variant]
    estimator = kind(k, metric=options.metric, random_state=options.seed)
    estimator.set_params(init=options.init or estimator.init)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # a decision says so
        return estimator.fit(X, sample_weight=weights)
