"""Finds the table in delimited text, past any title, and extracts its wanted columns."""

import csv
import re
from collections.abc import Sequence
from typing import BinaryIO

import polars as pl

from tribunal.adapters.history.columns import Cells, Layout, TableKind
from tribunal.adapters.history.source import MAX_ROWS, Unreadable, check_shape, head_of
from tribunal.adapters.history.writing import unguarded

HEAD_ROWS = 60

_NUMBER_OR_TIME = re.compile(r"[-+\d\s.,:/'’eETZ$€£¥]*\d.?")


def read_delimited(file: BinaryIO, kind: TableKind, first_row: int = 1) -> Cells:
    """Reads every cell as text. `first_row` is the number that the first line has in messages."""
    head = head_of(file)
    if "\0" in head:
        raise Unreadable("this is not text, Parquet, Feather or .xlsx. Save it as CSV in UTF-8.")
    line_end = "\n" if "\n" in head else "\r"
    lines = [line.replace("\r", "") for line in head.split(line_end, HEAD_ROWS)[:HEAD_ROWS]]
    separator = _separator(lines, kind)
    rows = _split(lines, separator)
    start, layout = _find_table(rows, kind)
    check_shape(0, max(map(len, rows)))
    # Free text may hold a bare separator, which would shift the cells after it.
    beyond = [len(rows[start - 1])] if kind.texts else []
    columns = [*layout.positions, *beyond]
    table = pl.scan_csv(
        file,
        has_header=False,
        separator=separator,
        eol_char=line_end,
        skip_lines=start,
        schema={str(column): pl.String for column in range(columns[-1] + 1)},
        n_rows=MAX_ROWS + 1,
        encoding="utf8-lossy",
        truncate_ragged_lines=True,
        extra_columns="ignore",
        missing_columns="insert",
    )
    texts = [str(column) for name, column in layout.values.items() if name in kind.texts]
    frame = table.select(map(str, columns)).with_columns(unguarded(pl.col(texts))).collect()
    check_shape(len(frame), 0)
    frame = frame.with_row_index("row", start + first_row)
    for column in beyond:
        for row in frame.filter(pl.col(str(column)).str.strip_chars() != "")["row"].head(1):
            cure = f"Put quotes around any cell that holds {separator!r}."
            raise Unreadable(f"it has more cells than the header. {cure}", row)
    return Cells(frame, layout, semicolons=separator == ";")


def header_row(rows: Sequence[Sequence[str]], kind: TableKind) -> int | None:
    return next((n for n, row in enumerate(rows) if len(row) > 1 and not kind.missing(row)), None)


def _split(lines: list[str], separator: str) -> list[list[str]]:
    return [next(csv.reader([line], delimiter=separator)) for line in lines]


def _separator(lines: list[str], kind: TableKind) -> str:
    """Prefers one that gives a header, then one on most lines. Commas also appear in numbers."""
    filled = [line for line in lines if line.strip()]

    def fit(mark: str) -> tuple[bool, bool]:
        header = header_row(_split(filled, mark), kind) is not None
        return header, mark == "," or 2 * sum(mark in line for line in filled) > len(filled)

    return max("\t;|,", key=fit)


def _find_table(rows: list[list[str]], kind: TableKind) -> tuple[int, Layout]:
    """Finds the first row of data, past any title, header and units, and its columns."""
    header = header_row(rows, kind)
    if header is not None and kind.texts:  # A row of these need hold no number.
        return header + 1, kind.by_name(rows[header])
    start = next(
        (
            index
            for index, row in enumerate(rows)
            if index > (-1 if header is None else header)
            and sum(bool(_NUMBER_OR_TIME.fullmatch(cell[:40])) for cell in row)
            >= (2 if header is None and not kind.texts else 1)
        ),
        None,
    )
    if header is not None:
        layout = kind.by_name(rows[header])
        if start is None:
            raise Unreadable("there are no rows of numbers below the header.")
        return start, layout
    if start is None:
        raise Unreadable(f"no table of time, {', '.join(kind.required)} was found in it.")
    for row in rows[:start]:
        if sum(map(bool, row)) > len(rows[start]) / 2:  # A header, but not of the wanted names.
            return start, kind.by_name(row)
    return start, kind.by_position(rows[start])
