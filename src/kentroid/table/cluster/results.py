"""A table's rows with their groups, as plain records. `api` adds the ways to show them."""

from collections import Counter
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from kentroid._utils import wording
from kentroid._utils.parameters import as_generator
from kentroid.model.centers import Model
from kentroid.selection.choice import Choice
from kentroid.selection.stability import stability_of_labels
from kentroid.table.prepare.plan import Plan
from kentroid.table.prepare.preparation import Preparation
from kentroid.table.prepare.rows import Prepared, prepare
from kentroid.table.table import Table

from .choosing import KAnswer, find_natural
from .drift import Baseline, Drift
from .options import FitOptions
from .outcomes import Outcome


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class AssignedRows:
    table: Table  # of a large one, a sample
    preparation: Preparation
    prepared: Prepared
    fitted: Model  # in the prepared space
    names: list[str]  # of the groups
    labels: np.ndarray  # -1 for a row that is unassigned or trimmed
    costs: np.ndarray  # in the prepared space; NaN for an unassigned row
    outliers: np.ndarray
    means: np.ndarray  # of each group's rows in this table, by prepared column, in the file's units
    centers: list[list[float | str]]  # the same of the rows that were fitted, by feature
    baseline: Baseline  # all rows of this table in brief
    contrasts: np.ndarray  # of each centre with those, in standard deviations, by prepared column
    decisions: list[str]
    warnings: list[str] = field(default_factory=list)
    drift: Drift | None = None  # of new rows, where the model knows its own

    @property
    def sizes(self) -> np.ndarray:
        return self.baseline.sizes

    @property
    def k(self) -> int:
        return len(self.names)

    @property
    def columns(self) -> list[str]:
        return [each.name for each in self.preparation.features]

    @property
    def title(self) -> str:
        return f"{wording.count(len(self.labels), 'row')} in {wording.count(self.k, 'group')}"

    @property
    def distances(self) -> np.ndarray:
        """To the nearest centre, in the prepared space, as the metric shows them."""
        return self._distances(slice(None))

    def worst_outliers(self, most: int) -> list[tuple[int, int, float]]:
        """The farthest outliers: each one's position, the feature most responsible, its value."""
        positions, centers = np.flatnonzero(self.outliers), self.fitted.centers
        if not len(positions):
            return []
        positions = positions[np.argsort(-self.costs[positions], kind="stable")[:most]]
        places = positions - np.searchsorted(np.flatnonzero(~self.prepared.is_placed), positions)
        rows, labels = self.prepared.X[places], self.labels[positions]
        # A row that is trimmed, or is its own remote group, is compared with all rows.
        is_apart = (labels < 0) | (self.fitted.outlier_limits(1)[labels] < 0)
        middle = np.average(centers, axis=0, weights=self.sizes + 1e-9)
        worst = np.abs(rows - np.where(is_apart[:, None], middle, centers[labels])).argmax(axis=1)
        values = self.preparation.in_file_units(rows)[np.arange(len(rows)), worst]
        features = self.preparation.owners[worst]
        return list(zip(positions.tolist(), features.tolist(), values.tolist(), strict=True))

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints."""
        return {
            "k": self.k,
            "rows": len(self.labels),
            "columns": self.columns,
            "names": self.names,
            "sizes": self.sizes.tolist(),
            "centers": self.centers,
            "means": self.preparation.by_feature(self.means),
            "unassigned": len(self.labels) - int(self.sizes.sum()),
            "outliers": int(np.count_nonzero(self.outliers)),
            "decisions": self.decisions,
            "warnings": self.warnings,
        } | ({"drift": self.drift.to_dict()} if self.drift else {})

    def _distances(self, span: slice) -> np.ndarray:
        metric = self.fitted.metric
        return metric.show_distances(np.sqrt(self.costs[span] / metric.cost_of_a_square))


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class GroupedRows(AssignedRows):
    plan: Plan
    options: FitOptions
    answer: KAnswer | None  # where k was not given
    fit_weights: np.ndarray | None  # of the placed rows
    is_extreme: np.ndarray  # the rows that did not count in the fit
    outcomes: list[Outcome]
    tree: Any  # of a bisecting fit

    @cached_property
    def choice(self) -> Choice:
        """What the rules for natural groups say, also where k was given."""
        if self.answer:
            return self.answer.choice
        return find_natural(
            self.prepared.X, self.fit_weights, self.preparation, self.options
        ).choice

    @cached_property
    def stability(self) -> np.ndarray:
        """For each group, its mean Jaccard agreement with refits on resampled rows."""
        labels, metric = self.labels[self.prepared.is_placed], self.fitted.metric
        return stability_of_labels(
            self.prepared.X, self.fit_weights, labels, self.k, metric, as_generator(0)
        )

    @property
    def verdict(self) -> str:
        choice, segments = self.choice, f"These {self.k} are segments, a useful division."
        if choice.k == 1 or (self.answer and self.k == 1):
            return "No groups: no clear gap parts the rows." + f" {segments}" * (self.k > 1)
        if self.answer and not self.answer.is_natural:
            return (
                "No natural groups to work with: the gaps are weak, or part off slivers. "
                f"{segments}"
            )
        others = wording.listing(map(str, choice.runners_up))
        text = f"{choice.verdict.capitalize()}: k = {choice.k} fits best."
        text += f" Runners-up: {others}." * bool(others)
        why = "You asked for" if self.options.k else "The size limits make it"
        return text + f" {why} {self.k}." * (choice.k != self.k)

    @property
    def inertia(self) -> float:
        """The weighted cost of the rows that have a group, in the prepared space."""
        spans = [slice(at, at + 2**20) for at in range(0, len(self.labels), 2**20)]
        given = self.prepared.weights
        weights = np.broadcast_to(1, len(self.labels)) if given is None else given
        return float(
            sum((self.costs[at] * weights[at]).sum(where=self.labels[at] >= 0) for at in spans)
        )

    @cached_property
    def described(self) -> GroupedRows:
        """With only the rows of `table`, and the sizes of all."""
        if not self.table.full:
            return self
        at, table = self.table.full.positions, replace(self.table, full=None)
        by_row: Any = {
            name: getattr(self, name)[at] for name in ("labels", "costs", "outliers", "is_extreme")
        }
        prepared = prepare(table, self.preparation, self.plan.columns)
        sample = replace(self, prepared=prepared, **by_row)
        vars(sample)["choice"] = self.choice  # which is that of all rows
        return sample

    def to_dict(self) -> dict[str, Any]:
        facts = {name: value for name, value in super().to_dict().items() if name != "means"}
        counts = Counter(each.name for each in self.outcomes)
        outcomes = {
            each.name
            if counts[each.name] == 1
            else f"{each.name}: {each.category}": each.by_group.tolist()
            for each in self.outcomes
        }
        is_natural = self.answer.is_natural if self.answer else self.choice.k == self.k > 1
        return facts | {
            "inertia": self.inertia,
            "verdict": self.choice.verdict,
            "natural": is_natural,
            "runners_up": self.choice.runners_up,
            "stability": self.stability.tolist(),
            "outcomes": outcomes,
        }


def middles_of(model: Model, preparation: Preparation, means: np.ndarray) -> np.ndarray:
    """Where the groups lie among the prepared rows. Under cosine, a centre is only a direction."""
    if model.metric.name != "cosine":
        return model.centers
    return np.where(np.isnan(means), model.centers, preparation.scaled(means))
