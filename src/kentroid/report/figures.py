"""Which pictures suit a grouping, and what each one says."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from kentroid import plot
from kentroid._utils.files import PathLike
from kentroid.plot.output import Drawing, figure_of, save_figure
from kentroid.selection import Choice
from kentroid.table.cluster.results import GroupedRows, middles_of


@dataclass(frozen=True)
class Picture:
    draw: Drawing
    caption: str


def choice_pictures(choice: Choice) -> dict[str, Picture]:
    captions = {
        "cost": "More groups always cost less. A bend in the curve hints at a natural number.",
        "silhouette": "How clearly the groups stand apart, for each k. Above 0.5 is clear.",
        "groups": "Groups parted from their neighbours by a valley, less those that are not.",
        "bic": "How well that many round groups explain the rows, less a price for each.",
    }
    return {
        name: Picture(partial(plot.choice, choice, name), text) for name, text in captions.items()
    }


def save_choice(choice: Choice, path: PathLike) -> None:
    save_figure(figure_of([each.draw for each in choice_pictures(choice).values()]), path)


def pictures(result: GroupedRows, with_names: bool = False) -> dict[str, Picture]:
    """Rows with extreme values are left out: one would squeeze all the others into a corner."""
    preparation, is_placed = result.preparation, result.prepared.is_placed
    X, labels = result.prepared.X, result.labels[is_placed]
    is_extreme = result.is_extreme[is_placed]
    if is_extreme.any():
        X, labels = X[~is_extreme], labels[~is_extreme]
    columns = list(map(preparation.title_of, range(X.shape[1])))
    points, centers, titles = X, middles_of(result.fitted, preparation, result.means), columns
    caption = (
        "The rows, projected onto the two directions in which they vary most. Stars are centres."
    )
    if X.shape[1] <= 2:
        points, centers = preparation.in_file_units(X), result.means
        caption = "The rows, in the file's units. Stars are the groups' means."
    if result.fitted.metric.name == "haversine":
        points, centers, titles = points[:, ::-1], centers[:, ::-1], titles[::-1]
    caption += " Rows with extreme values are left out." * bool(is_extreme.any())

    def groups(ax: Any = None) -> Any:
        names = result.names if with_names else None
        drawn = plot.groups(points, labels, centers, names=names, columns=titles, ax=ax)
        for feature, scale in zip(
            preparation.features, (drawn.set_xscale, drawn.set_yscale), strict=False
        ):
            if X.shape[1] <= 2 and feature.knee:
                scale("symlog", linthresh=feature.knee)
        return drawn

    found = {"groups": Picture(groups, caption)}
    n_occupied = np.count_nonzero(np.bincount(labels + 1)[1:])
    if n_occupied > 1:
        draw = partial(plot.profiles, X, labels, columns=columns)
        found["profiles"] = Picture(
            draw, "How far each group's average lies from that of all rows."
        )
    if 1 < n_occupied < min(int(np.count_nonzero(labels >= 0)), 1000):
        draw = partial(plot.silhouettes, X, labels, metric=result.fitted.metric.name)
        found["silhouettes"] = Picture(
            draw, "How well each row sits in its group. Below 0, another is as near."
        )
    curves = choice_pictures(result.choice)
    found |= {"cost": curves["cost"], "clarity": curves["silhouette"]}
    if result.tree is not None:
        found["tree"] = Picture(partial(plot.tree, result.tree), "The splits that made the groups.")
    return found
