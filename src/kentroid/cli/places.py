"""`kentroid places`."""

from pathlib import Path
from typing import Annotated

import typer

from kentroid._utils.files import IMAGE_SUFFIXES, PAGE_SUFFIXES, TABLE_SUFFIXES, require_suffix
lazy from kentroid.places import output as out
lazy from kentroid.places.trip import plan_trip

from . import options as o
from .running import print_json, reading, require_outputs, terminal_width, working


def places(
    file: o.File,
    k: Annotated[int | None, typer.Option("-k", min=1, help="Make this many groups.")] = None,
    radius: Annotated[
        float | None, typer.Option(metavar="KM", help="Or as few as keep walks this short: 1 km.")
    ] = None,
    columns: Annotated[str | None, typer.Option(metavar="LAT,LON", help="Found by name.")] = None,
    label: o.Label = None,
    seed: o.Seed = 0,
    output: Annotated[
        Path | None,
        typer.Option("-o", "--output", help="The rows with their groups: .csv or .geojson."),
    ] = None,
    report: o.Report = None,
    plot: o.Plot = None,
    as_json: o.AsJson = False,
    sheet: o.Sheet = None,
    encoding: o.Encoding = None,
    separator: o.Separator = None,
    decimal: o.Decimal = None,
    header: o.Header = None,
    missing: o.Missing = None,
) -> None:
    """Group places around a few stops, from each of which to walk."""
    require_outputs([file], output, report, plot)

    require_suffix(output, (*TABLE_SUFFIXES, *out.GEO_SUFFIXES))
    require_suffix(report, PAGE_SUFFIXES)
    require_suffix(plot, IMAGE_SUFFIXES)
    with working():
        options = reading(sheet, encoding, separator, decimal, header, missing)
        trip = plan_trip(file, k, radius, columns=columns, label=label, seed=seed, **options)
        for path, write in (
            (output, out.write_rows),
            (report, out.write_report),
            (plot, out.write_map),
        ):
            if path:
                write(trip, path)
    print_json(trip.to_dict()) if as_json else print(out.summarize(trip, terminal_width()))
