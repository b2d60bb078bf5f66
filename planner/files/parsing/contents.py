"""The bytes of a local file or of standard input, unpacked where they are compressed."""

import bz2
import gzip
import io
import lzma
import sys
import tempfile
import zipfile
import zlib
from pathlib import Path
from typing import Any

import pyarrow as pa

from planner.core.errors import InputError
from planner.files.parsing.size import check_shape, check_size

ZIP = b"PK\x03\x04"
DAMAGED = (
    OSError,
    EOFError,
    RuntimeError,
    ValueError,
    zlib.error,
    lzma.LZMAError,
    zipfile.BadZipFile,
)
"""What the standard library raises for a broken archive."""

_BLOCK = 1 << 22
_HELD_IN_MEMORY = 1 << 26


def read_bytes(path: str) -> bytes:
    """The file as it is stored. The path "-" is standard input."""
    if path == "-":
        if sys.stdin is None:
            raise InputError("Standard input is closed. Pipe the file in, or give its path.")
        return _drain(sys.stdin.buffer, "standard input")
    if "://" in path:
        raise InputError(f"{path}: only local files are read. Download it, and give its path.")
    try:
        file = Path(path).expanduser()
        check_size(path, file.stat().st_size)
        with file.open("rb") as stream:
            return stream.read() if file.is_file() else _drain(stream, path)
    except InputError:
        raise
    except (OSError, RuntimeError, ValueError) as error:
        reason = getattr(error, "strerror", None) or error
        raise InputError(f"{path} cannot be read: {reason}. Check the path.") from None


def unpack(data: bytes, source: str) -> bytes:
    """Undo any compression, which is known by its first bytes and not by the file's name."""
    try:
        stream = _decompressor(data, source)
        return data if stream is None else _drain(stream, source)
    except InputError:
        raise
    except DAMAGED as error:
        raise InputError(f"{source} cannot be unpacked ({error}). Export it again.") from None


def _decompressor(data: bytes, source: str) -> Any:
    packed = io.BytesIO(data)
    if data.startswith(b"\x1f\x8b"):
        return gzip.GzipFile(fileobj=packed)
    if data.startswith(b"BZh") and data[4:10] == b"1AY&SY":
        return bz2.BZ2File(packed)
    if data.startswith(b"\xfd7zXZ"):
        return lzma.LZMAFile(packed)
    if data.startswith(b"\x28\xb5\x2f\xfd"):
        return pa.CompressedInputStream(pa.BufferReader(data), "zstd")
    return _only_member(zipfile.ZipFile(packed), source) if data.startswith(ZIP) else None


def _only_member(archive: zipfile.ZipFile, source: str) -> Any:
    """The one file in a zip archive, or None where the archive is a workbook."""
    check_size(source, sum(member.file_size for member in archive.infolist()))
    names = [name for name in archive.namelist() if not name.startswith("__MACOSX/")]
    if "[Content_Types].xml" in names or "mimetype" in names:
        return None
    files = [name for name in names if not name.endswith("/")]
    if len(files) != 1:
        raise InputError(f"{source} holds {len(files)} files. Unzip it, and name one of them.")
    return archive.open(files[0])


def _drain(stream: Any, source: str) -> bytes:
    """Read a stream of unknown length, so that refusing an endless one takes little memory."""
    with tempfile.SpooledTemporaryFile(_HELD_IN_MEMORY) as spool:
        rows = -1  # The header is not one.
        while block := stream.read(_BLOCK):
            rows += block.count(b"\n")
            check_shape(source, rows, columns=1)
            check_size(source, spool.tell() + len(block))
            spool.write(block)
        spool.seek(0)
        return spool.read()
