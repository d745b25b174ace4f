"""How well each row sits in its group."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from kentroid.backends.validation import as_matrix
from kentroid.metrics import silhouette_samples

from . import style

_MOST_ROWS = 2000  # the work is quadratic in them
_MOST_STEPS = 60  # in one group's outline
_MOST_TICKS = 25  # that fit along the axis


def silhouettes(X: Any, labels: Any, *, metric: Any = "euclidean", ax: Axes | None = None) -> Axes:
    """Each group's silhouettes, sorted, and their mean. Returns the axes.

    Large data is judged on a sample.

    Parameters
    ----------
    X : array of shape (n_samples, n_features)
    labels : array of shape (n_samples,)
    metric : as in `kentroid.metrics.silhouette_samples`
    ax : Matplotlib axes or None

    Examples
    --------
    >>> from kentroid import plot
    >>> ax = plot.silhouettes([[0, 1], [1, 0], [8, 9], [9, 9]], [0, 0, 1, 1])
    """
    X = as_matrix(X)
    labels = style.as_labels(labels, X.shape[0])
    shown = style.sample_by_group(labels, _MOST_ROWS)
    shown = shown[labels[shown] >= 0]
    values, own = silhouette_samples(X[shown], labels[shown], metric=metric), labels[shown]
    ax, present = style.prepare(ax, "Silhouette (1 is best)", "Group"), np.unique(own)
    gap, top, middles = len(own) / len(present) / 8, 0.0, []
    for label in present.tolist():
        members = np.sort(values[own == label])[::-1]
        steps = np.linspace(
            0, len(members), min(len(members), _MOST_STEPS, 4000 // len(present) + 1) + 1
        )
        widths = members[np.minimum(steps.astype(int), len(members) - 1)]
        ax.fill_betweenx(top + steps, 0, widths, color=style.color(label), lw=0)
        middles.append(top + len(members) / 2)
        top += len(members) + gap
    # Small groups lie too close together for a number each.
    ticks: dict[float, int] = {}
    for middle, label in zip(middles, present.tolist(), strict=True):
        if not ticks or middle - max(ticks) >= top / _MOST_TICKS:
            ticks[middle] = label
    ax.set_yticks(list(ticks), map(str, ticks.values()), **style.plain(style.SIZE - 2))
    ax.set(ylim=(top, -gap), xlim=(min(values.min(), 0) - 0.03, 1))
    ax.axvline(values.mean(), color=style.INK, ls="--", lw=1)
    style.note(
        ax, f"mean {values.mean():.2f}" + f", of {len(shown):,} rows" * (len(labels) > _MOST_ROWS)
    )
    return ax
