"""From a table's prepared rows to named groups."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from kentroid._utils import wording
from kentroid._utils.progress import Progress
from kentroid.selection import Choice
from kentroid.table.prepare.planning import Plan
from kentroid.table.prepare.roles import MANY, numbered_columns
from kentroid.table.prepare.rows import Prepared
from kentroid.table.table import Table

from . import naming
from .labelling import fit_weights, label_rows
from .means import group_means
from .method import Method
from .results import GroupedRows, middles_of


def group_rows(
    table: Table,
    plan: Plan,
    prepared: Prepared,
    how: Method,
    keeps_extremes: bool,
    progress: Progress | None,
) -> GroupedRows:
    k = how.k
    prepared.require_rows(k or 1)
    decisions = [*table.decisions, *plan.decisions, *prepared.decisions]

    is_extreme = prepared.is_extreme & (not keeps_extremes)
    n_ordinary = np.count_nonzero(~is_extreme & prepared.is_placed)
    # Where a quarter of the rows are extreme, they are part of the picture.
    is_extreme &= n_ordinary >= max(k or 1, 0.75 * len(prepared.X))
    if len(extreme := prepared.rows[is_extreme]):
        decisions.append(
            f"Kept {wording.count(len(extreme), 'row')} with extreme values from pulling on the "
            f"centres: {wording.row_numbers(extreme)} (--keep-wild)."
        )
    row_weights = fit_weights(table, prepared, is_extreme)
    fitted = how.run(prepared.X, row_weights, progress)
    model, choice = fitted.model, fitted.choice
    labels, costs, outliers, sizes = label_rows(table, prepared, model, how.device, is_extreme)
    decisions += _decisions_on_k(choice, sizes, how.seed)

    means = group_means(table, plan.preparation, plan.columns, model, labels, prepared.weights)
    means[sizes == 0] = plan.preparation.in_file_units(model.centers[sizes == 0])
    centers = plan.preparation.by_feature(means)
    table.source.check_unchanged()
    contrasts = naming.contrasts(
        prepared.X,
        middles_of(model, plan.preparation, means),
        ~prepared.is_extreme[prepared.is_placed],
    )
    is_embedding = len(numbered_columns(table) & {each.name for each in plan.columns}) > MANY
    numbered = [f"group {label}" for label in range(len(sizes))]
    names = numbered if is_embedding else naming.name_groups(plan.preparation, contrasts)
    return GroupedRows(
        table, plan.preparation, prepared, model, names, labels, costs, outliers, sizes, means,
        centers, decisions, plan=plan,
        contrasts=contrasts, is_extreme=is_extreme, is_chosen=k is None, tree=fitted.tree,
        find_choice=choice or partial(how.choose, prepared.X, row_weights),
    )  # fmt: skip


def _decisions_on_k(choice: Choice | None, sizes: np.ndarray, seed: int) -> Iterator[str]:
    if choice:
        yield f"Chose k = {choice.k}: {choice.verdict} (-k)."
    if choice and choice.k == 1 and choice.runners_up:
        yield f"For a plain segmentation, the best k is {choice.runners_up[0]} (-k)."
    yield f"Started from seed {seed}, and numbered the groups by size (--seed)."
    if n_empty := np.count_nonzero(sizes == 0):
        yield f"There are too few distinct rows, so {n_empty} of the groups are empty (-k)."
