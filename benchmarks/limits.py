"""Size limits: time against k-means-constrained, cost against the best known, and a million rows.

    python -m benchmarks.limits [FOLDER] [--parts peer known million]

FOLDER holds NAME.npz files with `X`, and best_known.csv with the columns name, k and cost.
"""

import argparse
import csv
import statistics
import time
from importlib import import_module
from pathlib import Path

import numpy as np

from .cases import mixture
from .isolation import call_alone

# Rows, columns, k, and how far a size may be from the average.
_SHAPES = (3000, 8, 10, 0), (5000, 2, 30, 0.2), (10_000, 16, 20, 0), (20_000, 32, 50, 0.3)
_LARGEST = 50_000, 16, 100, 0


def _fit(library: str, n: int, d: int, k: int, room: float) -> tuple[float, float]:
    X, low, high = (
        mixture(n, d, 3 * k // 2, "float64"),
        int(n / k * (1 - room)),
        int(n / k * (1 + room)),
    )
    if library == "kentroid":
        model = import_module("kentroid").KMeans(k, min_size=low, max_size=high, random_state=0)
        model.fit(X)  # which loads and compiles
    else:
        kind = import_module("k_means_constrained").KMeansConstrained
        model = kind(k, size_min=low, size_max=high, n_init=1, random_state=0)
    began = time.perf_counter()
    labels = model.fit(X).labels_
    seconds, sizes = time.perf_counter() - began, np.bincount(labels)
    assert low <= sizes.min() and sizes.max() <= high
    return seconds, sum(X[labels == at].var(axis=0).sum() * sizes[at] for at in range(k))


def peer(args: argparse.Namespace) -> None:
    print("| Rows | k | Sizes | Seconds | Lead | Its cost over ours |\n|---|---|---|---|---|---|")
    leads = []
    for shape in _SHAPES + (_LARGEST,) * args.largest:
        ours, theirs = (
            call_alone(each, _fit, each, *shape) for each in ("kentroid", "k-means-constrained")
        )
        (n, d, k, room), lead = shape, theirs[0] / ours[0]
        print(
            f"| {n:,} x {d} | {k} | {f'within {room:.0%}' if room else 'equal'} | {ours[0]:.3g} |",
            f"{lead:.0f} | {theirs[1] / ours[1]:.4f} |",
            flush=True,
        )
        leads.append(lead)
    print(
        f"\nAt least {min(leads):.0f}x,",
        f"and {statistics.geometric_mean(leads):.0f}x as a geometric mean.",
    )


def known(args: argparse.Namespace) -> None:
    from kentroid import KMeans

    print("| Instance | Above the best known | Seconds |\n|---|---|---|")
    excesses = []
    with (args.folder / "best_known.csv").open() as file:
        for row in csv.DictReader(file):
            X, k = np.load(args.folder / f"{row['name']}.npz")["X"].astype(float), int(row["k"])
            limits, began = (
                {"min_size": len(X) // k, "max_size": -(-len(X) // k)},
                time.perf_counter(),
            )
            costs = [KMeans(k, random_state=seed, **limits).fit(X).inertia_ for seed in range(3)]
            excesses.append(statistics.mean(costs) / float(row["cost"]) - 1)
            print(
                f"| {row['name']} | {excesses[-1]:.3%} | {(time.perf_counter() - began) / 3:.2f} |"
            )
    print(f"\nOn average {statistics.mean(max(each, 0) for each in excesses):.3%} above.")


def million(_: argparse.Namespace) -> None:
    from kentroid import KMeans

    X = mixture(1_000_000, 16, 150)
    for name, limits in (
        ("No limits", {}),
        ("Loose", {"max_size": 0.5}),
        ("Equal", {"max_size": 10_000}),
    ):
        KMeans(100, max_size=0.01 if limits else None).fit(X[:100_000])  # which compiles
        began = time.perf_counter()
        model = KMeans(100, random_state=0, **limits).fit(X)
        print(
            f"{name}: {time.perf_counter() - began:.1f} s,",
            f"{model.n_iter_} iterations, cost {model.inertia_:.6g}",
        )


def main() -> None:
    parts = {each.__name__: each for each in (peer, known, million)}
    parser = argparse.ArgumentParser(prog="python -m benchmarks.limits", description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path)
    parser.add_argument("--parts", nargs="+", choices=parts, default=list(parts))
    parser.add_argument(
        "--largest", action="store_true", help="50,000 rows, for which the peer takes long"
    )
    args = parser.parse_args()
    for name in args.parts:
        if name != "known" or args.folder:
            parts[name](args)


if __name__ == "__main__":
    import_module("benchmarks.limits").main()  # other processes find its functions by that name
