"""A Parquet file, or a folder of them, as Arrow tables of a bounded size."""

__lazy_modules__ = ["pyarrow.dataset"]

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pyarrow as pa
from pyarrow.dataset import (
    FileSystemDatasetFactory,
    FileSystemFactoryOptions,
    HivePartitioning,
    ParquetFileFormat,
    dataset,
    get_partition_keys,
)
from pyarrow.fs import LocalFileSystem
from pyarrow.parquet import ParquetFile

from kentroid._utils.files import ChangeDetector

MAGIC = b"PAR1"

_BLOCKS = 16  # in a budget: a few are held at once, in Arrow's form and in ours
_BUFFER_BYTES = 1 << 18  # for each column, so that a large row group is never loaded whole


class Parquet:
    """A folder's files and their order are PyArrow's, and `region=north/` gives a column."""

    def __init__(self, source: Path | bytes, budget: int) -> None:
        self._budget = budget
        self._parts: dict[Any, dict[str, Any]] = {source: {}}  # each file's partition values
        partitioning = pa.schema([])
        if isinstance(source, Path) and source.is_dir():
            self._parts, partitioning = _list_folder(source)
        self.changes = ChangeDetector(each for each in self._parts if isinstance(each, Path))
        self._stored = _common_schema(list(self._parts))
        self.partition_names = [n for n in partitioning.names if n not in self._stored.names]
        self.schema = self._stored
        for name in self.partition_names:
            category = pa.dictionary(pa.int32(), partitioning.field(name).type)
            self.schema = self.schema.append(pa.field(name, category))
        self.n_files = len(self._parts)

    def blocks(self) -> Iterator[pa.Table]:
        """The next one is decoded while the caller works on this one."""
        blocks = (block for part in self._parts for block in self._blocks_of(part))
        with ThreadPoolExecutor(1) as pool:
            coming = pool.submit(next, blocks, None)
            while (block := coming.result()) is not None:
                coming = pool.submit(next, blocks, None)
                yield block
        self.changes.check()

    def _blocks_of(self, part: Path | bytes) -> Iterator[pa.Table]:
        with _opened(part, self.changes) as file:
            for batch in file.iter_batches(self._block_rows(file.metadata)):
                block = pa.Table.from_batches([batch])
                if block.schema != self._stored:
                    block = block.select(self._stored.names).cast(self._stored)
                keys = (
                    pa.repeat(
                        pa.scalar(self._parts[part].get(field.name), field.type.value_type),
                        len(block),
                    )
                    for field in map(self.schema.field, self.partition_names)
                )
                columns = [*block.columns, *(each.dictionary_encode() for each in keys)]
                yield pa.Table.from_arrays(columns, schema=self.schema)

    def _block_rows(self, metadata: Any) -> int:
        if not metadata.num_row_groups:
            return 1
        group = metadata.row_group(0)
        n_values = sum(group.column(at).num_values for at in range(group.num_columns))
        decoded_bytes = max(group.total_byte_size, 8 * n_values, 1)
        return self._budget // _BLOCKS * max(group.num_rows, 1) // decoded_bytes + 1


def _list_folder(folder: Path) -> tuple[dict[Any, dict[str, Any]], pa.Schema]:
    """Each file with its partition values, and their types. Notes beside the data are left out."""
    listed = dataset(folder, pa.schema([]), format="parquet").files
    files = [name for name in listed if _is_parquet(Path(name))]
    if not files:
        raise ValueError(f"{folder} is a folder without .parquet files.")
    # The files' own schemas stay out of it: a writer may store the keys too, with other types.
    options = FileSystemFactoryOptions(folder.as_posix(), HivePartitioning.discover())
    factory = FileSystemDatasetFactory(LocalFileSystem(), files, ParquetFileFormat(), options)
    found = factory.finish(factory.inspect(fragments=0))
    parts = {
        Path(each.path): get_partition_keys(each.partition_expression)
        for each in found.get_fragments()
    }
    names = dict.fromkeys(name for keys in parts.values() for name in keys)
    return parts, pa.schema(map(found.schema.field, names))


def _is_parquet(path: Path) -> bool:
    """By name first, so that a damaged part is reported and not skipped."""
    if path.suffix.lower() in (".parquet", ".parq", ".pq"):
        return True
    with path.open("rb") as file:
        return file.read(len(MAGIC)) == MAGIC


def _common_schema(parts: list[Any]) -> pa.Schema:
    """With the wider type where they differ, as int64 and double do once a value is missing."""
    schemas = []
    for part in parts:
        with _opened(part) as file:
            schemas.append(file.schema_arrow)
        if set(schemas[-1].names) != set(schemas[0].names):
            raise ValueError(f"{part} has other columns than {parts[0]}.")
    try:
        return pa.unify_schemas(schemas, promote_options="permissive") if parts[1:] else schemas[0]
    except pa.ArrowException as error:
        raise ValueError(f"The Parquet files differ in a column's type: {error}") from None


@contextmanager
def _opened(part: Path | bytes, changes: ChangeDetector | None = None) -> Iterator[ParquetFile]:
    source = part if isinstance(part, Path) else pa.BufferReader(part)
    with (
        _reporting(part, changes),
        ParquetFile(source, buffer_size=_BUFFER_BYTES, pre_buffer=False) as file,
    ):
        yield file


@contextmanager
def _reporting(part: Path | bytes, changes: ChangeDetector | None = None) -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError, UnicodeError) as error:
        if changes:
            changes.check()
        name = f" {part}" if isinstance(part, Path) else ""
        raise ValueError(f"The Parquet file{name} is damaged or cut short: {error}") from None
