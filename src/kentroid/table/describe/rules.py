"""A short rule for a group: up to three conditions on columns, in the file's own units."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from kentroid._utils import wording

_MOST_CONDITIONS = 3  # a longer rule is not remembered
_LEAST_GAIN = 0.015  # of the F1 score, for one more condition
_LEVELS = 48  # thresholds tried in a column: one for every 2% of the rows


@dataclass(frozen=True)
class Variable:
    name: str
    values: np.ndarray  # NaN meets no condition
    category: str | None = None
    code: int = 0  # that stands for the category among the values
    spell: Callable[[float], str] = "{:.15g}".format  # a limit

    def at(self, rows: np.ndarray | slice) -> np.ndarray:
        """For a category, 1 where a row has it, and 0 elsewhere."""
        return self.values[rows] if self.category is None else self.values[rows] == self.code


@dataclass(frozen=True)
class Rule:
    text: str
    accuracy: float  # the share of all rows that it puts rightly in or out
    recall: float
    precision: float


@dataclass(frozen=True)
class _Condition:
    variable: int
    is_above: bool
    limit: float

    def holds(self, values: np.ndarray) -> np.ndarray:
        return values > self.limit if self.is_above else values <= self.limit


class RuleFinder:
    """Searches on a sample of the rows, and judges the rule, as it is printed, on all."""

    def __init__(self, variables: list[Variable], labels: np.ndarray, sample: np.ndarray) -> None:
        self._variables, self._labels, self._sampled = variables, labels, labels[sample]
        self._values = [each.at(sample).astype(float) for each in variables]
        self._limits = [_round_limits(values[~np.isnan(values)]) for values in self._values]
        self._bins = [  # a missing value gets a bin past the last
            np.where(np.isnan(values), len(limits) + 1, np.searchsorted(limits, values))
            for limits, values in zip(self._limits, self._values, strict=True)
        ]

    def rule_for(self, label: int) -> Rule | None:
        conditions: list[_Condition] = []
        is_member, score = self._sampled == label, 0.0
        while len(conditions) < _MOST_CONDITIONS:
            found, best = self._best(conditions, is_member)
            if best is None or found < score + _LEAST_GAIN:
                break
            conditions.append(best)
            for at in range(len(conditions)):  # earlier ones were chosen without the later
                score, better = self._best(conditions[:at] + conditions[at + 1 :], is_member)
                conditions[at] = better or conditions[at]
        if not conditions:
            return None
        matches = np.all(
            [each.holds(self._variables[each.variable].at(slice(None))) for each in conditions],
            axis=0,
        )
        is_member = self._labels == label
        hits = np.count_nonzero(matches & is_member)
        shares = (
            np.mean(matches == is_member),
            hits / is_member.sum(),
            hits / max(int(matches.sum()), 1),
        )
        return Rule(" and ".join(self._phrases(conditions)), *map(float, shares))

    def _best(
        self, given: list[_Condition], is_member: np.ndarray
    ) -> tuple[float, _Condition | None]:
        is_in = np.ones(len(is_member), bool)
        for each in given:
            is_in &= each.holds(self._values[each.variable])
        top, best, n_members = 0.0, None, is_member.sum()
        for at, (limits, bins) in enumerate(zip(self._limits, self._bins, strict=True)):
            rows, hits = (
                np.bincount(bins[chosen], minlength=len(limits) + 2)[:-1].cumsum()
                for chosen in (is_in, is_in & is_member)
            )
            for is_above, n, found in (False, rows, hits), (True, rows[-1] - rows, hits[-1] - hits):
                scores = (2 * found / np.maximum(n + n_members, 1))[:-1]
                if len(limits) and scores.max() > top:
                    equals = np.flatnonzero(scores == scores.max())
                    top, best = (
                        scores.max(),
                        _Condition(at, is_above, limits[equals[len(equals) // 2]]),
                    )
        return top, best

    def _phrases(self, conditions: list[_Condition]) -> Iterator[str]:
        for at in dict.fromkeys(each.variable for each in conditions):
            own = [each for each in conditions if each.variable == at]
            low = max((each.limit for each in own if each.is_above), default=None)
            high = min((each.limit for each in own if not each.is_above), default=None)
            name, category = (
                wording.short(self._variables[at].name, 40),
                self._variables[at].category,
            )
            spell = self._variables[at].spell
            if category is not None:
                yield f"{name} is {'not ' * (low is None)}{wording.short(category, 40)}"
            elif low is not None and high is not None:
                yield f"{spell(low)} < {name} ≤ {spell(high)}"
            elif low is not None:
                yield f"{name} > {spell(low)}"
            elif high is not None:
                yield f"{name} ≤ {spell(high)}"


def _round_limits(values: np.ndarray) -> np.ndarray:
    """For each of some even ranks, the number of fewest digits that parts the values there."""
    if not len(values):
        return values
    ranked = np.sort(values)
    ranks = np.unique(
        np.linspace(0, len(ranked) - 1, _LEVELS if len(ranked) > 300 else 300).astype(int)
    )
    slack, limits = len(ranked) // 400, set[float]()
    for rank in ranks.tolist():
        low, beyond = ranked[rank], np.searchsorted(ranked, ranked[rank], side="right")
        if beyond < len(ranked):
            high = ranked[min(beyond + slack, len(ranked) - 1)]
            tries = (
                float(f"{v:.{digits}g}")
                for digits in range(1, 16)
                for v in (low / 2 + high / 2, low)
            )
            limits.add(next((each for each in tries if low <= each < high), float(f"{low:.15g}")))
    return np.array(sorted(limits))
