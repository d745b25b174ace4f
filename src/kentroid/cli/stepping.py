"""`kentroid steps`."""

from pathlib import Path
from typing import Annotated

import typer

from kentroid._utils.files import PAGE_SUFFIXES, require_suffix
lazy from kentroid.report.lesson import step_through
lazy from kentroid.report.player import write_animation

from . import options as o
from .running import print_json, reading, require_outputs, terminal_width, working

_INIT = 'A start by name; first; rows, such as 2,3; or centres, such as "0,0;1,2".'


def steps(
    file: o.File,
    k: Annotated[int, typer.Option("-k", min=1, help="Groups.")],
    init: Annotated[str, typer.Option(help=_INIT)] = "k-means++",
    seed: o.Seed = 0,
    output: Annotated[
        Path | None, typer.Option("-o", "--output", help="A .html page, or a .gif.")
    ] = None,
    as_json: o.AsJson = False,
    columns: o.Columns = None,
    ignore: o.Ignore = None,
    scale: o.Scale = "auto",
    sheet: o.Sheet = None,
    encoding: o.Encoding = None,
    separator: o.Separator = None,
    decimal: o.Decimal = None,
    header: o.Header = None,
    missing: o.Missing = None,
) -> None:
    """Watch k-means assign the rows and move the centres, step by step."""
    require_outputs([file], output)
    require_suffix(output, (*PAGE_SUFFIXES, ".gif"))

    with working():
        lesson = step_through(
            file, k, init=init.strip().lower(), seed=seed, columns=columns, ignore=ignore,
            scale=scale, **reading(sheet, encoding, separator, decimal, header, missing),
        )  # fmt: skip
        if output:
            write_animation(lesson, output)
    print_json(lesson.to_dict()) if as_json else print(*lesson.lines(terminal_width()), sep="\n")
