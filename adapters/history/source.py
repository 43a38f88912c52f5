"""Opens and unpacks a file within the size limits, and words the errors found in it."""

import gzip
import zlib
from codecs import BOM_UTF16_BE, BOM_UTF16_LE
from collections.abc import Iterator
from contextlib import contextmanager
from io import SEEK_END, BytesIO
from lzma import LZMAError
from pathlib import Path
from typing import IO, BinaryIO
from zipfile import BadZipFile, ZipFile

from tribunal.domain.errors import BadInput
from tribunal.domain.text import shortened

MAX_BYTES = 1 << 30
MAX_ROWS = 10_000_000
MAX_COLUMNS = 1000
MAX_SHRINKAGE = 100
"""Real candles pack to about a fifth. This refuses an archive bomb before it fills memory."""

ARCHIVE_ERRORS = (OSError, EOFError, ValueError, RuntimeError, BadZipFile, zlib.error, LZMAError)

_HEAD_BYTES = 1 << 18


class Unreadable(Exception):
    """Reports a fault inside a file. `row` counts from 1, as an editor or a spreadsheet does."""

    def __init__(self, cause: str, row: int | None = None) -> None:
        super().__init__(cause)
        self.row = row

    def of(self, path: Path, unit: str = "row") -> BadInput:
        where = "" if self.row is None else f", {unit} {self.row}"
        return BadInput(f"{path}{where}: {self}")


def quoted(cell: object) -> str:
    """Returns outside text shortened, and with its control codes escaped."""
    return "an empty cell" if cell is None else repr(shortened(str(cell), 40))


def check_shape(rows: int, columns: int) -> None:
    if rows > MAX_ROWS:
        raise Unreadable(f"it is over the limit of {MAX_ROWS:,} rows. Split it.")
    if columns > MAX_COLUMNS:
        raise Unreadable(f"it is over the limit of {MAX_COLUMNS:,} columns. Drop some.")


def head_of(file: BinaryIO) -> str:
    """Returns the start of a file as text, and leaves the file at its start."""
    head = file.read(_HEAD_BYTES)
    file.seek(0)
    return head.decode("utf-8-sig", errors="replace")


@contextmanager
def unpacked(path: Path, limit: int = MAX_BYTES) -> Iterator[BinaryIO]:
    """Opens the content of a plain, gzipped or zipped file, whatever it is called.

    UTF-16 text comes as UTF-8. A workbook stays packed, once its size has been checked.
    """
    try:
        file = path.open("rb")
    except OSError as error:
        raise Unreadable(f"cannot be read ({error.strerror}). Check the path.") from None
    with file:
        content = _within(file if file.seekable() else BytesIO(file.read(limit + 1)), limit)
        magic = content.read(4)
        most = min(limit, MAX_SHRINKAGE * max(content.seek(0, SEEK_END), 1 << 16))
        content.seek(0)
        try:
            if magic.startswith(b"\x1f\x8b"):
                content = _read(gzip.GzipFile(fileobj=content), most, limit)
            elif magic == b"PK\x03\x04":
                content = _unzipped(content, most, limit)
        except ARCHIVE_ERRORS as error:
            cause = shortened(str(error), 120)
            raise Unreadable(f"the archive cannot be unpacked ({cause}). Fetch it again.") from None
        if _within(content, limit).read(2) in (BOM_UTF16_LE, BOM_UTF16_BE):
            content.seek(0)
            content = BytesIO(content.read().decode("utf-16", errors="replace").encode())
        yield _within(content, limit)


def _within(content: BinaryIO, limit: int) -> BinaryIO:
    size = content.seek(0, SEEK_END)
    if not size:
        raise Unreadable("the file is empty. Export it again.")
    _check_unpacked(size, limit, limit)
    content.seek(0)
    return content


def _read(packed: IO[bytes] | gzip.GzipFile, most: int, limit: int) -> BinaryIO:
    data = packed.read(most + 1)
    _check_unpacked(len(data), most, limit)
    return BytesIO(data)


def _check_unpacked(size: int, most: int, limit: int) -> None:
    if size > limit:
        raise Unreadable(f"it is over the limit of {limit >> 20:,} MiB, unpacked. Split it.")
    if size > most:
        raise Unreadable(f"it unpacks to over {MAX_SHRINKAGE} times its size. Unpack it yourself.")


def _unzipped(content: BinaryIO, most: int, limit: int) -> BinaryIO:
    archive = ZipFile(content)
    if "mimetype" in archive.namelist():
        raise Unreadable("this is an OpenDocument file. Save the sheet as .xlsx or CSV.")
    if "[Content_Types].xml" in archive.namelist():
        _check_unpacked(sum(member.file_size for member in archive.infolist()), most, limit)
        return content
    members = [
        member
        for member in archive.infolist()
        if not member.filename.endswith("/") and not member.filename.startswith("__MACOSX/")
    ]
    if len(members) != 1:
        raise Unreadable(f"the archive holds {len(members)} files. Unpack it and name one.")
    return _read(archive.open(members[0]), most, limit)
