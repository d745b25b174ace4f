"""Lloyd's algorithm on a table, one step at a time, for those who want to watch."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from kentroid._utils import wording
from kentroid._utils.parameters import as_generator
from kentroid._utils.threads import count_threads
from kentroid.algorithms.init import STARTS
from kentroid.core.sampling import scattered_positions
from kentroid.fitting.kmeans import fit_kmeans
from kentroid.fitting.problem import Problem, start_of
from kentroid.fitting.settings import Settings
from kentroid.fitting.steps import Step, iterate
from kentroid.model.centers import Model
from kentroid.table.describe.summary import decision_lines, text_table
from kentroid.table.prepare.columns import Names
from kentroid.table.prepare.plan import Wishes
from kentroid.table.prepare.planning import make_plan
from kentroid.table.prepare.preparation import Preparation
from kentroid.table.prepare.rows import Prepared, prepare
from kentroid.table.read import Reading, read_table
from kentroid.table.table import Table

_SHOWN_ROWS = 1500  # whose labels are kept for each step
# Up to here, every distance or label fits on a screen.
_TABLE_ROWS, _TABLE_K, _LISTED_ROWS = 30, 8, 200
_MOST_COLUMNS, _MOST_CENTERS = 6, 30  # likewise for the centres
_MAX_K = 200  # every iteration's centres are kept


@dataclass(frozen=True)
class Lesson:
    table: Table
    preparation: Preparation
    prepared: Prepared
    shown: np.ndarray  # positions among the prepared rows
    start: np.ndarray
    steps: list[Step]  # with the labels of those only
    sizes: list[np.ndarray]
    best_cost: float  # that the search finds
    decisions: list[str]

    @property
    def ending(self) -> str:
        cost = self.steps[-1].inertia
        text = f"ends after {len(self.steps)} iterations, at a cost of {cost:.6g}."
        if self.steps[-1].n_changed:
            return f"Rows are still moving, but it {text}"
        text = f"No row changed its group, so it {text}"
        if self.best_cost < cost * (1 - 1e-6):
            text += f" That is a local optimum: another start reaches {self.best_cost:.6g}."
        return text

    def lines(self, width: int) -> Iterator[str]:
        yield "Start"
        yield self._centers(self.start, None, width)
        for number, (step, sizes) in enumerate(zip(self.steps, self.sizes, strict=True), 1):
            yield f"\nIteration {number}\n{self.assigning(number)}"
            if len(self.prepared.X) <= _TABLE_ROWS and len(sizes) <= _TABLE_K:
                yield self._distances(step, width)
            elif len(self.prepared.X) <= _LISTED_ROWS:
                yield "Groups, row by row: " + " ".join(map(str, step.labels))
            if step.n_changed:
                yield f"\n{self.moving(number)}"
                yield self._centers(step.centers, sizes, width)
        yield f"\n{self.ending}"
        yield from decision_lines(self.decisions)

    def assigning(self, number: int) -> str:
        step, text = self.steps[number - 1], "Assign: each row joins its nearest centre."
        before = self.steps[number - 2].centers if number > 1 else self.start
        for label in np.flatnonzero((step.start != before).any(axis=1))[:_TABLE_K]:
            place = ", ".join(self._spelled(step.start[[label]])[0])
            text += f" Centre {label} won no row, so it restarts on the costliest one, ({place})."
        return text + f" {wording.count(step.n_changed, 'row')} changed group." * (number > 1)

    def moving(self, number: int) -> str:
        cost = self.steps[number - 1].inertia
        return f"Move: each centre goes to the mean of its rows. The cost is now {cost:.6g}."

    def to_dict(self) -> dict[str, Any]:
        restore, is_whole = self.preparation.restore, len(self.shown) == len(self.prepared.X)
        steps = [
            {"centers": restore(step.centers), "sizes": sizes.tolist(), "inertia": step.inertia}
            | {"n_changed": step.n_changed, "labels": step.labels.tolist() if is_whole else None}
            for step, sizes in zip(self.steps, self.sizes, strict=True)
        ]
        facts = {"k": len(self.sizes[0]), "rows": len(self.table), "columns": self._names(None)}
        return facts | {
            "start": restore(self.start),
            "steps": steps,
            "decisions": self.decisions,
        }

    def _names(self, most: int | None = _MOST_COLUMNS) -> list[str]:
        return [each.name for each in self.preparation.features[:most]]

    def _spelled(self, points: np.ndarray) -> list[list[str]]:
        rows = self.preparation.restore(points)
        return [
            [v if isinstance(v, str) else f"{v:.5g}" for v in row[:_MOST_COLUMNS]] for row in rows
        ]

    def _centers(self, centers: np.ndarray, sizes: np.ndarray | None, width: int) -> str:
        rows = [
            [str(label), *cells, *([] if sizes is None else [f"{sizes[label]:,}"])]
            for label, cells in enumerate(self._spelled(centers[:_MOST_CENTERS]))
        ]
        return text_table(
            ["Centre", *self._names(), *["Rows"] * (sizes is not None)], rows, set(), width
        )

    def _distances(self, step: Step, width: int) -> str:
        X, numbers = self.prepared.X, self.table.rows[self.prepared.is_placed]
        parts = zip(
            numbers, self._spelled(X), Model(step.start).distances(X, 1), step.labels, strict=True
        )
        rows = [
            [str(n), *cells, *(f"{d:.4g}" for d in own), str(label)]
            for n, cells, own, label in parts
        ]
        header = [
            "Row",
            *self._names(),
            *(f"to {label}" for label in range(len(step.start))),
            "Group",
        ]
        return text_table(header, rows, set(), width)


def step_through(
    source: Any,
    k: int,
    *,
    init: str = "k-means++",
    seed: int = 0,
    columns: Names = None,
    ignore: Names = None,
    scale: str = "auto",
    **reading: Any,
) -> Lesson:
    """`init` is a start's name, "first", row numbers such as "2,3", or centres as in "0,0;1,2"."""
    if k > _MAX_K:
        raise ValueError(f"Steps are shown for up to {_MAX_K} groups.")
    options = Reading(**reading)
    # A class checks these numbers by hand, so they are scaled only where they have to be.
    wishes = Wishes(columns, ignore, scale, missing=options.missing_numbers, is_lesson=True)
    plan = make_plan(read_table(source, options), wishes)
    table = plan.table
    prepared = prepare(table, plan.preparation, plan.columns)
    X, threads = prepared.X, count_threads(None)
    prepared.require_rows(k)
    settings = Settings(k, _start(init, k, table, plan.preparation, prepared), tol=0)
    problem, shown = (
        Problem.to_fit(X, None, settings, threads),
        scattered_positions(len(X), _SHOWN_ROWS),
    )
    data, steps, sizes = problem.data, [], []
    drawn = start_of(X, settings)(data, k, as_generator(seed))  # as `iterate` will
    start = data.space.leave(drawn, data.center_dtype)
    for step in iterate(problem, settings, as_generator(seed)):
        steps.append(replace(step, labels=step.labels[shown]))
        sizes.append(np.bincount(step.labels, minlength=k))
    best = fit_kmeans(X, None, Settings(k), as_generator(seed), threads).inertia
    decisions = [*table.decisions, *plan.decisions, *prepared.decisions]
    decisions.append(f"Started from {wording.quoted(init)} (--init), with seed {seed} (--seed).")
    return Lesson(table, plan.preparation, prepared, shown, start, steps, sizes, best, decisions)


def _start(init: str, k: int, table: Table, preparation: Preparation, prepared: Prepared) -> Any:
    if init in STARTS:
        return init
    if init == "first":
        return prepared.X[:k]
    numbers = table.rows[prepared.is_placed]
    if re.fullmatch(r"\d{1,18}(,\d{1,18})*", init.replace(" ", "")) and init.count(",") == k - 1:
        wanted = np.array(init.split(","), np.int64)
        for missing in wanted[~np.isin(wanted, numbers)][:1]:
            raise ValueError(
                f"--init: row {missing} holds no data. "
                f"That is in rows {numbers[0]} to {numbers[-1]}."
            )
        return prepared.X[np.searchsorted(numbers, wanted)]
    try:
        given = np.array([center.split(",") for center in init.split(";")], float)
        features = preparation.features
        if given.shape == (k, len(features)) and not any(each.categories for each in features):
            return (given - [each.offset for each in features]) / [each.spread for each in features]
    except ValueError:
        pass
    raise ValueError(
        f"--init must be first, {', '.join(STARTS)}, {k} row numbers such as 2,3, or {k} centres "
        f'such as "0,0;1,2"; not {wording.quoted(init)}.'
    )
