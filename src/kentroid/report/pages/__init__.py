"""HTML pages: each is one file that needs no network. Everything put in is escaped."""

from functools import cache
from typing import Any

import jinja2
from markupsafe import Markup

from kentroid._utils.files import PAGE_SUFFIXES, Inputs, PathLike, replacing, require_suffix
from kentroid._utils.wording import percent, short
from kentroid.plot import style
from kentroid.plot.output import PANEL, Drawing, inline_svg

# The markers of the pictures, in a box from -1 to 1.
SHAPES = {
    "o": "M.85 0A.85.85 0 1 0-.85 0A.85.85 0 1 0 .85 0",
    "s": "M-.8-.8H.8V.8H-.8Z",
    "^": "M0-.9L1 .85H-1Z",
    "D": "M0-1L1 0L0 1L-1 0Z",
    "v": "M0 .9L1-.85H-1Z",
    "P": "M-.33-1H.33V-.33H1V.33H.33V1H-.33V.33H-1V-.33H-.33Z",
    "X": "M-.5-1L0-.5L.5-1L1-.5L.5 0L1 .5L.5 1L0 .5L-.5 1L-1 .5L-.5 0L-1-.5Z",
}


@cache
def _templates() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__name__, ""),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(color=style.color, shape=lambda label: SHAPES[style.marker(label)])
    environment.filters.update(short=short, commas="{:,}".format, percent=percent)
    return environment


def picture(draw: Drawing, size: tuple[float, float] = PANEL) -> Markup:
    return Markup(inline_svg(draw, size))  # Matplotlib has escaped the text in it


def render(name: str, **facts: Any) -> str:
    """A fragment with its own styles, as a notebook shows it."""
    return _templates().get_template(f"{name}.html").render(**facts)


def write_page(path: PathLike, title: str, fragment: str, inputs: Inputs = ()) -> None:
    require_suffix(path, PAGE_SUFFIXES)
    with replacing(path, inputs) as file:
        file.write(render("page", title=title, fragment=Markup(fragment)).encode())
