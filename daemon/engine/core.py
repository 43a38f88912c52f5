"""The engine. It never waits and never reads a clock, so any run can be played again."""

from collections.abc import Callable, Sequence
from typing import assert_never

from msgspec import Struct

from daemon.engine.docket import Docket
from daemon.engine.events import (
    Abandoned,
    Analysed,
    Blocked,
    CandlesClosed,
    Event,
    Instructed,
    PollDue,
    Priced,
    Reported,
    Stated,
    Tick,
)
from daemon.engine.halts import Halts
from daemon.engine.outbox import Outbox
from daemon.engine.position.post import Post
from domain.analysis.decision import Decision, Outcome
from domain.analysis.forecast import Forecast
from domain.analysis.style import Style
from domain.market.candles import Candles
from domain.money import ZERO
from domain.records import Document, Instruction, Receipt
from domain.time import Millis
from domain.trading.account import ACCOUNT, Account
from domain.trading.trade import Adjustment, Trade
from risk.exits import review
from risk.gate import Gate
from risk.record.state import TrustState
from risk.record.track import TrackRecord
from risk.settings import ExitSettings, RiskSettings

_NO_CANDLES = Candles.from_rows("1m", [])


class Policy(Struct, frozen=True):
    """`patience` is the venue's. With `approval`, each entry waits that long for the owner."""

    symbols: Sequence[str]
    style: Style
    gate: Gate
    risk: RiskSettings
    exits: ExitSettings
    patience: Millis = 0
    approval: Millis | None = None


class Saved(Struct, frozen=True):
    """What the last run left in the store."""

    account: Account
    open_trades: Sequence[Trade] = ()
    last_trades: Sequence[Trade] = ()
    trust: Sequence[TrustState] = ()
    pending: Sequence[Forecast] = ()
    awaiting: Sequence[Decision] = ()


class Engine:
    def __init__(self, policy: Policy, saved: Saved, random_hex: Callable[[], str]) -> None:
        self.policy = policy
        self.account = saved.account
        self.record = TrackRecord(policy.risk, saved.trust, saved.pending)
        self._halts = Halts(self.account, policy.risk)
        # A position stays managed when its symbol leaves the settings.
        symbols = dict.fromkeys([*policy.symbols, *(t.symbol for t in saved.open_trades)])
        self.posts = {
            symbol: Post(symbol, self.account, self._halts, policy.patience, random_hex)
            for symbol in symbols
        }
        for trade in saved.open_trades:
            self.posts[trade.symbol].recover(trade)
        for trade in saved.last_trades:
            if trade.symbol in self.posts:
                self.posts[trade.symbol].last_trade = trade
        self.docket = Docket(
            policy.gate,
            self.record,
            policy.style,
            self.account,
            self._halts,
            self.posts,
            policy.approval,
        )
        self._lapsed = list(saved.awaiting)
        self._account_document = Document(ACCOUNT, self.account)

    @property
    def positions(self) -> list[Trade]:
        return self.docket.positions()

    @property
    def settled(self) -> bool:
        return all(post.settled for post in self.posts.values())

    def step(self, event: Event) -> Outbox:
        out, now = Outbox(), event.now
        self.account.roll_day(now)
        if self.account.halts:
            self._halts.expire(now, out)
        closed_trades = self.account.trades
        self._apply(event, out)
        if self.account.trades > closed_trades:
            self._halts.check_breakers(self.positions, now, out)
        if out.records or out.notices:
            out.records.append(self._account_document)
        return out

    def _apply(self, event: Event, out: Outbox) -> None:  # noqa: C901 - one arm for each event
        match event:
            case Analysed():
                self._analysed(event, out)
            case CandlesClosed():
                out.records += self.record.score(event.symbol, event.candles, event.now)
            case Reported():
                if post := self.posts.get(event.update.symbol):
                    post.hear(event.update, event.answers_cancel, event.now, out)
            case Stated():
                post = self.posts[event.request.symbol]
                post.read(event.request, event.statement, event.now, out)
            case PollDue():
                self.posts[event.symbol].inspect(event.now, out)
            case Priced():
                self._priced(event, out)
            case Tick():
                self._tick(event.now, out)
            case Abandoned():
                self.account.candles += 1
                self.docket.file(event.decision, out)
            case Instructed():
                self._instructed(event, out)
            case Blocked():
                self._blocked(event)
            case _:
                assert_never(event)

    def _analysed(self, event: Analysed, out: Outbox) -> None:
        if event.candles is not None:
            out.records += self.record.score(event.instrument.symbol, event.candles, event.now)
        self.account.candles += 1
        self.docket.hear(event, out)

    def _priced(self, event: Priced, out: Outbox) -> None:
        post = self.posts.get(event.symbol)
        if post is None or (trade := post.trade) is None:
            return
        trade.mark = event.price
        closed = _NO_CANDLES if event.closed is None else event.closed.since(trade.reviewed_until)
        adjustment = review(trade, event.price, closed, event.now, self.policy.exits)
        if len(closed):
            trade.reviewed_until = closed.closed_at
            out.records.append(trade)
        if adjustment is not None:
            post.adjust(adjustment, event.now, out)

    def _blocked(self, event: Blocked) -> None:
        self._halts.block(event.rule, event.cause)
        if event.rule == "store":
            for post in self.posts.values():
                post.doubt_journal(event.now)

    def _tick(self, now: Millis, out: Outbox) -> None:
        while self._lapsed:
            self.docket.lapse(self._lapsed.pop(), out)
        self.docket.lapse_overdue(now, out)
        for post in self.posts.values():
            post.tick(now, out)

    def _instructed(self, event: Instructed, out: Outbox) -> None:
        instruction = event.instruction
        accepted, message = self._obey(event, out)
        out.records.append(Receipt(instruction, event.now, accepted, message))
        out.tell(
            "command.received",
            "info" if accepted else "warning",
            verb=instruction.verb,
            origin=instruction.origin,
            subject=instruction.subject,
            accepted=accepted,
            message=message,
        )

    def _obey(self, event: Instructed, out: Outbox) -> tuple[bool, str]:
        now = event.now
        match event.instruction.verb:
            case "pause":
                self.account.paused = True
                return True, "Entries are paused. Open positions stay managed."
            case "resume":
                return self._resume(now, out)
            case "close" | "write_off":
                return self._close(event.instruction, now, out)
            case "flatten":
                self.account.paused = True
                trades = self.positions
                for trade in trades:
                    self.posts[trade.symbol].adjust(Adjustment("flatten", ZERO), now, out)
                closing = ", ".join(trade.symbol for trade in trades)
                opening = f"Closing {closing}." if trades else "No position is open."
                return True, f"{opening} Entries are paused until you resume them."
            case "approve":
                return self._approve(event, out)

    def _resume(self, now: Millis, out: Outbox) -> tuple[bool, str]:
        for post in self.posts.values():
            post.accept_venue(now, out)
        self._halts.resume(out)
        self._halts.check_breakers(self.positions, now, out)
        if still := " ".join(f"{h.why}. {h.cure}" for h in self.account.halts.values()):
            return False, f"Entries are still halted: {still}"
        return True, "Entries are allowed again."

    def _close(self, instruction: Instruction, now: Millis, out: Outbox) -> tuple[bool, str]:
        subject, trades = instruction.subject, self.positions
        wanted = subject.strip().upper()
        named = [t for t in trades if t.symbol.upper() == wanted] or [
            t for t in trades if wanted in (t.instrument.base, t.symbol.partition(":")[0])
        ]
        if len(named) != 1:
            held = ", ".join(trade.symbol for trade in trades) or "none"
            return False, f"{subject!r} names no single open position. Open: {held}."
        post = self.posts[named[0].symbol]
        if instruction.verb == "close":
            reason = "end_of_data" if instruction.origin == "replay" else "owner"
            post.adjust(Adjustment(reason, ZERO), now, out)
            return True, f"Closing {post.symbol}."
        if post.reconciled:
            return False, f"The venue still reports on {post.symbol}. Close it in the usual way."
        post.write_off(now, out)
        return True, f"{post.symbol} is off the books. Check that nothing is left at the exchange."

    def _approve(self, event: Instructed, out: Outbox) -> tuple[bool, str]:
        self.docket.lapse_overdue(event.now, out)
        waiting = self.docket.named(event.instruction.subject)
        if waiting is None:
            return False, "No such entry awaits approval; it may have lapsed."
        if event.book is None:
            return False, "There is no fresh quote to judge it on. Try again."
        decision = self.docket.approve(waiting.id, event.book, event.now, out)
        if decision.outcome is Outcome.APPROVED:
            return True, f"Entering {decision.symbol}."
        return False, f"Refused on the fresh quote: {decision.rule or 'a position is open'}."
