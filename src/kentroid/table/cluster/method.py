"""Fits a table's prepared rows by the method that was asked for."""

import warnings
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
lazy from sklearn.exceptions import ConvergenceWarning

from kentroid._utils.files import PathLike
from kentroid._utils.parameters import (
    as_bytes,
    as_device,
    as_generator,
    require_choice,
    require_integer,
)
from kentroid._utils.progress import Progress
from kentroid._utils.threads import count_threads
from kentroid._utils.types import InitName, MetricName, VariantName, names_in
from kentroid.algorithms.init import STARTS
from kentroid.backends.dask.cluster import on_cluster
from kentroid.backends.validation import require_gpu_extra
from kentroid.core.distances import METRICS
from kentroid.fitting.kmeans import fit_kmeans
from kentroid.fitting.problem import Problem
from kentroid.fitting.result import Result
from kentroid.fitting.settings import Choosing, Settings
from kentroid.model.centers import Model
from kentroid.selection import Choice, choose
from kentroid.selection.choose import require_range_and_method
lazy from kentroid.estimators.bisecting import BisectingKMeans
lazy from kentroid.estimators.minibatch import MiniBatchKMeans


@dataclass(frozen=True)
class Fitted:
    model: Model  # with the groups in order of size
    choice: Choice | None
    tree: Any


@dataclass(frozen=True)
class Method:
    k: int | None
    metric: MetricName
    variant: str
    init: InitName | None
    effort: str
    trim: float
    k_max: int | None
    rule: str  # that chooses k
    seed: int
    device: Any
    memory: Any
    checkpoint: PathLike | None
    scheduler: str | None

    def __post_init__(self) -> None:
        require_choice("--metric", self.metric, METRICS)
        require_choice("--variant", self.variant, names_in(VariantName))
        require_choice("--init", self.init or "k-means++", STARTS)
        require_integer("k", 1 if self.k is None else self.k, 1)
        as_generator(self.seed)
        require_range_and_method(1, self.k_max, self.rule)
        as_bytes(self._settings().memory)
        if as_device(self.device) not in (None, "cpu"):
            if self.scheduler:
                raise ValueError(
                    "A fit with --scheduler runs on the workers' CPUs. Leave out --device."
                )
            require_gpu_extra()
        others = self.trim, self.effort != "auto", self.device not in (None, "cpu")
        if self.variant != "kmeans" and (any(others) or self.checkpoint or self.scheduler):
            raise ValueError(
                f"--variant {self.variant} takes no --trim, --effort, --device, --checkpoint or "
                "--scheduler."
            )

    def choose(self, X: np.ndarray, weights: np.ndarray | None) -> Choice:
        with Problem.to_fit(X, weights, self._settings(), count_threads(None)) as problem:
            return choose(problem.data, 1, self.k_max, self.rule, as_generator(self.seed))[0]

    def run(self, X: np.ndarray, weights: np.ndarray | None, progress: Progress | None) -> Fitted:
        choice, tree = None, None
        if self.variant == "kmeans":
            work = partial(self._fit, progress)
            result = (
                on_cluster(self.scheduler, work, X, weights) if self.scheduler else work(X, weights)
            )
            model, sizes, choice = result.model, result.sizes, result.choice
        else:
            choice = None if self.k else self.choose(X, weights)
            estimator = self._variant(choice.k if choice else self.k, X, weights)
            model, sizes = estimator._model(), estimator.cluster_sizes_
            tree = getattr(estimator, "tree_", None)
        order = np.argsort(-sizes, kind="stable")
        if tree is not None:
            tree = replace(tree, labels=np.append(np.argsort(order), -1)[tree.labels])
        return Fitted(model.reordered(order), choice, tree)

    def _settings(self) -> Settings:
        return Settings(
            self.k or 1, self.init or "k-means++", effort=self.effort, metric=self.metric,
            trim=self.trim, device=self.device, memory=self.memory,
        )  # fmt: skip

    def _fit(self, progress: Progress | None, X: Any, weights: Any) -> Result:
        return fit_kmeans(
            X,
            weights,
            self._settings(),
            as_generator(self.seed),
            count_threads(None),
            choosing=Choosing(1, self.k_max, self.rule) if self.k is None else None,
            progress=progress,
            checkpoint=self.checkpoint,
            identity=(self.k, self.seed, self.k_max, self.rule),
        )

    def _variant(self, k: Any, X: np.ndarray, weights: np.ndarray | None) -> Any:

        kind = MiniBatchKMeans if self.variant == "minibatch" else BisectingKMeans
        estimator = kind(k, metric=self.metric, random_state=self.seed)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)  # a decision says so
            return estimator.set_params(init=self.init or estimator.init).fit(
                X, sample_weight=weights
            )
