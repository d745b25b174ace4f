"""A progress bar on standard error."""

__lazy_modules__ = ["rich", "rich.console"]

from collections.abc import Iterator
from contextlib import contextmanager

from rich import progress
from rich.console import Console

from .fit import Iteration, Progress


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
