"""The rows and their centres, in two dimensions."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from kentroid.backends.validation import as_matrix
from kentroid.core.arrays import as_dense, require_finite

from . import style

_MOST_POINTS = 3000  # more hide each other, and swell an SVG
_MOST_VALUES = 1 << 23  # keeps the projection of long rows quick
_NUMBERED_GROUPS, _MOST_STARS = 100, 500  # more would cover the points


@dataclass(frozen=True)
class Projection:
    """Onto the columns themselves, or above two of them onto principal components."""

    mean: np.ndarray
    axes: np.ndarray  # [columns, 2]
    titles: list[str]

    @classmethod
    def of(cls, points: np.ndarray, columns: Sequence[str] | None = None) -> Projection:
        d = points.shape[1]
        if d <= 2:
            names = [f"column {at + 1}" for at in range(d)] if columns is None else list(columns)
            return cls(np.zeros(d), np.eye(d, 2), [*map(str, names), ""][:2])
        mean = points.mean(axis=0)
        centred = (points - mean) / (np.abs(points - mean).max() or 1)
        # Subspace iteration: a full decomposition of wide rows would take seconds.
        basis = np.random.default_rng(0).normal(size=(d, min(d, 8)))
        for _ in range(6):
            basis = np.linalg.qr(centred.T @ (centred @ basis))[0]
        reduced = centred @ basis
        variances, turns = np.linalg.eigh(reduced.T @ reduced)
        axes = basis @ turns[:, :-3:-1]
        axes *= np.sign(axes[np.abs(axes).argmax(axis=0), [0, 1]])
        shares = np.maximum(variances[:-3:-1], 0) / ((centred**2).sum() or 1)
        titles = [f"Principal component {at + 1} ({share:.0%})" for at, share in enumerate(shares)]
        return cls(mean, axes, titles)

    def __call__(self, points: np.ndarray) -> np.ndarray:
        return (points - self.mean) @ self.axes


def groups(
    X: Any,
    labels: Any,
    centers: Any = None,
    *,
    names: Sequence[str] | None = None,
    columns: Sequence[str] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Each group in its own colour and marker, with the centres as stars. Returns the axes.

    Large data is shown by a sample that has rows of every group.

    Parameters
    ----------
    X : array of shape (n_samples, n_features)
        Above two columns, it is shown on its principal components.
    labels : array of shape (n_samples,), or a fitted estimator, which supplies the centres too
    centers : array of shape (n_clusters, n_features) or None
    names, columns : lists of text or None
        Of the groups, for a legend; and of the columns, for the axes.
    ax : Matplotlib axes or None

    Examples
    --------
    >>> from kentroid import plot
    >>> ax = plot.groups([[0, 1], [1, 0], [8, 9], [9, 9]], [0, 0, 1, 1])
    """
    if hasattr(labels, "cluster_centers_"):
        labels, centers = labels.predict(X), labels.cluster_centers_
    columns = getattr(X, "columns", None) if columns is None else columns
    X = as_matrix(X)
    labels = style.as_labels(labels, X.shape[0])
    shown = style.sample_by_group(labels, min(_MOST_POINTS, _MOST_VALUES // X.shape[1] + 50))
    rows = as_dense(X[shown]).astype(np.float64)
    if not np.isfinite(rows).all():
        require_finite(X)
    project = Projection.of(rows, columns)
    points, ax = project(rows), style.prepare(ax, *project.titles)
    if X.shape[1] == 1:
        points[:, 1] = np.random.default_rng(0).uniform(-1, 1, len(points))
        ax.set(yticks=[], ylim=(-3, 3))
    draw_points(ax, points, labels[shown])
    if centers is not None:
        draw_centers(ax, project(np.asarray(centers, np.float64)))
    if len(shown) < len(labels):
        style.note(ax, f"{len(shown):,} of {len(labels):,} rows")
    if names is not None:
        style.legend(ax, list(names))
    return ax


def draw_points(ax: Axes, points: np.ndarray, labels: np.ndarray) -> None:
    size = float(np.clip(75 / np.sqrt(len(points)), 2.6, 6))
    looks = np.where(labels < 0, -1, labels % (len(style.COLORS) * len(style.MARKERS)))
    for look in np.unique(looks).tolist():
        own: Any = {"color": style.color(look), "marker": style.marker(look)}
        ax.plot(*points[looks == look].T, ls="", ms=size, mew=0, alpha=0.8, **own)


def draw_centers(ax: Axes, centers: np.ndarray, is_shown: np.ndarray | None = None) -> None:
    labels = np.arange(len(centers)) if is_shown is None else np.flatnonzero(is_shown)
    labels = labels[:_MOST_STARS]
    is_few, colors = len(labels) <= 15, list(map(style.color, labels.tolist()))
    size, step, text = (240, 8, style.plain()) if is_few else (90, 4, style.plain(style.SIZE - 3))
    x, y = centers[labels].T
    ax.scatter(x, y, size, "white", marker="*", linewidths=3.5 if is_few else 2, zorder=3)
    ax.scatter(x, y, size, colors, marker="*", edgecolors=style.INK, linewidths=0.7, zorder=3)
    backing = {"boxstyle": "round,pad=0.12", "fc": "white", "ec": "none", "alpha": 0.85}
    # Where numbers would overlap, the earlier group's stays.
    places = (centers[labels] - ax.dataLim.min) / np.maximum(ax.dataLim.size, 1e-300)
    if not ax.get_autoscale_on():
        places = ax.transLimits.transform(centers[labels])
    numbered: list[int] = []
    for at, label in enumerate(labels[:_NUMBERED_GROUPS].tolist()):
        if is_few or not (np.abs(places[numbered] - places[at]) < [0.035, 0.03]).all(axis=1).any():
            numbered.append(at)
            ax.annotate(
                str(label),
                centers[label],
                (step, step),
                textcoords="offset points",
                bbox=backing,
                **text,
            )
