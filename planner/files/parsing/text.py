"""Text as an editor or a spreadsheet saved it."""

# A few accented words cannot tell one code page from another, so there is only one to choose.
_ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")


def as_utf8(data: bytes, encoding: str | None = None) -> bytes:
    """Without a byte-order mark. Raises UnicodeError where the data is not such text."""
    if encoding is None:
        import chardet

        # The whole file, because its first accent may stand in its last row.
        found = chardet.detect(data, include_encodings=_ENCODINGS, max_bytes=len(data) + 1)
        encoding = found["encoding"]
        if encoding == "ascii":
            return data
    return data.decode(encoding or "utf-8").removeprefix("\ufeff").encode()
