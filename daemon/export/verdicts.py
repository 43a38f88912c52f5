"""Lays out an account's verdicts as the rows of a verdict file, which `replay` reads."""

import re
from collections.abc import Callable, Iterator
from functools import cache
from itertools import groupby
from operator import attrgetter
from typing import Any

import msgspec

from tribunal.adapters.store.exports import Selection, given_verdicts
from tribunal.adapters.store.queries import Queries
from tribunal.daemon.export.formats import Columns, Kind, Row
from tribunal.domain.analysis.verdict import Action, Claim, Verdict
from tribunal.domain.errors import StorageFailed
from tribunal.domain.time import MINUTE, Millis, duration
from tribunal.risk.rules.argument import unsound

_NUMBERS = ("probability", "stop_atr", "target_atr", "invalidation", "new_stop")
VERDICT_COLUMNS: Columns = {
    "time": Kind.TIME,
    **dict.fromkeys(("symbol", "analyst", "side", "action"), Kind.TEXT),
    **dict.fromkeys(_NUMBERS, Kind.FLOAT),
    "reasoning": Kind.TEXT,
}

_UNSCORED = (Action.CLOSE, Action.TIGHTEN)
_CLAIMS = msgspec.json.Decoder(tuple[Claim, ...])


def verdict_rows(
    store: Queries, selection: Selection, leave_out: Callable[[Row], object]
) -> Iterator[Row]:
    """Yields one verdict for each analyst, symbol and candle, as a verdict file allows.

    Of several it takes the last, unless that would put a close or a tighten over a scored call.
    The others go to `leave_out`.
    """
    waiting: dict[tuple[Millis, str, str], Row] = {}
    for close, decisions in groupby(given_verdicts(store, selection), attrgetter("candle_close")):
        for row in map(_row, decisions):
            key = row["time"], row["symbol"], row["analyst"]
            if (earlier := waiting.setdefault(key, row)) is row:
                continue
            if earlier["action"] in _UNSCORED or row["action"] not in _UNSCORED:
                waiting[key] = row
                leave_out(earlier)
            else:
                leave_out(row)
        yield from (waiting.pop(key) for key in sorted(waiting) if key[0] <= close)
    yield from (waiting[key] for key in sorted(waiting))


def _row(decision: Any) -> Row:
    row: dict[str, Any] = decision._asdict()
    row["time"], row["analyst"] = _time(decision), _name(decision.analyst)
    if decision.extra and decision.extra.get("verdict.assumed"):
        row["probability"] = None
    impossible = decision.invalidation is not None and decision.invalidation <= 0
    if impossible:
        row["invalidation"] = None
    # A file cannot say why the gate would refuse these, so they are holds.
    if decision.action == Action.ENTER and (impossible or unsound(_argument(decision))):
        row["action"] = Action.HOLD.value
    return row


def _time(decision: Any) -> Millis:
    """Returns the close at which a replay may act on the verdict.

    A signal from outside that came well into a candle had seen part of it. Dated by the last close,
    it would be replayed with hindsight, so it gets the next.
    """
    close: Millis = decision.candle_close
    candle = duration(decision.analyst_timeframe)
    late = decision.decided_at - close > min(MINUTE, candle // 4)
    return close + candle if late and decision.analyst_prompt == "outside" else close


def _argument(decision: Any) -> Verdict:
    """Returns as much of the verdict as shows whether it is sound."""
    try:
        claims = _CLAIMS.decode(decision.claims or "[]")
    except msgspec.DecodeError as error:
        raise StorageFailed(f"The database holds an unreadable Decision: {error}.") from None
    return Verdict(
        decision.side, decision.action, 0, 0, 0, claims=claims, defended=decision.defended
    )


@cache
def _name(label: str) -> str:
    """Spells a model's name in the characters that a verdict file allows."""
    return re.sub(r"[^\w./:@ -]", "_", label)[:240]
