"""Time is whole milliseconds since the Unix epoch, in UTC, as exchanges send it."""

from collections.abc import Callable
from datetime import UTC, datetime
from functools import cache
from typing import TypeAlias

Millis: TypeAlias = int
Clock: TypeAlias = Callable[[], Millis]

SECOND = 1000
MINUTE = 60 * SECOND
HOUR = 60 * MINUTE
DAY = 24 * HOUR
WEEK = 7 * DAY

_UNITS = {"w": WEEK, "d": DAY, "h": HOUR, "m": MINUTE}
_FIRST_MONDAY = 4 * DAY


@cache
def duration(timeframe: str) -> Millis:
    """The length of one candle, from its exchange name: `5m`, `1h`, `1d`, `1w`."""
    count, unit = timeframe[:-1], timeframe[-1:]
    if unit not in _UNITS or not count.isdecimal() or int(count) == 0:
        raise ValueError(f"{timeframe!r} is not a timeframe; write it like 5m, 1h, 4h or 1d")
    return int(count) * _UNITS[unit]


def timeframe_of(length: Millis) -> str:
    """The inverse of `duration`."""
    for unit, size in _UNITS.items():
        if length > 0 and length % size == 0:
            return f"{length // size}{unit}"
    raise ValueError(f"candles of {length / SECOND:g} s are not a whole number of minutes")


def origin(timeframe: str) -> Millis:
    """A moment at which a candle opens. Weeks open on Monday; the epoch was a Thursday."""
    return _FIRST_MONDAY if timeframe.endswith("w") else 0


def last_close(now: Millis, timeframe: str) -> Millis:
    """When the newest finished candle closed, which is when the forming one opened."""
    return now - (now - origin(timeframe)) % duration(timeframe)


def to_datetime(time: Millis) -> datetime:
    return datetime.fromtimestamp(time / SECOND, UTC)


def to_millis(moment: datetime) -> Millis:
    return round(moment.timestamp() * SECOND)


def iso(time: Millis) -> str:
    return f"{to_datetime(time):%Y-%m-%dT%H:%M:%SZ}"
