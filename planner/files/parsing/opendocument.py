"""The merged cells of an OpenDocument spreadsheet, which calamine does not report."""

import io
import zipfile
from collections.abc import Iterable, Iterator
from xml.etree.ElementTree import Element, fromstring

CellRange = tuple[tuple[int, int], tuple[int, int]]
"""The row and column of a first and of a last cell, from 0."""

_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"


def merged_ranges(workbook: bytes, sheet: str) -> Iterator[CellRange]:
    with zipfile.ZipFile(io.BytesIO(workbook)) as archive:
        content = archive.read("content.xml")
    if b"-spanned=" not in content:
        return
    tables = {
        each.get(f"{_TABLE}name"): each for each in fromstring(content).iter(f"{_TABLE}table")
    }
    for top, row in _numbered(tables[sheet].iter(f"{_TABLE}table-row"), "rows"):
        for left, cell in _numbered(row, "columns"):
            height, width = _count(cell, "rows-spanned"), _count(cell, "columns-spanned")
            if height * width > 1:
                yield (top, left), (top + height - 1, left + width - 1)


def _numbered(elements: Iterable[Element], kind: str) -> Iterator[tuple[int, Element]]:
    """One element stands for a run of equal rows or cells."""
    position = 0
    for element in elements:
        yield position, element
        position += _count(element, f"{kind}-repeated")


def _count(element: Element, what: str) -> int:
    """pandas writes a span of 0 where it means 1."""
    return max(1, int(element.get(f"{_TABLE}number-{what}", 1)))
