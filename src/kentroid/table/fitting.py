"""Fits a table's prepared rows by the method that was asked for."""

import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .. import fit
from ..distances import METRICS
from ..files import PathLike
from ..model import Model
from ..parameters import as_bytes, as_generator, require_choice, require_integer
from ..problem import Problem, Settings
from ..seeding import STARTS
from ..selection import Choice, choose
from ..threads import count_threads

VARIANTS = "kmeans", "minibatch", "bisecting"


@dataclass(frozen=True)
class Fitted:
    model: Model  # with the groups in order of size
    choice: Choice | None
    tree: Any


@dataclass(frozen=True)
class Method:
    k: int | None
    metric: str
    variant: str
    init: str | None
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
        require_choice("--variant", self.variant, VARIANTS)
        require_choice("--init", self.init or "k-means++", STARTS)
        require_integer("k", 1 if self.k is None else self.k, 1)
        as_bytes(self._settings().memory)
        others = self.trim, self.effort != "auto", self.device not in (None, "cpu")
        if self.variant != "kmeans" and (any(others) or self.checkpoint or self.scheduler):
            raise ValueError(
                f"--variant {self.variant} takes no --trim, --effort, --device, --checkpoint or "
                "--scheduler."
            )

    def choose(self, X: np.ndarray, weights: np.ndarray | None) -> Choice:
        with replace(self, scheduler=None)._problem(X, weights) as problem:
            return choose(problem.data, 1, self.k_max, self.rule, as_generator(self.seed))[0]

    def run(
        self, X: np.ndarray, weights: np.ndarray | None, progress: fit.Progress | None
    ) -> Fitted:
        choice, tree = None, None
        if self.variant == "kmeans":
            settings, rng = self._settings(), as_generator(self.seed)
            more = self.k, self.seed, self.k_max, self.rule
            with (
                self._problem(X, weights) as problem,
                fit.checkpointing(self.checkpoint, problem, settings, rng, *more) as journal,
            ):
                if self.k is None:
                    args = rng, progress, journal, 1, self.k_max, self.rule
                    choice, result = fit.fit_any_k(problem, settings, *args)
                else:
                    result = fit.fit(problem, settings, rng, progress, journal)
            model, sizes = result.model, result.sizes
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

    @contextmanager
    def _problem(self, X: Any, weights: Any) -> Iterator[Problem]:
        with ExitStack() as stack:
            if self.scheduler:
                from ..stores.cluster import connect, send

                client = stack.enter_context(connect(self.scheduler))
                X, weights = send(client, X), None if weights is None else send(client, weights)
            problem = Problem.to_fit(X, weights, self._settings(), count_threads(None))
            yield stack.enter_context(problem)

    def _variant(self, k: Any, X: np.ndarray, weights: np.ndarray | None) -> Any:
        from sklearn.exceptions import ConvergenceWarning

        from ..estimators.bisecting import BisectingKMeans
        from ..estimators.minibatch import MiniBatchKMeans

        kind = MiniBatchKMeans if self.variant == "minibatch" else BisectingKMeans
        estimator = kind(k, metric=self.metric, random_state=self.seed)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)  # a decision says so
            return estimator.set_params(init=self.init or estimator.init).fit(
                X, sample_weight=weights
            )
