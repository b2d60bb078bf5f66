"""Formulas that no spreadsheet has worked out yet, which would read as blank or as 0.

A library that writes a formula cannot calculate it. It stores no value (openpyxl) or a 0
(XlsxWriter), and asks for a full calculation when the file is opened.
"""

import io
import re
import zipfile
from xml.etree import ElementTree

_BOOK = "xl/workbook.xml"
_ASKS_FOR_CALCULATION = re.compile(rb'fullCalcOnLoad="(1|true)"')
_WITHOUT_VALUE = re.compile(
    rb'<c r="([A-Z]+)([0-9]+)"[^<>]*><f[^<>]*>(?:[^<]*</f>)?(?:<v ?/>|<v>0?</v>)?</c>'
)
_RELATION = "{http://schemas.openxmlformats.org/officeDocument/2006/relationships}id"


def uncalculated_cells(workbook: bytes, sheet: str) -> list[tuple[bytes, int]]:
    """The column's letters and the row's number of each, in a sheet of a zipped workbook."""
    with zipfile.ZipFile(io.BytesIO(workbook)) as archive:
        book = archive.read(_BOOK) if _BOOK in archive.namelist() else b""
        if not _ASKS_FOR_CALCULATION.search(book):
            return []
        cells = archive.read(_part(book, archive.read("xl/_rels/workbook.xml.rels"), sheet))
    formulas = cells.count(b"<f>") + cells.count(b"<f ")
    found = _WITHOUT_VALUE.findall(cells) if formulas else []
    # Where some formulas were given their values, a 0 is a value too.
    return [(letters, int(row)) for letters, row in found] if len(found) == formulas else []


def _part(book: bytes, relations: bytes, sheet: str) -> str:
    """Where in the archive a sheet is kept."""
    sheets = ElementTree.fromstring(book).iterfind(".//{*}sheet")
    relation = {each.get("name"): each.get(_RELATION) for each in sheets}[sheet]
    targets = {each.get("Id"): each.attrib["Target"] for each in ElementTree.fromstring(relations)}
    target = targets[relation]
    return target[1:] if target.startswith("/") else f"xl/{target}"
