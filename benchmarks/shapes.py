"""On which data the report says that the shapes do not suit k-means."""

import argparse
from pathlib import Path

import numpy as np
from sklearn.datasets import make_blobs, make_circles, make_moons

from kentroid import cluster_table
from kentroid.report.groups import misfit


def fires(X):
    return bool(misfit(cluster_table(X, 2)))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, help="of .npz files with an array X")
    folder, rng = parser.parse_args().folder, np.random.default_rng(1)
    kinds = {
        "Two moons": lambda n, seed: make_moons(n, noise=0.07, random_state=seed)[0],
        "Nested rings": lambda n, seed: make_circles(n, noise=0.05, factor=0.5, random_state=seed)[
            0
        ],
        "Blobs": lambda n, seed: make_blobs(
            n, 2 + seed % 2, centers=2 + seed % 9, random_state=seed
        )[0],
        "Uniform noise": lambda n, seed: rng.random((n, 2 + seed % 2)),
    }
    print("| Data | 100 rows | 300 | 3,000 |\n|---|---|---|---|")
    for name, make in kinds.items():
        counts = [sum(fires(make(n, seed)) for seed in range(100, 120)) for n in (100, 300, 3000)]
        print(f"| {name} |", " | ".join(f"{count} of 20" for count in counts), "|")
    if folder:
        paths = sorted(folder.glob("*.npz"))
        print(
            f"\nOf {len(paths)} files:", *(each.stem for each in paths if fires(np.load(each)["X"]))
        )


if __name__ == "__main__":
    main()
