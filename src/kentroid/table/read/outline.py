"""What the workbook library does not tell: how far a sheet reaches, and what it hides.

That library allocates the whole rectangle around a sheet's cells, so a stray cell far from the
others has to be found before the sheet is loaded.
"""

import io
import posixpath
import re
import zipfile
from dataclasses import dataclass, field
from typing import IO
from xml.etree import ElementTree

import polars as pl
from xlsxwriter.utility import xl_cell_to_rowcol, xl_rowcol_to_cell
lazy import xlrd

_CHUNK_BYTES = 1 << 22  # of XML, so that a large sheet is never held whole
_FILLED_CELL = r"""<(?:\w+:)?c\s(?:[^>]*\s)?r=["'][A-Z]{1,3}\d{1,9}["'](?:[^>]*[^/>])?>"""
_HIDDEN = r"""<(?:\w+:)?(?:row|col)\s[^>]*\bhidden=["'](?:1|true)["'][^>]*>"""
_ODS = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"


@dataclass
class Outline:
    """Rows and columns count from 0."""

    n_cells: int = 0  # that hold something
    lowest: tuple[int, int] = (0, 0)  # the row and column of a cell in the last row
    rightmost: tuple[int, int] = (0, 0)
    hidden_rows: list[range] = field(default_factory=list)
    hidden_columns: list[range] = field(default_factory=list)

    def reach(self, row: int, column: int) -> None:
        self.lowest = max(self.lowest, (row, column))
        self.rightmost = max(self.rightmost, (row, column), key=lambda cell: cell[::-1])

    @property
    def span(self) -> int:
        return (self.lowest[0] + 1) * (self.rightmost[1] + 1)

    @property
    def far_cells(self) -> list[str]:
        return [xl_rowcol_to_cell(*cell) for cell in dict.fromkeys([self.lowest, self.rightmost])]


def is_ods(file: IO[bytes]) -> bool:
    return zipfile.is_zipfile(file) and "content.xml" in zipfile.ZipFile(file).namelist()


def outline_of(file: IO[bytes], sheet: str) -> Outline:
    """Of a sheet of an xlsx or xls file."""
    if not zipfile.is_zipfile(file):
        return _xls_outline(file, sheet)
    archive, outline = zipfile.ZipFile(file), Outline()
    if part := _xlsx_parts(archive).get(sheet):
        with archive.open(part) as member:
            rest = b""
            while chunk := member.read(_CHUNK_BYTES):
                tags, _, rest = (rest[-_CHUNK_BYTES:] + chunk).rpartition(b">")
                _add_tags(outline, pl.Series([tags.decode("latin-1") + ">"]))
    return outline


def _xlsx_parts(archive: zipfile.ZipFile) -> dict[str, str]:
    """Each sheet's file in the archive, by the sheet's name."""
    names = {name.lower(): name for name in archive.namelist()}
    if "xl/workbook.xml" not in names:
        return {}
    links = ElementTree.fromstring(archive.read(names["xl/_rels/workbook.xml.rels"]))
    targets = {each.get("Id"): posixpath.join("/xl", each.get("Target", "")) for each in links}
    return {
        sheet.get("name", ""): names[posixpath.normpath(targets[link])[1:].lower()]
        for sheet in ElementTree.fromstring(archive.read(names["xl/workbook.xml"])).iterfind(
            ".//{*}sheet"
        )
        for key, link in sheet.attrib.items()
        if key.endswith("}id") and link
    }


def _add_tags(outline: Outline, xml: pl.Series) -> None:
    """By regular expressions, since an XML parser would take longer than reading the sheet."""
    cells = xml.str.extract_all(_FILLED_CELL)[0].str.extract(r"""\sr=["'](\w+)""")
    if len(cells):
        outline.n_cells += len(cells)
        letters = cells.str.strip_chars_end("0123456789").str.pad_start(3)
        rows = cells.str.strip_chars_start("ABCDEFGHIJKLMNOPQRSTUVWXYZ").cast(pl.Int64)
        for at in rows.arg_max(), letters.arg_max():
            outline.reach(*xl_cell_to_rowcol(cells[at]))
    for tag in xml.str.extract_all(_HIDDEN)[0]:
        numbers = {
            name: int(value) for name, value in re.findall(r"""\s(\w+)=["'](\d+)["']""", tag)
        }
        if "min" in numbers:
            outline.hidden_columns.append(range(numbers["min"] - 1, numbers["max"]))
        elif "r" in numbers:
            outline.hidden_rows.append(range(numbers["r"] - 1, numbers["r"]))


def _xls_outline(file: IO[bytes], name: str) -> Outline:
    """Its sheets end at 65,536 rows and 256 columns, so only what they hide matters."""
    file.seek(0)
    try:
        options = {"formatting_info": True, "on_demand": True, "ragged_rows": True}
        book = xlrd.open_workbook(file_contents=file.read(), logfile=io.StringIO(), **options)
        sheet = book.sheet_by_name(name)
    except Exception:  # it is stricter than the library that reads the cells
        return Outline()
    rows, columns = (
        [range(at, at + 1) for at in sorted(facts) if facts[at].hidden]
        for facts in (sheet.rowinfo_map, sheet.colinfo_map)
    )
    return Outline(hidden_rows=rows, hidden_columns=columns)


def ods_outlines(file: IO[bytes]) -> dict[str, Outline]:
    """Of all sheets, since the library loads them all on opening such a file."""
    outlines, outline, row, column = dict[str, Outline](), Outline(), 0, 0
    with zipfile.ZipFile(file).open("content.xml") as member:
        for _, element in ElementTree.iterparse(member):
            kind = element.tag.removeprefix(_ODS)
            is_hidden = element.get(f"{_ODS}visibility", "visible") != "visible"
            if kind == "table-column":
                columns = range(column, column := column + _repeats(element, "columns"))
                outline.hidden_columns += [columns] * is_hidden
            elif kind == "table-row":
                rows, end = range(row, row := row + _repeats(element, "rows")), 0
                outline.hidden_rows += [rows] * is_hidden
                for cell in element:
                    end += (width := _repeats(cell, "columns"))
                    if any(key.endswith("}value-type") for key in cell.attrib):
                        outline.n_cells += len(rows) * width
                        outline.reach(row - 1, end - 1)
                element.clear()
            elif kind == "table":
                outlines[element.get(f"{_ODS}name", "")] = outline
                outline, row, column = Outline(), 0, 0
    return outlines


def _repeats(element: ElementTree.Element, what: str) -> int:
    return int(element.get(f"{_ODS}number-{what}-repeated", 1))
