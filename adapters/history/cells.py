"""Extracts the wanted columns from Parquet, Feather, a workbook, JSON or delimited text."""

import csv
import re
from codecs import BOM_UTF8
from io import BytesIO, StringIO
from itertools import chain
from typing import BinaryIO, TypeAlias

import msgspec
import polars as pl

from tribunal.adapters.history.columns import Cells, TableKind
from tribunal.adapters.history.source import ARCHIVE_ERRORS, Unreadable, check_shape, head_of
from tribunal.adapters.history.text_table import read_delimited
from tribunal.adapters.history.workbook import sheet_as_text

_BROKEN = (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError, csv.Error)

_Flat: TypeAlias = dict[str, str | int | float | bool | None]


class _ApiResponse(msgspec.Struct):
    """Matches a saved API reply, which has its rows under `data`."""

    data: list[msgspec.Raw]


def read_cells(file: BinaryIO, kind: TableKind) -> Cells:
    head = head_of(file)
    try:
        if head.startswith(("PAR1", "ARROW1")):
            return _columnar(file, kind, parquet=head.startswith("PAR1"))
        if head.startswith("PK\x03\x04"):
            return _workbook(file.read(), kind)
        if re.match(r"\s*(\{|\[\s*[\[\]{])", head):
            return _json(file.read().removeprefix(BOM_UTF8), kind)
        return read_delimited(file, kind)
    except _BROKEN as error:
        raise _damaged(error) from None


def _damaged(error: BaseException) -> Unreadable:
    cause = str(error).partition("\n")[0][:120]
    return Unreadable(f"the file is damaged ({cause!r}). Export it again.")


def _columnar(file: BinaryIO, kind: TableKind, *, parquet: bool) -> Cells:
    """Reads with Arrow, which raises an error on a corrupt length. Polars aborts the process."""
    from pyarrow import ArrowException, dataset

    try:
        reader = (
            dataset.ParquetFileFormat(page_checksum_verification=True)
            if parquet
            else dataset.IpcFileFormat()
        )
        source = reader.make_fragment(file)
        names = source.physical_schema.names
        check_shape(source.count_rows(), len(names))
        layout = kind.by_name(names)
        table = source.to_table(columns=[names[column] for column in layout.positions])
        table.validate(full=True)
        for field in table.schema:  # A zone that is not UTF-8 raises here. Polars would panic.
            getattr(field.type, "tz", None)
        frame = pl.DataFrame(table.rename_columns(list(map(str, layout.positions))))
    except (ArrowException, UnicodeDecodeError) as error:
        raise _damaged(error) from None
    return Cells(frame.with_row_index("row", 1), layout)


def _workbook(data: bytes, kind: TableKind) -> Cells:
    from fastexcel import FastExcelError

    try:
        return read_delimited(BytesIO(sheet_as_text(data, kind)), kind)
    except (FastExcelError, *ARCHIVE_ERRORS) as error:
        raise _damaged(error) from None


def _json(data: bytes, kind: TableKind) -> Cells:
    """Reads a list of arrays or objects, bare or under `data`, by making it delimited text."""
    # Decoding tiny rows takes twenty times their size. A reply has a few brackets of its own.
    check_shape(max(data.count(b"["), data.count(b"{")) - 10, 0)
    try:
        found = msgspec.json.decode(data, type=list[msgspec.Raw] | _ApiResponse)
        rows = found.data if isinstance(found, _ApiResponse) else found
        check_shape(len(rows), 0)
        if not rows or bytes(rows[0]).startswith(b"["):
            lines = (bytes(row)[1:-1].translate(None, b"\r\n\t") for row in rows)
            return read_delimited(BytesIO(b"\n".join(lines).replace(b' "', b'"')), kind)
        objects = msgspec.json.decode(msgspec.json.encode(rows), type=list[_Flat])
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise Unreadable(f"this is not a JSON list of rows ({error}).") from None
    names = list(dict.fromkeys(chain.from_iterable(objects)))
    check_shape(0, len(names))
    text = StringIO()
    writer = csv.DictWriter(text, names)
    writer.writeheader()
    writer.writerows(objects)
    return read_delimited(BytesIO(text.getvalue().encode()), kind, first_row=0)
