"""Times one library's calls. It runs in a process of its own."""

import re
import statistics
import sys
import time
import warnings
from importlib import import_module
from itertools import groupby

import numpy as np

from ..contenders import Job
from ..isolation import compilations
from ..measure import cost_of
from .inputs import Input
from .tasks import TASKS, Contender, Task

_MAX_RUNS, _LONG = 200, 2.0  # a first call of so many seconds has nothing left to warm up
_COSTED_RUNS = 5

Timing = tuple[float, float | None]  # median seconds, and the mean cost of any centres


def cells_for(pattern: str) -> dict[str, tuple[Task, Input]]:
    cells = {f"{t.name} | {i.kind} | {i.n_rows}": (t, i) for t in TASKS for i in t.inputs()}
    return {name: cell for name, cell in cells.items() if re.search(pattern, name)}


def _cost(given: Input, centers: np.ndarray) -> float:
    X = np.asarray(given.X) if hasattr(given.X, "columns") else given.X
    return cost_of(Job(X, given.k, centers, 0, 0), centers, given.weights)


def _time(contender: Contender, given: Input, gives_centers: bool, seconds: float) -> Timing:
    times, found, call = [], [], contender(given)
    while len(times) < _MAX_RUNS and (sum(times[1:]) < seconds and sum(times[:1]) < _LONG):
        if gives_centers:
            vars(given)["seed"] = len(times)
            call = contender(given)
        began = time.perf_counter()
        result = call()
        times.append(time.perf_counter() - began)
        found += [np.array(result)] if gives_centers and len(found) < _COSTED_RUNS else []
    cost = statistics.mean(_cost(given, centers) for centers in found) if found else None
    return statistics.median(times[1:] or times), cost


def time_library(library: str, names: list[str], seconds: float) -> dict[str, Timing | None]:
    """None where a peer refuses the input."""
    if library == "kentroid":
        import_module("kentroid.backends.cpu.kernels.compiler")
    warnings.simplefilter("ignore")
    cells, found = cells_for(""), {}
    by_input = sorted(names, key=lambda name: name.split("|")[1:])
    for given, own in groupby(by_input, lambda name: cells[name][1]):
        given = Input(given.kind, given.n_rows)  # its rows are freed with it
        for name in own:
            task, compiled = cells[name][0], compilations()
            args = task.contenders[library], given, task.gives_centers, seconds
            try:
                _ = given.X, given.weights
                found[name] = _time(*args)
                found[name] = _time(*args) if compiled else found[name]
            except Exception as error:
                if library == "kentroid" or isinstance(error, ImportError):
                    raise
                print(f"{library} failed on {name}: {error!r:.90}", file=sys.stderr)
                found[name] = None
    return found
