"""Text as an editor or a spreadsheet saved it."""

from typing import NamedTuple

# A few accented words cannot tell one code page from another, so there is only one to choose.
_CODE_PAGE = "cp1252"
_UNICODE = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")


class Decoded(NamedTuple):
    utf8: bytes
    """Without a byte-order mark."""
    code_page: str | None = None
    """The one that was assumed, where the data was not Unicode and no encoding was named."""


def decode(data: bytes, encoding: str | None = None) -> Decoded:
    """Raises UnicodeError where the data is not such text."""
    assumed = None
    if encoding is None:
        import chardet

        # The whole file, because its first accent may stand in its last row.
        found = chardet.detect(
            data, include_encodings=(*_UNICODE, _CODE_PAGE), max_bytes=len(data) + 1
        )
        encoding = found["encoding"] or "utf-8"
        if encoding == "ascii":
            return Decoded(data)
        assumed = None if encoding.lower().startswith("utf") else _CODE_PAGE
    return Decoded(data.decode(encoding).removeprefix("\ufeff").encode(), assumed)


def as_utf8(data: bytes, encoding: str | None = None) -> bytes:
    return decode(data, encoding).utf8
