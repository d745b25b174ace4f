"""`cluster_table`: from a table to explained groups."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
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
from kentroid.table.cluster.options import FitOptions
from kentroid.table.cluster.results import GroupedRows
from kentroid.table.prepare.columns import Names
from kentroid.table.prepare.importance import Importance
from kentroid.table.prepare.plan import Wishes
from kentroid.table.prepare.planning import make_plan
from kentroid.table.prepare.rows import prepare
from kentroid.table.read import Reading, inputs_of, read_table
from kentroid.table.write.added import MoreSheets
lazy from kentroid.plot.output import figure_of, save_figure
lazy from kentroid.plot.style import legend
lazy from kentroid.report.figures import pictures
lazy from kentroid.report.groups import render_report
lazy from kentroid.report.pages import write_page
lazy from kentroid.report.workbook import write_summary_sheets

from .assignment import Assignment
from .table_model import TableModel


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Grouping(GroupedRows, Assignment):
    """What `cluster_table` returns. Printing it gives a summary, and a notebook shows the report.

    Attributes
    ----------
    k, names, sizes, centers, columns
        The groups, largest first. `centers` are their means, in the file's units.
    labels, distances, outliers : arrays with a value for each row
        A row without a group has label -1.
    stability : array with a value for each group
        Its mean Jaccard agreement with refits on resampled rows.
    outcomes : list, with `name`, `by_group` and `overall` for each
    inertia : float
        The cost, in the scaled space.
    verdict, choice
        What the rules for choosing k say: as a sentence, and as a `Choice`.
    decisions : list of sentences
    frame : the input with the four new columns
    model : TableModel, for new rows
    """

    missing: list[str]  # the spellings that the user named, which the model keeps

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
            self.missing,
            self.baseline,
        )

    def save(self, path: PathLike) -> None:
        """The model, for `kentroid.load` and `kentroid predict`."""
        self.model.save(path)

    def _more_sheets(self) -> MoreSheets:
        return lambda book: write_summary_sheets(book, self)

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
    outcome: Names = None,
    label: str | None = None,
    names: str | Sequence[str] | None = None,
    importance: Importance = None,
    keep_wild: bool = False,
    metric: MetricName = "euclidean",
    variant: VariantName = "kmeans",
    init: InitName | None = None,
    effort: EffortName = "auto",
    trim: float = 0,
    balance: float = 0,
    min_size: Any = None,
    max_size: Any = None,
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
    source : path, `scan`, pandas or Polars frame, or array
        Text, a workbook, or .npy or Parquet files. "-" is standard input.
    k : int or None
        The number of groups. None takes the natural ones, or else a few stable segments.
    columns, ignore : lists of names, or names with commas between them
        Cluster on these only; leave these out.
    scale : {"auto", "none", "standard", "minmax", "robust"}
    weights : str or None
        The column that says how often each row counts.
    outcome : names, like `columns`
        Not clustered on, and compared between the groups.
    label : str or None
        The column that says what rows are called in the report.
    names : list of text, or text with commas
        For the groups, largest first.
    importance : mapping from names to numbers, or text such as "A=2,B=0.5"
        A column with 2 counts as if it were there twice.
    keep_wild : bool
        Let extreme values, and sentinels such as -999, pull on the centres.
    variant : {"kmeans", "minibatch", "bisecting", "medoids"}
    metric, init, effort, trim, balance, device, memory, checkpoint
        As in `KMeans`.
    min_size, max_size
        As in `KMeans`, and text such as "5%" is a share.
    k_max, method
        As in `choose_k`.
    seed : int
    scheduler : str or None
        The address of a Dask cluster to fit on.
    progress : callable or None
        Gets each iteration's `number`, `cost` and `n_changed`.
    **reading
        `sheet`, `encoding`, `separator`, `decimal`, `header` (a row number, or 0 for none), and
        `missing` (more spellings of a missing value).

    Examples
    --------
    >>> import polars as pl
    >>> from kentroid import cluster_table
    >>> result = cluster_table(pl.DataFrame({"age": [21, 23, 25, 64, 70]}), k=2)
    >>> result.names, result.centers
    (['low age', 'high age'], [[23.0], [67.0]])
    """
    if checkpoint is not None:
        require_writable(checkpoint, inputs_of(source))
    named = columns.split(",") if isinstance(columns, str) else () if columns is None else columns
    named_columns = tuple(str(each).strip() for each in named)
    how_to_read = Reading(**reading, budget=as_bytes(memory), named_columns=named_columns)
    wishes = Wishes(
        columns=columns, ignore=ignore, scale=scale, metric=metric, weights=weights,
        outcome=outcome, label=label, importance=importance, keep_wild=keep_wild,
        missing=how_to_read.missing_numbers,
    )  # fmt: skip
    options = FitOptions(
        k=k, metric=metric, variant=variant, init=init, effort=effort, trim=trim, k_max=k_max,
        k_method=method, seed=seed, device=device, memory=memory, checkpoint=checkpoint,
        scheduler=scheduler, names=names, balance=balance, min_size=min_size, max_size=max_size,
        # With both k and the scale given, the user has asked for the textbook's answer.
        keeps_extremes=keep_wild or (k is not None and scale != "auto"),
    )  # fmt: skip

    table = read_table(source, how_to_read)
    is_embedding = getattr(table.source, "beside", None) is not None  # which `columns` has picked
    plan = make_plan(table, replace(wishes, columns=None) if is_embedding else wishes)
    prepared = prepare(plan.table, plan.preparation, plan.columns, plan)
    grouped = group_rows(plan, prepared, options, progress)
    return Grouping(**vars(grouped), missing=how_to_read.missing_texts)
