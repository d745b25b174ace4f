"""What `cluster_table` makes of real tables with no options, against its targets.

FOLDER has `real/` and `tables/` with any tables, `mixed/` with CSV files whose `label` column is a
class, and `labelled/` with `.npz` files of `X` and `y`.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from itertools import combinations
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.metrics import adjusted_rand_score as agreement

from kentroid import cluster_table


def usable(paths):
    print("| Table | k | Smallest | Between seeds | Stability | Usable |\n" + "|---" * 6 + "|")
    n_usable = 0
    for path in paths:
        results = [cluster_table(path, seed=seed) for seed in range(3)]
        first = results[0]
        between = min(agreement(a.labels, b.labels) for a, b in combinations(results, 2))
        smallest, are_distinct = (
            first.sizes.min() / first.sizes.sum(),
            len(set(first.names)) == first.k,
        )
        is_usable = 2 <= first.k <= 10 and smallest >= 0.02 and are_distinct and between >= 0.85
        n_usable += is_usable
        figures = f"{smallest:.1%} | {between:.2f} | {first.stability.mean():.2f}"
        print(
            f"| {path.name} | {first.k} | {figures} | {'yes' if is_usable else 'no'} |", flush=True
        )
    print(f"\nUsable: {n_usable} of {len(paths)}. The target is nine in ten.\n")


def against_classes(paths):
    scores = {}
    for path in paths:
        classes = pl.read_csv(path, infer_schema=False)["label"]
        labels = cluster_table(path, classes.n_unique(), ignore="label").labels
        scores[path.stem] = round(agreement(classes.to_numpy(), labels), 2)
    print(
        f"Mean ARI with the classes: {np.mean(list(scores.values())):.3f}. The target is 0.35. "
        f"{scores}\n"
    )


def with_gaps(paths):
    """A quarter of the clustered cells are emptied, in tables of numbers at their own k."""
    scores, rng = {}, np.random.default_rng(0)
    for path in paths:
        whole = cluster_table(path)
        frame = whole.frame.select(name for name in whole.columns if name in whole.frame.columns)
        frame = frame.select(pl.selectors.numeric()).drop_nulls()
        if frame.width >= 4:
            complete = cluster_table(frame)
            gaps = (each.set(pl.Series(rng.random(frame.height) < 0.25), None) for each in frame)
            labels = cluster_table(pl.DataFrame(list(gaps)), complete.k).labels
            scores[path.stem] = round(
                agreement(complete.labels[labels >= 0], labels[labels >= 0]), 2
            )
    print(
        f"ARI with a quarter missing: {np.mean(list(scores.values())):.3f}. The target is 0.87. "
        f"{scores}\n"
    )


def true_k(paths):
    misses = {}
    for path in paths:
        X, y = (np.load(path)[name] for name in "Xy")
        if (k := cluster_table(X).k) != len(np.unique(y)):
            misses[path.stem] = f"{k} for {len(np.unique(y))}"
    print(f"The true k: {len(paths) - len(misses)} of {len(paths)}. {misses}\n")


def timed():
    rng = np.random.default_rng(0)
    for n in 10_000, 100_000:
        factors = rng.normal(size=(n, 4)) + 2 * rng.integers(2, size=(n, 4))
        values = factors @ rng.normal(size=(4, 30)) + rng.normal(size=(n, 30))
        frame = pl.DataFrame(
            {f"amount {chr(65 + at)}{at}": values[:, at].round(2) for at in range(24)}
        )
        frame = frame.with_columns(
            pl.Series(
                f"kind {at}",
                np.array(["north", "east", "west"])[np.digitize(values[:, at], [-1, 1])],
            )
            for at in range(24, 30)
        )
        with tempfile.TemporaryDirectory() as folder:
            frame.write_csv(source := Path(folder, "in.csv"))
            command = [sys.executable, "-m", "kentroid", "fit", source, "-o", f"{folder}/out.xlsx"]
            calls = {
                "command": lambda command=command: subprocess.run(
                    command, check=True, capture_output=True
                ),
                "call": lambda source=source: cluster_table(source).write(
                    source.with_suffix(".xlsx")
                ),
            }
            for name, call in calls.items():
                seconds = []
                for _ in range(2 if n == 10_000 else 1):
                    start = time.perf_counter()
                    call()
                    seconds.append(time.perf_counter() - start)
                print(f"{n:,} x 30 to a workbook, as a {name}: {seconds[-1]:.1f} s")
    print("The target is 3 s for the smaller, and under ten times that for the larger.")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only", nargs="+")
    options = parser.parse_args()
    real, tables, mixed, labelled = (
        sorted((options.folder / name).iterdir())
        for name in ("real", "tables", "mixed", "labelled")
    )
    parts = {
        "usable": lambda: usable(real + tables + mixed),
        "classes": lambda: against_classes(mixed),
        "gaps": lambda: with_gaps(real + tables),
        "k": lambda: true_k(labelled),
        "time": timed,
    }
    for name in options.only or parts:
        parts[name]()


if __name__ == "__main__":
    main()
