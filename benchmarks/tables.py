"""`kentroid fit` on a large CSV beside the usual script, as whole processes."""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import polars as pl

SCRIPT = """
import sys
import pandas as pd
from sklearn.cluster import KMeans
from sklearn.preprocessing import StandardScaler

frame = pd.read_csv(sys.argv[1])
X = StandardScaler().fit_transform(frame)
frame["cluster"] = KMeans(8, random_state=0).fit_predict(X)
frame.to_csv(sys.argv[2], index=False)
"""


def write_table(path, n_rows, decimals):
    """Eight overlapping groups in ten columns of unlike units."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(8, 10))[rng.integers(8, size=n_rows)] * 1.5 + rng.normal(size=(n_rows, 10))
    X *= np.geomspace(1, 1000, 10)
    pl.DataFrame(X if decimals is None else X.round(decimals), list("abcdefghij")).write_csv(path)


def run(*args, **options):
    """Seconds, and peak resident megabytes."""
    began = time.perf_counter()
    child = subprocess.Popen(
        [sys.executable, *map(str, args)], **{"stdout": subprocess.DEVNULL} | options
    )
    _, status, usage = os.wait4(child.pid, 0)
    assert status == 0, args
    return time.perf_counter() - began, usage.ru_maxrss / 1000


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--runs", type=int, default=3)
    options = parser.parse_args()
    print("| Numbers | Run | Seconds | Peak MB | Lead |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        source, out = Path(folder, "in.csv"), Path(folder, "out.csv")
        fit = "-m", "kentroid", "fit", source, "-o", out
        for label, decimals in ("2 decimals", 2), ("17 digits", None):
            # In a process of its own: a child's peak memory starts from its parent's.
            with ProcessPoolExecutor(1) as pool:
                pool.submit(write_table, source, options.rows, decimals).result()
            run(*fit)  # compiles, where it has to
            commands = {
                "script": ("-c", SCRIPT, source, out),
                "-k 8": (*fit, "-k", 8),
                "k chosen": fit,
            }
            found = {}
            for name, args in commands.items():
                runs = [run(*args) for _ in range(options.runs)]
                found[name], peak = map(statistics.median, zip(*runs, strict=True))
                lead = found["script"] / found[name]
                print(
                    f"| {label} | {name} | {found[name]:.2f} | {peak:.0f} | {lead:.1f}x |",
                    flush=True,
                )


if __name__ == "__main__":
    main()
