"""What a reader should know before believing a replay's result."""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np
from msgspec.structs import replace

from tribunal.adapters.history.candles import irregularities
from tribunal.adapters.history.source import quoted
from tribunal.daemon.replay.market import SymbolHistory
from tribunal.daemon.replay.minimums import minimum_warnings
from tribunal.daemon.replay.run import ReplayResult
from tribunal.daemon.reports.wording import count
from tribunal.domain.time import DAY, Millis, duration, iso
from tribunal.domain.trading.account import Halt

_MOST_NAMED = 5


def with_caveats(result: ReplayResult) -> ReplayResult:
    caveats = _caveats(result.histories, result.start, result.end)
    halts = (
        f"Entries halted for good at {iso(halt.since)} ({halt.rule}), as nobody resumes a replay. "
        "To trade on, --set risk.breakers=false."
        for halt in lasting_halts(result)
    )
    small = minimum_warnings(result.trades)
    return replace(result, warnings=(*result.warnings, *halts, *small, *caveats))


def lasting_halts(result: ReplayResult) -> list[Halt]:
    return [halt for halt in result.account.halts.values() if halt.until is None]


def verdicts_left_out(histories: Sequence[SymbolHistory]) -> list[str]:
    """Count the verdicts that match no market or no candle, for an evaluation or a sweep."""
    notes, untimed = list(_on_other_markets(histories)), 0
    for history in histories:
        closes = history.candles.time + duration(history.candles.timeframe)
        for verdicts in history.all_verdicts.values():
            untimed += int(np.isin(list(verdicts), closes, invert=True).sum())
    if untimed:
        notes.append(f"Left out {count(untimed, 'verdict')}, as no candle closes at that time.")
    return notes


def _on_other_markets(histories: Sequence[SymbolHistory]) -> Iterator[str]:
    if unmatched := Counter(histories[0].unmatched):
        named = ", ".join(quoted(name) for name, _ in unmatched.most_common(_MOST_NAMED))
        more = " and others" * (len(unmatched) > _MOST_NAMED)
        yield (
            f"Left out {count(unmatched.total(), 'verdict')} on {named}{more}, for which no "
            "candles were given. To say which market a file is, write SYMBOL=FILE."
        )


def _caveats(histories: Sequence[SymbolHistory], start: Millis, end: Millis) -> Iterator[str]:
    yield from _on_other_markets(histories)
    for history in histories:
        symbol, settled = history.instrument.symbol, history.settlements
        candles = history.candles.since(start).closed_by(end)
        if not len(candles):
            yield f"{symbol} has no candles in this period."
            continue
        yield from (f"{symbol}: {note}." for note in irregularities(candles))
        covered = int(history.candles.time[0]), history.candles.closed_at
        times = (time for verdicts in history.all_verdicts.values() for time in verdicts)
        if strays := sum(not covered[0] <= time <= covered[1] for time in times):
            yield (
                f"Left out {count(strays, 'verdict')} on {symbol}, dated outside its candles: "
                f"{iso(covered[0])} to {iso(covered[1])}."
            )
        first, last = int(candles.time[0]), candles.closed_at
        if not settled:
            yield f"No funding is charged on {symbol}: give its history with --funding."
        elif settled[0].time > first + DAY or settled[-1].time < last - DAY:
            yield f"Funding on {symbol} is charged only for the part that its file covers."
        fine = history.finer
        if fine is not None and (fine.time[0] > first or fine.closed_at < last):
            yield f"Finer candles drive the exits of {symbol} only for the part that they cover."
