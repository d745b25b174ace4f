"""The columns that are added to a table, and their names."""

from collections.abc import Callable, Iterator
from typing import Any

import polars as pl

from kentroid.table.table import Block, Table, is_unnamed_index

type MoreSheets = Callable[[Any], None]  # adds them to an XlsxWriter workbook
type Added = Callable[[slice], list[pl.Series]]  # the new columns, for a span of the rows


def with_free_names(table: Table, added: list[pl.Series]) -> list[pl.Series]:
    def free(name: str) -> str:
        tries = (f"{name}_{number}" if number > 1 else name for number in range(1, 10**6))
        return next(each for each in tries if not table.find(each))

    return [each.alias(free(each.name)) for each in added]


def header_of(table: Table, added: Added) -> list[str]:
    """As the source spells it. An index without a name gets none, as pandas writes it."""
    source = table.source
    return [
        *("" if is_unnamed_index(name) else name for name in source.index),
        *(source.header or (each.name for each in table.columns[len(source.index) :])),
        *(each.name for each in with_free_names(table, added(slice(0)))),
    ]


def with_added(
    table: Table, added: Added, **options: bool
) -> Iterator[tuple[Block, list[pl.Series]]]:
    done = 0
    for block in table.blocks(**options):
        yield block, added(slice(done, done + len(block.rows)))
        done += len(block.rows)
