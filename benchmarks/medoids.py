"""KMedoids against ten starts of FasterPAM, and on rows too many for a matrix.

    python -m benchmarks.medoids FOLDER

FOLDER holds best_known.csv, with the columns name, k and cost, and NAME.npz files: with `X` for
points, or with `edges` as rows of (a, b, length) for a graph. Both get the distances ready-made.
"""

import csv
import sys
import time
from collections import defaultdict
from importlib import import_module
from pathlib import Path

import numpy as np
from scipy.sparse.csgraph import shortest_path
from scipy.spatial.distance import cdist

from .cases import mixture
from .isolation import call_alone
from .measure import megabytes

_SEEDS = range(2)


def _matrix(path: Path) -> np.ndarray:
    content = np.load(path)
    if "X" in content:
        return cdist(content["X"], content["X"])
    ends, lengths = content["edges"][:, :2].astype(int), content["edges"][:, 2]
    graph = np.zeros((ends.max() + 1,) * 2)
    for (a, b), length in zip(ends, lengths, strict=True):  # of repeated edges, the last counts
        graph[a, b] = graph[b, a] = length
    return shortest_path(graph)


def _cost(method: str, D: np.ndarray, k: int, seed: int) -> float:
    if method == "kmedoids":
        fasterpam = import_module("kmedoids").fasterpam
        return min(fasterpam(D, k, random_state=10 * seed + start).loss for start in range(10))
    effort = method.removeprefix("kentroid ")
    model = import_module("kentroid").KMedoids(
        k, metric="precomputed", effort=effort, random_state=seed
    )
    return model.fit(D).inertia_


def _run(method: str, folder: Path) -> dict[str, list[tuple[float, float]]]:
    found = defaultdict(list)
    with (folder / "best_known.csv").open() as file:
        for row in csv.DictReader(file):
            D, k = _matrix(path := folder / f"{row['name']}.npz"), int(row["k"])
            _cost(method, D[:50, :50].copy(), 5, 0)  # which loads and compiles
            for seed in _SEEDS:
                kind, began = "points" if "X" in np.load(path) else "graphs", time.perf_counter()
                excess = _cost(method, D, k, seed) / float(row["cost"]) - 1
                found[kind].append((excess, time.perf_counter() - began))
    return found


def _large(d: int) -> tuple[float, float, float]:
    """Seconds, peak megabytes, and CLARA's cost over ours: its best of five samples of 80 + 4k."""
    X, k, rng = mixture(200_000, d, 150), 100, np.random.default_rng(0)
    began = time.perf_counter()
    cost = import_module("kentroid").KMedoids(k, random_state=0).fit(X).inertia_
    seconds, peak = time.perf_counter() - began, megabytes("VmHWM")
    samples = [rng.choice(X, 80 + 4 * k, replace=False) for _ in range(5)]
    medoids = [
        each[import_module("kmedoids").fasterpam(cdist(each, each), k).medoids] for each in samples
    ]
    return seconds, peak, min(cdist(X, each).min(axis=1).sum() for each in medoids) / cost


def main(folder: Path) -> None:
    print("| Instances | Method | Best known reached | Mean excess | ms a fit |")
    print("|---|---|---|---|---|")
    for method in "kmedoids", "kentroid balanced", "kentroid thorough":
        for kind, results in call_alone(method, _run, method, folder).items():
            excess, seconds = np.transpose(results)
            figures = (
                f"{(excess < 1e-6).mean():.0%} | {excess.mean():.3%} | {seconds.mean() * 1e3:.1f}"
            )
            print(f"| {kind} | {method} | {figures} |", flush=True)
    for d in 2, 32:
        seconds, peak, ratio = call_alone("kentroid", _large, d)
        print(
            f"200,000 x {d}: {seconds:.1f} s, {peak:.0f} MB; CLARA costs {ratio:.3f} times as much"
        )


if __name__ == "__main__":
    import_module("benchmarks.medoids").main(Path(sys.argv[1]))  # other processes need that name
