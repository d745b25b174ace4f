"""`kentroid fit`, `predict` and `choose-k`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from kentroid._utils.files import IMAGE_SUFFIXES, PAGE_SUFFIXES, TABLE_SUFFIXES, require_suffix
lazy from kentroid.api.grouping import cluster_table
lazy from kentroid.api.table_model import TableModel
lazy from kentroid.report.figures import save_choice
lazy from kentroid.table.describe.summary import decision_lines, summarize

from . import options as o
from .running import (
    notice,
    print_json,
    reading,
    require_outputs,
    source_of,
    terminal_width,
    working,
)


def fit(
    files: o.Files,
    k: o.K = None,
    seed: o.Seed = 0,
    output: o.Output = None,
    report: o.Report = None,
    plot: o.Plot = None,
    model: o.ModelFile = None,
    as_json: o.AsJson = False,
    columns: o.Columns = None,
    ignore: o.Ignore = None,
    scale: o.Scale = "auto",
    weights: o.Weights = None,
    outcome: o.Outcome = None,
    label: o.Label = None,
    names: o.GroupNames = None,
    importance: o.Importance = None,
    keep_wild: o.KeepWild = False,
    metric: o.Metric = "euclidean",
    variant: o.Variant = "kmeans",
    init: o.Init = None,
    effort: o.Effort = "auto",
    trim: o.Trim = 0,
    balance: o.Balance = 0,
    min_size: o.MinSize = None,
    max_size: o.MaxSize = None,
    k_max: o.KMax = None,
    method: o.Method = "auto",
    device: o.Device = None,
    memory: o.Memory = None,
    checkpoint: o.Checkpoint = None,
    scheduler: o.Scheduler = None,
    sheet: o.Sheet = None,
    encoding: o.Encoding = None,
    separator: o.Separator = None,
    decimal: o.Decimal = None,
    header: o.Header = None,
    missing: o.Missing = None,
) -> None:
    """Group the rows of a table, and explain the groups."""
    require_outputs(files, output, report, plot, model, checkpoint)
    require_suffix(output, TABLE_SUFFIXES)
    require_suffix(report, PAGE_SUFFIXES)
    require_suffix(plot, IMAGE_SUFFIXES)

    named: dict[str, Any] = {"scale": scale, "metric": metric, "variant": variant, "init": init}
    named |= {"effort": effort, "method": method}  # `cluster_table` checks them
    with working() as progress:
        result = cluster_table(
            source_of(files), k, columns=columns, ignore=ignore, weights=weights,
            keep_wild=keep_wild, trim=trim, balance=balance, k_max=k_max, seed=seed, device=device,
            memory=memory, outcome=outcome, label=label, names=names, importance=importance,
            min_size=min_size, max_size=max_size,
            checkpoint=checkpoint, scheduler=scheduler, progress=progress, **named,
            **reading(sheet, encoding, separator, decimal, header, missing),
        )  # fmt: skip
        text = None if as_json else summarize(result, terminal_width())
        writers = result.write, result.save, result.report, result.plot
        for path, write in zip((output, model, report, plot), writers, strict=True):
            if path:
                write(path)
    print(text) if text else print_json(result.to_dict())


def predict(
    model: Annotated[Path, typer.Argument(help="From fit --model, or from save().")],
    files: o.Files,
    output: o.Output = None,
    as_json: o.AsJson = False,
    device: o.Device = None,
    memory: o.Memory = None,
    sheet: o.Sheet = None,
    encoding: o.Encoding = None,
    separator: o.Separator = None,
    decimal: o.Decimal = None,
    header: o.Header = None,
    missing: o.Missing = None,
) -> None:
    """Give new rows the groups of a saved model."""
    require_outputs([model, *files], output)
    require_suffix(output, TABLE_SUFFIXES)

    with working():
        options = reading(sheet, encoding, separator, decimal, header, missing)
        result = TableModel.read(model).assign(
            source_of(files), device=device, memory=memory, **options
        )
        if output:
            result.write(output)
    print_json(result.to_dict()) if as_json else print(summarize(result, terminal_width()))
    for warning in result.warnings:
        notice(f"Warning: {warning}")


def choose_k(
    files: o.Files,
    k_max: o.KMax = None,
    method: o.Method = "auto",
    seed: o.Seed = 0,
    plot: o.Plot = None,
    as_json: o.AsJson = False,
    columns: o.Columns = None,
    ignore: o.Ignore = None,
    scale: o.Scale = "auto",
    weights: o.Weights = None,
    keep_wild: o.KeepWild = False,
    metric: o.Metric = "euclidean",
    trim: o.Trim = 0,
    device: o.Device = None,
    memory: o.Memory = None,
    sheet: o.Sheet = None,
    encoding: o.Encoding = None,
    separator: o.Separator = None,
    decimal: o.Decimal = None,
    header: o.Header = None,
    missing: o.Missing = None,
) -> None:
    """Say how many groups the rows of a table form, and how clear they are."""
    require_outputs(files, plot)
    require_suffix(plot, IMAGE_SUFFIXES)

    named: dict[str, Any] = {"scale": scale, "metric": metric, "method": method}
    with working() as progress:
        result = cluster_table(
            source_of(files), columns=columns, ignore=ignore, weights=weights, keep_wild=keep_wild,
            trim=trim, k_max=k_max, seed=seed, device=device, memory=memory, progress=progress,
            **named,
            **reading(sheet, encoding, separator, decimal, header, missing),
        )  # fmt: skip
    choice = result.choice
    if plot:
        save_choice(choice, plot)
    if not as_json:
        print(choice, *decision_lines(result.decisions), sep="\n")
        return
    facts = {
        name: getattr(choice, name) for name in ("k", "method", "verdict", "runners_up", "picks")
    }
    scores = {name: column.tolist() for name, column in choice.scores.items()}
    print_json(facts | {"scores": scores, "columns": result.columns, "decisions": result.decisions})
