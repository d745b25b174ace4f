"""How each library is called.

A contender takes a `Job` and returns the call to time, which gives the centres. What happens
before that call is free, such as converting to float32 for the libraries that need it.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from typing import Any

import numpy as np


@dataclass(frozen=True)
class Job:
    X: Any
    k: int
    start: np.ndarray
    iterations: int
    seed: int
    metric: str = "euclidean"


Timed = Callable[[], np.ndarray]
Contender = Callable[[Job], Timed]

QUANTIZERS = "sq8", "lvq4", "rabitq"  # SuperKMeans's, whose labels are approximate
KENTROID, SKLEARN, INTELEX = "kentroid", "sklearn.cluster", "sklearnex.cluster"


def estimator(module: str, job: Job, name: str = "KMeans", **params: Any) -> Timed:
    model = getattr(import_module(module), name)(n_clusters=job.k, random_state=job.seed, **params)
    return lambda: model.fit(job.X).cluster_centers_


def from_start(module: str, job: Job, **params: Any) -> Timed:
    return estimator(
        module, job, init=job.start, n_init=1, max_iter=job.iterations, tol=0, **params
    )


def faiss_all_rows(name: str, job: Job) -> Timed:
    """Training alone: faiss is spared the final assignment that the estimators make."""
    import faiss

    X = job.X.astype(np.float32, copy=False)
    start = job.start.astype(np.float32) if name == "Kmeans" else None  # SuperKmeans takes none

    def train() -> np.ndarray:
        options = {"niter": job.iterations, "max_points_per_centroid": len(X)}
        options["spherical"] = job.metric == "cosine"
        model = getattr(faiss, name)(X.shape[1], job.k, min_points_per_centroid=1, **options)
        model.train(X, init_centroids=start)
        return model.centroids

    return train


def superkmeans_all_rows(job: Job, quantizer: str = "f32") -> Timed:
    from superkmeans import SuperKMeans

    X = job.X.astype(np.float32, copy=False)
    return lambda: SuperKMeans(
        job.k,
        X.shape[1],
        hierarchical=False,
        quantizer=quantizer,
        full_precision_final_centroids=quantizer != "f32",
        iters=job.iterations,
        sampling_fraction=1.0,
        max_points_per_cluster=len(X),
        early_termination=False,
    ).train(X)


def faiss_default(job: Job) -> Timed:
    import faiss

    X = job.X.astype(np.float32, copy=False)

    def train_and_assign() -> np.ndarray:
        model = faiss.Kmeans(X.shape[1], job.k, seed=job.seed, min_points_per_centroid=1)
        model.train(X)
        model.assign(X)
        return model.centroids

    return train_and_assign


def superkmeans_default(job: Job) -> Timed:
    from superkmeans import SuperKMeans

    X = job.X.astype(np.float32, copy=False)

    def train_and_assign() -> np.ndarray:
        model = SuperKMeans(job.k, X.shape[1], seed=job.seed)
        centers = model.train(X)
        model.assign(X, centers)
        return centers

    return train_and_assign


def kmeans1d(job: Job) -> Timed:
    from kmeans1d import cluster

    return lambda: np.array(cluster(job.X[:, 0], job.k).centroids)[:, None]


DEFAULT: dict[str, Contender] = {
    "kentroid": partial(estimator, KENTROID),
    "scikit-learn": partial(estimator, SKLEARN),
    "intelex": partial(estimator, INTELEX),
    "scikit-learn n_init=10": partial(estimator, SKLEARN, n_init=10),
    "bkmeans": partial(estimator, "bkmeans", name="BKMeans"),
    "kentroid thorough": partial(estimator, KENTROID, effort="thorough"),
}
FAST: dict[str, Contender] = {
    "kentroid fast": partial(estimator, KENTROID, effort="fast"),
    "faiss": faiss_default,
    "superkmeans": superkmeans_default,
}
MINIBATCH: dict[str, Contender] = {
    "kentroid": partial(estimator, KENTROID, name="MiniBatchKMeans"),
    "scikit-learn": partial(estimator, SKLEARN, name="MiniBatchKMeans"),
}
BISECTING: dict[str, Contender] = {
    "kentroid": partial(estimator, KENTROID, name="BisectingKMeans"),
    "scikit-learn": partial(estimator, SKLEARN, name="BisectingKMeans"),
}
COSINE: dict[str, Contender] = {
    "kentroid": partial(from_start, KENTROID, metric="cosine"),
    "faiss": partial(faiss_all_rows, "Kmeans"),
}
TRIM: dict[str, Contender] = {
    "kentroid trim=0.02": partial(estimator, KENTROID, trim=0.02),
    "kentroid": partial(estimator, KENTROID),
}
LINE: dict[str, Contender] = {"kentroid": partial(estimator, KENTROID), "kmeans1d": kmeans1d}
LLOYD: dict[str, Contender] = {
    "kentroid": partial(from_start, KENTROID),
    "scikit-learn": partial(from_start, SKLEARN),
    "scikit-learn elkan": partial(from_start, SKLEARN, algorithm="elkan"),
    "intelex": partial(from_start, INTELEX),
    "faiss": partial(faiss_all_rows, "Kmeans"),
    "faiss SuperKmeans": partial(faiss_all_rows, "SuperKmeans"),
    "superkmeans": superkmeans_all_rows,
    **{f"superkmeans {q}": partial(superkmeans_all_rows, quantizer=q) for q in QUANTIZERS},
}
