"""Reads a file or a frame as a `Table`. The format is told by content, never by name."""

import os
import sys
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from kentroid._utils import wording
from kentroid._utils.files import Inputs
from kentroid._utils.parameters import as_bytes
from kentroid.backends.files.mapped import mapped_files, open_npy
from kentroid.backends.files.scan import Scan, is_pattern, scan
from kentroid.backends.opening import open_files
from kentroid.core.arrays import is_dask
from kentroid.table.table import Table

from .assembly import Assembler
from .content import Content
from .matrix import MatrixSource
from .options import Reading
from .sampling import table_or_sample
from .text import TextSource
lazy from .frames import ParquetSource, source_of_frame
lazy from .workbook import SheetSource

__all__ = ["Reading", "inputs_of", "read_table"]

_WORKBOOK_MARKS = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_PARQUET_MARK = b"PAR1\x15"  # with the first byte of a page, since text can start with PAR1


def inputs_of(source: Any) -> Inputs:
    """The files that reading this source reads, which no output may replace."""
    if files := _as_scan(source):
        return files.paths + files.folders
    if not isinstance(source, str | os.PathLike):
        return mapped_files(source)
    return (0,) if str(source) == "-" else (Path(source).absolute(),)


def _as_scan(source: Any) -> Scan | None:
    """For several files."""
    if isinstance(source, str | os.PathLike) and (os.path.isdir(source) or is_pattern(source)):
        return scan(source)
    return source if isinstance(source, Scan) else None


def read_table(source: Any, options: Reading) -> Table:
    """`source` is a path, a scan, "-" for standard input, a pandas or Polars frame, or an array."""
    if files := _as_scan(source):
        name = (files.folders or files.paths)[0].name
        return replace(_read_files(files, options), inputs=inputs_of(files), name=name)
    if is_dask(source):
        raise ValueError("A table cannot be a Dask collection. Give its files, or use KMeans.")
    if hasattr(type(source), "columns"):
        return next(Assembler(source_of_frame(source), options).parts())
    if not isinstance(source, str | os.PathLike):
        return replace(_read_matrix(MatrixSource(source), options), inputs=inputs_of(source))
    path = Path(source)
    if str(source) == "-":
        content, name = Content(sys.stdin.buffer.read()), ""
    elif path.is_file():
        content, name = Content(path.absolute()), path.name
    else:
        content, name = Content(path.read_bytes()), ""
    return replace(_read_content(content, options), inputs=inputs_of(source), name=name)


def _read_content(content: Content, options: Reading) -> Table:
    with content.open() as file:
        start = file.read(8)
    if not start:
        raise ValueError("The input is empty.")
    if start.startswith(b"\x93NUMPY"):
        values = open_npy(content.source, as_bytes(options.budget) // 2)
        return _read_matrix(MatrixSource(values, content.changes), options)
    if start.startswith(_PARQUET_MARK):
        source = content.source
        return _read_files(source if isinstance(source, bytes) else Scan((source,)), options)
    if start.startswith(_WORKBOOK_MARKS):
        assembler = Assembler(SheetSource(content, options), options)
    else:
        assembler = Assembler(TextSource(content, options), options)
    return table_or_sample(assembler.parts(), options.budget)


def _read_files(files: Scan | bytes, options: Reading) -> Table:
    """Several .npy files, or any Parquet. Of embeddings, the other columns only pass through."""
    budget = as_bytes(options.budget)
    if isinstance(files, Scan) and files.is_npy:
        opened = open_files(files, budget // 2)
        return _read_matrix(MatrixSource(opened.matrix, opened.changes), options)
    chosen = (
        options.named_columns
        if isinstance(files, bytes)
        else files.columns or options.named_columns
    )
    source = ParquetSource(
        files if isinstance(files, bytes) else replace(files, columns=None), budget
    )
    if isinstance(files, Scan) and (embedding := source.embedding(chosen, options.expects_matrix)):
        opened = open_files(replace(files, columns=embedding), budget // 2)
        matrix = MatrixSource(opened.matrix, opened.changes, beside=source)
        matrix.decisions = [
            f"Clustered on the embeddings in {wording.names(embedding)} (--columns)."
        ]
        return _read_matrix(matrix, options)
    if isinstance(files, Scan) and files.columns:
        source = ParquetSource(files, budget)
    return table_or_sample(Assembler(source, options).parts(), options.budget)


def _read_matrix(source: MatrixSource, options: Reading) -> Table:
    read_parts = partial(source.parts, options.budget)
    return table_or_sample(read_parts(), options.budget, read_parts)
