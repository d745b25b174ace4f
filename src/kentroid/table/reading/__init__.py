"""Reads a file or a frame as a `Table`. The format is told by content, never by name."""

import io
import os
import sys
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import IO, Any

from ...inputs import is_lazy
from ...stores.mapped import open_npy
from ..table import Table
from .assembly import Assembler
from .options import Reading
from .sampling import whole_or_sample
from .text import TextSource
from .typed import FrameSource, ParquetSource, matrix_parts

__all__ = ["Reading", "read_table"]

_WORKBOOK_MARKS = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"


def read_table(source: Any, options: Reading) -> Table:
    """`source` is a path, "-" for standard input, a pandas or Polars frame, or an array."""
    if is_lazy(source):
        raise ValueError("A table cannot be a Dask collection. Give its files, or use KMeans.")
    if hasattr(type(source), "columns"):
        return next(Assembler(FrameSource.of(source), options, []).parts())
    if not isinstance(source, str | os.PathLike):
        return whole_or_sample(lambda: matrix_parts(source, options.budget), options.budget)
    path = Path(source)
    content: Path | bytes = path
    if str(source) == "-":
        content = sys.stdin.buffer.read()
    elif not (path.is_file() or path.is_dir()):  # a pipe can be read only once
        content = path.read_bytes()
    origin = path.stat() if isinstance(content, Path) else None

    def open_binary() -> IO[bytes]:
        if isinstance(content, bytes):
            return io.BytesIO(content)
        now = path.stat()
        if origin and (now.st_size, now.st_mtime_ns) != (origin.st_size, origin.st_mtime_ns):
            raise ValueError(f"{path} has changed since it was read.")
        return path.open("rb")

    table = whole_or_sample(_reader(content, open_binary, options), options.budget)
    return replace(table, origin=origin, name=path.name if origin else "")


def _reader(
    content: Path | bytes, open_binary: Callable[[], IO[bytes]], options: Reading
) -> Callable[[], Iterator[Table]]:
    mark = b"PAR1\x15"
    if isinstance(content, bytes) or not content.is_dir():
        with open_binary() as file:
            mark = file.read(8)
    if not mark:
        raise ValueError("The input is empty.")
    if mark.startswith(b"\x93NUMPY"):
        matrix = open_npy(content)
        return lambda: matrix_parts(matrix, options.budget)
    if mark.startswith(b"PAR1\x15"):
        parquet = ParquetSource(content, options.budget)
        return lambda: Assembler(parquet, options, []).parts()
    if mark.startswith(_WORKBOOK_MARKS):
        from .workbook import SheetSource

        sheet = SheetSource(open_binary, options)
        return lambda: Assembler(sheet, options, sheet.decisions).parts()
    text = TextSource(
        open_binary, options, content.suffix.lower() if isinstance(content, Path) else ""
    )
    return lambda: Assembler(text, options, text.decisions, text.separator).parts()
