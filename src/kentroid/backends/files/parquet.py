"""Parquet files as Arrow tables of a bounded size."""

__lazy_modules__ = ["pyarrow.dataset"]

from collections.abc import Iterator, Sequence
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
    get_partition_keys,
)
from pyarrow.fs import LocalFileSystem
from pyarrow.parquet import ParquetFile

from kentroid._utils import wording
from kentroid._utils.files import ChangeDetector

from .scan import Scan

_BLOCKS = 16  # in a budget: a few are held at once, in Arrow's form and in ours
_BUFFER_BYTES = 1 << 18  # for each column, so that a large row group is never loaded whole


class Parquet:
    """Within one folder, a subfolder such as `region=north/` gives a column."""

    def __init__(self, source: Scan | bytes, budget: int) -> None:
        self._budget, self.counts = budget, list[int]()  # each file's rows
        files: Sequence[Any] = [source] if isinstance(source, bytes) else source.paths
        self._columns = None if isinstance(source, bytes) else source.columns
        keys, partitioning = dict[Path, dict[str, Any]](), pa.schema([])
        if isinstance(source, Scan) and len(source.folders) == 1 and not self._columns:
            keys, partitioning = _partitions(source.folders[0], files)
        self._parts = [(each, keys.get(each, {})) for each in files]
        self.changes = ChangeDetector(each for each in files if isinstance(each, Path))
        self._stored = self._common_schema(files)
        self.partition_names = [n for n in partitioning.names if n not in self._stored.names]
        self.schema = self._stored
        for name in self.partition_names:
            category = pa.dictionary(pa.int32(), partitioning.field(name).type)
            self.schema = self.schema.append(pa.field(name, category))
        self.n_files = len(self._parts)

    def blocks(self) -> Iterator[pa.Table]:
        """The next one is decoded while the caller works on this one."""
        blocks = (block for part in self._parts for block in self._blocks_of(*part))
        with ThreadPoolExecutor(1) as pool:
            coming = pool.submit(next, blocks, None)
            while (block := coming.result()) is not None:
                coming = pool.submit(next, blocks, None)
                yield block
        self.changes.check()

    def _common_schema(self, files: Sequence[Any]) -> pa.Schema:
        """With the wider type where they differ, as int64 and double do once a value is missing."""
        common = None
        for part in files:
            with _opened(part) as file:
                schema = file.schema_arrow
                self.counts.append(file.metadata.num_rows)
            if self._columns:
                for name in set(self._columns) - set(schema.names):
                    raise ValueError(
                        f"{part} has no column {name!r}. It has {wording.names(schema.names, 20)}."
                    )
                schema = pa.schema(map(schema.field, self._columns))
            if common is not None and set(schema.names) != set(common.names):
                raise ValueError(f"{part} has other columns than {files[0]}.")
            try:
                both = [common, schema]
                common = (
                    schema
                    if common is None
                    else pa.unify_schemas(both, promote_options="permissive")
                )
            except pa.ArrowException as error:
                raise ValueError(
                    f"{part} differs from the files before it in a column's type: {error}"
                ) from None
        return common

    def _blocks_of(self, part: Path | bytes, values: dict[str, Any]) -> Iterator[pa.Table]:
        with _opened(part, self.changes) as file:
            for batch in file.iter_batches(self._block_rows(file.metadata), columns=self._columns):
                block = pa.Table.from_batches([batch])
                if block.schema != self._stored:
                    block = block.select(self._stored.names).cast(self._stored)
                keys = (
                    pa.repeat(
                        pa.scalar(values.get(field.name), field.type.value_type),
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


def _partitions(
    folder: Path, paths: Sequence[Path]
) -> tuple[dict[Path, dict[str, Any]], pa.Schema]:
    """Each file's partition values, and their types."""
    files = [path.as_posix() for path in paths if path.is_relative_to(folder)]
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
