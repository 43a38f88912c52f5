"""Parses timestamps in any common format to UTC milliseconds."""

import re
from collections.abc import Callable
from functools import cache, partial
from zoneinfo import available_timezones

import polars as pl

from tribunal.adapters.history.numbers import as_float
from tribunal.adapters.history.source import Unreadable, quoted
from tribunal.domain.errors import BadInput
from tribunal.domain.time import DAY, HOUR, MINUTE, SECOND, Millis

_EARLIEST, _LATEST = 100_000_000_000, 4_102_444_800_000  # March 1973 to 2100.
_SPREADSHEET_EPOCH = 25569  # Its number for 1970-01-01.
_CURE = "Write times like 2025-01-31 14:00:00."

_MOST_SPELLINGS = 64
_RUINED = r"\d([.,]\d{1,6})?[eE]\+?\d+"

_OFFSET = r"(?P<sign>[-+])(?P<hours>[01]?\d):?(?P<minutes>[0-5]\d)?"
_SPELLING = re.compile(
    r"(?:\d{8}|(?P<a>\w+)(?P<ab>[-/. ]+)(?P<b>\w+)(?P<bc>[-/., ]+)(?P<c>\d+))"
    r"(?:(?P<before>[T, ]+)\d\d?(?:(?P<minute>:?)\d\d(?:(?P<second>:?)\d\d"
    r"(?P<fraction>[.,]\d+)?)?)?(?:(?P<half>[-\s]*)[AP]M)?)?"
    rf"(?P<zone>\s*(?P<utc>Z|UTC|GMT)?(?P<offset>{_OFFSET})?)",
    re.IGNORECASE,
)
_SMALL_FIRST = r"(\d\d?)[-/ ]+(\d\d?)[-/ ]+\d"


def parse_times(cells: pl.Series, rows: pl.Series, timezone: str) -> pl.Series:
    """Parses a column of times. `timezone` applies only to those that state no zone."""
    _check_timezone(timezone)
    if isinstance(cells.dtype, pl.Datetime) and cells.dtype.time_zone:
        times = cells.dt.cast_time_unit("ms").to_physical()
    elif cells.dtype in (pl.Datetime, pl.Date):
        times = _from_local(
            cells.cast(pl.Datetime("ms"), strict=False).to_physical(), rows, timezone
        )
    elif cells.dtype.is_numeric():
        times = _from_numbers(cells, rows, timezone)
    else:
        times = _from_text(cells.cast(pl.String, strict=False).str.strip_chars(), rows, timezone)
    if (bad := ~times.is_between(_EARLIEST, _LATEST).fill_null(False)).any():
        at = bad.arg_true()[0]
        cause = f"{quoted(cells.to_physical()[at])} is not a time from 1974 to 2099."
        raise Unreadable(f"{cause} Delete the row, or mend it. {_CURE}", rows[at])
    return times


def is_ruined(text: str) -> bool:
    """Whether this is a Unix time that a spreadsheet has shortened, as to 1.70510E+12."""
    return bool(re.fullmatch(_RUINED, text))


def parse_moment(option: str, text: str) -> Millis:
    """Parses a time given on the command line, in UTC unless it says otherwise."""
    try:
        return int(parse_times(pl.Series([text]), pl.Series([1]), "UTC")[0])
    except Unreadable:
        raise BadInput(
            f"{option}: write {quoted(text)} like 2025-01-31 or 2025-01-31T14:00."
        ) from None


def _check_timezone(timezone: str) -> None:
    if _fixed_offset(timezone) is None and timezone not in available_timezones():
        raise BadInput(
            f"{quoted(timezone)} is not a time zone. Write it like America/New_York or +02:00."
        )


def _fixed_offset(timezone: str) -> Millis | None:
    if timezone.upper() == "UTC":
        return 0
    if match := re.fullmatch(f"(?:UTC|GMT)?{_OFFSET}", timezone):
        size = int(match["hours"]) * HOUR + int(match["minutes"] or 0) * MINUTE
        return -size if match["sign"] == "-" else size
    return None


def _from_numbers(numbers: pl.Series, rows: pl.Series, timezone: str) -> pl.Series:
    if numbers.is_between(_EARLIEST, _LATEST).all():
        return numbers.round().cast(pl.Int64)
    numbers = numbers.cast(pl.Float64)
    if numbers.is_between(_SPREADSHEET_EPOCH, 100_000).all():
        seconds = ((numbers - _SPREADSHEET_EPOCH) * (DAY / SECOND)).round()
        return _from_local(seconds.cast(pl.Int64) * SECOND, rows, timezone)
    if numbers.is_between(19_000_101, 21_001_231).all():
        return _from_spelled(numbers.cast(pl.Int64).cast(pl.String), rows, timezone)
    # The unit is judged row by row: Binance went from milliseconds to microseconds in 2025.
    epoch = pl.lit(numbers)
    millis = (
        pl.when(epoch < 1e11).then(epoch * 1e3)
        .when(epoch < 1e14).then(epoch)
        .when(epoch < 1e17).then(epoch / 1e3)
        .otherwise(epoch / 1e6)
    )  # fmt: skip
    return pl.select(millis.round().cast(pl.Int64, strict=False)).to_series()


def _from_text(text: pl.Series, rows: pl.Series, timezone: str) -> pl.Series:
    """The first cell tells whether the column holds numbers or dates."""
    first = text[0] or ""
    if is_ruined(first) and text.str.contains(f"^{_RUINED}$").all():
        raise Unreadable(
            f"the timestamp {quoted(first)} has lost its last digits to a spreadsheet's "
            "scientific notation. Export the file again, and do not save it from there.",
            rows[0],
        )
    if not first.isascii():  # Web pages and spreadsheets put no-break spaces in dates.
        text = text.str.replace_all(r"\s", " ")
    if first.isdecimal():
        return _from_numbers(text.cast(pl.Float64, strict=False), rows, timezone)
    number = pl.coalesce(as_float(pl.first(), mark) for mark in ".,")
    if text.head(1).to_frame().select(number).item() is not None:
        return _from_numbers(text.to_frame().select(number).to_series(), rows, timezone)
    return _from_spelled(text, rows, timezone)


def _from_spelled(text: pl.Series, rows: pl.Series, timezone: str) -> pl.Series:
    """Parses dates one spelling at a time, each learnt from the first cell that is still unread.

    A file may have several: an offset changes with the season, and midnight may be left out.
    """
    zoned = local = pl.repeat(None, len(text), dtype=pl.Int64, eager=True)
    unread, day_first = text, cache(partial(_is_day_first, text, rows))
    for _ in range(_MOST_SPELLINGS):
        at = unread.is_not_null().arg_max() or 0
        if not (spelling := _SPELLING.fullmatch((unread[at] or "")[:60])):
            break
        found = _parse_as(unread, spelling, day_first)
        if found[at] is None:
            break
        if spelling["utc"] or spelling["offset"]:
            zoned = zoned.fill_null(found - (_fixed_offset(spelling["offset"] or "UTC") or 0))
        else:
            local = local.fill_null(found)
        unread = unread.set(found.is_not_null(), None)
    return zoned.fill_null(_from_local(local, rows, timezone))


def _parse_as(text: pl.Series, spelling: re.Match[str], day_first: Callable[[], bool]) -> pl.Series:
    """Returns the wall-clock time of the cells that are spelt so, and null for the rest."""
    cells, pattern = pl.first(), _date_pattern(spelling, day_first)
    if spelling["before"]:
        pattern += spelling["before"] + ("%H" if spelling["half"] is None else "%I")
    for part, code in (("minute", "%M"), ("second", "%S")):
        pattern += "" if spelling[part] is None else spelling[part] + code
    if fraction := spelling["fraction"]:
        pattern += "%.f" if fraction[0] == "." else f",%{len(fraction) - 1}f"
    pattern += ("" if spelling["half"] is None else spelling["half"] + "%p") + spelling["zone"]
    if spelling["before"] and spelling["minute"] is None:  # Polars takes no hour without minutes.
        cells, pattern = cells + " 00", pattern + " %M"
    times = cells.str.to_datetime(pattern, time_unit="ms", strict=False, cache=False)
    found = text.to_frame().lazy().select(times.dt.epoch("ms"))
    # A year of two digits also fits %Y, as one of the first century.
    return found.select(pl.when(pl.first() > 0).then(pl.first())).collect().to_series()


def _date_pattern(spelling: re.Match[str], day_first: Callable[[], bool]) -> str:
    first, second, last = spelling.group("a", "b", "c")
    if first is None:
        return "%Y%m%d"
    month, year = "%m" if second.isdecimal() else "%B", "%Y" if len(last) > 2 else "%y"
    if not first.isdecimal():
        order = "%B", "%d", year
    elif len(first) > 2:
        order = "%Y", month, "%d"
    # Nobody who writes points puts the month first.
    elif month == "%B" or "." in spelling["ab"] or day_first():
        order = "%d", month, year
    else:
        order = "%m", "%d", year
    return order[0] + spelling["ab"] + order[1] + spelling["bc"] + order[2]


def _is_day_first(text: pl.Series, rows: pl.Series) -> bool:
    """Tells 31/01 from 01/31. Some row must show which, unless it makes no difference."""
    parts = text.str.extract_groups(f"^{_SMALL_FIRST}").struct.unnest()
    first, second = parts.cast(pl.Int8, strict=False)
    days_first, days_second = (len(part.filter(part > 12)) for part in (first, second))
    if not (days_first or days_second) and (differs := first != second).any():
        at = differs.arg_true()[0]
        raise Unreadable(
            f"the date {quoted(text[at].split()[0])} is ambiguous: no row tells whether the day "
            f"or the month comes first. {_CURE}",
            rows[at],
        )
    return days_first >= days_second


def _from_local(local: pl.Series, rows: pl.Series, timezone: str) -> pl.Series:
    if (offset := _fixed_offset(timezone)) is not None:
        return local - offset if offset else local
    local = local.set(~local.is_between(_EARLIEST, _LATEST).fill_null(True), None)
    # When clocks go back an hour comes twice. Its second pass is the one that does not advance.
    wall = pl.lit(local)
    forwards = (local.diff().sign().sum() or 0) >= 0
    reached = wall.cum_max().shift() if forwards else wall.cum_max(reverse=True).shift(-1)
    which = pl.when(wall <= reached).then(pl.lit("latest")).otherwise(pl.lit("earliest"))
    moments = wall.cast(pl.Datetime("ms")).dt.replace_time_zone(
        timezone, ambiguous=which, non_existent="null"
    )
    times = pl.select(moments.dt.epoch("ms")).to_series()
    if (skipped := times.is_null() & local.is_not_null()).any():
        raise Unreadable(
            f"this time never happened in {timezone}, whose clocks went forward over it. "
            "Check --timezone.",
            rows[skipped.arg_true()[0]],
        )
    return times
