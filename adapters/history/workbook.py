"""Turns the sheet of an .xlsx workbook that holds a table into delimited text."""

import re
from io import BytesIO
from zipfile import ZipFile

import polars as pl

from tribunal.adapters.history.columns import TableKind
from tribunal.adapters.history.source import Unreadable, quoted
from tribunal.adapters.history.text_table import HEAD_ROWS, header_row

MAX_CELLS = 20_000_000

_COLUMN = re.compile(rb' r="([A-Za-z]{1,9})')
_ROW = re.compile(rb' r="[A-Za-z]*(\d{1,12})')
_ERROR = re.compile(rb'<c r="(\w+)"[^<>]* t="e"')


def sheet_as_text(data: bytes, kind: TableKind) -> bytes:
    """Takes the one sheet with the kind's header or, if none has it, the first."""
    _check_sheets(data, kind)
    sheets = _sheets(data, "string")
    name = _sheet_with_table(sheets, kind)
    numbers = _sheets(data, "float")[name]
    # As text a number keeps only nine decimals, and a time of day gains the calendar's first day.
    cells = sheets[name].select(
        pl.when(pl.col(column).cast(pl.Float64, strict=False) != numbers[column])
        .then(numbers[column].cast(pl.String))
        .otherwise(pl.col(column).str.strip_prefix("1899-12-31 "))
        .alias(column)
        for column in numbers.columns
    )
    return cells.write_csv(include_header=False).encode()


def _sheets(data: bytes, cells_as: str) -> dict[str, pl.DataFrame]:
    return pl.read_excel(
        data,
        sheet_id=0,
        read_options={"skip_rows": 0, "dtypes": cells_as},
        has_header=False,
        drop_empty_rows=False,
        drop_empty_cols=False,
        raise_if_empty=False,
    )


def _check_sheets(data: bytes, kind: TableKind) -> None:
    """The reader holds every cell up to the farthest, and shows one with an error as empty."""
    archive = ZipFile(BytesIO(data))
    for name in archive.namelist():
        sheet = archive.read(name) if name.startswith("xl/worksheets/") else b""
        # The extent that a sheet declares may be wrong, so the cells' own places are read.
        column = max(set(_COLUMN.findall(sheet)), key=_column_number, default=b"A")
        row = max(map(int, _ROW.findall(sheet)), default=0)
        if _column_number(column) * row > MAX_CELLS:
            raise Unreadable(
                f"a sheet reaches {column.decode()}{row}, over the limit of {MAX_CELLS:,} cells. "
                "Delete the rows and columns that it does not need."
            )
        if kind.texts and (error := _ERROR.search(sheet)):  # Empty would mean the default.
            raise Unreadable(f"cell {error[1].decode()} shows an error. Correct or clear it.")


def _column_number(letters: bytes) -> int:
    return sum(26**place * (letter - 64) for place, letter in enumerate(letters.upper()[::-1]))


def _sheet_with_table(sheets: dict[str, pl.DataFrame], kind: TableKind) -> str:
    filled = [name for name, sheet in sheets.items() if not sheet.is_empty()]
    if not filled:
        raise Unreadable("the workbook is empty. Export it again.")
    heads = {name: sheets[name].head(HEAD_ROWS).fill_null("").rows() for name in filled}
    headed = [name for name in filled if header_row(heads[name], kind) is not None]
    if len(headed) > 1:
        named = " and ".join(map(quoted, headed[:2]))
        raise Unreadable(f"the sheets {named} both hold such a table. Save one as its own file.")
    return (headed or filled)[0]
