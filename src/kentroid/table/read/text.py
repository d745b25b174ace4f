"""Text with a separator between cells, read in blocks."""

import codecs
import csv
import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain, islice
from typing import IO, Any

import chardet
import numpy as np
import polars as pl
lazy import clevercsv  # slow to load, and so kept for where there is a choice

from kentroid.table.table import Block, Source

from .content import Content
from .layout import HEAD_ROWS, filled_length, find_layout
from .options import MAX_CELL_CHARACTERS, SEPARATORS, Reading

LINE = "line"

_COMMON_ENCODINGS = (
    "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252",
    "cp1251", "gb18030", "cp932", "cp949",
)  # fmt: skip
_NAMES = {mark: name for name, mark in SEPARATORS.items()}
_SAMPLE_BYTES = 1 << 16  # enough for chardet
_BLOCK_CHARACTERS = 3 << 19  # enough for Polars to use its threads, and little memory
_MAX_LINE_CHARACTERS = 1 << 24  # so that a file without line breaks is not loaded whole
_SNIFFED_CHARACTERS = 12_000  # CleverCSV parses them once for each dialect
_MAX_MATCHED_WIDTH = 300  # wider rows with quotes make too large a regular expression


class TextSource(Source):
    separator: str
    is_typed = False

    def __init__(self, content: Content, options: Reading) -> None:
        self._content, self.suffix = content, content.suffix
        self._regular: set[int] = set()  # blocks whose lines are rows, by the rows before them
        self.encoding = options.encoding or _guess_encoding(content)
        with self._lines() as file:
            lines = list(islice(_each_line(file), HEAD_ROWS))
        if not lines:
            raise ValueError("The input is empty.")
        self.line_end = lines[0][len(lines[0].rstrip("\r\n")) :] or "\n"
        self.separator = options.separator or _guess_separator(lines)
        filled = [line for line in lines[len(lines) // 2 :] if self.separator in line]
        self._has_spaces = self.separator in ",;" and all(
            f"{self.separator} " in line.rstrip() and not re.search(f'{self.separator}["\\d]', line)
            for line in filled or [""]
        )
        with self._lines() as file:
            records = self._records(_each_line(file), 0)
            head = list(islice(records, HEAD_ROWS + (options.header or 0)))
        self._layout = find_layout(head, options)
        self.header = self._layout.header
        if options.separator is None:
            self._require_one_reading(lines, options.header)
        self.quotes_header = lines[min(self._layout.skipped, len(lines)) - 1].startswith('"')
        last = next((line.strip() for line in reversed(lines) if line.strip()), "")
        self.quotes_all = last.count('"') >= 2 * self._layout.width
        mark = _NAMES.get(self.separator, self.separator)
        self.decisions = [
            f"Read as {self.encoding} (--encoding), with {mark} as the separator (--separator).",
            *self._layout.decisions,
        ]

    def blocks(self, as_lines: bool = False) -> Iterator[Block]:
        """With `as_lines`, rows that were read before as whole lines stay in one cell each."""
        with self._lines() as file:
            done = len(list(islice(self._records(_each_line(file), 0), self._layout.skipped)))
            while text := file.read(_BLOCK_CHARACTERS):
                text += next(_each_line(file), "")
                ragged: dict[int, int] = {}
                if as_lines and done in self._regular:
                    lines = pl.Series([text.removesuffix("\n")]).str.split("\n")[0]
                    cells = lines.str.strip_suffix("\r").to_frame(LINE)
                elif (parsed := self._at_once(text)) is not None:
                    cells = parsed
                    self._regular.add(done)
                else:
                    cells, ragged = self._row_by_row(text, file, done)
                yield Block(cells, np.arange(done + 1, done + cells.height + 1), ragged)
                done += cells.height

    def _require_one_reading(self, lines: list[str], header: int | None) -> None:
        """A single column of numbers such as 1,5 or 12 500 looks like two."""
        skipped = self._layout.skipped
        cells = [line.strip() for line in lines[skipped:] if line.strip()]
        has_title = (
            header is None and self.header is None and skipped and lines[skipped - 1].strip()
        )
        pattern = {",": r"-?[0-9.]+(,[0-9]+)?" * bool(has_title), " ": r"-?[0-9]{1,3}( [0-9]{3})*"}
        if all(re.fullmatch(pattern.get(self.separator, ""), cell) for cell in cells):
            for cell in [cell for cell in cells if self.separator in cell][:1]:
                raise ValueError(
                    f"A line such as {cell!r} can be several cells, or one number. Give "
                    f"--separator {_NAMES[self.separator]} for several, or --separator tab for one."
                )

    def writing_encoding(self) -> tuple[str, bytes]:
        """And what comes before the text. Python's UTF-16 would write in its own byte order."""
        with self._content.open() as file:
            is_big = (
                file.read(2) == codecs.BOM_UTF16_BE
                and codecs.lookup(self.encoding).name == "utf-16"
            )
        return ("utf-16-be", codecs.BOM_UTF16_BE) if is_big else (self.encoding, b"")

    @contextmanager
    def _lines(self) -> Iterator[IO[str]]:
        try:
            with self._content.open() as binary:
                yield io.TextIOWrapper(binary, self.encoding, newline="")
            self._content.check_unchanged()
        except UnicodeError as error:
            raise ValueError(
                f"The input is not {self.encoding} text throughout "
                f"({getattr(error, 'reason', error)}). Name its encoding with --encoding."
            ) from None
        except LookupError:
            raise ValueError(f"--encoding: {self.encoding!r} is no text encoding.") from None

    def _records(self, lines: Iterator[str], done: int) -> Iterator[list[str]]:
        """A quoted cell may hold line breaks, so a record takes as many lines as it needs."""
        has_ended = []

        def watched() -> Iterator[str]:
            for line in lines:
                yield line.strip(" \r\n") + "\n" if self.separator == " " else line
            has_ended.append(True)

        is_spaced = self.separator == " " or self._has_spaces
        reader = csv.reader(watched(), delimiter=self.separator, skipinitialspace=is_spaced)
        try:
            for record in reader:
                if has_ended:
                    raise ValueError(f"Row {done + 1}: a quotation mark is never closed.")
                done += 1
                yield record
        except csv.Error:
            raise ValueError(
                f"Row {done + 1}: a cell is over {MAX_CELL_CHARACTERS:,} characters long, which is "
                "the limit. Look for a quotation mark that is never closed."
            ) from None

    def _at_once(self, text: str) -> pl.DataFrame | None:
        """Polars is ten times as quick, for lines that are each one whole row."""
        width, mark = self._layout.width, self.separator
        text = text if text.endswith("\n") else text + "\n"
        if self._has_spaces or ("\r" in text and text.count("\r") != text.count("\r\n")):
            return None
        if '"' in text:
            other = pl.escape_regex(mark)
            cell = rf'(?:"(?:[^"\n]|"")*"|[^"\r\n{other}]*)'
            lines = rf"\A(?:{cell}(?:{other}{cell}){{{width - 1}}}\r?\n)*\z"
            if width > _MAX_MATCHED_WIDTH or not pl.Series([text]).str.contains(lines)[0]:
                return None
        content = text.encode()
        codes = np.frombuffer(content, np.uint8)
        n_marks, n_lines = (np.count_nonzero(codes == ord(each)) for each in (mark, "\n"))
        if '"' not in text and n_marks != n_lines * (width - 1):
            return None
        schema = {str(at): pl.String for at in range(width)}
        try:
            cells = pl.read_csv(content, has_header=False, separator=mark, schema=schema)
        except pl.exceptions.PolarsError:  # one row is long, and another short
            return None
        longest = cells.select(pl.max_horizontal(pl.all().str.len_bytes().max())).item() or 0
        has_gaps = mark == " " and any(cells.null_count().row(0))
        is_whole = cells.height == n_lines and longest <= MAX_CELL_CHARACTERS
        return cells if is_whole and not has_gaps else None

    def _row_by_row(
        self, text: str, file: IO[str], done: int
    ) -> tuple[pl.DataFrame, dict[int, int]]:
        own, width = io.StringIO(text, newline=""), self._layout.width
        rows: list[list[Any]] = []
        ragged = {}
        for record in self._records(chain(own, _each_line(file)), done):
            if len(record) != width:
                length = filled_length(record)
                if length > width or (length and len(record) < self._layout.needed):
                    ragged[done + len(rows) + 1] = len(record)
                record = [*record[:width], *[""] * (width - len(record))]
            rows.append(record)
            if own.tell() == len(text):
                break
        columns = {str(at): cells for at, cells in enumerate(zip(*rows, strict=True))}
        return pl.DataFrame(columns).select(pl.all().replace("", None)), ragged


def _each_line(file: IO[str]) -> Iterator[str]:
    while line := file.readline(_MAX_LINE_CHARACTERS):
        if len(line) == _MAX_LINE_CHARACTERS:
            raise ValueError(f"A line is over {len(line):,} characters long, which is the limit.")
        yield line


def _guess_encoding(content: Content) -> str:
    """From the first stretch that is more than ASCII, since only that can tell."""
    with content.open() as file:
        stretches = iter(lambda: file.read(_SAMPLE_BYTES) + file.readline(_SAMPLE_BYTES), b"")
        sample = next((each for each in stretches if not each.isascii() or b"\0" in each), b"")
    if b"\0" not in sample:  # thousands of plain numbers would drown out the few words
        lines = sample.splitlines(keepends=True)
        sample = b"".join(line for at, line in enumerate(lines) if at < 3 or not line.isascii())
    found = chardet.detect(sample, include_encodings=_COMMON_ENCODINGS, compat_names=False)
    if not found["encoding"]:
        raise ValueError(
            "The input is not text, a workbook, Parquet or .npy. If it is text, give --encoding."
        )
    return codecs.lookup(found["encoding"]).name


def _guess_separator(lines: list[str]) -> str:
    if hint := re.fullmatch(r'"?sep=([ -~\t])"?\s*', lines[0]):  # Excel's own way to say it
        return hint[1]
    tidy = [re.sub(" +", " ", line.strip(" \r\n")).replace("\0", "") for line in lines]
    tidy = [line for line in tidy if line]
    counts = {
        mark: {line.count(mark) for line in tidy[len(tidy) // 2 :]} for mark in SEPARATORS.values()
    }
    marks = [mark for mark in counts if any(counts[mark])]
    steady = [mark for mark in marks if len(counts[mark]) == 1]
    if len(marks) < 2 or (steady == marks[:1] and len(tidy) > 20):
        return next(iter(marks), ",")

    sample = "\n".join(line[: _SNIFFED_CHARACTERS // 6] for line in tidy)[:_SNIFFED_CHARACTERS]
    found = clevercsv.Detector().detect(sample, delimiters=marks)
    return found.delimiter if found and found.delimiter else marks[0]
