"""The curves by which k is chosen."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from kentroid._utils.parameters import require_choice
from kentroid.selection import Choice

from . import style

_TITLES = {
    "cost": "Cost (lower is tighter)",
    "silhouette": "Silhouette (higher is clearer)",
    "groups": "Net count of separate groups",
    "davies-bouldin": "Davies-Bouldin (lower is clearer)",
    "bic": "BIC (higher is better)",
    "aic": "AIC (higher is better)",
}


def choice(found: Choice, score: str = "cost", *, ax: Axes | None = None) -> Axes:
    """A score against k, with the pick and the runners-up marked. Returns the axes.

    Parameters
    ----------
    found : Choice, from `choose_k`
    score : str, one of the names in `found.scores`
    ax : Matplotlib axes or None

    Examples
    --------
    >>> from kentroid import choose_k, plot
    >>> ax = plot.choice(choose_k([[x % 3 * 99 + x] for x in range(30)]), "silhouette")
    """
    require_choice("score", score, found.scores)
    ks, values = (
        found.scores["k"],
        np.where(np.isfinite(found.scores[score]), found.scores[score], np.nan),
    )
    ax = style.prepare(ax, "Number of groups, k", _TITLES.get(score, score))
    ax.plot(ks, values, color=style.color(0), marker="o", ms=3.5 if len(ks) <= 50 else 0, lw=1.5)
    close = np.isin(ks, found.runners_up)
    ax.plot(
        ks[close],
        values[close],
        "o",
        ms=9,
        mfc="none",
        color=style.NEUTRAL,
        label="runners-up" * bool(close.any()),
    )
    ax.axvline(found.k, color=style.color(5), ls="--", lw=1.2, label=f"pick: k = {found.k}")
    ax.plot(ks[ks == found.k], values[ks == found.k], "o", ms=8, color=style.color(5))
    if (
        score == "cost"
        and np.nanmax(values, initial=0) > 50 * np.nanmin(values, initial=np.inf) > 0
    ):
        ax.set_yscale("log")  # or the bend would lie flat on the axis
    ax.xaxis.set_major_locator(MaxNLocator(10, integer=True, steps=[1, 2, 5, 10]))
    ax.legend(
        frameon=False, fontsize=style.SIZE - 1, loc="lower right", bbox_to_anchor=(1, 0.98), ncols=2
    )
    return ax
