"""Reads any file of times, numbers and words into one clean frame."""

import re
from pathlib import Path
from typing import BinaryIO

import polars as pl

from tribunal.adapters.history.cells import read_cells
from tribunal.adapters.history.columns import TableKind
from tribunal.adapters.history.numbers import BLANK, not_a_number, parse_numbers
from tribunal.adapters.history.source import Unreadable, unpacked
from tribunal.adapters.history.times import is_ruined, parse_times
from tribunal.domain.time import iso

_CLOCK = re.compile(r"\s*(\d\d?:|\d{1,6}\s*$|\d\d?[-\s]*[AP]M)", re.IGNORECASE)


def read_table(path: Path, kind: TableKind, timezone: str) -> pl.DataFrame:
    """Returns `row`, `time` (rising strictly) and the kind's numbers, all finite."""
    with unpacked(path) as file:
        frame = read_rows(file, kind, timezone)
    names = frame.columns[2:]
    for name in names:
        if (bad := ~frame[name].is_finite().fill_null(False)).any():
            at = bad.arg_true()[0]
            raise not_a_number(name, frame[name][at], frame["row"][at])
    return _in_order(frame, names)


def read_rows(file: BinaryIO, kind: TableKind, timezone: str) -> pl.DataFrame:
    """Returns `row`, `time` and the kind's columns in the file's order, with null for a blank.

    An optional column that is absent or wholly empty is left out.
    """
    frame, layout, semicolons = read_cells(file, kind)
    frame = frame.with_columns(**{name: str(column) for name, column in layout.values.items()})
    texts = [name for name in layout.values if name in kind.texts]
    frame = frame.with_columns(pl.col(texts).cast(pl.String).str.strip_chars().replace("", None))
    frame = _without_filler(frame, kind, str(layout.times[0][0]))
    if frame.is_empty():
        raise Unreadable("there are no rows of data in it.")
    times = parse_times(_time_cells(frame, layout.times), frame["row"], timezone)
    frame = parse_numbers(frame, [name for name in layout.values if name not in texts], semicolons)
    filled = (n for n in layout.values if n in kind.required or frame[n].null_count() < len(frame))
    return frame.select("row", times.alias("time"), *filled)


def _without_filler(frame: pl.DataFrame, kind: TableKind, time: str) -> pl.DataFrame:
    """Drops empty rows, repeated headers, and rows that stand for a missing day, as Yahoo's do."""
    first = kind.required[0]
    blank = pl.all_horizontal(_text(name).str.contains(BLANK) for name in kind.required)
    cells = pl.col(*kind.required, time).to_physical().cast(pl.String).fill_null("")
    wordy = pl.all_horizontal(~cells.str.contains(r"\d"))
    if kind.texts:
        filler = wordy & (blank | (_text(first).str.to_lowercase() == first))
    else:
        filler = wordy | blank if len(kind.required) > 1 else wordy
    number = pl.col(first).cast(pl.Float64, strict=False).fill_nan(None)
    rows = frame[frame.select(number.is_null().arg_true()).to_series()].filter(filler)["row"]
    return frame.filter(~pl.col("row").is_in(rows.implode())) if len(rows) else frame


def _text(name: str) -> pl.Expr:
    return pl.col(name).cast(pl.String).str.strip_chars().fill_null("")


def _time_cells(frame: pl.DataFrame, ways: list[tuple[int, ...]]) -> pl.Series:
    """Chooses the time's columns by the first row, as a spreadsheet may have ruined some."""
    date, *clock = map(str, next((way for way in ways if _holds_time(frame, way)), ways[0]))
    if not clock:
        return frame[date]
    day = _text(date).str.replace(r"[ T]00:00:00(\.0+)?$", "")  # A workbook's dates have a time.
    return frame.select(day + " " + _text(clock[0])).to_series()


def _holds_time(frame: pl.DataFrame, way: tuple[int, ...]) -> bool:
    """A pair of columns must end in a time of day, and a single one must have all its digits."""
    first = frame[str(way[-1])].head(1)
    if first.dtype in (pl.Datetime, pl.Date):
        return len(way) == 1
    cell = first.to_frame().select(_text(first.name)).item()
    return bool(not cell or _CLOCK.match(cell) if len(way) > 1 else cell and not is_ruined(cell))


def _in_order(frame: pl.DataFrame, names: list[str]) -> pl.DataFrame:
    if (frame["time"].diff() > 0).all():
        return frame
    frame = frame.sort("time", maintain_order=True)
    repeat = (pl.col("time") == pl.col("time").shift()).fill_null(False)
    differs = pl.any_horizontal(pl.col(name) != pl.col(name).shift() for name in names)
    if len(conflicts := frame.select(repeat & differs).to_series().arg_true()):
        at = conflicts[0]
        raise Unreadable(
            f"it conflicts with row {frame['row'][at - 1]}: both are for {iso(frame['time'][at])}, "
            "with different numbers. Delete the wrong one, or give --timezone if times are local.",
            frame["row"][at],
        )
    return frame.filter(~repeat)
