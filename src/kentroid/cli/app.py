"""The list of commands."""

import typer

from . import grouping, places, stepping

app = typer.Typer(
    help="Fast, exact k-means.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
)
for command in grouping.fit, grouping.predict, grouping.choose_k, stepping.steps, places.places:
    app.command()(command)
