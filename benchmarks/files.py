"""Default fits of files of 3 GB, under a cap of 1.5 GB on the process's own memory (Linux).

Each run is a process of its own, after the file is in the page cache.
"""

import argparse
import resource
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import polars as pl

from .tables import run

CAP = 1_500_000_000
FIT = """
import sys, time
import numpy as np
from kentroid import KMeans
from kentroid.stores.file import FileStore

passes, plain = [], FileStore.map
FileStore.map = lambda *args: passes.append(args[-1]) or plain(*args)
path, k, where = sys.argv[1:]
KMeans(int(k), memory="1MB").fit(np.random.rand(20_000, 32).astype("f4"))  # loads the kernels
passes.clear()
X = np.load(path) if where == "memory" else path
began = time.perf_counter()
model = KMeans(int(k), random_state=0).fit(X)
print(time.perf_counter() - began, model.inertia_, sum(map(bool, passes)))
"""


def write_files(folder, n_bytes, d, k, formats):
    """Overlapping unit Gaussians about k points that lie 8 apart."""
    rng, n, step = np.random.default_rng(0), n_bytes // (4 * d), 2**24 // d
    groups = (rng.normal(size=(k, d)) * 8 / np.sqrt(2 * d)).astype("f4")
    X = np.lib.format.open_memmap(folder / "rows.npy", "w+", np.float32, (n, d))
    for block in np.split(X, range(step, n, step)):
        block[:] = rng.standard_normal(block.shape, "f4") + groups[rng.integers(k, size=len(block))]
    X.flush()
    frames = (pl.DataFrame(np.array(X[at : at + step])) for at in range(0, n, step))
    if "parquet" in formats:
        pl.concat(frames, rechunk=False).write_parquet(folder / "rows.parquet")
    with open(folder / "rows.csv", "wb") as file:
        for at in range(0, n, step) if "csv" in formats else ():
            if file.tell() < n_bytes:
                pl.DataFrame(np.array(X[at : at + step])).write_csv(file, include_header=not at)


def capped():
    resource.setrlimit(resource.RLIMIT_DATA, (CAP, CAP))


def fit(path, k, where):
    with tempfile.TemporaryFile() as out:
        limit = None if where == "memory" else capped
        peak = run("-c", FIT, path, k, where, stdout=out, preexec_fn=limit)[1]
        out.seek(0)
        return *map(float, out.read().split()), peak


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gigabytes", type=float, default=3)
    parser.add_argument("--columns", type=int, default=32)
    parser.add_argument("-k", type=int, default=64)
    parser.add_argument("--formats", nargs="+", default=["npy", "parquet", "csv"])
    options = parser.parse_args()
    print("| Run | Seconds | Cost | Passes | Peak resident MB |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as name:
        folder, k = Path(name), options.k
        with ProcessPoolExecutor(1) as pool:
            shape = int(options.gigabytes * 1e9), options.columns, k
            pool.submit(write_files, folder, *shape, options.formats).result()
        seconds, least, _, peak = fit(folder / "rows.npy", k, "memory")
        print(f"| In memory, no cap | {seconds:.1f} | | | {peak:.0f} |", flush=True)
        for kind in sorted({"npy", "parquet"} & {*options.formats}):
            seconds, cost, passes, peak = fit(folder / f"rows.{kind}", k, "file")
            facts = f"{seconds:.1f} | {cost / least - 1:+.3%} | {passes:.0f} | {peak:.0f}"
            print(f"| `KMeans`, {kind} | {facts} |", flush=True)
        for kind in sorted({"parquet", "csv"} & {*options.formats}):
            outputs = "-o", folder / f"out.{kind}", "--report", folder / "report.html"
            command = "-m", "kentroid", "fit", folder / f"rows.{kind}", "-k", k, *outputs
            seconds, peak = run(*command, preexec_fn=capped)
            print(
                f"| `kentroid fit -o --report`, {kind} | {seconds:.1f} | | | {peak:.0f} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
