"""Reads a signal as TradingView, freqtrade or a script sends it."""

import json
import re
from collections.abc import Collection, Iterable, Mapping
from datetime import UTC, datetime
from sys import float_info
from typing import Annotated, TypeVar
from urllib.parse import parse_qsl

import msgspec
from msgspec import Meta, Struct

from tribunal.domain.analysis.signal import complete_verdict
from tribunal.domain.analysis.verdict import Action, Verdict
from tribunal.domain.errors import BadInput
from tribunal.domain.market.instrument import Side
from tribunal.domain.market.symbols import is_spot, meant_by, pair_letters
from tribunal.domain.text import one_line, shortened
from tribunal.domain.time import SECOND, Millis, to_millis

MAX_FIELDS = 32
LONGEST_REASONING = 1000

_EXAMPLE = '{"token": "...", "symbol": "BTC/USDT:USDT", "side": "long"}'
_SIDES = {"long": Side.LONG, "buy": Side.LONG, "short": Side.SHORT, "sell": Side.SHORT}
_ACTIONS = {action.value: action for action in Action}
_IGNORED = {"token", "price", "exchange", "interval"}
"""Alerts often carry these. The price is always the daemon's own quote."""
_CHART_SYMBOL = re.compile(r"(?:\w+:)?(?P<pair>[\w/-]+?)(?P<perpetual>\.P|-SWAP)?", re.IGNORECASE)
_MILLIS_FROM = 10**11

_Word = TypeVar("_Word")
_Short = Annotated[str, Meta(max_length=100)]
_Positive = Annotated[float, Meta(gt=0, le=float_info.max)]


class SignalMessage(Struct, frozen=True):
    """Holds what a sender said. `symbol` is in its own spelling, and `time` by its own clock."""

    symbol: str
    verdict: Verdict
    time: Millis | None
    analyst: str | None


class _Fields(Struct, forbid_unknown_fields=True):
    """Matches a message. It refuses unknown keys, or a misspelt `action` would mean an entry."""

    symbol: _Short
    side: _Short
    action: _Short | None = None
    time: _Short | _Positive | None = None
    probability: Annotated[float, Meta(ge=0, le=1)] | None = None
    stop_atr: _Positive | None = None
    target_atr: _Positive | None = None
    invalidation: _Positive | None = None
    new_stop: _Positive | None = None
    reasoning: str | None = None
    analyst: _Short | None = None


def decode_fields(body: bytes) -> dict[str, object]:
    """Reads a JSON object, or `key=value` pairs. Senders' content types cannot be relied on."""
    try:
        text = body.decode("utf-8-sig").strip()
        if text.startswith("{"):
            fields: dict[str, object] = json.loads(text, object_pairs_hook=_distinct)
            return fields
        pairs = "&".join(text.split())
        return _distinct(parse_qsl(pairs, True, strict_parsing=True, max_num_fields=MAX_FIELDS))
    except (ValueError, RecursionError) as error:
        # Only JSON's errors are quoted: the others repeat the text, which holds the token.
        where = f" ({error})" if isinstance(error, json.JSONDecodeError) else ""
        raise BadInput(
            f"The message is neither JSON nor key=value pairs in UTF-8{where}. Send {_EXAMPLE}"
        ) from None


def read_message(fields: Mapping[str, object]) -> SignalMessage:
    """Raises `BadInput` that names the field at fault."""
    stated = {key: value for key, value in fields.items() if key not in _IGNORED and value != ""}
    try:
        given = msgspec.convert(stated, _Fields, strict=False)
    except (msgspec.ValidationError, UnicodeError) as error:
        cause = one_line(str(error))[:160].replace("$.", "")
        raise BadInput(f"{cause}. Send {_EXAMPLE}") from None
    side = _word("side", {**_SIDES, "flat": None}, given.side)
    action = _word("action", _ACTIONS, given.action or ("enter" if side else "close"))
    if side is None and action is not Action.CLOSE:
        raise BadInput('The side "flat" closes a position. Send it with no action.')
    if (action is Action.TIGHTEN) != (given.new_stop is not None):
        raise BadInput('"new_stop" and the action "tighten" go together. Give both.')
    verdict = complete_verdict(
        side or Side.LONG,
        action,
        given.probability,
        given.stop_atr,
        given.target_atr,
        given.invalidation,
        given.new_stop,
        shortened(one_line(given.reasoning or ""), LONGEST_REASONING),
    )
    time = None if given.time is None else _moment(given.time)
    return SignalMessage(given.symbol.strip(), verdict, time, given.analyst)


def find_symbol(written: str, symbols: Collection[str]) -> str | None:
    """Returns the one symbol meant by BINANCE:BTCUSDT.P, BTC/USDT, BTC-USDT-SWAP or BTC.

    A spot chart may speak for the perpetual, and the reverse, unless both are followed.
    """
    found = meant_by(written, symbols)
    if not found and (chart := _CHART_SYMBOL.fullmatch(written)):
        found = [s for s in symbols if pair_letters(s) == pair_letters(chart["pair"])]
        if len(found) > 1:
            found = [symbol for symbol in found if is_spot(symbol) != bool(chart["perpetual"])]
    return found[0] if len(found) == 1 else None


def _distinct(pairs: Iterable[tuple[str, object]]) -> dict[str, object]:
    fields: dict[str, object] = {}
    for key, value in pairs:
        if key in fields:
            raise BadInput("A key is given twice. Keep one.")
        fields[key] = value
    return fields


def _word(field: str, words: Mapping[str, _Word], text: str) -> _Word:
    if (word := text.strip().lower()) not in words:
        raise BadInput(f'"{field}" must be one of {", ".join(words)}.')
    return words[word]


def _moment(written: str | float) -> Millis:
    """Reads Unix seconds or milliseconds, or ISO 8601, which is in UTC unless it says otherwise."""
    try:
        if isinstance(written, float) or re.fullmatch(r"[\d.]+", written):
            number = float(written)
            return round(number if number >= _MILLIS_FROM else number * SECOND)
        moment = datetime.fromisoformat(written.strip())
        return to_millis(moment if moment.tzinfo else moment.replace(tzinfo=UTC))
    except (ValueError, OverflowError):
        raise BadInput('Write "time" like 2025-03-01T14:00:00Z, or in Unix seconds.') from None
