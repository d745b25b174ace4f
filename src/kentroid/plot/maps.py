"""Places and their stops, to scale, without any map tiles."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from kentroid.core.distances import EARTH_RADIUS_KM, Haversine

from . import style
from .scatter import draw_centers, draw_points

_MOST_POINTS = 2000  # more hide each other, and swell an SVG


def in_km(degrees: np.ndarray, about: np.ndarray) -> np.ndarray:
    """East and north of the middle of `about`, true in distance and direction from there."""
    sphere = Haversine()
    middle = sphere.restore(sphere.embed(about).sum(axis=0, keepdims=True))
    longitude, up = np.radians(middle[0, 1]), sphere.embed(middle)[0]
    east = np.array([-np.sin(longitude), np.cos(longitude), 0])
    x, y, z = (sphere.embed(degrees) @ np.column_stack([east, np.cross(up, east), up])).T
    across = np.maximum(np.hypot(x, y), 1e-300)
    return np.column_stack([x, y]) * (EARTH_RADIUS_KM * np.arctan2(across, z) / across)[:, None]


def window(points: np.ndarray, share: float) -> tuple[np.ndarray, float]:
    """The middle and half the side of a square around that share of the points."""
    gaps = np.hypot(*(points - np.median(points, axis=0)).T)
    seen = points[gaps <= np.quantile(gaps, share, method="higher")]
    low, high = seen.min(axis=0), seen.max(axis=0)
    return (low + high) / 2, max(float((high - low).max()) * 0.57, 0.05)


def places(
    degrees: Any, labels: Any, stops: Any, *, share: float = 1, ax: Axes | None = None
) -> Axes:
    """A map to scale, with each place joined to its group's stop. Returns the axes.

    Parameters
    ----------
    degrees : array of shape (n_places, 2), latitude and longitude
    labels : array of shape (n_places,). Label -1 is left out
    stops : array of shape (n_groups, 2)
    share : float
        Below 1, zoom in on that share of the places.
    ax : Matplotlib axes or None

    Examples
    --------
    >>> from kentroid import plot
    >>> ax = plot.places([[41.38, 2.17], [41.39, 2.18]], [0, 0], [[41.38, 2.17]])
    """
    degrees, stops = np.asarray(degrees, float), np.asarray(stops, float)
    labels = style.as_labels(labels, len(degrees))
    shown = style.sample_by_group(labels, _MOST_POINTS)
    shown = shown[labels[shown] >= 0]
    points, own = in_km(degrees[shown], degrees[shown]), labels[shown]
    centers, ax = in_km(stops, degrees[shown]), style.prepare(ax)
    walks = np.stack([points, centers[own]], axis=1)
    ax.add_collection(
        LineCollection(list(walks), colors=list(map(style.color, own)), linewidths=0.7, alpha=0.6)
    )
    draw_points(ax, points, own)
    middle, half = window(points, share)
    across, up = middle[:, None] + [-half, half]
    ax.set(xlim=across, ylim=up, aspect=1, xticks=[], yticks=[])
    is_seen = (np.abs(centers - middle) < half).all(axis=1) & np.isin(np.arange(len(stops)), own)
    draw_centers(ax, centers, is_seen)
    ax.spines[:].set(visible=True, color=style.FAINT)

    length = max(
        step * 10.0**power
        for power in range(-2, 5)
        for step in (1, 2, 5)
        if step * 10.0**power < 0.7 * half
    )
    ax.plot(
        [0, length / 2 / half],
        [-0.025, -0.025],
        "|-",
        color=style.INK,
        transform=ax.transAxes,
        clip_on=False,
    )
    ax.text(
        length / 2 / half + 0.02,
        -0.025,
        f"{length:g} km",
        va="center",
        transform=ax.transAxes,
        **style.plain(),
    )
    style.note(
        ax,
        "north is up"
        + f"; {len(shown):,} of {len(labels):,} places" * (len(labels) > _MOST_POINTS),
    )
    return ax
