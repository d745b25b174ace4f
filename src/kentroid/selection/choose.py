"""Sweep over k, widening the range while the evidence points at its edge, and apply the rules."""

import numpy as np

from kentroid._utils.parameters import require_choice, require_integer
from kentroid._utils.types import MethodName, names_in
from kentroid.algorithms.search.inliers import rough_inliers
from kentroid.core import Data

from .choice import CLEAR, NONE, WEAK, Choice
from .gap import gap, near_the_top
from .gmeans import g_means
from .rules import CONVINCING, combined, read_sweep
from .strength import last_strong, prediction_strength
from .sweep import Fit, Summary, sweep

METHODS = names_in(MethodName)
_READERS = METHODS[: METHODS.index("gap")]  # which only read the sweep, and so always run

_FIRST_K_MAX, _LAST_K_MAX = 20, 320  # the range that people usually want, and four doublings of it
_MAX_K = 1000  # every k is fitted, so the work grows with its square
# Every k is fitted on them, and each cluster needs some dozens for its valley.
_SUMMARY_ROWS, _ROWS_PER_K = 8000, 40
_ROWS_PER_CLUSTER = 3  # at the least, in a range that nobody asked for
_CLEAR_SILHOUETTE = 0.5  # Kaufman and Rousseeuw's line between weak and reasonable structure
_PROMISING_SILHOUETTE, _RISE = 0.33, 1.03  # just below that of an even spread in a plane
_CLEAR_VALLEY = 6  # standard errors, far more than a cut through one cloud shows


def choose(
    data: Data,
    k_min: int,
    k_max: int | None,
    method: str,
    rng: np.random.Generator,
    k_without_signs: int = _LAST_K_MAX,
) -> tuple[Choice, np.ndarray]:
    """The choice, and that k's centres on the summary.

    Up to `k_without_signs`, the range widens even if nothing shows yet that more groups are there.
    """
    require_range_and_method(k_min, k_max, method)
    if data.space.metric.function:
        raise ValueError(
            "The rules for choosing k rest on variances, which a callable metric lacks."
        )
    data = rough_inliers(data, min(_FIRST_K_MAX, data.n_rows // 10 + 1), rng)
    summary = Summary.of(data, max(_SUMMARY_ROWS, _ROWS_PER_K * (k_max or k_min)), rng)
    n_observed = round(summary.counts.sum())
    widest = k_max or max(min(_LAST_K_MAX, n_observed // _ROWS_PER_CLUSTER), k_min + 1)
    deciding = "auto" if method == "all" else method
    fits: tuple[Fit, ...] = ()
    limit = k_max or min(max(_FIRST_K_MAX, 2 * k_min), widest)
    while True:
        # Two more than the limit, since the elbow looks ahead.
        fits = sweep(summary.data, min(limit + 2, max(n_observed - 1, k_min)), rng, fits)
        if len(fits) < k_min:
            raise ValueError(f"k_min is {k_min}, but there are only {len(fits)} distinct points.")
        table, separations = read_sweep(summary, fits, rng)
        table = {"k": np.arange(1, len(fits) + 1), "auto": combined(table)} | table
        table = {name: column[k_min - 1 : limit] for name, column in table.items()}
        picks = {name: _ranked(table, name)[0] for name in _READERS}
        picks |= _further_picks(summary, table, method, rng)
        # Until the groups are found, BIC rises while there is no valley yet to be seen.
        leading = picks[deciding]
        if deciding == "auto" and _may_become_clearer(table["silhouette"], limit < k_without_signs):
            leading = max(leading, picks["bic"], _ranked(table, "groups")[0])
        if limit >= widest or len(fits) < limit or leading <= 0.75 * limit:
            break
        limit = min(2 * limit, widest)

    k = picks[deciding]
    is_plain = k == 1 or deciding not in table
    others = _ranked(table, "silhouette") if is_plain else _ranked(table, deciding)
    if deciding == "auto":
        others = [*others[:2], picks["silhouette"], *others[2:]]
    runners_up = [each for each in dict.fromkeys(others) if each not in (1, k)][:3]
    verdict = _verdict(separations[k - 1], table, k - k_min)
    return Choice(k, deciding, verdict, runners_up, picks, table), fits[k - 1].run.centers


def require_range_and_method(k_min: int, k_max: int | None, method: str) -> None:
    require_choice("method", method, METHODS)
    require_integer("k_min", k_min, 1)
    if k_max is not None:
        require_integer("k_max", k_max, k_min)
    if max(k_min, k_max or 0) > _MAX_K:
        raise ValueError(f"Every k in the range is fitted, so k_max can be at most {_MAX_K}.")


def _may_become_clearer(silhouettes: np.ndarray, is_patient: bool) -> bool:
    """BIC also rises for ever on a continuum, but there the silhouette is low and does not rise."""
    count = max(len(silhouettes) // 4, 1)
    last, before = (
        np.nan_to_num(silhouettes[-count:]),
        np.nan_to_num(silhouettes[count : 2 * count]),
    )
    if not len(before) or last.mean() >= _RISE * before.mean():
        return True
    return is_patient and last.mean() >= _PROMISING_SILHOUETTE


def _ranked(table: dict[str, np.ndarray], name: str) -> list[int]:
    """The k that have a score, best first; or the first k, where none has."""
    column = table[name] if name == "davies-bouldin" else -table[name]
    if name == "auto" and np.isnan(column).all():  # k_min lies past BIC's peak
        column = -table["groups"]
    order = np.argsort(column, kind="stable")[: max(np.count_nonzero(~np.isnan(column)), 1)]
    return [int(k) for k in table["k"][order]]


def _further_picks(
    summary: Summary, table: dict[str, np.ndarray], method: str, rng: np.random.Generator
) -> dict[str, int]:
    """By the methods that fit more, and so run only on request. Their scores join the table."""
    picks, k_min, k_max = {}, int(table["k"][0]), int(table["k"][-1])
    if method in ("gap", "all"):
        table["gap"], table["gap_error"] = (each[k_min - 1 :] for each in gap(summary, k_max, rng))
        picks["gap"] = k_min + near_the_top(table["gap"], table["gap_error"])
    if method in ("cross-validation", "all"):
        table["cross-validation"] = prediction_strength(summary, k_max, rng)[k_min - 1 :]
        picks["cross-validation"] = k_min + last_strong(table["cross-validation"])
    if method in ("g-means", "all"):
        picks["g-means"] = g_means(summary, k_min, k_max, rng)
    return picks


def _verdict(separation: np.ndarray, table: dict[str, np.ndarray], at: int) -> str:
    if not (table["auto"] > 0).any():
        return NONE
    weakest = separation.min() if len(separation) else -np.inf
    is_compact = weakest > CONVINCING + 1 and table["silhouette"][at] >= _CLEAR_SILHOUETTE
    return CLEAR if is_compact or weakest >= _CLEAR_VALLEY else WEAK
