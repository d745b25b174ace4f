"""Writes the input back, row for row, with columns added."""

from pathlib import Path

from kentroid._utils.files import TABLE_SUFFIXES, PathLike, replacing, require_suffix
from kentroid.table.table import Table

from .added import Added, MoreSheets
from .frames import as_frame, typed_frame
from .text import write_text
lazy from .parquet import write_parquet
lazy from .workbook import write_workbook

__all__ = ["as_frame", "typed_frame", "write_table"]


def write_table(
    path: PathLike, table: Table, added: Added, more_sheets: MoreSheets | None = None
) -> None:
    require_suffix(path, TABLE_SUFFIXES)
    suffix = Path(path).suffix.lower()
    with replacing(path, table.inputs) as file:
        if suffix == ".xlsx":
            write_workbook(file, table, added, more_sheets)
        elif suffix == ".parquet":
            write_parquet(file, table, added)
        else:
            write_text(file, table, added, suffix)
