"""Time every public call beside its fastest peer, and print Markdown tables."""

import argparse
import json
from pathlib import Path

from ..isolation import call_alone
from .summary import compare, print_cases, print_summary
from .timing import cells_for, time_library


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
            known |= call_alone(library, time_library, library, names, args.seconds)
        if args.record:
            args.record.write_text(json.dumps(results))
    found = [compare(name, *cell, results) for name, cell in cells.items()]
    print_cases(found)
    print_summary(found)


if __name__ == "__main__":
    main()
