"""A table in a workbook reads as it does in a text file."""

from datetime import date, datetime, time

import openpyxl
import pytest
from odf import opendocument, table, text

from hypocaust.base.errors import BadInput
from hypocaust.formats.tables.reader import Layout, read_table

LAYOUT = Layout({"time": (), "date": (), "litres": (), "who": ()}, ("litres",))


@pytest.fixture
def read(tmp_path):
    def read(change=lambda book: None, **sheets):
        book = openpyxl.Workbook()
        for name, rows in sheets.items():
            sheet = book.create_sheet(name)
            for row in rows:
                sheet.append(row)
        change(book)
        book.save(tmp_path / "t.xlsx")
        return read_table(tmp_path / "t.xlsx", LAYOUT)

    return read


def test_typed_cells_keep_their_values_and_rows_their_numbers(read):
    found = read(
        notes=[["Read on site"]],
        water=[
            ["Water\nused"],
            [],
            [None, "date", "time", "litres", "who"],
            [None, date(2024, 2, 1), time(6, 30), 1.234, 7],
            [None, date(2024, 1, 2), time(18), "2,5", "Zoë"],
        ],
    )
    assert found.times("time") == [datetime(2024, 2, 1, 6, 30), datetime(2024, 1, 2, 18)]
    assert found.numbers("litres") == [1.234, 2.5]
    assert [(row.line, row["who"]) for row in found.rows] == [(4, "7"), (5, "Zoë")]


def test_a_merged_cell_speaks_for_each_of_its_rows(read):
    rows = [["who", "litres"], ["a", 1], [None, 2], [None, 3]]
    found = read(lambda book: book["one"].merge_cells("A2:A3"), one=rows)
    assert found.texts("who") == ["a", "a", ""]


def test_a_hidden_sheet_does_not_count(read):
    def hide(book):
        book["old"].sheet_state = "hidden"

    assert read(hide, old=[["litres"], [1]], new=[["litres"], [2]]).numbers("litres") == [2]


@pytest.mark.parametrize(
    ("sheets", "message"),
    [
        ({"a": [["litres"], [1]], "b": [["litres"], [2]]}, "sheet 'a' and .* sheet 'b'"),
        ({"a": [["litres", "who"], [1.5], ["1,234"]]}, "sheet 'a', line 3.*ambiguous"),
        ({"a": [["litres"], [1], ["#REF!"]]}, "cell A3 holds an error"),
        ({"a": [["litres"], [1], ["=A2*2"]]}, "cell A3 .* formula with no value"),
        ({"a": [["who", "water"], ["b", 1]]}, "sheet 'a', line 1: has no column litres"),
    ],
)
def test_what_is_unclear_is_named(read, sheets, message):
    with pytest.raises(BadInput, match=message):
        read(**sheets).numbers("litres")


def test_a_stray_cell_in_the_far_corner_is_refused(read):
    with pytest.raises(BadInput, match="limit"):
        read(lambda book: book["a"].cell(1_048_576, 16_384, 1), a=[["litres"], [1]])


def test_an_ods_file(tmp_path):
    document, sheet = opendocument.OpenDocumentSpreadsheet(), table.Table(name="water")
    header, row = table.TableRow(), table.TableRow()
    for heading in ("time", "litres"):
        header.addElement(cell := table.TableCell(valuetype="string"))
        cell.addElement(text.P(text=heading))
    row.addElement(table.TableCell(valuetype="date", datevalue="2024-02-01T06:30:00"))
    row.addElement(table.TableCell(valuetype="float", value=1.234))
    sheet.addElement(header)
    sheet.addElement(row)
    document.spreadsheet.addElement(sheet)
    document.save(tmp_path / "t.ods")
    found = read_table(tmp_path / "t.ods", LAYOUT)
    assert found.times("time") == [datetime(2024, 2, 1, 6, 30)]
    assert found.numbers("litres") == [1.234]


def test_a_merged_cell_of_an_ods_file_speaks_for_each_of_its_rows(tmp_path):
    def cell(words, **span):
        made = table.TableCell(valuetype="string", **span)
        made.addElement(text.P(text=words))
        return made

    def add_sheet(name, *rows):
        document.spreadsheet.addElement(sheet := table.Table(name=name))
        for repeated, *cells in rows:
            sheet.addElement(row := table.TableRow(numberrowsrepeated=repeated))
            for each in (table.TableCell(numbercolumnsrepeated=2), *cells):
                row.addElement(each)

    document = opendocument.OpenDocumentSpreadsheet()
    add_sheet("notes", (1, cell("Read on site", numberrowsspanned=9)))
    add_sheet(
        "water",
        (3,),
        (1, cell("who"), cell("litres")),
        (1, cell("a", numberrowsspanned=3), cell("1")),
        (2, table.CoveredTableCell(), cell("2")),
        (1, table.TableCell(), cell("3")),
    )
    document.save(tmp_path / "t.ods")
    found = read_table(tmp_path / "t.ods", LAYOUT)
    assert found.texts("who") == ["a", "a", "a", ""]
    assert found.numbers("litres") == [1, 2, 2, 3]


def test_an_error_in_an_ods_file_is_not_taken_for_an_empty_cell(tmp_path):
    calc = "urn:org:documentfoundation:names:experimental:calc:xmlns:calcext:1.0"
    document, sheet = opendocument.OpenDocumentSpreadsheet(), table.Table(name="water")
    for words in (("who", "litres"), ("a", "1"), ("b", "#REF!")):
        sheet.addElement(row := table.TableRow())
        for each in words:
            row.addElement(cell := table.TableCell(valuetype="string", stringvalue=each))
    cell.setAttribute("stringvalue", "")  # as LibreOffice saves it
    cell.setAttrNS(calc, "value-type", "error")
    cell.addElement(text.P(text="#REF!"))
    document.spreadsheet.addElement(sheet)
    document.save(tmp_path / "t.ods")
    with pytest.raises(BadInput, match="row 3, column 2 holds an error"):
        read_table(tmp_path / "t.ods", LAYOUT)
