"""The timings as tables. A lead is the fastest peer's time over ours."""

import statistics
from dataclasses import dataclass

from .inputs import KINDS, Input
from .tasks import Task
from .timing import Timing

_SIZES = "tiny", "medium", "large"


@dataclass(frozen=True)
class Comparison:
    name: str
    call: str
    size: str
    seconds: float
    peer: str
    lead: float
    cost_ratio: float | None  # the peer's over ours
    growth: float | None  # our time over that for a tenth of the rows


def compare(
    name: str, task: Task, given: Input, results: dict[str, dict[str, Timing | None]]
) -> Comparison:
    peers = {who: own[name] for who, own in results.items() if own.get(name)}
    seconds, cost = peers.pop("kentroid")
    best = min(peers, key=lambda who: peers[who][0])
    is_largest = given.n_rows == (task.sizes or KINDS[given.kind].sizes)[-1]
    size = "tiny" if given.n_rows <= 300 else "large" if is_largest else "medium"
    tenth = results["kentroid"].get(name.removesuffix("0")) if size == "large" else None
    ratios = peers[best][0] / seconds, cost and peers[best][1] / cost, tenth and seconds / tenth[0]
    return Comparison(name, task.name, size, seconds, best, *ratios)


def print_cases(found: list[Comparison]) -> None:
    print("| Call | Input | Rows | ms | Fastest peer | Lead | Its cost / ours | Growth |")
    print("|---|---|---|---|---|---|---|---|")
    for each in found:
        print(
            f"| {each.name} | {each.seconds * 1000:.3g} | {each.peer} | {each.lead:.2f} |",
            f"{each.cost_ratio:.4f} |" if each.cost_ratio else "|",
            f"{each.growth:.1f} |" if each.growth else "|",
        )


def _range(values: list[float]) -> str:
    ends = [f"{value:.0f}" if value >= 10 else f"{value:.2g}" for value in sorted(values)]
    return " to ".join(dict.fromkeys(ends[:1] + ends[-1:]))


def print_summary(found: list[Comparison]) -> None:
    print("\n| Call | Tiny | Medium | Large | Growth |\n|---|---|---|---|---|")
    for call in dict.fromkeys(each.call for each in found):
        own = [each for each in found if each.call == call]
        leads = (_range([each.lead for each in own if each.size == size]) for size in _SIZES)
        growth = _range([each.growth for each in own if each.growth])
        print(f"| {call} |", *(f"{each} |" for each in (*leads, growth)))
    print("\n| Size | Cases | At 2x or more | Slower | Geometric mean |\n|---|---|---|---|---|")
    for size in _SIZES:
        if leads := [each.lead for each in found if each.size == size]:
            print(
                f"| {size} | {len(leads)} | {sum(lead >= 2 for lead in leads)} |",
                f"{sum(lead < 1 for lead in leads)} | {statistics.geometric_mean(leads):.2f} |",
            )
