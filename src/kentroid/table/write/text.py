"""A table as text, in its source's own dialect where it has one."""

import codecs
import io
from typing import IO, Any

import polars as pl

from kentroid.table.read.text import LINE, TextSource
from kentroid.table.table import Table, as_strings

from .added import Added, header_of, with_added

_FORMULA = r"^(?:[\t\r]|\s*[=@]|\s*[-+].)"
_PLAIN_NUMBER = r"^[-+]?[0-9.,]+(?:[eE][-+]?[0-9]+)?$"


def write_text(file: IO[bytes], table: Table, added: Added, suffix: str) -> None:
    source = table.source if isinstance(table.source, TextSource) else None
    mark, end, quoting, options = "\t" if suffix in (".tsv", ".tab") else ",", "\n", "necessary", {}
    if source:
        end, quoting = source.line_end, "always" if source.quotes_all else quoting
        is_converted = suffix in (".csv", ".tsv") and source.suffix not in (suffix, "")
        if not is_converted or (suffix == ".csv" and source.separator == ";"):
            mark = source.separator
        options = {"as_lines": mark == source.separator}
    name, start = source.writing_encoding() if source else ("utf-8", b"")
    encoding = codecs.lookup(name)
    file.write(start)
    encoder = encoding.incrementalencoder()

    def write(columns: list[pl.Series], quoting: Any) -> None:
        frame, out = pl.DataFrame({str(at): each for at, each in enumerate(columns)}), io.BytesIO()
        frame.write_csv(
            out, include_header=False, separator=mark, line_terminator=end, quote_style=quoting
        )
        file.write(
            out.getbuffer() if encoding.name == "utf-8" else encoder.encode(out.getvalue().decode())
        )

    def safe(cells: pl.Series) -> pl.Series:
        if source or cells.dtype.is_numeric():
            return cells
        return as_strings(cells) if cells.dtype.is_temporal() else _defused(as_strings(cells))

    header = [safe(pl.Series([each or None], dtype=pl.String)) for each in header_of(table, added)]
    write(header, "always" if source and source.quotes_header else quoting)
    has_comma = source and table.decimal == "," and mark != ","

    def spelled(values: pl.Series, is_lines: bool) -> pl.Series:
        if (
            values.dtype == pl.String
        ):  # the groups' names. Beside whole lines, Polars quotes nothing
            names = values.drop_nulls().unique()
            written = _defused(names)
            if is_lines:
                quoted = '"' + written.str.replace_all('"', '""') + '"'
                is_plain = ~written.str.contains_any([mark, '"', "\r", "\n"]) & (
                    quoting != "always"
                )
                written = written.zip_with(is_plain, quoted)
            return (
                values
                if written.equals(names)
                else values.replace_strict(names, written, default=None)
            )
        if not values.dtype.is_float():
            return values
        values = values.round_sig_figs(7)
        return values.cast(pl.String).str.replace(".", ",", literal=True) if has_comma else values

    for block, own in with_added(table, added, **options):
        is_lines = block.cells.columns == [LINE]
        new = [spelled(each, is_lines) for each in own]
        write([*map(safe, block.cells), *new], "never" if is_lines else quoting)


def _defused(texts: pl.Series) -> pl.Series:
    """A spreadsheet takes a cell that starts with an apostrophe as text."""
    is_formula = texts.str.contains(_FORMULA) & ~texts.str.contains(_PLAIN_NUMBER)
    return ("'" + texts).zip_with(is_formula.fill_null(False), texts)
