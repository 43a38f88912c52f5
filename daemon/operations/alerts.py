"""This module turns the engine's notices into alerts for the owner."""

import asyncio
from collections import defaultdict
from decimal import Decimal

from apprise import NotifyType

from tribunal.adapters.alerts.notifier import Alert, AlertSink
from tribunal.adapters.store.queries import Queries
from tribunal.adapters.threads import in_thread
from tribunal.daemon.api import DaemonApi
from tribunal.daemon.logs.redaction import redact
from tribunal.daemon.operations.outages import Outages
from tribunal.daemon.reports.standings import analyst_rows
from tribunal.daemon.reports.status import (
    describe_entries,
    describe_position,
    describe_waiting,
    troubles,
)
from tribunal.daemon.reports.wording import (
    count,
    ending,
    moment,
    money,
    number,
    quantity,
    signed,
)
from tribunal.domain.commands import with_options
from tribunal.domain.records import Notice, Record
from tribunal.domain.status import HealthIssue, Overview
from tribunal.domain.text import printable, shortened
from tribunal.domain.time import DAY, HOUR, Millis

LONGEST_BODY = 1500
LOOK_SECONDS = 30.0

_TEMPLATES = {
    "trade.opened": (
        "Entered {symbol} {side}",
        "{quantity} at {price}, stop {stop}, target {target}.",
        NotifyType.INFO,
    ),
    "trade.closed": (
        "Closed {symbol}: {net_pnl}",
        "It {ending} at {price}, for {net_r} R after costs.",
        NotifyType.INFO,
    ),
    "trade.adopted": (
        "Adopted {symbol} {side}",
        "The venue holds {quantity} at {price} under Tribunal's order ids, and the database did "
        "not know it. It is managed again, with its stop at {stop}.",
        NotifyType.WARNING,
    ),
    "trade.recovered": (
        "Booked a lost trade in {symbol}: {net_pnl}",
        "The venue has it under Tribunal's order ids, and the database did not know it.",
        NotifyType.WARNING,
    ),
    "trade.released": (
        "{symbol} belongs to another daemon",
        "The adopted position is left to that daemon. Run only one on an account.",
        NotifyType.WARNING,
    ),
    "trade.untraced": (
        "{symbol} is not managed",
        "Tribunal's stop is there, but its entry cannot be read. Check it at the exchange.",
        NotifyType.FAILURE,
    ),
    "model.changed": (
        "Another model answers for {analyst}",
        "It was {was}, and is now {now}. This starts a new version of the analyst.",
        NotifyType.WARNING,
    ),
    "price.break": (
        "{symbol} has a price break",
        "The price jumped from {before} to {price}, as at a token swap. The position is being "
        "closed. Check your balance at the exchange: on spot, any new coins left there are yours, "
        "and have no stop.",
        NotifyType.WARNING,
    ),
    "symbol.left_out": ("{symbol} is left out", "{cause}", NotifyType.WARNING),
    "key.expiring": (
        "The exchange key expires soon",
        "It expires at {expires}. Make a new one, with an IP list if it is to last, and restart.",
        NotifyType.WARNING,
    ),
    "daemon.restarted": (
        "The daemon was restarted",
        "The run that began at {started} was killed or crashed. Open positions: {positions}. "
        "See `tribunal logs`.",
        NotifyType.FAILURE,
    ),
    "entry.awaiting": (
        "Approve {symbol} {side}?",
        "{terms}`tribunal approve {decision}` enters it, and `tribunal decline {decision}` or "
        "silence refuses it.",
        NotifyType.WARNING,
    ),
    "entries.halted": ("Entries halted: {rule}", "{why}. {cure}", NotifyType.FAILURE),
    "entries.resumed": ("Halt lifted: {rule}", "It no longer blocks entries.", NotifyType.SUCCESS),
    "position.unprotected": (
        "{symbol} has no stop",
        "The venue holds no stop for {quantity}. Tribunal is placing one, or closing.",
        NotifyType.FAILURE,
    ),
    "position.protected": (
        "{symbol} is safe again",
        "Its stop is at the venue, or the position is closed.",
        NotifyType.SUCCESS,
    ),
}


class Alerts:
    """This sends the owner an alert for each notable event, and a daily summary."""

    def __init__(self, api: DaemonApi, notifier: AlertSink, account: str) -> None:
        self._api = api
        self._notifier = notifier
        self._account = account
        self._unprotected: set[object] = set()
        self._outages = Outages()

    def on_publish(self, published: Record | Notice) -> None:
        match published:
            case Notice("health.degraded", _, {"part": str(part), "cause": str(cause)}):
                self._on_failure(part, cause)
            case Notice("health.recovered", _, {"part": str(part)}):
                self._on_recovery(part)
            case Notice() if published.event in _TEMPLATES:
                self._on_notice(published)

    def _on_failure(self, part: str, cause: str) -> None:
        if alert := self._outages.begin(HealthIssue(part, self._api.overview().time, cause)):
            self._send(*alert, NotifyType.FAILURE)

    def _on_recovery(self, part: str) -> None:
        if alert := self._outages.end(part):
            self._send(*alert, NotifyType.SUCCESS)

    def _on_notice(self, published: Notice) -> None:
        title, body, kind = _TEMPLATES[published.event]
        if published.event == "position.unprotected":
            self._unprotected.add(published.fields["symbol"])
        elif published.event in ("position.protected", "trade.closed"):
            self._unprotected.discard(published.fields["symbol"])
        elif published.event == "entries.halted" and self._unprotected:
            kind = NotifyType.WARNING  # The same incident has already sent a failure alert.
        fields = defaultdict(
            lambda: "?", {k: _format_field(k, v) for k, v in published.fields.items()}
        )
        if published.event == "entry.awaiting":
            waiting = (e for e in self._api.overview().waiting if e.id == fields["decision"])
            fields["terms"] = "".join(f"{describe_waiting(entry)}\n" for entry in waiting)
        fields["rule"] = fields["rule"].replace("_", " ")
        fields["ending"], fields["why"] = ending(fields["reason"]), fields["why"].rstrip(".")
        self._send(title.format_map(fields), body.format_map(fields), kind)

    def at_exit(self, _kind: object, error: BaseException | None, _traceback: object) -> None:
        if isinstance(error, Exception):
            held = count(len(self._api.overview().positions), "open position")
            self._send("The daemon has stopped", f"{error}\nIt leaves {held}.", NotifyType.FAILURE)

    async def summarise_daily(self, store: Queries, hour: int) -> None:
        def day_of(overview: Overview) -> int:
            return (overview.time - hour * HOUR) // DAY

        day = day_of(self._api.overview())
        while True:
            await asyncio.sleep(LOOK_SECONDS)
            if day_of(self._api.overview()) > day:
                profits = await in_thread(store.profits)
                overview = self._api.overview()
                day = day_of(overview)
                end = day * DAY + hour * HOUR
                closed = [profit for time, profit in profits if end - DAY <= time < end]
                self._send("Daily summary", _summary(overview, closed), NotifyType.INFO)

    def _send(self, title: str, body: str, kind: NotifyType) -> None:
        overview = self._api.overview()
        body = with_options(body, overview.options)
        self._notifier.send(_alert(self._account, title, body, kind, overview.time))


def refusal_alert(account: str, cause: str, now: Millis) -> Alert:
    return _alert(account, "The daemon could not start", cause, NotifyType.FAILURE, now)


def _alert(account: str, title: str, body: str, kind: NotifyType, now: Millis) -> Alert:
    """Build an alert, with its time in the body because a retry may deliver it late."""
    body = f"{shortened(printable(redact(body), lines=True), LONGEST_BODY)}\n{moment(now)} UTC"
    return Alert(printable(redact(f"Tribunal {account}: {title}")), body, kind)


def _format_field(key: str, value: object) -> str:
    if key == "quantity" and isinstance(value, Decimal):
        return quantity(value)
    if isinstance(value, float | Decimal):
        return signed(value) if key.startswith("net_") else number(value)
    return "none" if value is None else str(value)


def _summary(overview: Overview, profits: list[float]) -> str:
    lines = [
        f"Equity {money(overview.equity)}, from {money(overview.account.capital)}.",
        f"In 24 hours: {count(len(profits), 'trade')} closed, {signed(sum(profits))}.",
        f"Entries are {describe_entries(overview)}.",
        *(f"{row.label}: {row.text}" for row in troubles(overview)),
        *(describe_position(trade, overview) for trade in overview.positions),
        *(f"{row.label}: {row.text}." for row in analyst_rows(overview)),
    ]
    return "\n".join(lines)
