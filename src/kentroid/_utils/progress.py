"""How a fit tells of its progress, and a bar that shows it on standard error."""

__lazy_modules__ = ["rich", "rich.console"]

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
from rich import progress
from rich.console import Console


@dataclass(frozen=True)
class Iteration:
    """What an observer learns after each iteration, those of the search included."""

    number: int
    cost: float
    n_changed: int
    centers: Callable[[], np.ndarray] | None  # in users' units; None unless there are k of them


type Progress = Callable[[Iteration], bool | None]  # True ends the fit with those centres


@contextmanager
def progress_bar(
    shown: bool, transient: bool = False, first: str = "seeding"
) -> Iterator[Progress | None]:
    if not shown:
        yield None
        return

    columns = "k-means", progress.BarColumn(20), "{task.description}", progress.TimeElapsedColumn()
    with progress.Progress(
        *columns, console=Console(stderr=True), transient=transient, redirect_stdout=False
    ) as bar:
        task = bar.add_task(first, total=None)  # nobody knows how many iterations it will take

        def show(now: Iteration) -> None:
            text = f"iteration {now.number}, cost {now.cost:.6g}, {now.n_changed:,} moved"
            bar.update(task, description=text)

        yield show
        bar.update(task, total=1, completed=1)
