"""A Parquet file, or a folder of them, in blocks."""

import re
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from .mapped import Spill

_BLOCKS = 16  # in a budget


class Parquet:
    def __init__(self, source: Path | bytes, budget: int) -> None:
        self._budget = budget
        self._sources: list[Any] = [source]
        if isinstance(source, Path) and source.is_dir():
            found = (each for each in source.rglob("*") if each.name[0] not in "._")
            self._sources = sorted(
                (each for each in found if each.suffix.lower() in (".parquet", ".pq")),
                key=_in_number_order,
            )
            if not self._sources:
                raise ValueError(f"{source} is a folder without .parquet files.")
        self._states = list(map(_state, self._sources))
        with _reporting(self._sources[0]):
            self.schema = _scan(self._sources[0]).collect_schema()

    def frames(self) -> Iterator[pl.DataFrame]:
        """The next one is decoded while the caller works on this one."""
        slices = self._slices()
        with ThreadPoolExecutor(1) as pool:
            coming = pool.submit(next, slices, None)
            while (frame := coming.result()) is not None:
                coming = pool.submit(next, slices, None)
                yield frame

    def _slices(self) -> Iterator[pl.DataFrame]:
        for source, state in zip(self._sources, self._states, strict=True):
            start, step = 0, 256  # the first rows show how wide the others are
            while True:
                if _state(source) != state:
                    raise ValueError(f"{source} has changed while it was being read.")
                with _reporting(source):
                    frame = _scan(source).slice(start, step).collect()
                if set(frame.columns) != set(self.schema):
                    raise ValueError(f"{source} has other columns than {self._sources[0]}.")
                with _reporting(source):
                    frame = (
                        frame.select(self.schema.names()) if frame.schema != self.schema else frame
                    )
                if frame.height:
                    yield frame
                if frame.height < step:
                    break
                start += step
                row_bytes = max(frame.estimated_size() / frame.height, 8 * frame.width)
                step = int(self._budget / _BLOCKS / row_bytes) + 1

    def matrix(self) -> tuple[np.ndarray, list[str] | None]:
        """The rows, decoded once, and the columns' names. A column of lists gives many."""
        names = [
            name for name in self.schema if not name.startswith(("__index_level_", "__null_dask"))
        ]
        spill, like = Spill(self._budget // 2), None
        for frame in self.frames():
            parts = [_as_columns(frame[name], spill.n_rows) for name in names]
            block = np.concatenate(parts, axis=1)
            block = block.astype(
                np.float32
                if block.dtype == np.float32 and (like is None or like.dtype == np.float32)
                else np.float64,
                copy=False,
            )
            like = block[:0] if like is None else like
            if (block.dtype, block.shape[1]) != (like.dtype, like.shape[1]):
                raise ValueError(
                    f"From row {spill.n_rows} on, the Parquet data has another type or width."
                )
            spill.append(block)
        if like is None:
            raise ValueError("The Parquet data has no rows.")
        return spill.finish(), names if like.shape[1] == len(names) else None


def _as_columns(column: pl.Series, first_row: int) -> np.ndarray:
    width = 1
    if isinstance(column.dtype, pl.List | pl.Array):
        lengths = column.cast(pl.List(column.dtype.inner)).list.len().fill_null(0)
        width = lengths[0]
        for row in (lengths != max(width, 1)).arg_true().head(1):
            raise ValueError(
                f"Column {column.name!r} has {lengths[row]} values in row {first_row + row}, "
                "unlike the others."
            )
        column = column.explode()
    if not (column.dtype.is_numeric() or column.dtype == pl.Boolean):
        raise ValueError(
            f"Column {column.name!r} holds {column.dtype} values, and k-means needs numbers. "
            "cluster_table leaves such columns out."
        )
    return (
        column.cast(pl.Float32 if column.dtype == pl.Float32 else pl.Float64)
        .to_numpy()
        .reshape(-1, width)
    )


def _in_number_order(path: Path) -> list[Any]:
    """So that part.10 follows part.9."""
    return [
        int(part) if at % 2 else part for at, part in enumerate(re.split("([0-9]+)", str(path)))
    ]


def _scan(source: Any) -> pl.LazyFrame:
    return pl.scan_parquet(source, glob=False, hive_partitioning=False)


def _state(source: Any) -> tuple[int, int] | None:
    return (source.stat().st_size, source.stat().st_mtime_ns) if isinstance(source, Path) else None


@contextmanager
def _reporting(source: Any) -> Iterator[None]:
    try:
        yield
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        name = f" {source}" if isinstance(source, Path) else ""
        raise ValueError(f"The Parquet file{name} is damaged or cut short: {error}") from None
