"""Time every public call beside its fastest peer, and print a Markdown table."""

import argparse
import json
import statistics
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

from .timing import Timing, cells_for, time_library


def _print_table(names: list[str], results: dict[str, dict[str, Timing | None]]) -> None:
    print("| Call | Input | Rows | ms | Fastest peer | Lead | Its cost / ours | Growth |")
    print("|---|---|---|---|---|---|---|---|")
    ours, leads = results["kentroid"], []
    for name in names:
        peers = {who: own[name] for who, own in results.items() if own.get(name)}
        seconds, cost = peers.pop("kentroid")
        best = min(peers, key=lambda who: peers[who][0])
        leads.append(peers[best][0] / seconds)
        smaller = ours.get(name[:-1]) if name.endswith("0") else None  # a tenth of the rows
        print(
            f"| {name} | {seconds * 1000:.3g} | {best} | {leads[-1]:.2f} |",
            f"{peers[best][1] / cost:.4f} |" if cost else "|",
            f"{seconds / smaller[0]:.1f} |" if smaller else "|",
        )
    print(
        f"\n{len(leads)} cases: {sum(lead >= 2 for lead in leads)} at 2x or more,",
        f"{sum(lead < 1 for lead in leads)} slower than the peer,",
        f"and {statistics.geometric_mean(leads):.2f}x as a geometric mean.",
    )


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.calls", description=__doc__)
    add = parser.add_argument
    add("pattern", nargs="?", default="", help="a regular expression for 'call | input | rows'")
    add("--seconds", type=float, default=0.2, help="repeat each call for this long")
    add("--record", type=Path, help="a JSON file of timings; peers' that it has are not retaken")
    args = parser.parse_args()
    cells = cells_for(args.pattern)
    results = json.loads(args.record.read_text()) if args.record and args.record.exists() else {}
    for library in dict.fromkeys(who for task, _ in cells.values() for who in task.contenders):
        known = results.setdefault(library, {})
        names = [name for name, (task, _) in cells.items() if library in task.contenders]
        if names := [name for name in names if library == "kentroid" or name not in known]:
            with ProcessPoolExecutor(1, get_context("spawn")) as pool:
                known |= pool.submit(time_library, library, names, args.seconds).result()
        if args.record:
            args.record.write_text(json.dumps(results))
    _print_table(list(cells), results)


if __name__ == "__main__":
    main()
