"""`cluster_table`: from a table to explained groups."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from .. import fit, wording
from ..files import PathLike, require_writable
from ..model import Model
from ..parameters import as_bytes, require_choice
from ..selection import Choice
from . import naming
from .assignment import Assignment
from .fitting import Method
from .gathering import fit_weights, judge, prepare
from .means import group_means
from .model import TableModel
from .planning import Names, Plan, make_plan, require_scale
from .preparation import Preparation
from .reading import Reading, inputs_of, read_table
from .roles import MANY, numbered_columns


@dataclass(frozen=True, repr=False, eq=False)
class Grouping(Assignment):
    plan: Plan
    contrasts: np.ndarray  # of each centre with all rows, in standard deviations
    is_wild: np.ndarray  # the rows that did not count in the fit
    is_chosen: bool  # whether k was
    find_choice: Callable[[], Choice] | Choice
    tree: Any = None  # of a bisecting fit

    @cached_property
    def choice(self) -> Choice:
        """What the rules for choosing k say, also where k was given."""
        return self.find_choice() if callable(self.find_choice) else self.find_choice

    @property
    def verdict(self) -> str:
        choice = self.choice
        others = wording.listing(map(str, choice.runners_up))
        if choice.k == 1:
            offer = f" For a plain segmentation, try -k {choice.runners_up[0]}." if others else ""
            ours = f" These {self.k} are a plain segmentation." if self.k > 1 else offer
            return f"No groups: no clear gap parts the rows.{ours}"
        text = f"{choice.verdict.capitalize()}: k = {choice.k} fits best."
        text += f" Runners-up: {others}." * bool(others)
        return text + f" You asked for {self.k}." * (choice.k != self.k)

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
    def described(self) -> Grouping:
        """With only the rows of `table`, and the sizes of all."""
        if not self.table.whole:
            return self
        at, table = self.table.whole.positions, replace(self.table, whole=None)
        by_row: Any = {
            name: getattr(self, name)[at] for name in ("labels", "costs", "outliers", "is_wild")
        }
        prepared = prepare(table, self.preparation, self.plan.columns)
        return replace(self, prepared=prepared, find_choice=self.choice, **by_row)

    @property
    def model(self) -> TableModel:
        width = (
            len(self.table.columns) - len(self.table.source.index)
            if self.table.source.header is None
            else None
        )
        return TableModel(
            self.fitted,
            self.preparation,
            self.names,
            self.centers,
            width,
            "," if self.table.decimal == "," else None,
            self.table.inputs,
        )

    def save(self, path: PathLike) -> None:
        """The model, for `kentroid.load` and `kentroid predict`."""
        self.model.save(path)

    def report(self, path: PathLike) -> None:
        """One HTML file that explains the groups, and needs no network."""
        from ..pages import write_page

        write_page(path, self.title, self._repr_html_(), self.table.inputs)

    def plot(self, path: PathLike) -> None:
        """The main pictures in one .png, .svg or .pdf."""
        from ..plot.output import figure_of, save_figure
        from ..plot.style import legend
        from .figures import pictures

        found = pictures(self.described)
        found.pop("clarity" if len(found) % 2 else "", None)
        figure = figure_of([each.draw for each in found.values()], (6, 4.4))
        legend(figure, self.names)
        save_figure(figure, path, self.table.inputs)

    def draw(self, kind: str = "groups", ax: Any = None) -> Any:
        """One picture, on Matplotlib axes, which it returns."""
        from .figures import pictures

        found = pictures(self.described, with_names=True)
        require_choice("kind", kind, found)
        return found[kind].draw(ax=ax)

    def _repr_html_(self) -> str:
        from .report import render_report

        return render_report(self)

    def to_dict(self) -> dict[str, Any]:
        chosen = (
            {"verdict": self.choice.verdict, "runners_up": self.choice.runners_up}
            if self.is_chosen
            else {}
        )
        facts = {name: value for name, value in super().to_dict().items() if name != "means"}
        return facts | {"inertia": self.inertia} | chosen


def cluster_table(
    source: Any,
    k: int | None = None,
    *,
    columns: Names = None,
    ignore: Names = None,
    scale: str = "auto",
    weights: str | None = None,
    keep_wild: bool = False,
    metric: str = "euclidean",
    variant: str = "kmeans",
    init: Any = None,
    effort: str = "auto",
    trim: float = 0,
    k_max: int | None = None,
    method: str = "auto",
    seed: int = 0,
    device: Any = None,
    memory: int | str | None = None,
    checkpoint: PathLike | None = None,
    scheduler: str | None = None,
    progress: fit.Progress | None = None,
    **reading: Any,
) -> Grouping:
    """Group the rows of a file or a frame as a careful analyst would, and note each decision.

    The parameters are the flags of `kentroid fit`, which docs/command-line.md describes. `reading`
    takes `sheet`, `encoding`, `separator`, `decimal` and `header` (a row number, or 0 for none).
    """
    require_scale(scale, metric)
    if checkpoint is not None:
        require_writable(checkpoint, inputs_of(source))
    places = device, memory, checkpoint, scheduler
    how = Method(k, metric, variant, init, effort, trim, k_max, method, seed, *places)
    table = read_table(source, Reading(**reading, budget=as_bytes(memory)))
    plan = make_plan(table, columns, ignore, weights, scale, metric)
    prepared = prepare(table, plan.preparation, plan.columns, plan)
    prepared.require_rows(k or 1)
    decisions = [*table.decisions, *plan.decisions, *prepared.decisions]

    # With both k and the scale given, the user has asked for the textbook's answer.
    is_wild = prepared.is_wild & (not keep_wild and (k is None or scale == "auto"))
    n_tame = np.count_nonzero(~is_wild & prepared.is_placed)
    is_wild &= n_tame >= max(k or 1, 0.75 * len(prepared.X))
    if len(wild := prepared.rows[is_wild]):
        decisions.append(
            f"Kept {wording.count(len(wild), 'wild row')} from pulling on the centres: "
            f"{wording.row_numbers(wild)} (--keep-wild)."
        )
    row_weights = fit_weights(table, prepared, is_wild)
    fitted = how.run(prepared.X, row_weights, progress)
    model, choice = fitted.model, fitted.choice
    labels, costs, outliers, sizes = judge(table, prepared, model, device, is_wild)
    decisions += _decisions_on_k(choice, sizes, seed)

    means = group_means(table, plan.preparation, plan.columns, model, labels, prepared.weights)
    means[sizes == 0] = plan.preparation.in_file_units(model.centers[sizes == 0])
    centers = plan.preparation.by_feature(means)
    table.source.check_unchanged()
    contrasts = naming.contrasts(
        prepared.X,
        middles_of(model, plan.preparation, means),
        ~prepared.is_wild[prepared.is_placed],
    )
    is_embedding = len(numbered_columns(table) & {each.name for each in plan.columns}) > MANY
    numbered = [f"group {label}" for label in range(len(sizes))]
    names = numbered if is_embedding else naming.name_groups(plan.preparation, contrasts)
    return Grouping(
        table, plan.preparation, prepared, model, names, labels, costs, outliers, sizes, means,
        centers, decisions, plan=plan,
        contrasts=contrasts, is_wild=is_wild, is_chosen=k is None, tree=fitted.tree,
        find_choice=choice or partial(how.choose, prepared.X, row_weights),
    )  # fmt: skip


def middles_of(model: Model, preparation: Preparation, means: np.ndarray) -> np.ndarray:
    """Where the groups lie among the prepared rows. Under cosine, a centre is only a direction."""
    if model.metric.name != "cosine":
        return model.centers
    return np.where(np.isnan(means), model.centers, preparation.scaled(means))


def _decisions_on_k(choice: Choice | None, sizes: np.ndarray, seed: int) -> Iterator[str]:
    if choice:
        yield f"Chose k = {choice.k}: {choice.verdict} (-k)."
    if choice and choice.k == 1 and choice.runners_up:
        yield f"For a plain segmentation, the best k is {choice.runners_up[0]} (-k)."
    yield f"Started from seed {seed}, and numbered the groups by size (--seed)."
    if n_empty := np.count_nonzero(sizes == 0):
        yield f"There are too few distinct rows, so {n_empty} of the groups are empty (-k)."
