"""Times one contender on one case, in the process that calls it."""

import statistics
import time
import warnings
from dataclasses import dataclass, replace
from pathlib import Path

import joblib
import numpy as np
from scipy.sparse import issparse
from sklearn.metrics import euclidean_distances
from sklearn.preprocessing import normalize

from .contenders import Contender, Job
from .isolation import compilations

_MAX_RUNS = 15


@dataclass(frozen=True)
class Measurement:
    seconds: float  # the median run
    cost: float  # the mean over the runs' seeds
    megabytes: float  # peak resident memory beyond what was held before the first run


def cost_of(job: Job, centers: np.ndarray, weights: np.ndarray | None = None) -> float:
    """In float64, by none of the contenders."""
    X, centers, cost = job.X, centers.astype(np.float64), 0.0
    if job.metric == "cosine":
        X, centers = normalize(X), normalize(centers)
    if issparse(X):
        return float(euclidean_distances(X, centers, squared=True).min(axis=1).sum())
    origin = centers.mean(axis=0)
    centers -= origin
    half_norms, step = (centers**2).sum(axis=1) / 2, 2**21 // max(centers.shape)
    for start in range(0, X.shape[0], step):
        block = np.asarray(X[start : start + step] - origin)
        nearest = (block @ centers.T - half_norms).argmax(axis=1)
        squares = ((block - centers[nearest]) ** 2).sum(axis=1)
        cost += float(squares.sum() if weights is None else squares @ weights[start : start + step])
    return cost


def megabytes(field: str) -> float:
    status = Path("/proc/self/status")
    if not status.exists():
        return float("nan")
    return int(status.read_text().split(f"{field}:")[1].split()[0]) * 1024 / 1e6


def measure(contender: Contender, path: Path, job: Job, seconds: float) -> Measurement | str:
    """Repeat the call on the rows saved at `path` for `seconds`. Or say why it refuses them."""
    warnings.simplefilter("ignore")
    job = replace(job, X=joblib.load(path))
    # Loads, compiles and starts threads, as a second call would find them. A run that still had
    # to compile something is left out below.
    try:
        contender(replace(job, X=job.X[: max(4 * job.k, 5000)], iterations=2))()
    except (ValueError, RuntimeError) as refusal:  # a missing library is an ImportError
        return str(refusal).strip().splitlines()[-1]
    compiled = compilations()
    times: list[float] = []
    found = []
    while len(times) < _MAX_RUNS and sum(times) < seconds:
        call = contender(replace(job, seed=len(times)))
        if not times:
            if Path("/proc/self/clear_refs").exists():
                Path("/proc/self/clear_refs").write_text("5")  # resets the peak
            before = megabytes("VmRSS")
        began = time.perf_counter()
        found.append(np.array(call()))
        times.append(time.perf_counter() - began)
        if compiled:
            return measure(contender, path, job, seconds)
        if len(times) == 1:
            peak = megabytes("VmHWM") - before
    assert all(len(centers) == job.k for centers in found), "the wrong number of centres"
    costs = {centers.tobytes(): centers for centers in found}
    cost_by_result = {key: cost_of(job, centers) for key, centers in costs.items()}
    cost = statistics.mean(cost_by_result[centers.tobytes()] for centers in found)
    return Measurement(statistics.median(times), cost, peak)
