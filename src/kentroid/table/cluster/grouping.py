"""From a table's prepared rows to named groups."""

from collections.abc import Iterator

import numpy as np

from kentroid._utils import wording
from kentroid._utils.progress import Progress
from kentroid.table.prepare.plan import Plan
from kentroid.table.prepare.rows import Prepared

from . import naming
from .choosing import KAnswer, answer_k
from .drift import Baseline
from .fitting import fit_rows
from .labelling import fit_weights, label_rows
from .means import group_means
from .options import FitOptions
from .outcomes import compare_outcomes
from .results import GroupedRows, middles_of

_MOST_LISTED = 30  # medoids, in a decision


def group_rows(
    plan: Plan, prepared: Prepared, options: FitOptions, progress: Progress | None
) -> GroupedRows:
    table, preparation, k = plan.table, plan.preparation, options.k
    prepared.require_rows(k or 1)
    decisions = [*table.decisions, *plan.decisions, *prepared.decisions]

    is_extreme = prepared.is_extreme & (not options.keeps_extremes and not options.settings.limits)
    n_ordinary = np.count_nonzero(~is_extreme & prepared.is_placed)
    # Where a quarter of the rows are extreme, they are part of the picture.
    is_extreme &= n_ordinary >= max(k or 1, 0.75 * len(prepared.X))
    if len(extreme := prepared.rows[is_extreme]):
        decisions.append(
            f"Kept {wording.count(len(extreme), 'row')} with extreme values from pulling on the "
            f"centres: {wording.row_numbers(extreme)} (--keep-wild)."
        )
    weights = fit_weights(table, prepared, is_extreme)
    answer = None if k else answer_k(prepared.X, weights, preparation, options)
    k = answer.k if answer else k or 1
    if options.names is not None and not options.settings.limits:  # which may yet change k
        naming.given_names(options.names, k)
    model, tree, given, medoids = fit_rows(prepared.X, weights, options, answer, progress)
    if answer and len(model.centers) != k:
        decisions.append(
            f"Took k = {len(model.centers)}, the nearest to {k} that the sizes allow (-k)."
        )
        answer, k = None, len(model.centers)
    names = None if options.names is None else naming.given_names(options.names, k)
    labels, costs, outliers, sizes = label_rows(
        table, prepared, model, options.device, is_extreme, given
    )
    decisions += _on_limits(options)
    decisions += _decisions_on_k(answer, sizes, options.seed)

    means, overall = group_means(table, preparation, plan.columns, model, labels, prepared.weights)
    means[sizes == 0] = preparation.in_file_units(model.centers[sizes == 0])
    outcomes = compare_outcomes(plan, model, labels, prepared.weights)
    table.source.check_unchanged()
    baseline = Baseline.of(prepared, sizes, overall)
    contrasts = baseline.contrasts_of(middles_of(model, preparation, means), means)
    centers = preparation.by_feature(means)
    if medoids is not None:
        rows = prepared.rows[np.flatnonzero(prepared.is_placed)[medoids]]
        listed = wording.listing(map(str, rows[:_MOST_LISTED].tolist()))
        decisions.append(
            f"The groups' centres are real rows, starting with group 0: {listed} (--variant)."
        )
        # Scaling there and back blurs the last digits.
        values = np.vectorize(lambda value: float(f"{value:.12g}"))(
            preparation.in_file_units(model.centers)
        )
        centers = preparation.by_feature(values)
    if plan.is_embedding:
        names = names or [f"group {label}" for label in range(k)]
    return GroupedRows(
        table=table,
        preparation=preparation,
        prepared=prepared,
        fitted=model,
        names=names or naming.name_groups(preparation, contrasts, means),
        labels=labels,
        costs=costs,
        outliers=outliers,
        means=means,
        centers=centers,
        baseline=baseline,
        contrasts=contrasts,
        decisions=decisions,
        plan=plan,
        options=options,
        answer=answer,
        fit_weights=weights,
        is_extreme=is_extreme,
        outcomes=outcomes,
        tree=tree,
    )


def _on_limits(options: FitOptions) -> Iterator[str]:
    for flag, word, size in ("min", "least", options.min_size), ("max", "most", options.max_size):
        if size is not None:
            yield f"Kept each group to at {word} {size} of the rows (--{flag}-size)."
    if options.settings.limits:
        yield "Judged the groups' stability by refits without those limits."


def _decisions_on_k(answer: KAnswer | None, sizes: np.ndarray, seed: int) -> Iterator[str]:
    if answer and answer.is_natural:
        yield f"Chose k = {answer.k}: {answer.choice.verdict} (-k)."
    elif answer and answer.k > 1:
        yield (
            f"Chose k = {answer.k}: segments of useful size that come back best on resampled rows "
            "(-k)."
        )
    yield f"Started from seed {seed}, and numbered the groups by size (--seed)."
    if n_empty := np.count_nonzero(sizes == 0):
        yield f"There are too few distinct rows, so {n_empty} of the groups are empty (-k)."
