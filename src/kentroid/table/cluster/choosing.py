"""Two questions about a table: are there natural groups, and if not, what is a useful division?

Both are put with the same random numbers whatever the seed, so that k does not depend on it.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from kentroid._utils.parameters import as_generator
from kentroid._utils.threads import count_threads
from kentroid.algorithms.coresets import coreset
from kentroid.core.arrays import as_dense
from kentroid.core.sampling import scattered_positions
from kentroid.fitting.problem import Problem
from kentroid.selection import Choice, choose
from kentroid.selection.choice import CLEAR, WEAK
from kentroid.selection.segments import Segmenter
from kentroid.selection.stability import HIGHLY_STABLE
from kentroid.table.prepare.preparation import Preparation

from .options import FitOptions

_SLIVER = 0.02  # a share of the rows that is too small to act on
_MOST_WEAK = 10  # more groups than people can work with, unless they are plainly there
_COMPACT = 0.38  # the silhouette from which more are; an even spread in a plane stays below
_FAR_APART = 0.7  # the silhouette that Kaufman and Rousseeuw call a strong structure
_K_WITHOUT_SIGNS = 40  # most tables are a continuum, and each doubling takes four times as long
_COPIED_ROWS = 200_000  # of a large table, where only some of its columns are evidence


class Natural(NamedTuple):
    choice: Choice
    shares: np.ndarray  # of its groups
    centers: np.ndarray | None  # prepared, where all columns were evidence


class KAnswer(NamedTuple):
    k: int
    centers: np.ndarray | None  # prepared
    choice: Choice
    is_natural: bool


def find_natural(
    X: np.ndarray, weights: np.ndarray | None, preparation: Preparation, options: FitOptions
) -> Natural:
    """Indicators always have a gap, so only measurements are evidence, where there are any."""
    is_evidence = ~np.array([each.has_levels for each in preparation.features])[preparation.owners]
    is_whole = is_evidence.all() or not is_evidence.any()
    if not is_whole:
        rows = scattered_positions(len(X), _COPIED_ROWS)
        X, weights = X[np.ix_(rows, is_evidence)], None if weights is None else weights[rows]
    # A table of categories has a group for each combination of them, if one looks far enough.
    k_max = options.k_max or (None if is_evidence.any() else _MOST_WEAK + 2)
    with Problem.to_fit(
        X,
        weights,
        replace(options.settings, n_clusters=1, min_size=None, max_size=None),
        count_threads(None),
    ) as problem:
        data = problem.data
        choice, centers = choose(
            data, 1, k_max, options.k_method, as_generator(0), _K_WITHOUT_SIGNS
        )
        masses = coreset(data, _COPIED_ROWS, as_generator(0)).assign(centers, once=True).weights
    if not is_evidence.any() and choice.verdict == CLEAR:
        choice = replace(choice, verdict=WEAK)
    prepared = as_dense(data.space.leave(centers, np.dtype(float))) if is_whole else None
    return Natural(choice, masses / masses.sum(), prepared)


def answer_k(
    X: np.ndarray, weights: np.ndarray | None, preparation: Preparation, options: FitOptions
) -> KAnswer:
    choice, shares, centers = find_natural(X, weights, preparation, options)
    natural = KAnswer(choice.k, centers, choice, is_natural=True)
    if choice.k > 1 and choice.method != "auto":  # the user has named the rule
        return natural
    silhouette = choice.scores["silhouette"][choice.k - 1]
    least = min(_SLIVER, max(0.25 / choice.k, 2.5 / len(X)))  # one or two rows are no group
    is_plausible = choice.k > 1 and (choice.k <= _MOST_WEAK or silhouette >= _COMPACT)
    has_slivers = shares.min() < least
    # Tiny groups count beside several large ones that stand far apart, and not beside one mass.
    are_apart = silhouette >= _FAR_APART and np.count_nonzero(shares >= 0.1) > 2
    if is_plausible and choice.verdict == CLEAR and (are_apart or not has_slivers):
        return natural
    settings, rng = (
        replace(options.settings, device=None, min_size=None, max_size=None),
        as_generator(0),
    )
    with Problem.to_fit(X, weights, settings, count_threads(None)) as problem:
        segmenter, space = Segmenter(problem.data, rng), problem.data.space
    if is_plausible and not has_slivers:
        found = segmenter.divide(choice.k, least)
        if found and found.stability.mean() >= HIGHLY_STABLE:
            return natural._replace(centers=space.leave(found.centers, np.dtype(float)))
    centers = space.leave(segmenter.best(options.k_max).centers, np.dtype(float))
    choice = replace(choice, verdict=WEAK) if choice.verdict == CLEAR else choice
    return KAnswer(len(centers), centers, choice, is_natural=False)
