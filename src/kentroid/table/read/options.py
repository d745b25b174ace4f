"""What users can say about a file, and the limits on what is read."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import polars as pl

from kentroid._utils.parameters import require_choice, require_integer

MAX_COLUMNS = 20_000  # above a spreadsheet's 16,384
MAX_CELL_CHARACTERS = 131_072  # as in Python's csv module
MAX_WORKBOOK_CELLS = 30_000_000  # a sheet is loaded whole, at tens of bytes a cell
MAX_WORKBOOK_BYTES = 2_000_000_000  # unpacked

OWN_SHEETS = "Rows", "Profile", "Decisions"  # of a workbook that kentroid wrote
SEPARATORS = {"tab": "\t", "semicolon": ";", "bar": "|", "comma": ",", "space": " "}


@dataclass(frozen=True)
class Reading:
    """None is for whatever the file itself shows."""

    sheet: str | int | None = None
    encoding: str | None = None
    separator: str | None = None
    decimal: str | None = None
    header: int | None = None  # its row, from 1; 0 for none
    missing: str | Sequence[Any] | None = None  # more spellings of a missing value
    budget: int | None = None  # bytes, past which a file is read in parts
    named_columns: tuple[str, ...] = ()  # which may name a column of embeddings
    # What a model knows of its own table, for where a new one leaves doubt.
    known_names: tuple[str, ...] = ()
    known_texts: tuple[str, ...] = ()  # columns with a category such as "None"
    known_decimal: str | None = None
    expects_matrix: bool = False  # its columns had no names

    @property
    def missing_texts(self) -> list[str]:
        given = self.missing.split(",") if isinstance(self.missing, str) else self.missing or ()
        return [str(each).strip().lower() for each in given]

    @property
    def missing_numbers(self) -> list[float]:
        return (
            pl.Series(self.missing_texts, dtype=pl.String)
            .cast(float, strict=False)
            .drop_nulls()
            .to_list()
        )

    def __post_init__(self) -> None:
        if self.decimal is not None:
            require_choice("--decimal", self.decimal, (".", ","))
        if self.header is not None:
            require_integer("--header", self.header, 0)
        if self.separator is not None:
            mark = (SEPARATORS | {"\\t": "\t"}).get(self.separator.lower(), self.separator)
            if len(mark) != 1 or not mark.isascii() or mark in '"\r\n\0':
                raise ValueError(
                    f"--separator must be one ASCII character, or {', '.join(SEPARATORS)}; "
                    f"not {self.separator!r}."
                )
            object.__setattr__(self, "separator", mark)


def require_few_columns(count: int) -> None:
    if count > MAX_COLUMNS:
        raise ValueError(f"The table has {count:,} columns, and the limit is {MAX_COLUMNS:,}.")
