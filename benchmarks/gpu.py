"""kentroid beside flash-kmeans, flashlib and a plain Torch Lloyd, on one GPU.

Rows are unit Gaussians about k random points that lie `--gap` apart, and are already on the device.
Every kentroid result is first checked against float64, and every cost is recomputed in float64.
"""

import argparse
import math
import statistics
import time
from functools import partial

import torch

from kentroid import KMeans
from kentroid._utils.parameters import as_generator
from kentroid._utils.threads import count_threads
from kentroid.backends.validation import as_matrix
from kentroid.fitting.kmeans import fit_kmeans
from kentroid.fitting.settings import Settings

SHAPES = {"128": (10**6, 128, 1024), "768": (10**6, 768, 4096), "32": (10**7, 32, 256)}
ITERATIONS = 25  # both peers' default
_BLOCK_DISTANCES = 1 << 28


def generate(n, d, k, gap, dtype):
    torch.manual_seed(0)
    groups = torch.randn(k, d, device="cuda") * gap / (2 * d) ** 0.5
    X = torch.randn(n, d, device="cuda").add_(groups[torch.randint(k, (n,), device="cuda")])
    return X.to(dtype)


def torch_lloyd(X, k, max_iters, init_centroids):
    X, centers = X[0], init_centroids[0]
    for _ in range(max_iters):
        halves = (centers * centers).sum(1) / -2
        blocks = X.split(_BLOCK_DISTANCES // k)
        labels = torch.cat([torch.addmm(halves, block, centers.T).argmax(1) for block in blocks])
        sums = torch.zeros_like(centers, dtype=torch.float32).index_add_(0, labels, X.float())
        sizes = torch.bincount(labels, minlength=k)[:, None]
        centers = torch.where(sizes > 0, sums / sizes, centers).to(X.dtype)
    return labels, centers[None]


def peers():
    from flash_kmeans import batch_kmeans_Euclid
    from flashlib.primitives.kmeans import flash_kmeans

    return {"flash-kmeans": batch_kmeans_Euclid, "flashlib": flash_kmeans, "Torch": torch_lloyd}


def judge(X, centers, labels=None):
    """The cost of these centres, and how many of the labels are not the nearest."""
    centers = torch.as_tensor(centers, device="cuda").double()
    cost, wrong, step = 0.0, 0, _BLOCK_DISTANCES // max(centers.shape)
    for start in range(0, len(X), step):
        rows = X[start : start + step].double()
        nearest = torch.addmm((centers**2).sum(1), rows, centers.T, alpha=-2).argmin(1)
        squares = ((rows - centers[nearest]) ** 2).sum(1)
        cost += squares.sum().item()
        if labels is not None:
            given = ((rows - centers[labels[start : start + step].long()]) ** 2).sum(1)
            wrong += (given > squares * (1 + 1e-14)).sum().item()
    return cost, wrong


def timed(call, seconds=0.5):
    """The median of up to 7 calls, and the last result."""
    times = []
    while len(times) < 7 and sum(times) < seconds:
        torch.cuda.synchronize()
        start = time.perf_counter()
        result = call()
        torch.cuda.synchronize()
        times.append(time.perf_counter() - start)
    return statistics.median(times), result


def time_kentroid(X, k, **params):
    call = partial(KMeans(k, random_state=0, **params).fit, X)
    first = call().cluster_centers_
    seconds, model = timed(call)
    cost, wrong = judge(X, model.cluster_centers_, model.labels_)
    assert not wrong, f"{wrong} labels are not the nearest centre"
    assert abs(model.inertia_ / cost - 1) < 1e-9, "inertia_ is not the cost"
    assert (first == model.cluster_centers_).all(), "two fits differ"
    return seconds, cost, model.n_iter_


def time_to_reach(X, k, cost):
    """Until a default fit first has centres of at most this cost on all rows."""
    settings, times = Settings(k), []

    def note(iteration):
        times.append((iteration.cost > cost, time.perf_counter() - start))

    torch.cuda.synchronize()
    start = time.perf_counter()
    matrix = as_matrix(X, gpu=True)
    fit_kmeans(matrix, None, settings, as_generator(0), count_threads(None), progress=note)
    is_above, seconds = min(times)
    return math.inf if is_above else seconds


def time_peer(peer, X, start, iterations):
    def call(count):
        return peer(X[None], len(start), max_iters=count, init_centroids=start[None].clone())

    call(1)
    seconds, found = timed(partial(call, iterations))
    return seconds, judge(X, found[1][0])[0]


def report(case, seconds, cost, others):
    best_seconds, best_cost = min(others.values())
    times = " | ".join(f"{each * 1e3:.1f}" for each, _ in others.values())
    lead, excess = best_seconds / seconds, cost / best_cost - 1
    print(f"| {case} | {seconds * 1e3:.1f} | {times} | {lead:.2f}x | {excess:+.3%} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--columns", nargs="+", choices=SHAPES, default=list(SHAPES))
    parser.add_argument("--dtypes", nargs="+", default=["float32", "float16"])
    parser.add_argument("--gap", type=float, default=8, help="in standard deviations")
    parser.add_argument("--quick", action="store_true", help="do not run to convergence")
    options = parser.parse_args()
    torch.backends.cuda.matmul.allow_tf32 = True  # as the other peers do
    contenders = peers()
    print(f"{torch.cuda.get_device_name()}, gap {options.gap:g}. Milliseconds.\n")
    print("| Rows | Run | kentroid |", " | ".join(contenders), "| Lead | Cost |")
    print("|---" * (len(contenders) + 5) + "|")
    for n, d, k in map(SHAPES.get, options.columns):
        for dtype in options.dtypes:
            X, case = generate(n, d, k, options.gap, getattr(torch, dtype)), f"{d} {dtype}"
            start = X[:k].clone()

            def others(iterations, X=X, start=start):
                return {
                    name: time_peer(peer, X, start, iterations) for name, peer in contenders.items()
                }

            seconds, cost, n_iter = time_kentroid(X, k, init=start, tol=0, max_iter=ITERATIONS)
            report(f"{case} | {n_iter} iterations", seconds, cost, usual := others(n_iter))
            usual = usual if n_iter == ITERATIONS else others(ITERATIONS)
            for effort in "balanced", "fast":
                report(f"{case} | {effort}", *time_kentroid(X, k, effort=effort)[:2], usual)
            goal = min(usual.values())[1]
            seconds = statistics.median(time_to_reach(X, k, goal) for _ in range(3))
            report(f"{case} | balanced, until as good", seconds, goal, usual)
            if not options.quick:  # the peers cannot tell that no label changed, so they are told
                seconds, cost, n_iter = time_kentroid(X, k, init=start, tol=0)
                report(f"{case} | to the end, {n_iter}", seconds, cost, others(n_iter))


if __name__ == "__main__":
    main()
