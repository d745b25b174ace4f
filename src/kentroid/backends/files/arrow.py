"""Arrow tables as a matrix. A column of lists, such as embeddings, gives many columns."""

import json
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from kentroid._utils import wording
from kentroid.core.arrays import BadValueError
from kentroid.core.stacked import can_stack, stack

from .mapped import concatenate_within

IN_PLACE = sys.maxsize  # the budget for a table in memory, whose chunks need no copy


def embeddings_in(schema: pa.Schema) -> list[str]:
    return [f.name for f in schema if _is_list(f) and _is_number(f.type.value_type)]


def pandas_index(schema: pa.Schema) -> list[Any]:
    """The index that pandas stored: a column's name for each level, or a dict for a range."""
    try:
        return list(json.loads(schema.metadata[b"pandas"])["index_columns"])
    except (KeyError, TypeError, ValueError):
        return [name for name in schema.names if name.startswith(("__index_level_", "__null_dask"))]


def as_numbers(
    schema: pa.Schema,
    blocks: Iterable[pa.Table],
    budget: int,
    skipped: Sequence[str] = (),
    place_of: Callable[[int], str] = lambda _: "",
    are_chosen: bool = False,
) -> tuple[np.ndarray, pa.Table | None]:
    """The rows in their own dtype, and an empty table with their columns' names, if any.

    `place_of` says more about a row, for a message. If the columns `are_chosen`, all count.
    """
    fields = (
        list(schema) if are_chosen else _clustered_fields(schema, [*skipped, *pandas_index(schema)])
    )
    dtype = np.result_type(*map(_dtype_of, fields))

    def converted() -> Iterator[np.ndarray]:
        done, widths = 0, dict[str, int]()
        for block in filter(len, blocks):
            parts = [_as_columns(block[f.name], f.name, done, widths, place_of) for f in fields]
            yield np.concatenate(parts, axis=1, dtype=dtype) if parts[1:] else parts[0]
            done += len(block)

    if budget == IN_PLACE:
        parts = list(converted())
        matrix = stack(parts) if parts and can_stack(parts) else concatenate_within(parts, budget)
    else:
        matrix = concatenate_within(converted(), budget)
    if any(map(_is_list, fields)):
        return matrix, None
    return matrix, pa.Table.from_batches([], pa.schema(fields))


def _is_list(field: Any) -> bool:
    kinds = pa.types.is_list, pa.types.is_large_list, pa.types.is_fixed_size_list
    return any(is_kind(field.type) for is_kind in kinds)


def _clustered_fields(schema: pa.Schema, skipped: list[Any]) -> list[pa.Field]:
    """Beside embeddings, whole numbers and text are taken for IDs and notes, and left out."""
    fields = [field for field in schema if field.name not in skipped]
    if not fields:
        raise ValueError("X has no columns.")
    embeddings = [f for f in fields if f.name in embeddings_in(schema)]
    measurements = [f.name for f in fields if pa.types.is_floating(f.type)]
    if embeddings and measurements:
        raise ValueError(
            f"Column {embeddings[0].name!r} holds lists of numbers, and beside it "
            f"{wording.names(measurements)} may or may not belong to them. Select the columns to "
            "cluster on, as with scan(paths, columns=...)."
        )
    return embeddings or fields


def _is_number(kind: pa.DataType) -> bool:
    types = pa.types
    kinds = types.is_integer, types.is_floating, types.is_boolean, types.is_decimal
    return any(is_kind(kind) for is_kind in kinds)


def _dtype_of(field: pa.Field) -> np.dtype:
    kind = field.type.value_type if _is_list(field) else field.type
    if not _is_number(kind):
        raise ValueError(
            f"Column {field.name!r} holds {field.type} values, and k-means needs numbers. "
            "cluster_table leaves such columns out."
        )
    return np.dtype(float if pa.types.is_decimal(kind) else kind.to_pandas_dtype())


def _as_columns(
    column: Any, name: str, first_row: int, widths: dict[str, int], place_of: Callable[[int], str]
) -> np.ndarray:
    """[rows, width]. `widths` remembers the length of each column's first list."""
    values, width = column.chunk(0) if column.num_chunks == 1 else column.combine_chunks(), 1
    if _is_list(values):
        lengths = np.nan_to_num(values.value_lengths().to_numpy(zero_copy_only=False))
        width = widths.setdefault(name, max(int(lengths[0]), 1))
        for row in np.flatnonzero(lengths != width)[:1]:
            raise ValueError(
                f"Column {name!r} has {int(lengths[row])} values in row {first_row + row}"
                f"{place_of(first_row + row)}, unlike the others."
            )
        values = values.flatten()
    if values.null_count:
        missing = int(values.is_null().to_numpy(zero_copy_only=False).argmax())
        error = BadValueError("NaN", first_row + missing // width, name)
        error.place = place_of(error.row)
        raise error
    values = values.cast(pa.float64()) if pa.types.is_decimal(values.type) else values
    return values.to_numpy(zero_copy_only=False).reshape(-1, width)
