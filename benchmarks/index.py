"""Training a vector index: very large k, even lists, codebooks, and ten million rows from shards.

    python -m benchmarks.index [VECTORS] [--parts large recall codebooks shards]

VECTORS is a .npy file, or a .npz file with `X`. Without it they are generated.
"""

import argparse
import resource
import tempfile
import time
from collections.abc import Callable
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from .cases import mixture
from .contenders import QUANTIZERS, Job
from .isolation import call_alone
from .measure import cost_of

_QUERIES, _NEIGHBOURS = 1000, 10


def _load(path: Path | None) -> np.ndarray:
    if path is None:
        return mixture(400_000, 128, 3000)
    content = np.load(path)
    return np.ascontiguousarray(content["X"] if path.suffix == ".npz" else content, np.float32)


def _ours(X: np.ndarray, k: int, **params: Any) -> tuple[np.ndarray, float]:
    from kentroid import KMeans

    return KMeans(k, random_state=0, **params).fit(X).cluster_centers_, np.nan


def _superkmeans(X: np.ndarray, k: int, quantizer: str = "f32") -> tuple[np.ndarray, float]:
    """With its quickest labels, which are approximate. Also gives the time of training alone."""
    from superkmeans import SuperKMeans

    began, options = time.perf_counter(), {"full_precision_final_centroids": quantizer != "f32"}
    model = SuperKMeans(k, X.shape[1], quantizer=quantizer, **options)
    centers = model.train(X)
    trained = time.perf_counter() - began
    model.assign_training_points(X, centers)
    return centers, trained


def _faiss(X: np.ndarray, k: int) -> tuple[np.ndarray, float]:
    import faiss

    model = faiss.Kmeans(X.shape[1], k, niter=10, min_points_per_centroid=1)  # as IndexIVF trains
    model.train(X)
    return model.centroids, np.nan


def _timed(train: Callable[..., Any], path: Path | None, k: int, skipped: int = 0) -> Any:
    X = _load(path)[skipped:]
    if train is not _faiss and skipped == 0:
        train(X, k)  # which loads and compiles
    began = time.perf_counter()
    return train(X, k), time.perf_counter() - began


def _imbalance(sizes: np.ndarray) -> float:
    return float(len(sizes) * ((sizes / sizes.sum()) ** 2).sum())


def large(path: Path | None) -> None:
    from kentroid import KMeans

    X = _load(path)
    trainers = {"kentroid fast": partial(_ours, effort="fast")}
    trainers |= {
        f"superkmeans {q}": partial(_superkmeans, quantizer=q) for q in ("f32", *QUANTIZERS)
    }
    print("| k | Contender | Seconds, with labels | Training alone | Cost / ours | Imbalance |")
    print("|---|---|---|---|---|---|")
    for k in 8192, 16_384:
        costs = []
        for name, train in trainers.items():
            (centers, alone), seconds = call_alone(name, _timed, train, path, k)
            labels = KMeans.from_centers(centers).predict(X)
            costs.append(((X - centers[labels]) ** 2).sum(dtype=float))
            even = _imbalance(np.bincount(labels, minlength=k))
            print(
                f"| {k:,} | {name} | {seconds:.2f} | {alone:.2f} |",
                f"{costs[-1] / costs[0]:.3f} | {even:.2f} |",
            )


def recall(path: Path | None) -> None:
    """In a faiss IVF index: the rows that a query scans for 90% of its ten nearest."""
    import faiss

    everything = _load(path)
    queries, X = everything[:_QUERIES], everything[_QUERIES:]
    k, truth = 2 ** round(np.log2(4 * len(X) ** 0.5)), faiss.knn(queries, X, _NEIGHBOURS)[1]
    trainers = {f"kentroid balance={each}": partial(_ours, balance=each) for each in (0, 0.25, 1)}
    trainers |= {
        "kentroid fast": partial(_ours, effort="fast"),
        "faiss": _faiss,
        "superkmeans": _superkmeans,
    }
    print(f"| k={k} | Cost / first | Imbalance | Largest list | Rows scanned | By the slowest 1% |")
    print("|---|---|---|---|---|---|")
    costs = []
    for name, train in trainers.items():
        (centers, _), _ = call_alone(name, _timed, train, path, k, _QUERIES)
        (quantizer := faiss.IndexFlatL2(X.shape[1])).add(centers)
        (index := faiss.IndexIVFFlat(quantizer, X.shape[1], k)).add(X)
        sizes, curve = np.array([index.invlists.list_size(at) for at in range(k)]), []
        while not curve or curve[-1][0] < 0.9:
            index.nprobe = int(index.nprobe * 1.2) + 1
            found = index.search(queries, _NEIGHBOURS)[1]
            scanned = sizes[quantizer.search(queries, index.nprobe)[1]].sum(axis=1)
            share = (found[:, :, None] == truth[:, None]).any(axis=1).mean()
            curve.append((share, scanned.mean(), np.quantile(scanned, 0.99)))
        shares, *counts = zip(*curve, strict=True)
        mean, slowest = (np.interp(0.9, shares, each) for each in counts)
        costs.append(cost_of(Job(X, k, centers, 0, 0), centers))
        print(
            f"| {name} | {costs[-1] / costs[0]:.3f} | {_imbalance(sizes):.2f} |",
            f"{sizes.max():,} | {mean:,.0f} | {slowest:,.0f} |",
        )


def _in_pieces(X: np.ndarray) -> np.ndarray:
    return X.reshape(len(X), -1, 8).transpose(1, 0, 2)


def _our_codebooks(X: np.ndarray, k: int) -> np.ndarray:
    from kentroid import k_means_many

    return k_means_many(_in_pieces(X), k, random_state=0)[0]


def _faiss_codebooks(X: np.ndarray, k: int) -> np.ndarray:
    import faiss

    (quantizer := faiss.ProductQuantizer(X.shape[1], X.shape[1] // 8, 8)).train(X)
    return faiss.vector_to_array(quantizer.centroids).reshape(-1, k, 8)


def codebooks(path: Path | None) -> None:
    pieces = _in_pieces(_load(path))
    print(f"| {len(pieces)} codebooks of 256 | Seconds | Error |\n|---|---|---|")
    for name, train in ("kentroid", _our_codebooks), ("faiss", _faiss_codebooks):
        books, seconds = call_alone(name, _timed, train, path, 256)
        error = sum(
            cost_of(Job(X, 256, own, 0, 0), own) for X, own in zip(pieces, books, strict=True)
        )
        print(f"| {name} | {seconds:.2f} | {error:.6g} |")


def _fit_capped(folder: str) -> tuple[float, float]:
    from kentroid import KMeans, scan

    resource.setrlimit(resource.RLIMIT_DATA, (2 * 10**9, 2 * 10**9))
    began = time.perf_counter()
    model = KMeans(4096, effort="fast", random_state=0).fit(scan(folder))
    return time.perf_counter() - began, _imbalance(model.cluster_sizes_)


def shards(path: Path | None) -> None:
    """The vectors again and again with noise, as 100 files of float16."""
    X, rng = _load(path), np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as folder:
        for at in range(100):
            rows = X[rng.integers(len(X), size=100_000)]
            rows += rng.standard_normal(rows.shape, np.float32) * X[:999].std() / 10
            np.save(Path(folder, f"{at:03}.npy"), rows.astype(np.float16))
        seconds, even = call_alone("kentroid", _fit_capped, folder)
    print(
        f"10,000,000 x {X.shape[1]}, k=4,096, under a cap of 2 GB:",
        f"{seconds:.0f} s, imbalance {even:.2f}",
    )


def main() -> None:
    parts = {each.__name__: each for each in (large, recall, codebooks, shards)}
    parser = argparse.ArgumentParser(prog="python -m benchmarks.index", description=__doc__)
    parser.add_argument("vectors", nargs="?", type=Path)
    parser.add_argument("--parts", nargs="+", choices=parts, default=list(parts))
    args = parser.parse_args()
    for name in args.parts:
        parts[name](args.vectors)
        print(flush=True)


if __name__ == "__main__":
    import_module("benchmarks.index").main()  # other processes find its functions by that name
