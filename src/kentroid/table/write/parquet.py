"""A table as Parquet. What came as Arrow goes out as it came."""

import errno
import json
from itertools import chain
from typing import IO

import polars as pl
from polars.io.plugins import register_io_source
lazy import pyarrow as pa
lazy from pyarrow.parquet import ParquetWriter

from kentroid.table.read.frames import ArrowSource
from kentroid.table.table import Block, Table, as_strings

from .added import Added, with_added, with_free_names
from .frames import typed_blocks


def write_parquet(file: IO[bytes], table: Table, added: Added) -> None:
    if isinstance(table.source, ArrowSource):
        _write_arrow(file, table, added)
        return
    frames = map(_storable, typed_blocks(table, added))
    first = next(frames)
    try:
        if table.full:
            register_io_source(lambda *_: chain([first], frames), schema=first.schema).sink_parquet(
                file
            )
        else:
            pl.concat([first, *frames]).write_parquet(file)
    except pl.exceptions.ComputeError as error:  # Polars hides the system's own error
        raise OSError(errno.EIO, f"is the disk full? ({error})") from None


def _storable(frame: pl.DataFrame) -> pl.DataFrame:
    return frame.with_columns(as_strings(each) for each in frame if each.dtype == pl.Object)


def _write_arrow(file: IO[bytes], table: Table, added: Added) -> None:
    def joined(block: Block, own: list[pl.Series]) -> pa.Table:
        rows = block.arrow
        for each in with_free_names(table, own):
            rows = rows.append_column(each.name, each.to_arrow())
        return rows

    blocks = (joined(*each) for each in with_added(table, added))
    first = next(blocks)
    schema = first.schema.with_metadata(_lasting_metadata(first.schema))
    # Looking for repeats among measurements would take most of the time, and seldom find any.
    repeating = [field.name for field in schema if not pa.types.is_floating(field.type)]
    with ParquetWriter(file, schema, compression="zstd", use_dictionary=repeating) as writer:
        for rows in chain([first], blocks):
            writer.write_table(rows)


def _lasting_metadata(schema: pa.Schema) -> dict[bytes, bytes]:
    """pandas' index and dtypes, and GeoParquet's geometry. Spark's would hide the new columns."""
    kept = {
        key: value for key, value in (schema.metadata or {}).items() if key in (b"pandas", b"geo")
    }
    if b"pandas" in kept:  # names that were numbers, or in levels, now have text beside them
        kept[b"pandas"] = json.dumps(json.loads(kept[b"pandas"]) | {"column_indexes": []}).encode()
    return kept
