"""From whatever a user passes as X to a matrix."""

__lazy_modules__ = ["kentroid.backends.files.arrow", "kentroid.backends.files.parquet", "pyarrow"]

import os
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from kentroid._utils.files import ChangeDetector
from kentroid._utils.parameters import as_bytes
from kentroid.core.arrays import is_dask

from .files.arrow import IN_PLACE, as_numbers
from .files.mapped import concatenate_within, mapped_files, open_npy, open_npy_shards
from .files.parquet import Parquet
from .files.scan import Scan, scan
from .validation import as_matrix

_BLOCKS = 16  # in a budget, for an array that is read piece by piece


@dataclass(frozen=True)
class Opened:
    matrix: Any  # an array, a CSR matrix, a Dask array or a `DeviceArray`
    named: Any = None  # a frame that has its columns' names
    paths: tuple[Path, ...] = ()  # that it comes from
    changes: ChangeDetector | None = None  # of those files
    place_of: Callable[[int], str] | None = None  # a row among those files, for a message


def open_rows(X: Any, memory: Any = None) -> Opened:
    """What has to be converted and is past the budget ends up in a temporary file."""
    if isinstance(X, np.ndarray):
        paths = mapped_files(X)
        return Opened(as_matrix(X), None, paths, ChangeDetector(paths) if paths else None)
    if isinstance(X, str | os.PathLike | Scan):
        return open_files(X if isinstance(X, Scan) else scan(X), as_bytes(memory))
    if is_dask(X):
        from .dask.store import as_dask_matrix

        return Opened(as_dask_matrix(X), X._meta if hasattr(X, "columns") else None)
    if (table := _with_lists(X)) is not None:
        chunks = (pa.Table.from_batches([each]) for each in table.to_batches())
        return Opened(*as_numbers(table.schema, chunks, IN_PLACE))
    if hasattr(type(X), "collect_batches"):  # a Polars LazyFrame
        blocks = (frame.to_arrow() for frame in X.collect_batches())
        return Opened(*as_numbers(X.clear().collect().to_arrow().schema, blocks, as_bytes(memory)))
    if _is_stored_array(X) and X.nbytes > (budget := as_bytes(memory)):
        return Opened(_read_in_blocks(X, budget))
    return Opened(as_matrix(X, gpu=True), X if hasattr(X, "columns") else None)


def open_files(files: Scan, budget: int) -> Opened:
    paths, changes = files.paths + files.folders, ChangeDetector(files.paths)
    if files.is_npy and not files.paths[1:]:
        return Opened(as_matrix(open_npy(files.paths[0], budget)), None, paths, changes)
    if files.is_npy:
        matrix, counts = open_npy_shards(files.paths, budget)
        return Opened(matrix, None, paths, changes, partial(files.place_of, counts=counts))
    parquet = Parquet(files, budget)
    place_of = partial(files.place_of, counts=parquet.counts)
    skipped, schema = parquet.partition_names, parquet.schema
    matrix, named = as_numbers(
        schema, parquet.blocks(), budget, skipped, place_of, bool(files.columns)
    )
    return Opened(matrix, named, paths, changes, place_of)


def _with_lists(X: Any) -> Any:
    """A frame or a column as an Arrow table, if it has lists in its cells. Otherwise None."""
    library = type(X).__module__.partition(".")[0]
    if library == "pyarrow":
        table = pa.table({"X": X}) if hasattr(X, "type") else pa.table(X)
        return table if any(pa.types.is_nested(kind) for kind in table.schema.types) else None
    if library not in ("pandas", "polars") or type(X).__name__ not in ("DataFrame", "Series"):
        return None
    frame = X.to_frame("X") if type(X).__name__ == "Series" else X
    if library == "polars":
        return frame.to_arrow() if any(kind.is_nested() for kind in frame.dtypes) else None
    objects = [at for at, kind in enumerate(frame.dtypes.to_numpy()) if kind.kind == "O"]
    if len(frame) and any(
        isinstance(frame.iat[0, at], list | tuple | np.ndarray) for at in objects
    ):
        return pa.Table.from_pandas(frame, preserve_index=False)
    return None


def _is_stored_array(X: Any) -> bool:
    """Such as zarr's or h5py's, which load only the rows that are asked for."""
    return hasattr(type(X), "chunks") and hasattr(X, "nbytes") and getattr(X, "ndim", 0) == 2


def _read_in_blocks(X: Any, budget: int) -> np.ndarray:
    """In whole chunks of rows where the budget allows, so that each is decompressed once."""
    n_rows, chunk_rows = X.shape[0], (X.chunks or [1])[0]
    affordable = budget * n_rows // X.nbytes
    step = max(
        affordable // _BLOCKS // chunk_rows * chunk_rows, min(chunk_rows, affordable // 2), 1
    )
    return concatenate_within(
        (as_matrix(X[at : at + step]) for at in range(0, n_rows, step)), budget
    )
