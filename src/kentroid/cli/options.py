"""The arguments that several commands share."""

from pathlib import Path
from typing import Annotated, Any

import typer


def _lower(value: str | None) -> str | None:
    return value and value.strip().lower()


def _option(panel: str, help: str, *names: str, **more: Any) -> Any:
    return typer.Option(*names, help=help, rich_help_panel=panel, show_default=False, **more)


def _choice(panel: str, help: str) -> Any:
    return _option(panel, help, callback=_lower, metavar="NAME")


File = Annotated[
    Path,
    typer.Argument(
        help="Text, xlsx, xls, ods, .npy or Parquet; - for standard input.",
        show_default=False,
    ),
]
Files = Annotated[
    list[Path],
    typer.Argument(
        help="Text, xlsx, xls, ods; .npy or Parquet files, or their folder; - for standard input.",
        metavar="FILE...",
        show_default=False,
    ),
]
K = Annotated[int | None, _option("Options", "Groups. Chosen if not given.", "-k", min=1)]
Seed = Annotated[int, typer.Option(min=0, help="The same seed gives the same result.")]
Device = Annotated[str | None, _choice("Method", "cpu or cuda.")]
Memory = Annotated[str | None, _option("Scale", "The working budget: 256MB.", metavar="SIZE")]
Checkpoint = Annotated[Path | None, _option("Scale", "Note the progress here, and resume from it.")]
Scheduler = Annotated[str | None, _option("Scale", "Fit on this Dask cluster.", metavar="ADDRESS")]

Output = Annotated[
    Path | None,
    _option("Output", "The rows with their groups: .csv, .xlsx or .parquet.", "-o", "--output"),
]
Report = Annotated[
    Path | None, _option("Output", "Write a page that explains it all.", metavar="HTML")
]
Plot = Annotated[
    Path | None, _option("Output", "Write pictures: .png, .svg or .pdf.", metavar="IMAGE")
]
ModelFile = Annotated[Path | None, _option("Output", "Save the model, for predict.")]
AsJson = Annotated[bool, _option("Output", "Print one JSON object.", "--json")]

Columns = Annotated[str | None, _option("Columns", "Cluster on these only.", metavar="A,B")]
Ignore = Annotated[str | None, _option("Columns", "Leave these out.", metavar="A,B")]
Scale = Annotated[str, _choice("Columns", "auto, none, standard, minmax or robust.")]
Weights = Annotated[str | None, _option("Columns", "How often each row counts.", metavar="COLUMN")]
Outcome = Annotated[
    str | None, _option("Columns", "Only compare the groups by these.", metavar="A,B")
]
Label = Annotated[str | None, _option("Columns", "What rows are called.", metavar="COLUMN")]
Importance = Annotated[
    str | None, _option("Columns", "How much columns count.", metavar="A=2,B=0.5")
]
GroupNames = Annotated[
    str | None, _option("Output", "The groups' names, largest first.", metavar="A,B,C")
]
KeepWild = Annotated[
    bool, _option("Columns", "Let extreme values pull on the centres.", "--keep-wild")
]

Metric = Annotated[str, _choice("Method", "euclidean, cosine or haversine.")]
Variant = Annotated[str, _choice("Method", "kmeans, minibatch, bisecting or medoids.")]
Init = Annotated[
    str | None,
    _choice("Method", "k-means++, k-means||, random, uniform, farthest, hierarchical or canopy."),
]
Effort = Annotated[str, _choice("Method", "plain, fast, balanced or thorough.")]
Trim = Annotated[float, _option("Method", "The share of rows to leave out, such as 0.02.")]
Balance = Annotated[float, _option("Method", "From 0 to 1: how much to even out the sizes.")]
MinSize = Annotated[str | None, _option("Method", "Each group's least: 20 or 5%.", metavar="SIZE")]
MaxSize = Annotated[str | None, _option("Method", "Each group's most: 50 or 30%.", metavar="SIZE")]
KMax = Annotated[int | None, _option("Method", "The largest k to try.", min=1)]
Method = Annotated[str, _choice("Method", "The rule that chooses k, or all.")]

Sheet = Annotated[str | None, _option("Reading", "A workbook's sheet, by name or number.")]
Encoding = Annotated[str | None, _option("Reading", "Such as utf-8, cp1252 or gbk.")]
Separator = Annotated[str | None, _option("Reading", "A character, or tab or space.")]
Decimal = Annotated[str | None, _option("Reading", "The decimal mark: . or ,")]
Header = Annotated[str | None, _option("Reading", "The header's row, or none.", metavar="ROW")]
Missing = Annotated[
    str | None, _option("Reading", "More spellings of a missing value.", metavar="TEXT,TEXT")
]
