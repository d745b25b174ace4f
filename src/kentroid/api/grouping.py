"""`cluster_table`: from a table to explained groups."""

from dataclasses import dataclass
from typing import Any, Unpack

from kentroid._utils.files import PathLike, require_writable
from kentroid._utils.parameters import as_bytes, require_choice
from kentroid._utils.progress import Progress
from kentroid._utils.types import (
    EffortName,
    InitName,
    MethodName,
    MetricName,
    ReadingOptions,
    ScaleName,
    VariantName,
)
from kentroid.table.cluster.grouping import group_rows
from kentroid.table.cluster.method import Method
from kentroid.table.cluster.results import GroupedRows
from kentroid.table.prepare.planning import Names, make_plan, require_scale
from kentroid.table.prepare.rows import prepare
from kentroid.table.read import Reading, inputs_of, read_table
lazy from kentroid.plot.output import figure_of, save_figure
lazy from kentroid.plot.style import legend
lazy from kentroid.report.figures import pictures
lazy from kentroid.report.groups import render_report
lazy from kentroid.report.pages import write_page

from .assignment import Assignment
from .table_model import TableModel


@dataclass(frozen=True, repr=False, eq=False)
class Grouping(GroupedRows, Assignment):
    """What `cluster_table` returns. Printing it gives a summary, and a notebook shows the report.

    Attributes
    ----------
    k, names, sizes, centers, columns
        The groups, largest first. `centers` are their means, in the file's units.
    labels, distances, outliers : arrays with a value for each row
        A row without a group has label -1.
    inertia : float
        The cost, in the scaled space.
    verdict, choice
        What the rules for choosing k say: as a sentence, and as a `Choice`.
    decisions : list of sentences
    frame : the input with the three new columns
    model : TableModel, for new rows
    """

    @property
    def model(self) -> TableModel:
        width = (
            len(self.table.columns) - len(self.table.source.index)
            if self.table.source.header is None
            else None
        )
        return TableModel(
            self.fitted,
            self.preparation,
            self.names,
            self.centers,
            width,
            "," if self.table.decimal == "," else None,
            self.table.inputs,
        )

    def save(self, path: PathLike) -> None:
        """The model, for `kentroid.load` and `kentroid predict`."""
        self.model.save(path)

    def report(self, path: PathLike) -> None:
        """One HTML file that explains the groups, and needs no network."""
        write_page(path, self.title, self._repr_html_(), self.table.inputs)

    def plot(self, path: PathLike) -> None:
        """The main pictures in one .png, .svg or .pdf."""
        found = pictures(self.described)
        found.pop("clarity" if len(found) % 2 else "", None)
        figure = figure_of([each.draw for each in found.values()], (6, 4.4))
        legend(figure, self.names)
        save_figure(figure, path, self.table.inputs)

    def draw(self, kind: str = "groups", ax: Any = None) -> Any:
        """One picture, on Matplotlib axes, which it returns."""
        found = pictures(self.described, with_names=True)
        require_choice("kind", kind, found)
        return found[kind].draw(ax=ax)

    def _repr_html_(self) -> str:
        return render_report(self)


def cluster_table(
    source: Any,
    k: int | None = None,
    *,
    columns: Names = None,
    ignore: Names = None,
    scale: ScaleName = "auto",
    weights: str | None = None,
    keep_wild: bool = False,
    metric: MetricName = "euclidean",
    variant: VariantName = "kmeans",
    init: InitName | None = None,
    effort: EffortName = "auto",
    trim: float = 0,
    k_max: int | None = None,
    method: MethodName = "auto",
    seed: int = 0,
    device: Any = None,
    memory: int | str | None = None,
    checkpoint: PathLike | None = None,
    scheduler: str | None = None,
    progress: Progress | None = None,
    **reading: Unpack[ReadingOptions],
) -> Grouping:
    """Group the rows of a file or a frame as a careful analyst would, and note each decision.

    This is `kentroid fit`, and the parameters are its flags.

    Parameters
    ----------
    source : path, pandas or Polars frame, or array
        Text, a workbook, .npy, Parquet or a folder of it. "-" is standard input.
    k : int or None
        The number of groups. None chooses it.
    columns, ignore : lists of names, or names with commas between them
        Cluster on these only; leave these out.
    scale : {"auto", "none", "standard", "minmax", "robust"}
    weights : str or None
        The column that says how often each row counts.
    keep_wild : bool
        Let rows with extreme values pull on the centres.
    variant : {"kmeans", "minibatch", "bisecting"}
    metric, init, effort, trim, device, memory, checkpoint
        As in `KMeans`.
    k_max, method
        As in `choose_k`.
    seed : int
    scheduler : str or None
        The address of a Dask cluster to fit on.
    progress : callable or None
        Gets each iteration's `number`, `cost` and `n_changed`.
    **reading
        `sheet`, `encoding`, `separator`, `decimal` and `header` (a row number, or 0 for none).

    Examples
    --------
    >>> import polars as pl
    >>> from kentroid import cluster_table
    >>> result = cluster_table(pl.DataFrame({"age": [21, 23, 25, 64, 70]}), k=2)
    >>> result.names, result.centers
    (['low age', 'high age'], [[23.0], [67.0]])
    """
    require_scale(scale, metric)
    if checkpoint is not None:
        require_writable(checkpoint, inputs_of(source))
    places = device, memory, checkpoint, scheduler
    how = Method(k, metric, variant, init, effort, trim, k_max, method, seed, *places)

    table = read_table(source, Reading(**reading, budget=as_bytes(memory)))
    plan = make_plan(table, columns, ignore, weights, scale, metric)
    prepared = prepare(table, plan.preparation, plan.columns, plan)
    # With both k and the scale given, the user has asked for the textbook's answer.
    keeps_extremes = keep_wild or (k is not None and scale != "auto")
    return Grouping(**vars(group_rows(table, plan, prepared, how, keeps_extremes, progress)))
