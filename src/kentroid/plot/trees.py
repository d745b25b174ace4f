"""The splits of a bisecting fit."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from . import style
from .scatter import draw_points

_MOST_TICKS = 26  # that fit along the axis


def tree(model: Any, *, ax: Axes | None = None) -> Axes:
    """The splits of a bisecting fit. A node stands as high as its rows' cost. Returns the axes.

    Parameters
    ----------
    model : a fitted `BisectingKMeans`, or its `tree_`
    ax : Matplotlib axes or None

    Examples
    --------
    >>> from kentroid import BisectingKMeans, plot
    >>> ax = plot.tree(BisectingKMeans(3).fit([[1], [2], [8], [9], [50]]))
    """
    nodes = getattr(model, "tree_", model)
    if not hasattr(nodes, "children"):
        raise ValueError("Only a fitted BisectingKMeans has a tree.")
    children, leaves, waiting = nodes.children, [], [0]
    while waiting:
        node = waiting.pop()
        leaves += [node] * int(children[node, 0] < 0)
        waiting += [child for child in children[node, ::-1].tolist() if child >= 0]
    places, heights = np.zeros(len(children)), np.sqrt(nodes.inertias / (nodes.inertias[0] or 1))
    places[leaves], heights[leaves], brackets = range(len(leaves)), 0, []
    for node in np.flatnonzero(children[:, 0] >= 0)[::-1]:  # children come after their parent
        (left, right), top = children[node], heights[node]
        places[node] = (places[left] + places[right]) / 2
        ends = places[[left, left, right, right]], [heights[left], top, top, heights[right]]
        brackets.append(np.column_stack(ends))
    ax = style.prepare(ax, "Group", "Share of the cost before the split")
    ax.add_collection(LineCollection(brackets, colors=style.NEUTRAL, linewidths=1.2))
    draw_points(ax, np.column_stack([places[leaves], heights[leaves]]), nodes.labels[leaves])
    ticks = np.arange(0, len(leaves), -(-len(leaves) // _MOST_TICKS))
    ax.set_xticks(
        ticks, map(str, nodes.labels[leaves][ticks]), size=style.SIZE - 1 - len(ticks) // 9
    )
    ax.set_yticks(np.sqrt([0.01, 0.1, 0.25, 0.5, 1]), ["1%", "10%", "25%", "50%", "100%"])
    ax.set(xlim=(-0.7, len(leaves) - 0.3), ylim=(-0.04, 1.04))
    return ax
