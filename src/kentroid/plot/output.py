"""Figures as files, and as SVG for a page."""

import io
import re
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from threading import RLock
from typing import Any

import matplotlib
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from kentroid._utils.files import IMAGE_SUFFIXES, Inputs, PathLike, replacing, require_suffix

PANEL = 4.8, 3.7  # inches: its text stays legible across a phone

_RENDERING = RLock()  # Matplotlib's settings, fonts and text parser are shared by all threads

Drawing = Callable[..., Any]  # takes ax=


@contextmanager
def rendering(has_own_glyphs: bool) -> Iterator[None]:
    """In SVG, text stays text, and the viewer's fonts draw it."""
    settings: Any = {"svg.fonttype": "none", "svg.hashsalt": "kentroid", "pdf.fonttype": 42}
    with (
        _RENDERING,
        matplotlib.rc_context(settings),
        warnings.catch_warnings(record=True) as caught,
    ):
        warnings.simplefilter("always")
        yield
    if has_own_glyphs and any("missing from" in str(each.message) for each in caught):
        warnings.warn(
            "No installed font has some of the characters in this picture. Write .svg, or install "
            f"a font such as Noto Sans CJK and empty {matplotlib.get_cachedir()}.",
            stacklevel=4,
        )


def figure_of(drawings: Sequence[Drawing], size: tuple[float, float] = PANEL) -> Figure:
    """Two to a row. No window opens, and pyplot keeps no hold on it."""
    across = min(len(drawings), 2)
    down = -(-len(drawings) // across)
    figure = Figure((size[0] * across, size[1] * down), layout="constrained")
    for at, draw in enumerate(drawings):
        draw(ax=figure.add_subplot(down, across, at + 1))
    return figure


def _laid_out(figure: Figure) -> Figure:
    """For good, or saving would draw everything twice."""
    if engine := figure.get_layout_engine():
        FigureCanvasAgg(figure)
        engine.execute(figure)
        with matplotlib.rc_context(
            {"figure.autolayout": False, "figure.constrained_layout.use": False}
        ):
            figure.set_layout_engine(None)
    return figure


def save_figure(figure: Figure, path: PathLike, inputs: Inputs = ()) -> None:
    require_suffix(path, IMAGE_SUFFIXES)
    kind = Path(path).suffix.lower()[1:]
    with replacing(path, inputs) as file, rendering(kind != "svg"):
        _laid_out(figure).savefig(file, format=kind, dpi=140)


def inline_svg(draw: Drawing, size: tuple[float, float] = PANEL) -> str:
    """For an HTML page, which needs no namespaces and sets the size."""
    out = io.StringIO()
    with rendering(False):
        _laid_out(figure_of([draw], size)).savefig(out, format="svg")
    svg = out.getvalue()
    box = re.findall(r'viewBox="[^"]*"', svg)[0]
    # One defs block holds a style for every element on the page. Six decimals are four too many.
    body = svg[svg.index("</defs>") + len("</defs>") :]
    body = re.sub(r"<[^>]*>", lambda tag: re.sub(r"(\.\d\d)\d+", r"\1", tag[0]), body)
    return f'<svg {box} role="img" stroke-linejoin="round">' + re.sub(r">\s*\n\s*<", "><", body)
