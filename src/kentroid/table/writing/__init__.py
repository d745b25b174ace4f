"""Writes the input back, row for row, with columns added."""

from pathlib import Path

from ...files import TABLE_SUFFIXES, PathLike, replacing, require_suffix, require_writable
from ..table import Table
from .added import Added
from .text import write_text
from .typed import as_frame, typed_frame, write_parquet
from .workbook import write_workbook

__all__ = ["as_frame", "typed_frame", "write_table"]


def write_table(path: PathLike, table: Table, added: Added) -> None:
    require_suffix(path, TABLE_SUFFIXES)
    require_writable(path, [table.origin])
    suffix = Path(path).suffix.lower()
    with replacing(path) as file:
        if suffix == ".xlsx":
            write_workbook(file, table, added)
        elif suffix == ".parquet":
            write_parquet(file, table, added)
        else:
            write_text(file, table, added, suffix)
