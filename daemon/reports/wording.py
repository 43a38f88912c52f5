"""These functions describe numbers, times, decisions and trades in short, plain text."""

import math
from collections.abc import Callable
from decimal import Decimal
from functools import partial

from tribunal.daemon.reports.rules import Unit, rule_words
from tribunal.domain.analysis.decision import Check, Decision, ExpectedValue, Outcome
from tribunal.domain.money import plain
from tribunal.domain.text import printable
from tribunal.domain.time import DAY, HOUR, MINUTE, SECOND, Millis, to_datetime
from tribunal.domain.trading.account import Mode
from tribunal.domain.trading.trade import Trade

_SMALL_COUNTS = dict(
    enumerate(["two", "three", "four", "five", "six", "seven", "eight", "nine"], start=2)
)
_EXITS = {
    "stop": "stopped out",
    "target": "reached its target",
    "invalidation": "was invalidated",
    "horizon": "ran out of time",
    "analyst": "was closed by the analyst",
    "owner": "was closed by the owner",
    "flatten": "was flattened by the owner",
    "end_of_data": "was closed where the history ends",
    "external": "was closed outside Tribunal",
    "liquidation": "was liquidated",
    "unprotected": "was closed because no stop could be placed",
    "price_break": "was closed because of a price break",
    "too_small": "was closed as too small to protect",
}


def money(amount: float | Decimal) -> str:
    return f"{amount:z,.2f}"


def signed(amount: float | Decimal) -> str:
    return f"{amount:+z,.2f}"


def describe_cost(dollars: float | Decimal, unpriced: bool) -> str:
    """A model's bill. `unpriced` says that it leaves out calls whose price is not known."""
    if not unpriced:
        return f"${money(dollars)}"
    return f"at least ${money(dollars)}" if dollars else "unknown"


def percent(fraction: float) -> str:
    return f"{fraction:z.1%}"


def number(value: float | Decimal | None, digits: int = 8) -> str:
    if value is None or math.isnan(value):
        return "unknown"
    return plain(value, digits) if math.isfinite(value) else "infinite"


def quantity(coins: Decimal) -> str:
    """A size, with every digit that a venue's lot can have."""
    return number(coins, 15)


def count(how_many: int, noun: str) -> str:
    return f"{how_many:,} {noun}{'' if how_many == 1 else 's'}"


def moment(time: Millis) -> str:
    """In UTC."""
    return f"{to_datetime(time):%Y-%m-%d %H:%M}"


def span(length: Millis) -> str:
    for unit, size in (("days", DAY), ("h", HOUR), ("min", MINUTE)):
        if length >= 2 * size:
            return f"{length / size:.0f} {unit}"
    return f"{max(length, 0) / SECOND:.0f} s"


def other_account(mode: Mode) -> str:
    """Suggest the likeliest cures when a command finds no account."""
    flag = (
        "Drop --live for the paper account" if mode == "live" else "Add --live for the live account"
    )
    return f"{flag}, or name the daemon's settings with --config."


def ending(reason: str) -> str:
    return _EXITS.get(reason, f"closed ({reason})" if reason else "closed")


def _in(unit: str, scale: int = 1) -> Callable[[float], str]:
    return lambda value: number(value * scale, 3) + unit


def _candles(value: float) -> str:
    return f"{number(value, 3)} candle{'' if value == 1 else 's'}"


_UNITS: dict[Unit, Callable[[float], str]] = {
    "number": partial(number, digits=6),
    "money": money,
    "percent": _in("%", 100),
    "seconds": lambda seconds: f"{seconds:,.0f} s",
    "candles": _candles,
    "coins": lambda coins: f"{number(coins, 6)} coins",
    "atr": _in(" ATR"),
    "ratio": _in(" to 1"),
    "multiple": _in("×"),
}


def describe_check(check: Check) -> str:
    """Give a check's numbers and its note, led by the reason if it refused."""
    reason, template, unit = rule_words(check.rule)
    if check.rule == "claims" and (wrong := round(check.observed)) > 1:
        reason = f"{_SMALL_COUNTS.get(wrong, wrong)} claims were false"
    show = _UNITS[unit]
    numbers = template.format(observed=show(check.observed), limit=show(check.limit))
    detail = "; ".join(filter(None, (numbers, check.note)))
    return detail if check.allowed else _with_detail(reason, detail)


def _with_detail(reason: str, detail: str) -> str:
    return reason if detail in reason else f"{reason} ({detail})"


def _describe_refusal(decision: Decision) -> str:
    check = next((c for c in decision.checks if c.rule == decision.rule), None)
    reason, detail = rule_words(decision.rule).reason, decision.detail
    if decision.rule == "ev" and (ev := decision.ev):
        detail = f"with a {ev.probability:.0%} chance, the trade is worth {worth(ev)}"
    elif check:
        return describe_check(check)
    return _with_detail(reason, detail)


def worth(ev: ExpectedValue) -> str:
    """The expected value in R. Its sign decides, so it is not rounded away to +0.00."""
    value = ev.expected_value / ev.stop_distance
    return f"{value:+.{2 if abs(value) >= 0.005 else 4}f} R"


def describe_outcome(decision: Decision) -> str:
    """What became of the verdict, and the main reason."""
    ev, detail = decision.ev, f": {decision.detail}" if decision.detail else ""
    match decision.outcome:
        case Outcome.APPROVED | Outcome.AWAITING:
            word = "approved" if decision.outcome is Outcome.APPROVED else "awaits your approval"
            return f"{word}, worth {worth(ev)} after costs" if ev else word
        case Outcome.REFUSED:
            return f"refused: {_describe_refusal(decision)}"
        case Outcome.HELD:
            return f"held: {decision.detail or 'the analyst chose to stay out'}"
        case Outcome.SCORED:
            return f"only scored, since a position is open{detail}"
        case Outcome.MANAGED:
            closed = decision.verdict and decision.verdict.action == "close"
            return "the analyst " + ("closed the position" if closed else "tightened the stop")
        case Outcome.ERROR:
            return f"the analysis failed{detail}"


def describe_decision(decision: Decision) -> str:
    """One line, with no time or id."""
    verdict = decision.verdict
    call = f" {verdict.side}, claiming {verdict.probability:.0%}" if verdict else ""
    return printable(f"{decision.symbol}{call}: {describe_outcome(decision)}")


def _describe_stop(trade: Trade) -> str:
    """The stop that rests at the venue comes first, and then any that the daemon watches."""
    resting = trade.stop_at_venue
    words = "no stop" if resting is None else f"stop {number(resting)}"
    if resting == trade.stop:
        return words
    if trade.plan.exit_mode == "soft":
        return f"{words} ({number(trade.stop)} on a close)"
    return f"{words} ({number(trade.stop)} wanted)"


def describe_exposure(trade: Trade) -> str:
    """What is wrong with an unprotected position. A stop may rest without being sure cover."""
    if trade.stop_at_venue is None:
        return "has no stop"
    return f"may not be covered by its stop at {number(trade.stop_at_venue)}"


def describe_trade(trade: Trade, price_is: str = "last") -> str:
    """One line, for a trade at any stage. `price_is` says how fresh an open one's price is."""
    if not trade.fills:
        state = "is being entered" if trade.closed_at is None else "was never filled"
        return printable(f"{trade.symbol} {trade.side} {state}")
    result = f"{signed(trade.net_pnl)} {trade.instrument.quote} ({signed(trade.net_r)} R)"
    if trade.closed_at is None:
        size = trade.size
        rest = f"{_describe_stop(trade)}, target {number(trade.plan.target)}"
        if trade.closing:
            rest = f"closing, {rest}"
        rest += f", {price_is} {number(trade.mark)}: {result}"
    else:
        size = trade.entered
        rest = f"{ending(trade.exit_reason)} at {number(trade.exit_price)}: {result}"
    entry = f"{trade.side} {quantity(size)} from {number(trade.entry_price)}"
    return printable(f"{trade.symbol} {entry}, {rest}")
