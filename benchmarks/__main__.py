"""Run kentroid beside its peers, and print a Markdown table."""

import argparse
import os
import statistics
import tempfile
from pathlib import Path

import joblib
import numpy as np

import kentroid

from . import cases
from .chart import Results, draw_cost_against_time
from .contenders import Job
from .isolation import call_alone, confine_to
from .measure import Measurement, measure
from .suites import SUITES, Suite


def _arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    add = parser.add_argument
    add("folder", nargs="?", type=Path, help=".npz files holding X, and perhaps k (else 64)")
    add("--cases", nargs="+", default=[], metavar="NAME[:K[:DTYPE]]", help="files in the folder")
    add("--suite", nargs="+", choices=SUITES, default=["lloyd"])
    add("--only", nargs="+", metavar="CONTENDER")
    add("--threads", type=int, default=os.cpu_count())
    add("--seconds", type=float, default=2, help="repeat each fit for this long")
    add("--plot", type=Path, metavar="IMAGE", help="draw cost against time")
    return parser.parse_args()


def _run_case(suite: Suite, case: cases.Case, args: argparse.Namespace) -> dict[str, Measurement]:
    X = case.load()
    start = X[np.random.default_rng(0).choice(X.shape[0], case.k, replace=False)]
    iterations = suite.iterations
    if iterations is None:
        iterations = kentroid.KMeans(case.k, init=start, tol=0, max_iter=10**4).fit(X).n_iter_
    job, results = Job(X[:0], case.k, start, iterations, 0, suite.metric), {}
    with tempfile.TemporaryDirectory() as folder:
        joblib.dump(X, path := Path(folder, "rows"))
        for name, contender in suite.contenders.items():
            if args.only and name not in args.only:
                continue
            row = f"| {case.name}, k={case.k} | {name} |"
            result = call_alone(name, measure, contender, path, job, args.seconds)
            if isinstance(result, str):
                if name.startswith("kentroid"):
                    raise SystemExit(result)
                print(row, f"refuses this shape: {result[-70:]} | | | |", flush=True)
                continue
            results[name] = result
            first = next(iter(results.values()))
            print(
                row,
                f"{result.seconds:.4g} | {result.seconds / first.seconds:.2f} |",
                f"{result.cost / first.cost:.5f} | {result.megabytes:.0f} |",
                flush=True,
            )
    return results


def _peer_seconds(suite: Suite, results: dict[str, Measurement], cost: float) -> list[float]:
    return [
        each.seconds
        for name, each in results.items()
        if not name.startswith("kentroid") and each.cost <= cost * (1 + suite.tolerance)
    ]


def _run_suite(suite: Suite, chosen: list[cases.Case], args: argparse.Namespace) -> Results:
    print(f"\n## {suite.title}, {args.threads} threads\n")
    print("| Case | Contender | Seconds | Time / ours | Cost / ours | Peak MB |")
    print("|---|---|---|---|---|---|")
    leads, ours = [], next(iter(suite.contenders))
    by_case = {}
    for case in suite.own_cases(args.folder) if suite.own_cases else chosen:
        results = by_case[f"{case.name}, k={case.k}"] = _run_case(suite, case, args)
        if ours in results and (peers := _peer_seconds(suite, results, results[ours].cost)):
            leads.append(min(peers) / results[ours].seconds)
    if leads:
        print(
            f"\nAgainst the fastest peer of each case: at least {min(leads):.2f}x,",
            f"and {statistics.geometric_mean(leads):.2f}x as a geometric mean.",
        )
    return by_case


def main() -> None:
    args = _arguments()
    confine_to(args.threads)
    chosen = list(cases.from_folder(args.folder, args.cases) if args.folder else cases.generated())
    results: Results = {}
    for name in args.suite:
        for case, measured in _run_suite(SUITES[name], chosen, args).items():
            results.setdefault(case, {}).update(measured)
    if args.plot:
        draw_cost_against_time(results, args.plot)


if __name__ == "__main__":
    main()
