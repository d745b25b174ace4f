"""`cluster_table`: from a table to explained groups."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from .. import fit, wording
from ..distance import NAMES
from ..files import PathLike, require_writable
from ..inputs import as_generator, as_weights, require_choice, require_integer
from ..model import Model
from ..seeding import STARTS
from ..selection import Choice, choose
from ..threads import count_threads
from . import naming
from .assignment import Assignment, judge_rows
from .model import TableModel
from .planning import Names, Plan, make_plan
from .preparation import Prepared
from .reading import Reading, read_table
from .roles import MANY, numbered_columns
from .scaling import SCALES

VARIANTS = "kmeans", "minibatch", "bisecting"


@dataclass(frozen=True, repr=False, eq=False)
class Grouping(Assignment):
    plan: Plan
    contrasts: (
        np.ndarray
    )  # of each centre with all rows, by prepared column, in standard deviations
    is_wild: np.ndarray  # the rows that did not count in the fit
    is_chosen: bool  # whether k was
    find_choice: Callable[[], Choice]
    tree: Any = None  # of a bisecting fit

    @cached_property
    def choice(self) -> Choice:
        """What the rules for choosing k say, also where k was given."""
        return self.find_choice()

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
        weights = 1 if self.plan.weights is None else self.plan.weights
        return float((self.costs * weights).sum(where=self.labels >= 0))

    @property
    def model(self) -> TableModel:
        width = len(self.table.columns) if self.table.source.header is None else None
        return TableModel(
            self.fitted,
            self.preparation,
            self.names,
            width,
            "," if self.table.decimal == "," else None,
        )

    def save(self, path: PathLike) -> None:
        """The model, for `kentroid.load` and `kentroid predict`."""
        require_writable(path, [self.table.origin])
        self.model.save(path)

    def report(self, path: PathLike) -> None:
        """One HTML file that explains the groups, and needs no network."""
        from ..pages import write_page

        require_writable(path, [self.table.origin])
        write_page(path, self.title, self._repr_html_())

    def plot(self, path: PathLike) -> None:
        """The main pictures in one .png, .svg or .pdf."""
        from ..plot.output import figure_of, save_figure
        from ..plot.style import legend
        from .figures import pictures

        require_writable(path, [self.table.origin])
        found = pictures(self)
        found.pop("clarity" if len(found) % 2 else "", None)
        figure = figure_of([each.draw for each in found.values()], (6, 4.4))
        legend(figure, self.names)
        save_figure(figure, path)

    def draw(self, kind: str = "groups", ax: Any = None) -> Any:
        """One picture, on Matplotlib axes, which it returns."""
        from .figures import pictures

        found = pictures(self, with_names=True)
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
        return super().to_dict() | {"inertia": self.inertia} | chosen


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
    progress: fit.Progress | None = None,
    **reading: Any,
) -> Grouping:
    """Group the rows of a file or a frame as a careful analyst would, and note each decision.

    The parameters are the flags of `kentroid fit`, which docs/command-line.md describes. `reading`
    takes `sheet`, `encoding`, `separator`, `decimal` and `header` (a row number, or 0 for none).
    """
    require_choice("--scale", scale, SCALES)
    require_choice("--metric", metric, NAMES)
    require_choice("--variant", variant, VARIANTS)
    if k is not None:
        require_integer("k", k, 1)
    start = "k-means++" if init is None else init
    require_choice("--init", start, STARTS)
    settings = fit.Settings(k or 1, start, effort=effort, metric=metric, trim=trim, device=device)
    if variant != "kmeans" and (trim or effort != "auto" or device not in (None, "cpu")):
        raise ValueError(f"--trim, --effort and --device do not go with --variant {variant}.")

    table = read_table(source, Reading(**reading))
    plan = make_plan(table, columns, ignore, weights, scale, metric)
    prepared = plan.preparation.apply(table, plan.columns)
    decisions = [*table.decisions, *plan.decisions, *prepared.decisions]
    prepared.require_rows(k or 1)
    # With both k and the scale given, the user has asked for the textbook's answer.
    is_wild = plan.is_wild & (not keep_wild and (k is None or scale == "auto"))
    is_wild &= np.count_nonzero(~is_wild & prepared.is_placed) >= max(
        k or 1, 0.75 * len(prepared.X)
    )
    row_weights = _fit_weights(plan, prepared, is_wild)
    if is_wild.any():
        decisions.append(
            f"Kept {wording.count(int(is_wild.sum()), 'wild row')} from pulling on the centres: "
            f"{wording.row_numbers(table.rows[is_wild])} (--keep-wild)."
        )

    def problem() -> fit.Problem:
        return fit.Problem.to_fit(prepared.X, row_weights, settings, count_threads(None))

    def find_choice() -> Choice:
        return choice or choose(problem().data, 1, k_max, method, as_generator(seed))[0]

    choice, tree = None, None
    if k is None:
        choice, result = fit.fit_any_k(
            problem(), settings, as_generator(seed), progress, 1, k_max, method
        )
        decisions.append(f"Chose k = {choice.k}: {choice.verdict} (-k).")
        if choice.k == 1 and choice.runners_up:
            decisions.append(
                f"For a plain segmentation, the best k is {choice.runners_up[0]} (-k)."
            )
    if variant != "kmeans":
        params = {"n_clusters": k or find_choice().k, "metric": metric, "random_state": seed}
        model, sizes, tree = _fit_variant(variant, init, params, prepared.X, row_weights)
    else:
        if k is not None:
            result = fit.fit(problem(), settings, as_generator(seed), progress)
        model, sizes = result.model, result.sizes

    order = np.argsort(-sizes, kind="stable")
    model = model.reordered(order)
    if tree is not None:
        tree = replace(tree, labels=np.append(np.argsort(order), -1)[tree.labels])
    decisions.append(f"Started from seed {seed}, and numbered the groups by size (--seed).")
    if n_empty := np.count_nonzero(sizes == 0):
        decisions.append(
            f"There are too few distinct rows, so {n_empty} of the groups are empty (-k)."
        )
    labels, costs, outliers = judge_rows(model, prepared, device)
    contrasts = naming.contrasts(
        prepared.X,
        model.centers,
        ~plan.is_wild[prepared.is_placed] | plan.is_wild[prepared.is_placed].all(),
    )
    is_embedding = len(numbered_columns(table) & {each.name for each in plan.columns}) > MANY
    names = (
        [f"group {label}" for label in range(len(sizes))]
        if is_embedding
        else naming.name_groups(plan.preparation, contrasts)
    )
    facts = model, names, labels, costs, outliers | is_wild, decisions, plan, contrasts, is_wild
    return Grouping(table, plan.preparation, prepared, *facts, k is None, find_choice, tree)


def _fit_weights(plan: Plan, prepared: Prepared, is_wild: np.ndarray) -> np.ndarray | None:
    if plan.weights is None and not is_wild.any():
        return None
    weights = np.where(is_wild, 0.0, 1 if plan.weights is None else plan.weights)
    return as_weights(weights[prepared.is_placed], len(prepared.X))


def _fit_variant(
    variant: str, init: Any, params: dict[str, Any], X: np.ndarray, weights: np.ndarray | None
) -> tuple[Model, np.ndarray, Any]:
    from sklearn.exceptions import ConvergenceWarning

    from ..estimators.bisecting import BisectingKMeans
    from ..estimators.minibatch import MiniBatchKMeans

    kind = MiniBatchKMeans if variant == "minibatch" else BisectingKMeans
    estimator = kind(**params, **({} if init is None else {"init": init}))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # a decision says so
        estimator.fit(X, sample_weight=weights)
    return estimator._model(), estimator.cluster_sizes_, getattr(estimator, "tree_", None)
