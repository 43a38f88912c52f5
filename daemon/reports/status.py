"""This module builds the report that `tribunal status` prints."""

from collections.abc import Iterator

from tribunal.daemon.logs.redaction import redact
from tribunal.daemon.reports.incidents import incidents
from tribunal.daemon.reports.layout import Part, Row
from tribunal.daemon.reports.standings import analyst_rows, unpriced_calls
from tribunal.daemon.reports.wording import (
    count,
    describe_cost,
    describe_exposure,
    describe_trade,
    moment,
    money,
    number,
    quantity,
    signed,
    span,
)
from tribunal.domain.analysis.forecast import RecordSummary
from tribunal.domain.commands import with_options
from tribunal.domain.status import Overview, WaitingEntry
from tribunal.domain.time import DAY, MINUTE
from tribunal.domain.trading.trade import Trade

_FRESH = MINUTE


def status_parts(overview: Overview, account: str, state: str) -> Iterator[Part]:
    """`state` is `running`, `stopped` or `not answering`."""
    yield Part(f"{describe_account(overview, account)}: {state}", list(_rows(overview, state)))
    if rows := list(analyst_rows(overview)):
        yield Part("Analysts", rows)
    positions = []
    for trade in overview.positions:
        said = describe_position(trade, overview) if state == "running" else describe_trade(trade)
        positions.append(Row(trade.id, f"{said}; invalid beyond {number(trade.plan.invalidation)}"))
    unattended = "Only orders that rest at the venue guard these until the daemon runs again."
    if positions:
        guarded = state == "running" or overview.mode == "paper"
        yield Part("Open positions", positions, "" if guarded else unattended)
    if rows := list(troubles(overview)):
        yield Part("Needs attention", rows)


def describe_account(overview: Overview, account: str) -> str:
    """A replay's candles may be real or made up, so nothing is said of that."""
    if overview.exchange == "replay":
        return "Replay of candle files"
    market = "a simulated market" if overview.simulated else overview.exchange
    return f"{account.capitalize()} account on {market}"


def price_age(trade: Trade, overview: Overview) -> str:
    """`now` or `12 min ago`. Until it is first read, a price may be as old as the entry."""
    read_at = overview.priced_at.get(trade.symbol)
    age = overview.time - max(read_at or 0, trade.opened_at)
    return "now" if age < _FRESH else f"{'' if read_at else 'up to '}{span(age)} ago"


def describe_position(trade: Trade, overview: Overview) -> str:
    return describe_trade(trade, price_age(trade, overview))


def describe_waiting(entry: WaitingEntry) -> str:
    plan = entry.plan
    return (
        f"{entry.analyst} would go {plan.side} {quantity(plan.quantity)} {entry.symbol} at "
        f"{number(plan.entry)}, with stop {number(plan.stop)} and target {number(plan.target)}. "
        f"That risks {money(entry.at_risk)} before costs, on a believed chance of "
        f"{entry.chance:.0%}. It lapses at {moment(entry.deadline)} UTC."
    )


def entries_state(overview: Overview) -> str:
    """`halted`, `paused` or `allowed`. A failing store halts entries while it fails."""
    account = overview.account
    halted = account.halts or any(issue.part == "store" for issue in overview.issues)
    return "halted" if halted else "paused" if account.paused else "allowed"


def entries_withheld(overview: Overview) -> str:
    """Why nothing will be entered although entries are neither paused nor halted, if that is so."""
    # A kept replay has no sizes, but no trust means none.
    shares = list(overview.sizes.values()) or [each.trust for each in overview.standings]
    if not shares or any(shares):
        return ""
    if any(s.trust for s in overview.standings if s.analyst.label in overview.sizes):
        return "no analyst is proven, and live money waits for proof"
    return "no analyst's record has earned any trust"


def describe_entries(overview: Overview) -> str:
    state, why = entries_state(overview), entries_withheld(overview)
    return f"withheld: {why}" if why and state == "allowed" else state


def current_record_summary(overview: Overview) -> RecordSummary | None:
    return next((s for s in overview.standings if s.analyst == overview.analyst), None)


def _rows(overview: Overview, state: str) -> Iterator[Row]:
    account, spend, today = overview.account, overview.spend, overview.time // DAY
    if state != "running":
        yield Row("As of", f"{moment(overview.time)} UTC")
    yield Row("Symbols", ", ".join(overview.symbols))
    yield Row("Equity", f"{money(overview.equity)}, from {money(account.capital)}")
    day = signed(account.pnl_on_day_of(overview.time))
    yield Row("Closed", f"{count(account.trades, 'trade')}, {signed(account.net_pnl)}; today {day}")
    yield Row("Positions", f"{len(overview.positions) or 'none'} open")
    yield Row("Entries", describe_entries(overview))
    if spend.tokens and spend.day == today:
        cost = describe_cost(spend.cost, unpriced_calls(overview))
        yield Row("Model today", f"{count(spend.tokens, 'token')}; cost {cost}")
    if state == "running" and overview.next_cycle is not None:
        wait = span(overview.next_cycle - overview.time)
        yield Row("Next cycle", f"{moment(overview.next_cycle)} UTC, in {wait}")


def troubles(overview: Overview) -> Iterator[Row]:
    for trade in overview.positions:
        if trade.unprotected_since is not None:
            since = moment(trade.unprotected_since)
            yield Row("stop", f"{trade.symbol} {describe_exposure(trade)}, since {since} UTC")
        if trade.closing:
            yield Row("closing", f"{trade.symbol} is open until the venue confirms its close")
    for halt in overview.account.halts.values():
        yield Row(halt.rule, f"{halt.why.rstrip('.')}. {with_options(halt.cure, overview.options)}")
    for part, began, words, _ in incidents(overview.issues):
        yield Row(part, f"since {moment(began)} UTC: {redact(words)}")
    terms = {entry.id: f"{describe_waiting(entry)} " for entry in overview.waiting}
    for id in overview.awaiting:
        advice = f"{terms.get(id, '')}Answer `tribunal approve {id}` or `tribunal decline {id}`."
        yield Row("approval", with_options(advice, overview.options))
