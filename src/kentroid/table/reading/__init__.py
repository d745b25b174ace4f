"""Reads a file or a frame as a `Table`. The format is told by content, never by name."""

import io
import os
import sys
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import IO, Any

from ..table import Table
from .assembly import assemble
from .options import Reading
from .text import TextSource
from .typed import FrameSource, read_matrix, read_npy

__all__ = ["Reading", "read_table"]

_WORKBOOK_MARKS = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"


def read_table(source: Any, options: Reading) -> Table:
    """`source` is a path, "-" for standard input, a pandas or Polars frame, or an array."""
    if hasattr(type(source), "columns"):
        return assemble(FrameSource.of(source), options, [])
    if not isinstance(source, str | os.PathLike):
        return read_matrix(source)
    path, content = Path(source), None
    if str(source) == "-":
        content = sys.stdin.buffer.read()
    elif not path.is_file():  # a pipe can be read only once
        content = path.read_bytes()
    origin = path.stat() if content is None else None

    def open_binary() -> IO[bytes]:
        if origin is None:
            return io.BytesIO(content or b"")
        now = path.stat()
        if (now.st_size, now.st_mtime_ns) != (origin.st_size, origin.st_mtime_ns):
            raise ValueError(f"{path} has changed since it was read.")
        return path.open("rb")

    return replace(
        _read(open_binary, path if origin else None, path.suffix.lower(), options),
        origin=origin,
        name=path.name * (origin is not None),
    )


def _read(
    open_binary: Callable[[], IO[bytes]], path: Path | None, suffix: str, options: Reading
) -> Table:
    with open_binary() as file:
        mark = file.read(8)
    if not mark:
        raise ValueError("The input is empty.")
    if mark.startswith(b"\x93NUMPY"):
        return read_npy(path or open_binary())
    if mark.startswith(b"PAR1\x15"):
        return assemble(FrameSource.of_parquet(open_binary), options, [])
    if mark.startswith(_WORKBOOK_MARKS):
        from .workbook import SheetSource

        sheet = SheetSource(open_binary, options)
        return assemble(sheet, options, sheet.decisions)
    text = TextSource(open_binary, options, suffix)
    return assemble(text, options, text.decisions, text.separator)
