"""What is timed. A contender takes an `Input` and returns the call; the set-up is free."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from typing import Any

import numpy as np

from ..contenders import INTELEX, KENTROID, SKLEARN
from . import commands, recipes, tables
from .inputs import KINDS, Input

Contender = Callable[[Input], Callable[[], Any]]


@dataclass(frozen=True)
class Task:
    name: str
    contenders: dict[str, Contender]  # by library, each of which has a process of its own
    kinds: tuple[str, ...] = ("groups",)
    sizes: tuple[int, ...] = ()  # in place of the kinds' own
    gives_centers: bool = False  # whose cost is then compared too

    def inputs(self) -> list[Input]:
        return [Input(kind, n) for kind in self.kinds for n in self.sizes or KINDS[kind].sizes]


def _fit(module: str, given: Input, name: str = "KMeans", **params: Any) -> Any:
    model = getattr(import_module(module), name)(given.k, random_state=given.seed, **params)
    return lambda: model.fit(given.X, sample_weight=given.weights).cluster_centers_


def _fitted(module: str, given: Input) -> Any:
    """A model with the same centres in every library."""
    rows = np.tile(given.centers, (2, 1))
    if hasattr(given.X, "columns"):
        rows = type(given.X)(dict(zip(given.X.columns, rows.T, strict=True)))
    model = import_module(module).KMeans(given.k, init=given.centers, n_init=1, max_iter=1)
    return model.fit(rows)


def _method(module: str, name: str, given: Input) -> Any:
    X = given.X.astype(np.float32) if module != KENTROID and given.kind == "float16" else given.X
    return partial(getattr(_fitted(module, given), name), X)


def _nearest(given: Input) -> Any:
    return partial(_fitted(KENTROID, given).nearest, given.X, 10)


def _function(module: str, name: str, given: Input, **params: Any) -> Any:
    return partial(getattr(import_module(module), name), given.X, given.k, **params)


def _score(module: str, name: str, given: Input, **params: Any) -> Any:
    labels = np.random.default_rng(0).integers(given.k, size=given.n_rows)
    return partial(getattr(import_module(module), name), given.X, labels, **params)


def _stream(module: str, given: Input) -> Any:
    def feed() -> np.ndarray:
        model = import_module(module).MiniBatchKMeans(given.k, random_state=given.seed)
        for start in range(0, given.n_rows, 1024):
            model.partial_fit(given.X[start : start + 1024])
        return model.cluster_centers_

    return feed


def _choose(given: Input) -> Any:
    return partial(import_module(KENTROID).choose_k, given.X, k_max=15, random_state=given.seed)


def _steps(given: Input) -> Any:
    steps = import_module(KENTROID).steps
    return lambda: list(steps(given.X, given.k, given.centers, max_iter=recipes.STEPS))


def _callable(given: Input) -> Any:
    metric, steps = recipes.manhattan, recipes.STEPS
    return _fit(KENTROID, given, metric=metric, init=given.centers, max_iter=steps, tol=0)


def _each(make: Any, *args: Any, intelex: bool = False, **params: Any) -> dict[str, Contender]:
    modules = {"kentroid": KENTROID, "scikit-learn": SKLEARN}
    modules |= {"intelex": INTELEX} if intelex else {}
    return {name: partial(make, module, *args, **params) for name, module in modules.items()}


def _start(init: str, peer: Any) -> Task:
    """With one iteration, since scikit-learn offers its starts no other way."""
    once = {"n_init": 1, "max_iter": 1}
    contenders: dict[str, Contender] = {
        "kentroid": partial(_fit, KENTROID, init=init, effort="plain", **once),
        "scikit-learn": partial(_fit, SKLEARN, init=peer, **once),
    }
    return Task(f"start {init.replace('||', ' parallel')}", contenders, _TWO_WIDTHS)


def _scores(name: str, sizes: tuple[int, ...] = (), **params: Any) -> Task:
    modules = {"kentroid": "kentroid.metrics", "scikit-learn": "sklearn.metrics"}
    contenders = {who: partial(_score, module, name, **params) for who, module in modules.items()}
    return Task(name + " sampled" * bool(params), contenders, _TWO_WIDTHS, sizes)


def _beside(name: str, ours: Contender, peer: Contender, *args: Any, **more: Any) -> Task:
    return Task(name, {"kentroid": ours, "scikit-learn": peer}, *args, **more)


_ALL = tuple(kind for kind in KINDS if kind not in ("places", "index"))
_LAYOUTS = tuple(kind for kind in _ALL if kind not in ("apart", "duplicates", "sorted", "weights"))
_TWO_WIDTHS = "groups", "128 columns"
_VARIED = *_TWO_WIDTHS, "uniform", "k=2", "sparse"
_SMALL = tuple(kind for kind in _ALL if KINDS[kind].k <= 100)
_RESTARTS = _each(_fit, intelex=True, n_init=10) | {"kentroid": partial(_fit, KENTROID)}
_PREDICT = _each(_method, "predict", intelex=True) | {"faiss": recipes.faiss_search}
_NEAREST = {"kentroid": _nearest, "faiss": partial(recipes.faiss_search, m=10)}

TASKS = [
    Task("fit", _each(_fit, intelex=True), _ALL, gives_centers=True),
    Task("fit beside ten restarts", _RESTARTS, _SMALL, (300,), gives_centers=True),
    Task("predict", _PREDICT, (*_LAYOUTS, "index")),
    Task("predict", _PREDICT, (*_TWO_WIDTHS, "pandas"), (1,)),
    Task("predict", _PREDICT, _TWO_WIDTHS, (1_000_000,)),
    Task("nearest 10", _NEAREST, ("index", "768 columns")),
    Task("transform", _each(_method, "transform", intelex=True), _LAYOUTS),
    Task("score", _each(_method, "score", intelex=True), _LAYOUTS),
    Task("kmeans_plusplus", _each(_function, "kmeans_plusplus"), _VARIED),
    _start("k-means++", "k-means++"),
    _start("k-means||", "k-means++"),
    _start("random", "random"),
    _start("uniform", recipes.uniform),
    _start("farthest", recipes.farthest),
    _start("hierarchical", recipes.hierarchical),
    _start("canopy", "k-means++"),
    Task("MiniBatchKMeans", _each(_fit, name="MiniBatchKMeans"), _VARIED, gives_centers=True),
    Task("partial_fit", _each(_stream), _TWO_WIDTHS, gives_centers=True),
    Task("BisectingKMeans", _each(_fit, name="BisectingKMeans"), _VARIED, gives_centers=True),
    _beside("cosine", partial(_fit, KENTROID, metric="cosine"), recipes.on_sphere, _VARIED),
    _beside(
        "haversine", partial(_fit, KENTROID, metric="haversine"), recipes.on_earth, ("places",)
    ),
    _beside("callable metric", _callable, recipes.lloyd_by_function, sizes=(100, 300, 3000)),
    _beside("trim", partial(_fit, KENTROID, trim=0.02), partial(_fit, SKLEARN), _TWO_WIDTHS),
    _beside("outliers", partial(_method, KENTROID, "outliers"), recipes.far_rows, _TWO_WIDTHS),
    _beside("steps", _steps, recipes.one_step_at_a_time),
    _scores("silhouette_score", (300, 1000, 10_000)),
    _scores("silhouette_score", sample_size=2000),
    _scores("davies_bouldin_score"),
    _scores("calinski_harabasz_score"),
    _beside("choose_k", _choose, recipes.usual_loop, _TWO_WIDTHS, (300, 5000, 50_000)),
    *(
        _beside(name, *pair, sizes=sizes)
        for name, (*pair, sizes) in (tables.CALLS | commands.CALLS).items()
    ),
]
