"""Sources whose columns have types: pandas, Polars and Parquet."""

import io
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import polars as pl
lazy import pyarrow as pa
lazy from pyarrow import parquet

from kentroid._utils import wording
from kentroid.backends.files.arrow import embeddings_in
from kentroid.backends.files.scan import Scan
from kentroid.table.table import Block, Source, unique_names
lazy from kentroid.backends.files.arrow import pandas_index
lazy from kentroid.backends.files.parquet import Parquet

from .options import require_few_columns


def source_of_frame(frame: Any) -> Source:
    frame = frame.collect() if isinstance(frame, pl.LazyFrame) else frame
    require_few_columns(len(frame.columns))
    if isinstance(frame, pl.DataFrame):
        return PolarsSource(frame)
    return PandasSource(frame) if hasattr(frame, "iloc") else PolarsSource(pl.DataFrame(frame))


class PolarsSource(Source):
    def __init__(self, frame: pl.DataFrame) -> None:
        self.frame, self.header = frame, frame.columns

    def blocks(self) -> Iterator[Block]:
        yield Block(_numbered(self.frame.get_columns()), np.arange(1, self.frame.height + 1))


class ArrowSource(Source):
    """Its cells have pandas' index first. Its blocks keep their Arrow tables, for writing."""

    def __init__(self, schema: pa.Schema, has_range: bool = True) -> None:
        """pandas stores an index that is a range without its values. A folder has no such one."""
        require_few_columns(len(schema))
        levels = pandas_index(schema)
        self._range = next((each for each in levels if isinstance(each, dict) and has_range), None)
        if self._range and (self._range["name"], self._range["start"], self._range["step"]) == (
            None,
            0,
            1,
        ):
            self._range = None
        stored = [at for at, name in enumerate(schema.names) if name in levels]
        self._order = [*stored, *(at for at in range(len(schema)) if at not in stored)]
        fields = [schema.field(at) for at in self._order]
        ranges = [str(self._range["name"] or "__index_level_0__")] if self._range else []
        self.index = (*ranges, *(field.name for field in fields[: len(stored)]))
        self.header = [field.name for field in fields[len(stored) :]]
        self.categorical = frozenset(
            at for at, field in enumerate(fields, len(ranges)) if pa.types.is_dictionary(field.type)
        )

    def _block(self, table: pa.Table, done: int, values: dict[int, np.ndarray]) -> Block:
        positions = np.arange(done, done + len(table))
        columns = [_as_series(table.field(at), table.column(at)) for at in self._order]
        if self._range:
            columns.insert(0, pl.Series(self._range["start"] + self._range["step"] * positions))
        return Block(_numbered(columns), positions + 1, values=values, arrow=table)


class ParquetSource(ArrowSource):
    def __init__(self, content: Scan | bytes, budget: int) -> None:
        self._parquet = Parquet(content, budget)
        super().__init__(self._parquet.schema, has_range=self._parquet.n_files == 1)

    def embedding(self, chosen: Sequence[str], is_expected: bool) -> tuple[str, ...]:
        """The columns of lists to cluster on: those chosen, or else the only measurement."""
        schema = self._parquet.schema
        lists = embeddings_in(schema)
        if chosen:
            by_key = {wording.folded(name): name for name in lists}
            keys = list(map(wording.folded, chosen))
            return tuple(by_key[key] for key in keys) if set(keys) <= set(by_key) else ()
        are_floats = [pa.types.is_floating(schema.field(name).type.value_type) for name in lists]
        has_others = any(pa.types.is_floating(field.type) for field in schema)
        return tuple(lists) if are_floats == [True] and (is_expected or not has_others) else ()

    def blocks(self) -> Iterator[Block]:
        self._parquet.changes.check("since it was read")
        done = 0
        for table in self._parquet.blocks():
            yield self._block(table, done, {})
            done += len(table)


class PandasSource(ArrowSource):
    def __init__(self, frame: Any) -> None:
        self.frame, names = frame, list(frame.columns)
        header = list(map(str, names))
        plain = frame.set_axis(
            header if len(set(header)) == len(header) else unique_names(header), axis=1
        )
        if (levels := _storable_index(frame.index)) is not None:
            plain.index = levels
        mixed = {}
        for at in np.flatnonzero([not _is_plain(dtype) for dtype in frame.dtypes]).tolist():
            column = frame.iloc[:, at]
            if (stored := _storable(column)) is not None:
                plain.isetitem(at, stored.array)
                if column.dtype == object:
                    mixed[at] = column.to_numpy(copy=True, na_value=None)
        is_counting = frame.index.names == [None] and np.array_equal(
            frame.index, np.arange(len(frame))
        )
        self._table = pa.Table.from_pandas(
            plain, preserve_index=False if is_counting else None, nthreads=1
        )
        super().__init__(self._table.schema)
        self.header = None if names == list(range(len(names))) else header
        self._mixed = {len(self.index) + at: values for at, values in mixed.items()}

    def blocks(self) -> Iterator[Block]:
        yield self._block(self._table, 0, self._mixed)


def _numbered(columns: list[pl.Series]) -> pl.DataFrame:
    return pl.DataFrame({str(at): each for at, each in enumerate(columns)})


def _is_plain(dtype: Any) -> bool:
    return dtype.name == "str" or (isinstance(dtype, np.dtype) and dtype.char in "?efdbBhHiIlLqQmM")


def _storable(column: Any) -> Any:
    """A stand-in for a pandas column that Parquet cannot hold as it is. Otherwise None."""
    if hasattr(column, "sparse"):
        return column.sparse.to_dense()
    if hasattr(column, "cat"):  # as `pandas.cut` makes them
        values = column.cat.categories.to_series()
        is_odd = values.dtype.kind == "O" and values.dtype.name not in ("str", "string")
        return column.cat.rename_categories(str) if is_odd else None
    kinds = set(map(type, column.dropna())) if column.dtype == object else set()
    try:
        if len(kinds) < 2 or kinds == {int, float}:  # Arrow would cut a datetime among dates short
            parquet.write_table(
                pa.table([pa.array(column, from_pandas=True)[:1]], [""]), io.BytesIO()
            )
            return None
    except pa.ArrowException, OverflowError:
        pass
    return column.astype(object).map(str, na_action="ignore").astype("str")


def _storable_index(index: Any) -> Any:
    levels = [
        index.get_level_values(at).to_series(range(len(index))) for at in range(index.nlevels)
    ]
    stored = [None if _is_plain(level.dtype) else _storable(level) for level in levels]
    if all(each is None for each in stored):
        return None
    arrays = [level if own is None else own for level, own in zip(levels, stored, strict=True)]
    return index.to_frame(index=False).set_index(arrays).index.set_names(index.names)


def _as_series(field: pa.Field, column: pa.ChunkedArray) -> pl.Series:
    """As text where Polars has no such type, or would show only its inner numbers."""
    extension = getattr(field.type, "extension_name", None)
    extension = extension or (field.metadata or {}).get(b"ARROW:extension:name", b"").decode()
    if extension.startswith("pandas."):
        cells = _through_pandas(field, column)
    elif extension == "arrow.uuid":
        cells = column.to_pylist()
    else:
        try:
            return pl.DataFrame(pa.table([column], ["cells"])).to_series()
        except pl.exceptions.PolarsError, pl.exceptions.PanicException:
            cells = column.to_pylist()
    return pl.Series([None if cell is None else str(cell) for cell in cells], dtype=pl.String)


def _through_pandas(field: pa.Field, column: pa.ChunkedArray) -> list[Any]:
    """Periods and intervals, which only pandas' reader knows."""
    try:
        import pandas as pd
    except ImportError:
        return list(column.to_pylist())
    parquet.write_table(pa.table([column], schema=pa.schema([field])), file := io.BytesIO())
    return [None if pd.isna(cell) else cell for cell in pd.read_parquet(file).iloc[:, 0]]
