"""The steps as a page that goes forward and back, or as a GIF."""

import textwrap
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import Image

from kentroid._utils.files import PAGE_SUFFIXES, PathLike, replacing, require_suffix
from kentroid._utils.wording import short
from kentroid.plot import style
from kentroid.plot.output import rendering
from kentroid.plot.scatter import Projection, draw_centers, draw_points

from . import pages
from .lesson import Lesson

_PAGE_STEPS, _GIF_STEPS = 120, 25  # keep the files to a few megabytes
_CANVAS, _MARGIN = np.array([500, 400]), 28


@dataclass(frozen=True)
class _Frame:
    caption: str
    labels: int  # the step that they are from, or -1
    centers: int  # twice the step, and 1 more once they have moved; the start comes last


class _Scene(NamedTuple):
    points: np.ndarray
    labels: list[np.ndarray]
    centers: np.ndarray
    frames: list[_Frame]
    titles: list[str]


def write_animation(lesson: Lesson, path: PathLike) -> None:
    require_suffix(path, (*PAGE_SUFFIXES, ".gif"))
    is_gif = Path(path).suffix.lower() == ".gif"
    most, n_steps = _GIF_STEPS if is_gif else _PAGE_STEPS, len(lesson.steps)
    numbers = [number for number in range(1, n_steps + 1) if number < most or number == n_steps]
    frames = [
        _Frame(
            "Start: the first centres are placed, and no row has a group yet.", -1, 2 * len(numbers)
        )
    ]
    for at, number in enumerate(numbers):
        frames.append(_Frame(f"Iteration {number}. {lesson.assigning(number)}", at, 2 * at))
        last = (
            lesson.ending if number == n_steps else f"Iteration {number}. {lesson.moving(number)}"
        )
        frames.append(_Frame(last, at, 2 * at + 1))

    steps, rows = [lesson.steps[number - 1] for number in numbers], lesson.prepared.X[lesson.shown]
    names = [each.name for each in lesson.preparation.features]
    project = Projection.of(rows.astype(float), names if len(names) == rows.shape[1] else None)
    places = [each for step in steps for each in (step.start, step.centers)]
    centers = np.array([project(each) for each in (*places, lesson.start)])
    scene = _Scene(project(rows), [step.labels for step in steps], centers, frames, project.titles)
    if is_gif:
        _write_gif(path, scene)
    else:
        _write_page(path, lesson, scene)


def _write_page(path: PathLike, lesson: Lesson, scene: _Scene) -> None:
    points, labels, centers, frames, titles = scene
    everything = np.concatenate([points, *centers])
    low, high = everything.min(axis=0), everything.max(axis=0)
    # One scale for both axes, so that the nearest centre also looks nearest.
    zoom = 1 / (((high - low) / (_CANVAS - 2 * _MARGIN)).max() or 1)

    def placed(values: np.ndarray) -> list:
        return ((values - (low + high) / 2) * [zoom, -zoom] + _CANVAS / 2).round(1).tolist()

    looks = [
        {"color": style.color(label), "shape": pages.SHAPES[style.marker(label)]}
        for label in range(centers.shape[1])
    ]
    run = {"points": placed(points), "centers": placed(centers), "looks": looks}
    run |= {"labels": [each.tolist() for each in labels], "frames": list(map(asdict, frames))}
    axes = f"Across: {short(titles[0], 60)}." + f" Up: {short(titles[1], 60)}." * bool(titles[1])
    if len(points) < len(lesson.prepared.X):
        axes += f" {len(points):,} of {len(lesson.prepared.X):,} rows are shown."
    fragment = pages.render("steps", run=run, axes=axes, source=lesson.table.name)
    pages.write_page(path, "k-means, step by step", fragment)


def _write_gif(path: PathLike, scene: _Scene) -> None:
    points, labels, centers, frames, titles = scene
    figure, images = Figure((6, 5), dpi=100), []
    canvas, ax = (
        FigureCanvasAgg(figure),
        style.prepare(figure.add_axes((0.13, 0.11, 0.83, 0.75)), *titles),
    )
    ax.update_datalim(np.concatenate([points, *centers]))
    ax.set_aspect(1, "datalim")
    ax.margins(0.08)
    with rendering(has_own_glyphs=True):
        for frame in frames:
            for drawn in [*ax.lines, *ax.collections, *ax.texts]:
                drawn.remove()
            draw_points(
                ax, points, labels[frame.labels] if frame.labels >= 0 else np.full(len(points), -1)
            )
            draw_centers(ax, centers[frame.centers])
            ax.set_title(textwrap.fill(frame.caption, 66), loc="left", **style.plain())
            canvas.draw()
            images.append(
                Image.fromarray(np.asarray(canvas.buffer_rgba()))
                .convert("RGB")
                .quantize(128, Image.Quantize.FASTOCTREE)
            )
    durations = [1100] * (len(images) - 1) + [3500]
    with replacing(path) as file:
        images[0].save(
            file, "GIF", save_all=True, append_images=images[1:], duration=durations, loop=0
        )
