"""Long runs, Ctrl-C and simultaneous first runs. It needs Linux, and fails if a check does."""

import argparse
import gc
import os
import signal
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from scipy import sparse

import kentroid

from .cases import mixture
from .measure import megabytes
from .tables import write_table

_MOST_GROWTH_MB, _MOST_SECONDS = 20, 1.5
_FIRST_RUN = """
import sys, numpy as np, kentroid
X = np.random.default_rng(0).integers(99, size=(3000, 5)).astype(sys.argv[1])
model = kentroid.KMeans(7, random_state=0).fit(X)
print(model.inertia_, model.transform(X).sum(), (model.predict(X) == model.labels_).all())
"""


def _one_round(seed: int, folder: Path) -> None:
    rng = np.random.default_rng(seed)
    n, d, k = int(10 ** rng.uniform(2, 4.5)), int(2 ** rng.uniform(0, 7)), int(rng.integers(2, 40))
    X = mixture(n, d, k, rng.choice(["float16", "float32", "float64"]), seed)
    models = [
        kentroid.KMeans(k, trim=rng.choice([0, 0.02]), metric="cosine" if d > 40 else "euclidean"),
        kentroid.MiniBatchKMeans(k),
        kentroid.BisectingKMeans(k),
    ]
    with ThreadPoolExecutor(2) as pool:
        for model in pool.map(lambda each: each.fit(X), models):
            assert (model.predict(X) == model.labels_).all()
            assert np.isfinite(model.transform(X)).all()
    kentroid.KMeans(5).fit(sparse.random_array((500, 2000), density=0.004, rng=rng))
    np.save(folder / "rows.npy", X)
    kentroid.KMeans(k, memory="200kB").fit(folder / "rows.npy").save(folder / "model")
    kentroid.load(folder / "model").predict(X[:1])
    kentroid.cluster_table(folder / "small.csv", k_max=8, seed=seed).write(folder / "out.csv")


def soak(minutes: float, folder: Path) -> None:
    """The same 40 rounds again and again, so that every cycle needs the same memory."""
    write_table(folder / "small.csv", 500, 2)
    print("| Minute | Rounds | Resident MB | Threads | Open files |\n|---|---|---|---|---|")
    began, seen = time.monotonic(), []
    while len(seen) < 4 or time.monotonic() - began < 60 * minutes:
        for seed in range(40):
            _one_round(seed, folder)
        gc.collect()
        counts = (len(os.listdir(f"/proc/self/{each}")) for each in ("task", "fd"))
        seen.append((round(megabytes("VmRSS")), *counts))
        minute = (time.monotonic() - began) / 60
        print(f"| {minute:.1f} | {40 * len(seen)} |", *(f"{each} |" for each in seen[-1]))
    early, late = (np.median(each, axis=0) for each in np.array_split(seen[1:], 2))
    assert (late - early <= [_MOST_GROWTH_MB, 0, 0]).all(), f"grew from {early} to {late}"


def interrupt(folder: Path) -> None:
    """Each command, at ten moments of its run."""
    write_table(large := folder / "large.csv", 300_000, 2)
    write_table(small := folder / "small.csv", 3000, 2)
    (outputs := folder / "outputs").mkdir()
    commands = {
        "fit": [large, "-o", "out.csv", "--report", "out.html", "--model", folder / "model"],
        "predict": [folder / "model", large, "-o", "out.parquet"],
        "choose-k": [large, "--method", "all", "--plot", "out.png"],
        "steps": [small, "-k", 3, "-o", "out.gif"],
        "places": [small, "--columns", "a,b", "--radius", 60, "-o", "out.xlsx"],
    }
    print("\n| Command | Seconds | Slowest stop |\n|---|---|---|")
    for name, args in commands.items():
        command = [sys.executable, "-m", "kentroid", name, *map(str, args)]
        for _ in range(2):  # the first may compile
            began = time.monotonic()
            subprocess.run(command, cwd=outputs, check=True, capture_output=True)
        whole, stops, names = time.monotonic() - began, [], sorted(os.listdir(outputs))
        for share in np.linspace(0.04, 0.85, 10):
            pipes = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE}
            child = subprocess.Popen(command, cwd=outputs, text=True, **pipes)
            time.sleep(share * whole)
            child.send_signal(signal.SIGINT)
            began, errors = time.monotonic(), child.communicate()[1]
            stops.append(time.monotonic() - began)
            assert child.returncode in (0, 130, -signal.SIGINT), (name, share, errors)
            assert not errors.strip(), (name, share, errors)
            assert sorted(os.listdir(outputs)) == names, (name, share, "left a file")
        print(f"| {name} | {whole:.1f} | {max(stops):.2f} |")
        assert max(stops) < _MOST_SECONDS


def first_runs(folder: Path) -> None:
    """They share an empty cache. Runs on what they leave must agree with them."""
    dtypes, env = ["f4", "f8", "u1", "i8"] * 2, os.environ | {"NUMBA_CACHE_DIR": str(folder)}

    def run(dtype: str) -> str:
        return subprocess.check_output(
            [sys.executable, "-c", _FIRST_RUN, dtype], env=env, text=True
        )

    with ThreadPoolExecutor(len(dtypes)) as pool:
        cold, warm = (list(pool.map(run, dtypes)) for _ in range(2))
    assert cold == warm and all(each.endswith("True\n") for each in cold), (cold, warm)
    print(f"\n{len(dtypes)} simultaneous first runs agree with the runs after them.")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.stress", description=__doc__)
    parser.add_argument("--minutes", type=float, default=10)
    parser.add_argument("--only", choices=["soak", "interrupt", "first-runs"])
    args = parser.parse_args()
    checks = {
        "soak": lambda folder: soak(args.minutes, folder),
        "interrupt": interrupt,
        "first-runs": first_runs,
    }
    for name in [args.only] if args.only else checks:
        with tempfile.TemporaryDirectory() as folder:
            checks[name](Path(folder))


if __name__ == "__main__":
    main()
