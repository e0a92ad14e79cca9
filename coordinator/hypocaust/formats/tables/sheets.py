"""The sheets of a file: a text file's one, or a workbook's visible ones, each as CSV text."""

import csv
import io
import re
import zipfile
import zlib
from datetime import datetime, timedelta
from typing import NamedTuple
from xml.etree import ElementTree

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetVisibleEnum

from hypocaust.base.errors import BadInput
from hypocaust.formats.textfile import MIB, FilePath, decode, quoted, read_bytes

_MAX_UNPACKED_BYTES = 256 * MIB
_MAX_CELLS = 10_000_000
_ZIP, _OLD_EXCEL = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
# calamine gives an empty cell for an error, and for a formula that was never worked out.
_NO_VALUE = re.compile(
    rb'<c r="(\w+)"(?:[^>]* t="e"|(?![^>]* t="str")[^>]*><f[^>]*>[^<]*</f>(?:<v ?/>|<v></v>)?</c>)'
)
_UNREADABLE = (
    CalamineError,
    zipfile.BadZipFile,
    zlib.error,
    ElementTree.ParseError,
    RuntimeError,
    ValueError,
)
_ODS_CONTENT, _ODS = "content.xml", "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_CALC_TYPE = "{urn:org:documentfoundation:names:experimental:calc:xmlns:calcext:1.0}value-type"

_Merges = list[tuple[tuple[int, int], tuple[int, int]]]  # first and last cell, as (row, column)


class Sheet(NamedTuple):
    source: str  # for messages
    text: str  # from a workbook, one line a row
    in_workbook: bool = False


def read_sheets(path: FilePath, max_bytes: int) -> list[Sheet]:
    data = read_bytes(path, max_bytes)
    if not data.startswith((_ZIP, _OLD_EXCEL)):
        return [Sheet(str(path), decode(path, data))]
    try:
        ods_merges = None
        if data.startswith(_ZIP):
            _check_parts(path, archive := zipfile.ZipFile(io.BytesIO(data)))
            ods_merges = _scan_ods(path, archive) if _ODS_CONTENT in archive.namelist() else None
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        shown = [each for each in book.sheets_metadata if each.visible == SheetVisibleEnum.Visible]
        sheets = []
        for name in (each.name for each in shown):
            sheet = book.get_sheet_by_name(name, load_merged_cells=ods_merges is None)
            merges = sheet.merged_cell_ranges if ods_merges is None else ods_merges.get(name, [])
            sheets.append(_sheet(path, sheet, merges))
        return sheets or [Sheet(str(path), "")]
    except _UNREADABLE as error:
        raise BadInput(
            f"{path}: cannot be read as a workbook ({quoted(str(error))}); "
            "unpack it if it is an archive, or save it as CSV"
        ) from None


def _check_parts(path: FilePath, archive: zipfile.ZipFile) -> None:
    if sum(part.file_size for part in archive.infolist()) > _MAX_UNPACKED_BYTES:
        limit = f"{_MAX_UNPACKED_BYTES // MIB} MiB"
        raise BadInput(f"{path}: unpacks to more than the limit of {limit}; save a smaller sheet")
    for name in archive.namelist():
        if name.startswith("xl/worksheets/") and (found := _NO_VALUE.search(archive.read(name))):
            raise _no_value(path, found[1].decode())


def _no_value(path: FilePath, cell: str) -> BadInput:
    return BadInput(
        f"{path}: a sheet's cell {cell} holds an error, or a formula with no value; "
        "correct or clear it in a spreadsheet program, and save again"
    )


def _scan_ods(path: FilePath, archive: zipfile.ZipFile) -> dict[str, _Merges]:
    """Each sheet's cells that are merged downwards. calamine sees neither these nor errors."""
    sheets: dict[str, _Merges] = {}
    merges: _Merges = []
    row = 0
    for _, element in ElementTree.iterparse(archive.open(_ODS_CONTENT)):
        if element.tag == f"{_ODS}table-row":
            column = 0
            for cell in element:
                if cell.get(_CALC_TYPE) == "error":
                    raise _no_value(path, f"in row {row + 1}, column {column + 1}")
                if (height := int(cell.get(f"{_ODS}number-rows-spanned", 1))) > 1:
                    merges.append(((row, column), (row + height - 1, column)))
                column += int(cell.get(f"{_ODS}number-columns-repeated", 1))
            row += int(element.get(f"{_ODS}number-rows-repeated", 1))
            element.clear()
        elif element.tag == f"{_ODS}table":
            sheets[element.get(f"{_ODS}name", "")], merges, row = merges, [], 0
    return sheets


def _sheet(path: FilePath, sheet: CalamineSheet, merges: _Merges) -> Sheet:
    source = f"{path}, sheet {quoted(sheet.name)}"
    last_row, last_column = sheet.end or (0, 0)
    if (last_row + 1) * (last_column + 1) > _MAX_CELLS:
        raise BadInput(f"{source}: spans more than the limit of {_MAX_CELLS:,} cells; trim it")
    rows = [list(map(_text, row)) for row in sheet.to_python(skip_empty_area=False)]
    for (top, column), (bottom, _) in merges:
        for row in rows[top + 1 : bottom + 1]:  # a cell merged downwards speaks for each row
            row[column : column + 1] = rows[top][column : column + 1]
    text = io.StringIO()
    csv.writer(text, quoting=csv.QUOTE_ALL, lineterminator="\n").writerows(rows)
    return Sheet(source, text.getvalue(), in_workbook=True)


def _text(cell: object) -> str:
    match cell:
        case float():  # with a fourth decimal, 1.234 cannot be taken for a thousand and more
            return re.sub(r"\.\d{3}$", r"\g<0>0", f"{cell:.15G}")
        case datetime():  # a spreadsheet's sums of days land a moment short of the hour
            return (cell + timedelta(seconds=0.5)).isoformat(" ", "seconds")
        case timedelta():
            minutes, seconds = divmod(round(cell.total_seconds()), 60)
            return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}"
    return re.sub(r"[\r\n]+", " ", str(cell))
