"""A trip as text, as a file of rows, as a map and as a page."""

import json
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from kentroid._utils import wording
from kentroid._utils.files import PathLike, replacing
from kentroid.table import write
from kentroid.table.describe.summary import decision_lines, text_table
lazy from kentroid.plot import maps
lazy from kentroid.plot.output import figure_of, save_figure
lazy from kentroid.report import pages

from .trip import Trip

GEO_SUFFIXES = ".geojson", ".json"

_NOT_NUMBERS = {"NaN": None, "Infinity": "Infinity", "-Infinity": "-Infinity"}
_MOST_GROUPS, _MOST_WALKS = 200, 40  # more are not read on a screen, and the files have them all
_MAP = 4.8, 5.1  # inches
_CORE, _ZOOM = 0.75, 2.2  # a second map shows this share of the places, if so much larger


def title(trip: Trip) -> str:
    n_grouped, places = np.count_nonzero(trip.labels >= 0), wording.count(len(trip.table), "place")
    part = f"{n_grouped:,} of " * bool(n_grouped < len(trip.table))
    return f"{part}{places}, {wording.count(len(trip.stops), 'stop')}"


def summarize(trip: Trip, width: int) -> str:
    rows = [
        [
            str(label),
            group.name,
            "{:.5f}, {:.5f}".format(*group.stop),
            f"{group.size:,}",
            f"{group.radius_km:.2f} km",
            wording.listing((name for name, _ in group.walks[1:]), _MOST_WALKS),
        ]
        for label, group in enumerate(trip.groups[:_MOST_GROUPS])
    ]
    header = ["Group", "Stop", "Coordinates", "Places", "Longest walk", "Walk to"]
    lines = [f"{title(trip)}. {trip.headline}", "", text_table(header, rows, {1, 5}, width)]
    if len(trip.groups) > _MOST_GROUPS:
        lines.append(f"These are the {_MOST_GROUPS} largest groups. --json and -o have them all.")
    return "\n".join(
        [*lines, *[""] * bool(trip.gaps.any()), *trip.remote(), *decision_lines(trip.decisions)]
    )


def write_rows(trip: Trip, path: PathLike) -> None:
    is_known = pl.Series(~np.isnan(trip.degrees).any(axis=1))
    columns = [
        pl.Series("cluster", trip.labels).set(~is_known, None),
        pl.Series("distance", trip.walks, nan_to_null=True),
        pl.Series("outlier", trip.gaps > 0),
        pl.Series("stop", np.isin(np.arange(len(trip.labels)), trip.stops)),
    ]

    def added(span: slice) -> list[pl.Series]:
        return [each[span] for each in columns]

    if Path(path).suffix.lower() not in GEO_SUFFIXES:
        write.write_table(path, trip.table, added)
        return
    frame = write.typed_frame(trip.table, added)
    features = [
        {"type": "Feature", "geometry": _point(*degrees), "properties": cells}
        for degrees, cells in zip(trip.degrees.tolist(), frame.iter_rows(named=True), strict=True)
    ]
    collection = {"type": "FeatureCollection", "features": features}
    # JSON has no NaN and no infinity, in a cell or deep inside one.
    plain = json.loads(json.dumps(collection, default=str), parse_constant=_NOT_NUMBERS.get)
    text = json.dumps(plain, ensure_ascii=False)
    with replacing(path, trip.table.inputs) as file:
        file.write(text.encode())


def _point(latitude: float, longitude: float) -> dict[str, Any] | None:
    """GeoJSON has longitude first, from -180 to 180."""
    if np.isnan(latitude + longitude):
        return None
    return {"type": "Point", "coordinates": [longitude - 360 * (longitude > 180), latitude]}


def _maps(trip: Trip) -> list[tuple[Any, str]]:
    labels = np.where(trip.gaps > 0, -1, trip.labels)
    draw, shown = (
        partial(maps.places, trip.degrees, labels, trip.degrees[trip.stops]),
        trip.degrees[labels >= 0],
    )
    caption = "Stars are stops, and lines are walks as the crow flies."
    found: list[tuple[Any, str]] = [
        (draw, caption + " Remote places are left out." * bool(trip.gaps.any()))
    ]
    whole, core = (maps.window(maps.in_km(shown, shown), share)[1] for share in (1, _CORE))
    return found + [(partial(draw, share=_CORE), "The middle, enlarged.")] * bool(
        whole > _ZOOM * core
    )


def write_map(trip: Trip, path: PathLike) -> None:
    save_figure(figure_of([draw for draw, _ in _maps(trip)], (7, 7.3)), path)


def write_report(trip: Trip, path: PathLike) -> None:
    fragment = pages.render(
        "places",
        source=trip.table.name,
        title=title(trip),
        headline=trip.headline,
        remote=trip.remote(),
        pictures=[(pages.picture(draw, _MAP), caption) for draw, caption in _maps(trip)],
        n_groups=len(trip.groups),
        groups=trip.groups[:_MOST_GROUPS],
        most_walks=_MOST_WALKS,
        decisions=trip.decisions,
    )
    pages.write_page(path, title(trip), fragment)
