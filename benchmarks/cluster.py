"""Twenty iterations from one start on two single-threaded Dask workers, beside dask-ml."""

import argparse
import pickle
import statistics
import time
import warnings

import dask.array as da
import numpy as np
from distributed import Client, LocalCluster, wait

from kentroid import KMeans
from kentroid.backends.cpu.loading import in_memory

from .contenders import Job
from .measure import cost_of

ITERATIONS = 20


def timed(call, runs):
    times = []
    for _ in range(runs):
        began = time.perf_counter()
        result = call()
        times.append(time.perf_counter() - began)
    return statistics.median(times), result


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=2_000_000)
    parser.add_argument("--chunks", type=int, default=8)
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    from dask_ml.cluster import KMeans as Peer

    rng, k, d = np.random.default_rng(0), 64, 32
    X = rng.normal(size=(k, d))[rng.integers(k, size=options.rows)] + rng.normal(
        size=(options.rows, d)
    )
    params = {"init": X[:k].copy(), "max_iter": ITERATIONS, "tol": 0}
    KMeans(k, **params).fit(X[:9999])
    found = {"kentroid, in memory": timed(lambda: KMeans(k, **params).fit(X), 5)}
    place = {"host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(n_workers=2, threads_per_worker=1, **place) as cluster, Client(cluster):
        rows = da.from_array(X, (-(-len(X) // options.chunks), d)).persist()
        wait(rows)
        KMeans(k, **params).fit(rows)
        found["kentroid, Dask"] = timed(lambda: KMeans(k, **params).fit(rows), 5)
        tiny = da.from_array(X[: 200 * options.chunks], (200, d)).persist()
        few, more = (
            timed(lambda n=n: KMeans(k, init=X[:k], max_iter=n).fit(tiny), 9) for n in (1, 9)
        )
        Peer(k, **params | {"max_iter": 1}).fit(rows)
        found["dask-ml"] = timed(lambda: Peer(k, **params).fit(rows), 1)

    print("| Run | Seconds | Iterations | Cost |\n|---|---|---|---|")
    for name, (seconds, model) in found.items():
        cost = cost_of(Job(X, k, X[:k], ITERATIONS, 0), model.cluster_centers_)
        print(f"| {name} | {seconds:.2f} | {model.n_iter_} | {cost:.7g} |")
    overhead = (more[0] - few[0]) / (more[1].n_iter_ - few[1].n_iter_)
    totals = in_memory(X[:999], None, 1).assign(X[:k])
    sent, returned = (len(pickle.dumps(each)) / 1000 for each in (X[:k], totals))
    print(
        f"\nAn iteration: {overhead * 1e3:.0f} ms on next to no rows; {sent:.0f} kB to each task,"
    )
    print(f"and {returned:.0f} kB back from each chunk.")


if __name__ == "__main__":
    main()
