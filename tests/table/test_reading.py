"""A file as people save it gives the clean file's table, or a message that names the cause."""

import datetime
import io

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pytest
import xlwt
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from odf import opendocument
from odf import table as odf

from kentroid import cluster_table
from kentroid.table.read import Reading, read_table, text, workbook

CLEAN = "name,height,spend\nAna,1.72,1234.5\nBo,1.8,22000.25\nCy,1.65,310\nDi,1.5,-7\n"
NUMBERS = [[1.72, 1234.5], [1.8, 22000.25], [1.65, 310], [1.5, -7]]
HEAD, BODY = CLEAN.split("\n", 1)
SEMICOLONS = CLEAN.replace(",", ";").replace(".", ",")


@pytest.fixture
def read(tmp_path):
    def read(content, **options):
        path = tmp_path / "in"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(path, Reading(**options))

    return read


SAME = {
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "aligned": "  " + CLEAN.replace(",", "   ").replace("\n", " \n  "),
    "spaces after commas": CLEAN.replace(",", ", ").replace("Bo", '"Bo, Jr"'),
    "windows": CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.strip(),
    "decimal commas": SEMICOLONS,
    "thousands points": SEMICOLONS.replace("1234", "1.234").replace("22000", "22.000"),
    "thousands spaces": SEMICOLONS.replace("22000", "22\xa0000"),
    "thousands commas": CLEAN.replace("22000.25", '"22,000.25"'),
    "currency": f'{HEAD}\nAna,1.72,"$1,234.50"\nBo,1.8,$22000.25\nCy,1.65,310\nDi,1.5,($7)\n',
    "units": f"{HEAD}\nAna,1.72 m,1234.5\nBo,1.8 m,22000.25\nCy,1.65m,310\nDi,1.5 M,-7\n",
    "row of dashes": f"{HEAD}\n,-,-\n{BODY}",
    "odd digits": CLEAN.replace("310", "\uff13\uff11\uff10").replace("-7", " \u22127 "),
    "separator hint": "sep=;\n" + SEMICOLONS,
    "title": "Sales report\n\n" + CLEAN,
    "padded title": "Sales 2024,,\nRows,4,\n,,\n" + CLEAN,
    "group names": ",body,money\n" + CLEAN,
    "row of units": f"{HEAD}\n,m,EUR\n{BODY}",
    "empty rows": CLEAN.replace("Cy", "\n  \n,,\nCy") + "\n\n,,\n",
    "totals": CLEAN + "Total,6.67,23537.75\n",
    "subtotal": CLEAN.replace("Cy", "Subtotal,3.52,23234.75\nCy") + "Grand total,,23537.75\n",
    "average": CLEAN + "Average,1.67,5884.44\n",
    "note": CLEAN + "\nSource: our own books\n",
    "line break in a cell": CLEAN.replace("Bo", '"B\no"'),
    "inches": CLEAN.replace("Bo", 'Bo 5"').replace("Di", 'Di 7"'),
    "trailing separators": f"{HEAD}\n" + BODY.replace("\n", ",\n"),
    "BOM": CLEAN.encode("utf-8-sig"),
    "UTF-16": CLEAN.encode("utf-16"),
}  # fmt: skip


@pytest.mark.parametrize("block", [1 << 22, 20])
@pytest.mark.parametrize("form", SAME)
def test_gives_the_clean_table(read, monkeypatch, form, block):
    monkeypatch.setattr(text, "_BLOCK_CHARACTERS", block)
    table = read(SAME[form])
    assert [each.name for each in table.columns] == ["name", "height", "spend"]
    assert_array_equal(table.numbers, NUMBERS)
    assert sum(len(each.rows) for each in table.blocks()) == 4


@pytest.mark.parametrize(
    ("encoding", "word"),
    [
        ("gbk", "国家和地区的名称"),
        ("cp1252", "Größe und Maße für Männer"),
        ("cp1251", "Название страны"),
    ],
)
def test_encodings(read, encoding, word):
    assert read(CLEAN.replace("name", word).encode(encoding)).columns[0].name == word


def test_an_accent_far_down_decides_the_encoding(read):
    table = read((CLEAN + BODY * 3000 + "Jürgen Müller,1,2\n").encode("cp1252"))
    assert table.columns[0].texts[-1] == "Jürgen Müller"


@pytest.mark.parametrize(
    ("content", "names", "n_rows"),
    [
        ("1,2\n3,4\n", ["column_1", "column_2"], 2),
        ("a,1.5,NA\nb,3,4\nc,5,6\n", ["column_1", "column_2", "column_3"], 3),
        ("Title\n\n1,2\n3,4\n", ["column_1", "column_2"], 2),
        ("x,x,,x_2\n1,2,3,4\n", ["x", "x_3", "column_3", "x_2"], 1),
        ("total spend\n1\n2\n3\n", ["total spend"], 3),
        ("land,2019,2020\nA,1,2\nB,3,4.5\n", ["land", "2019", "2020"], 2),
        (",0,1\n0,1.5,2\n1,3,4.5\n", ["column_1", "0", "1"], 2),
        ("team,2018 cup,2019 rank\nA,1,2\nB,3,4\n", ["team", "2018 cup", "2019 rank"], 2),
        ('"a" "b"\n"1" 5 6\n"2" 7 8\n', ["column_1", "a", "b"], 2),
        ("land,2023,2021,Total\nA,1,2,3\nB,2,2090,7\n", ["land", "2023", "2021", "Total"], 2),
        ("who,1,2,3,4\nA,1,5,2,2\nB,2,1,1,4\n", ["who", "1", "2", "3", "4"], 2),
        ("n,Sales,Sales\n,2022,2023\nA,1,5\nB,2,1\n", ["n", "Sales", "Sales_2"], 2),
        ("# by x, v2, 2024\n# cm\na,b\n1,2\n2,3\n8,9\n", ["a", "b"], 3),
        ("r,a,b\nPoor,1,2\nGood,5,4\nAverage,3,5\nAll Saints,,\n", ["r", "a", "b"], 4),
        ("r,a\nN,1\nN,3\nN Total,4\nS,9\nS Total,9\nGrand Total,13\n", ["r", "a"], 3),
        ("r,a\nTotal,13\nN,1\nN,3\nS,9\n,\nSource: us,\n", ["r", "a"], 3),
        ("r,a,b\n" + "x,1,1\n" * 5 + "y,5,5\n", ["r", "a", "b"], 6),
        ("firm,sales\nBP,5\nShell,7\nTotal,9\n", ["firm", "sales"], 3),
    ],
)
def test_headers(read, content, names, n_rows):
    table = read(content)
    assert ([each.name for each in table.columns], len(table)) == (names, n_rows)


@pytest.mark.parametrize("mark", ["", "NA", "n/a", " NULL ", "-", "?", "NaN", "#DIV/0!"])
def test_missing_values(read, mark):
    table = read(CLEAN.replace("310", mark))
    assert np.isnan(table.numbers[2, 1]) and not len(table.columns[2].strays)


def test_percent_accounting_and_a_late_decimal_comma(read):
    table = read("a,b,c\n10%, $ 3.00 ,1A\n12.5%, $ (12.00),2A\n1%, $ -  ,3B\n")
    assert table.numbers.tolist() == [[0.1, 3], [0.125, -12], [0.01, 0]]
    assert read("a;b\n" + "5;1\n" * 9001 + "3,5;5\n" + "6;2\n" * 9000).numbers[9001, 0] == 3.5


def test_options_override(read):
    assert read("1;2\n1.234;5\n", header=1, decimal=",").numbers.tolist() == [[1234, 5]]
    assert read("x\n1,5\n2,5\n", separator="tab").numbers.tolist() == [[1.5], [2.5]]
    assert read(CLEAN, header=0).rows.tolist() == [1, 2, 3, 4, 5]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        ("\n,,\n", "no data rows"),
        (HEAD, "no data rows"),
        (CLEAN.replace("310", "3,10"), "Row 4 has 4 cells, but the table has 3"),
        (CLEAN.replace(",310", ""), "Row 4 has 2 cells"),
        ("x\n1,5\n2,5\n3,5\n", "several cells, or one number"),
        ("net pay\n12 500\n13 200\n", "several cells, or one number"),
        ("a;b\n" + "5;1\n" * 9001 + "1.200;5\n" + "6;2\n" * 9000, "'1.200' can be read"),
        (CLEAN.replace("Cy", '"Cy'), "Row 4: a quotation mark is never closed"),
        ("a;b\n1.234;5\n2.345;6\n", "'1.234' can be read.*--decimal"),
        ("a\tb\n1,234\t5\n2,345\t6\n", "'1,234' can be read.*--decimal"),
        (CLEAN.replace("Cy", "y" * 140_000), "Row 4: a cell is over 131,072"),
        ("1," * 20_001, "20,002 columns, and the limit is 20,000"),
        (bytes(range(256)) * 9, "not text"),
        (b"PK\x03\x04 torn", "damaged workbook"),
        (b"PAR1\x15 torn", "Parquet file.* is damaged"),
        (b"\x93NUMPY torn", ".npy file .* is damaged"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_messages(tmp_path, content, message):
    (tmp_path / "in").write_bytes(content.encode() if isinstance(content, str) else content)
    with pytest.raises(ValueError, match=message):
        cluster_table(tmp_path / "in", 1)


@pytest.mark.parametrize(
    ("content", "place"),
    [
        (CLEAN.replace("310", "12 kg"), "column 'spend' has '12 kg' in row 4"),
        (CLEAN.replace("1234.5", "about 5"), "column 'spend' has 'about 5' in row 2"),
        ("x\n12 kg\n1\n2\n3\n", "column 'x' has '12 kg' in row 2"),
        (CLEAN.replace("310", "inf"), "column 'spend' has 'inf' in row 4"),
        (CLEAN.replace("1.65", '"1,65"'), "column 'height' has '1,65' in row 4"),
        ("name,x\nA,pending\nB,1\nC,2\nD,8\n", "column 'x' has 'pending' in row 2"),
    ],
)
def test_an_odd_cell_is_a_gap_and_is_named(tmp_path, content, place):
    (tmp_path / "in").write_text(content)
    assert f"Took 1 odd cell for missing: {place}." in cluster_table(tmp_path / "in", 1).decisions


@pytest.mark.parametrize(
    ("head", "names"),
    [
        (
            ",Spend,,Visits,\nshop,web,store,web,store",
            "shop|Spend web|Spend store|Visits web|Visits store",
        ),
        (
            "shop,Spend,,Visits,\n,web,store,web,store",
            "shop|Spend web|Spend store|Visits web|Visits store",
        ),
        ("shop,Spend,,,Age\n,web,store,phone,", "shop|Spend web|Spend store|Spend phone|Age"),
        (
            "shop,Spend,,Visits,\n,2023,2024,2023,2024",
            "shop|Spend 2023|Spend 2024|Visits 2023|Visits 2024",
        ),
        (
            "Sales report\n\n,EU,,,\n,North,,South,\nshop,a,b,a,b",
            "shop|EU North a|EU North b|EU South a|EU South b",
        ),
        (",Web,Web,Store,Store\nshop,a,b,a,b", "shop|Web a|Web b|Store a|Store b"),
        (",,Sales report,,\nshop,a,b,c,d", "shop|a|b|c|d"),
        ("Rows,9\nshop,a,b,c,d", "shop|a|b|c|d"),
        ("shop,a,b,c,d\n,kg,m,s,kg", "shop|a|b|c|d"),
    ],
)
def test_a_header_of_several_rows(tmp_path, head, names):
    rows = [f"shop {at},{at}.5,{at * 7 % 5},{at % 4 * 3},{at * at}" for at in range(9)]
    (tmp_path / "in.csv").write_text("\n".join([head, *rows]))
    table = read_table(tmp_path / "in.csv", Reading())
    assert ([each.name for each in table.columns], len(table)) == (names.split("|"), 9)


def book(**sheets):
    made, out = openpyxl.Workbook(), io.BytesIO()
    made.remove(made.active)
    for name, rows in sheets.items():
        sheet = made.create_sheet(name)
        for row in rows:
            sheet.append(row)
    made.save(out)
    return out.getvalue()


ROWS = [["name", "height", "spend"], *([f"n{at}", *row] for at, row in enumerate(NUMBERS))]


def test_workbooks(read, monkeypatch):
    messy = [
        [],
        [None, "Report"],
        [],
        *([None, *row] for row in ROWS),
        [None, "Total", None, 23537.75],
    ]
    messy[5][2] = "1,8"
    table = read(book(notes=[["Made on", datetime.date(2024, 1, 1)]], data=messy))
    assert_array_equal(table.numbers, NUMBERS)
    assert table.rows.tolist() == [5, 6, 7, 8]
    with pytest.raises(ValueError, match=r"Several sheets hold data: 'a' and 'B'\. Choose one"):
        read(book(a=ROWS, B=ROWS))
    assert [len(read(book(a=ROWS, B=ROWS[:4]), sheet=each)) for each in ("b", 1)] == [3, 4]
    monkeypatch.setattr(workbook, "MAX_WORKBOOK_CELLS", 14)
    with pytest.raises(ValueError, match="the limit is 14 cells"):
        read(book(a=ROWS))


def saved(write):
    write(out := io.BytesIO())
    return out.getvalue()


FRAME = pd.read_csv(io.StringIO(CLEAN))
BINARY = {
    "xlsx": book(a=ROWS),
    "ods": saved(lambda out: FRAME.to_excel(out, engine="odf", index=False)),
    "parquet": saved(pl.read_csv(CLEAN.encode()).write_parquet),
    "npy": saved(lambda out: np.save(out, NUMBERS)),
}


@pytest.mark.parametrize("kind", BINARY)
def test_other_formats(read, kind):
    assert_array_equal(read(BINARY[kind]).numbers, NUMBERS)


def test_frames():
    mixed = FRAME.assign(spend=FRAME["spend"].astype(str), height=FRAME["height"].astype("Float64"))
    for frame in FRAME, mixed, pl.read_csv(CLEAN.encode()).with_columns(tags=[1, 2]).lazy():
        assert_array_equal(read_table(frame, Reading()).numbers, NUMBERS)


def gives_a_result_or_a_message(folder, content):
    (folder / "in").write_bytes(content)
    try:
        result = cluster_table(folder / "in", 1, effort="plain")
    except ValueError as error:
        assert (
            type(error).__name__ in ("ValueError", "_Refusal")
            and str(error)[0].isalpha()
            and "array" not in str(error)[:9]
        )
    else:
        result.write(folder / "out.csv")
        assert len(result.frame) == len(result.labels) and str(result)


PIECES = [*',,,;\t \n\n\n\r".-0123456789ex\0\xe9', "1.5", "NA", "Total", "1e308", "2020", "$", "²"]


@given(st.lists(st.sampled_from(PIECES), max_size=40))
def test_any_text(tmp_path_factory, pieces):
    gives_a_result_or_a_message(tmp_path_factory.mktemp("fuzz"), "".join(pieces).encode())


@pytest.mark.parametrize("kind", [*BINARY, "csv"])
@given(st.randoms(use_true_random=False))
def test_any_damage(tmp_path_factory, kind, random):
    content = bytearray(BINARY.get(kind, SAME["padded title"].encode()))
    for _ in range(random.randint(1, 3)):
        at = random.randrange(len(content))
        content[at : at + random.choice([0, 1, 1, 9])] = random.randbytes(1)
    gives_a_result_or_a_message(tmp_path_factory.mktemp("fuzz"), bytes(content))


def saved_as(kind, stray=False, hidden=False, n_sheets=1):
    """ROWS, with row 3 and column B hidden, or with a stray cell far away."""
    if kind == "xls":
        sheet = (made := xlwt.Workbook()).add_sheet("a")
        for (row, column), cell in np.ndenumerate(np.array(ROWS, object)):
            sheet.write(row, column, cell)
        sheet.row(2).hidden = sheet.col(1).hidden = hidden
        return saved(made.save)
    if kind == "ods":
        made = opendocument.load(io.BytesIO(BINARY["ods"]))
        (sheet,) = made.getElementsByType(odf.Table)
        if hidden:
            sheet.getElementsByType(odf.TableRow)[2].setAttribute("visibility", "filter")
            for visibility in "collapse", "visible":
                sheet.insertBefore(odf.TableColumn(visibility=visibility), sheet.firstChild)
        if stray:
            sheet.addElement(odf.TableRow(numberrowsrepeated=1_048_570))
            sheet.addElement(last := odf.TableRow())
            last.addElement(odf.TableCell(numbercolumnsrepeated=27))
            last.addElement(odf.TableCell(valuetype="float", value=1))
        return saved(made.write)
    made = openpyxl.load_workbook(io.BytesIO(book(**dict.fromkeys("abcdefgh"[:n_sheets], ROWS))))
    for sheet in made:
        sheet.row_dimensions[3].hidden = sheet.column_dimensions["B"].hidden = hidden
        sheet["XFD1048576"].number_format = "0.0"  # a style alone is no cell
        sheet["AB1048576"] = 1 if stray else None
    return saved(made.save)


@pytest.mark.parametrize("kind", ["xlsx", "xls", "ods"])
def test_what_a_sheet_hides_is_read_and_named(read, kind):
    table = read(saved_as(kind, hidden=True))
    assert_array_equal(table.numbers, NUMBERS)
    assert [each for each in table.decisions if "hidden" in each] == [
        "Read 1 hidden row too: row 3.",
        "Read 1 hidden column too: 'height' (--ignore).",
    ]
    assert "hidden" not in str(read(saved_as(kind)).decisions)


@pytest.mark.parametrize("kind", ["xlsx", "ods"])
def test_a_far_stray_cell_is_named(read, kind):
    with pytest.raises(ValueError, match="reaches to cell AB1048576, far beyond its data"):
        read(saved_as(kind, stray=True, n_sheets=8))
