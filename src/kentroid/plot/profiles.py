"""What sets each group apart, column by column."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from kentroid._utils.wording import short
from kentroid.backends.validation import as_matrix
from kentroid.core.arrays import as_dense

from . import style

_MOST_COLUMNS, _MOST_GROUPS, _WRITTEN_GROUPS = 12, 100, 9  # what stays legible in one panel
_SAMPLE_VALUES = 1 << 21  # enough for means to one decimal
_FULL_COLOR = 2  # standard deviations


def profiles(
    X: Any, labels: Any, *, columns: Sequence[str] | None = None, ax: Axes | None = None
) -> Axes:
    """Each group's means, in standard deviations from those of all rows. Returns the axes.

    Parameters
    ----------
    X : array of shape (n_samples, n_features)
    labels : array of shape (n_samples,)
    columns : list of names or None
        The 12 columns in which the groups differ most are shown.
    ax : Matplotlib axes or None

    Examples
    --------
    >>> from kentroid import plot
    >>> ax = plot.profiles([[0, 1], [1, 0], [8, 9], [9, 9]], [0, 0, 1, 1])
    """
    columns = getattr(X, "columns", None) if columns is None else columns
    X = as_matrix(X)
    labels = style.as_labels(labels, X.shape[0])
    shown = style.sample_by_group(labels, _SAMPLE_VALUES // X.shape[1] + 200)
    rows, own = as_dense(X[shown]).astype(np.float64), labels[shown]
    rows /= np.abs(rows).max() or 1
    deviations = rows.std(axis=0)
    rows = (rows - rows.mean(axis=0)) / np.where(deviations > 0, deviations, 1)
    present = np.unique(own[own >= 0])[:_MOST_GROUPS]
    contrasts = np.array([rows[own == label].mean(axis=0) for label in present])
    chosen = np.sort(np.argsort(-(contrasts**2).sum(axis=0), kind="stable")[:_MOST_COLUMNS])
    cells, ax = contrasts[:, chosen].T, style.prepare(ax, "Group")
    ax.pcolormesh(cells, cmap="PuOr_r", vmin=-_FULL_COLOR, vmax=_FULL_COLOR, ec="white", lw=0.3)
    names = [f"column {at + 1}" if columns is None else list(columns)[at] for at in chosen]
    ax.set_yticks(
        np.arange(len(names)) + 0.5,
        [short(each, 20) for each in names],
        **style.plain(style.SIZE - 1),
    )
    ticks = np.arange(0, len(present), -(-len(present) // 13))
    ax.set_xticks(ticks + 0.5, map(str, present[ticks]))
    ax.invert_yaxis()
    ax.spines[:].set_visible(False)
    ax.tick_params(length=0)
    for (row, at), value in np.ndenumerate(cells) if len(present) <= _WRITTEN_GROUPS else ():
        text = style.plain(
            style.SIZE - 1 - len(present) // 4, "white" if abs(value) > 1.15 else style.INK
        )
        ax.text(at + 0.5, row + 0.5, f"{value:+z.1f}", ha="center", va="center", **text)
    style.note(ax, "in standard deviations: orange high, purple low")
    return ax
