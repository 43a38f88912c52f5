"""Reads and writes verdict files, which hold one JSON object a line or are tables."""

import re
from codecs import BOM_UTF8
from collections.abc import Iterable, Iterator
from pathlib import Path
from sys import float_info
from typing import Annotated, BinaryIO, TypeAlias, TypeVar
from unicodedata import normalize

import msgspec
import polars as pl
from msgspec import Meta, Struct

from tribunal.adapters.history.columns import TableKind
from tribunal.adapters.history.source import Unreadable, head_of, quoted, unpacked
from tribunal.adapters.history.table import read_rows
from tribunal.adapters.history.times import parse_times
from tribunal.adapters.history.writing import TABLE_SUFFIXES, replacing, write_table
from tribunal.domain.analysis.signal import complete_verdict
from tribunal.domain.analysis.verdict import Action, Verdict
from tribunal.domain.market.instrument import Side
from tribunal.domain.text import shortened
from tribunal.domain.time import Millis, iso

MAX_VERDICT_BYTES = 256 << 20
MAX_VERDICTS = 2_000_000

_EXAMPLE = (
    '{"time": "2025-03-01T14:00:00Z", "side": "long", "probability": 0.6, '
    '"stop_atr": 2, "target_atr": 3}'
)
_SIDES = {side.value: side for side in Side} | {"buy": Side.LONG, "sell": Side.SHORT}
_ACTIONS = {action.value: action for action in Action}
_NAME = re.compile(r"[\w./:@ -]{0,240}")
_JSON_LINES = re.compile(r"\s*([#/`].*\s+)?(\{|$)")
"""A comment on the first line is refused as JSON, which names it better than as a table."""

_Word = TypeVar("_Word")
_Positive = Annotated[float, Meta(gt=0, le=float_info.max)]


class TimedVerdict(Struct, frozen=True, gc=False):
    """Holds a verdict on the candle that closed at `time`. With no `symbol`, any market fits."""

    time: Millis
    symbol: str
    verdict: Verdict
    analyst: str = ""


class _VerdictLine(Struct, forbid_unknown_fields=True, omit_defaults=True, gc=False):
    """Matches one line. It refuses unknown keys, or a misspelt `action` would mean an entry."""

    time: str | int
    side: str
    probability: Annotated[float, Meta(ge=0, le=1)] | None = None
    stop_atr: _Positive | None = None
    target_atr: _Positive | None = None
    action: str | None = None
    invalidation: _Positive | None = None
    new_stop: _Positive | None = None
    symbol: str | None = None
    reasoning: str | None = None
    analyst: str | None = None

    def analyst_name(self, number: int) -> str:
        if not _NAME.fullmatch(name := normalize("NFC", self.analyst or "").strip()):
            cure = "Use at most 240 letters, digits, spaces and . / : @ _ -"
            raise Unreadable(f"{quoted(name)} cannot name an analyst. {cure}", number)
        return name

    def verdict(self, number: int) -> Verdict:
        action = Action.ENTER if self.action is None else _word(_ACTIONS, self.action, number)
        if (action is Action.TIGHTEN) != (self.new_stop is not None):
            raise Unreadable('"new_stop" and the action "tighten" go together. Give both.', number)
        return complete_verdict(
            _word(_SIDES, self.side, number),
            action,
            self.probability,
            self.stop_atr,
            self.target_atr,
            self.invalidation,
            self.new_stop,
            reasoning=self.reasoning or "",
        )


_COLUMNS = _VerdictLine.__struct_fields__[1:]
_TEXTS = frozenset({"side", "action", "symbol", "reasoning", "analyst"})
_TABLE = TableKind(
    {name: (name.replace("_", ""),) for name in _COLUMNS}
    | {"symbol": ("symbol", "ticker|pair|market|coin"), "side": ("side", "direction")},
    optional=frozenset(_COLUMNS) - {"side"},
    texts=_TEXTS,
)

_Lines: TypeAlias = Iterator[tuple[int, Millis, _VerdictLine]]
"""Each line with its number and its time."""


def read_verdicts(path: Path, timezone: str = "UTC") -> list[TimedVerdict]:
    """Reads verdicts, oldest first and without repeats. `BadInput` names a bad line or row."""
    timed_verdicts: dict[tuple[Millis, str, str], TimedVerdict] = {}
    unit = "row"
    try:
        with unpacked(path, MAX_VERDICT_BYTES) as file:
            if _JSON_LINES.match(head_of(file)):
                unit = "line"
            for number, time, line in (_json_lines if unit == "line" else _rows)(file, timezone):
                symbol, analyst = (line.symbol or "").strip(), line.analyst_name(number)
                said = TimedVerdict(time, symbol, line.verdict(number), analyst)
                if timed_verdicts.setdefault((time, symbol, analyst), said) != said:
                    cause = f"an earlier {unit} has a different verdict for {iso(time)}. Keep one."
                    raise Unreadable(cause, number)
    except Unreadable as fault:
        raise fault.of(path, unit) from None
    return [timed_verdicts[key] for key in sorted(timed_verdicts)]


def _json_lines(file: BinaryIO, timezone: str) -> _Lines:
    data = file.read().removeprefix(BOM_UTF8)
    _check_count(max(data.count(b"\n"), data.count(b"\r")))
    decode = msgspec.json.Decoder(_VerdictLine, strict=False).decode
    lines = {}
    for number, text in enumerate(data.splitlines(), 1):
        if text.strip():
            try:
                lines[number] = decode(text)
            except (msgspec.DecodeError, UnicodeDecodeError) as error:
                cause = f"{_cause(error)}. Write each line like {_EXAMPLE}"
                raise Unreadable(cause, number) from None
    if not lines:
        raise Unreadable("the file is empty. Export it again.")
    cells = pl.Series([str(line.time) for line in lines.values()], dtype=pl.String)
    times = parse_times(cells, pl.Series(list(lines)), timezone)
    return zip(lines, times.to_list(), lines.values(), strict=True)


def _rows(file: BinaryIO, timezone: str) -> _Lines:
    frame = read_rows(file, _TABLE, timezone)
    _check_count(len(frame))
    for cells in frame.with_columns(pl.col("side").fill_null("")).iter_rows(named=True):
        number = cells.pop("row")
        try:
            yield number, cells["time"], msgspec.convert(cells, _VerdictLine)
        except msgspec.ValidationError as error:
            raise Unreadable(f"{_cause(error)}. Correct or delete the row.", number) from None


def _check_count(lines: int) -> None:
    if lines > MAX_VERDICTS:
        raise Unreadable(f"it is over the limit of {MAX_VERDICTS:,} lines. Split it.")


def _cause(error: Exception) -> str:
    return repr(shortened(str(error), 160).replace("$.", ""))[1:-1]


def _word(words: dict[str, _Word], text: str, number: int) -> _Word:
    if (word := words.get(text.strip().lower())) is None:
        raise Unreadable(f"{quoted(text)} is not one of {', '.join(words)}.", number)
    return word


def write_verdicts(timed_verdicts: Iterable[TimedVerdict], path: Path) -> None:
    """Writes CSV or Parquet if the name ends so, and otherwise JSON Lines."""
    lines = list(map(_line_of, timed_verdicts))
    if path.suffix.lower() in TABLE_SUFFIXES:
        schema = {name: pl.String if name in _TEXTS else pl.Float64 for name in _COLUMNS}
        frame = pl.DataFrame(msgspec.to_builtins(lines), {"time": pl.String, **schema})
        time = pl.col("time").str.to_datetime("%+", time_unit="ms", time_zone="UTC")
        write_table(frame.with_columns(time), path)
    else:
        with replacing(path) as draft:
            draft.write_bytes(msgspec.json.Encoder().encode_lines(lines))


def _line_of(said: TimedVerdict) -> _VerdictLine:
    verdict = said.verdict
    return _VerdictLine(
        iso(said.time),
        verdict.side,
        None if verdict.assumed else verdict.probability,
        verdict.stop_atr,
        verdict.target_atr,
        verdict.action,
        verdict.invalidation,
        verdict.new_stop if verdict.action is Action.TIGHTEN else None,
        said.symbol,
        analyst=said.analyst or None,
    )
