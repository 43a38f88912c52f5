"""The engine. It never waits and never reads a clock, so any run can be played again."""

from collections.abc import Callable, Sequence
from typing import assert_never

from msgspec import Struct
from msgspec.structs import replace

from tribunal.daemon.engine.adoption import Adoption
from tribunal.daemon.engine.approvals import Approvals
from tribunal.daemon.engine.command_handler import CommandHandler
from tribunal.daemon.engine.events import (
    AuditionReceived,
    CandlesClosed,
    CommandReceived,
    CycleFailed,
    EntriesBlocked,
    Event,
    ExecutionUpdate,
    PollDue,
    PriceUpdate,
    RoundEnded,
    SearchCompleted,
    SignalReceived,
    SymbolsChanged,
    Timer,
    VenueStateReceived,
)
from tribunal.daemon.engine.halts import Halts
from tribunal.daemon.engine.managers import PositionManagers
from tribunal.daemon.engine.orphan_closer import OrphanCloser
from tribunal.daemon.engine.price_breaks import mark_position
from tribunal.daemon.engine.signal_handler import SignalHandler
from tribunal.daemon.engine.step_result import StateQuery, StepResult, detached
from tribunal.domain.analysis.decision import Decision
from tribunal.domain.analysis.forecast import Forecast
from tribunal.domain.analysis.style import Style
from tribunal.domain.market.candles import Candles
from tribunal.domain.records import Document
from tribunal.domain.time import Millis
from tribunal.domain.trading.account import ACCOUNT, Account
from tribunal.domain.trading.trade import Trade
from tribunal.risk.exits import review
from tribunal.risk.gate import Gate
from tribunal.risk.record.state import TrustState
from tribunal.risk.record.track import TrackRecord
from tribunal.risk.settings import ExitSettings, RiskSettings

_NO_CANDLES = Candles.from_rows("1m", [])


class EngineConfig(Struct, frozen=True):
    """Holds the engine's settings. With `approval_timeout`, an entry waits for the owner's yes."""

    symbols: Sequence[str]
    style: Style
    gate: Gate
    risk: RiskSettings
    exits: ExitSettings
    order_visibility_timeout: Millis = 0
    approval_timeout: Millis | None = None


class EngineState(Struct, frozen=True):
    """Holds what the last run left in the store, from which an engine starts."""

    account: Account
    open_trades: Sequence[Trade] = ()
    last_trades: Sequence[Trade] = ()
    trust: Sequence[TrustState] = ()
    pending: Sequence[Forecast] = ()
    awaiting: Sequence[Decision] = ()


class Engine:
    """Makes every trading decision: `step` takes an event and returns what to save and send.

    Only `step` changes its state; everyone else only reads. Its attributes are the journal's
    checkpoint, so they hold data and the engine's own classes, never a function. For the same
    reason `random_hex` is a `SeededIds`.
    """

    def __init__(
        self, config: EngineConfig, engine_state: EngineState, random_hex: Callable[[], str]
    ) -> None:
        self.config = config
        self.account = engine_state.account
        self.record = TrackRecord(config.risk, engine_state.trust, engine_state.pending)
        self._halts = Halts(self.account, config.risk)
        self.managers = PositionManagers(
            self.account, self._halts, config.order_visibility_timeout, random_hex
        )
        for symbol in config.symbols:
            self.managers.ensure(symbol)
        # A position stays managed when its symbol leaves the settings.
        for trade in engine_state.open_trades:
            self.managers.ensure(trade.symbol).recover(trade)
        for trade in engine_state.last_trades:
            if trade.symbol in self.managers:
                self.managers[trade.symbol].last_trade = trade
        self._adoption = Adoption(
            self.account,
            self._halts,
            self.managers,
            config.style,
            config.risk.max_loss_at_stop,
            config.order_visibility_timeout,
        )
        self._orphan_closer = OrphanCloser(self._adoption, config.style, random_hex)
        self.signal_handler = SignalHandler(
            config.gate,
            self.record,
            config.style,
            self.account,
            self._halts,
            self.managers,
            Approvals(config.approval_timeout, engine_state.awaiting),
            self._adoption,
            config.risk,
        )
        self._command_handler = CommandHandler(
            self.account, self._halts, self.managers, self.signal_handler, self._adoption
        )
        self._account_document = Document(ACCOUNT, self.account)
        self._now: Millis | None = None

    @property
    def positions(self) -> list[Trade]:
        return self.signal_handler.positions()

    @property
    def settled(self) -> bool:
        """Whether no order work is left, so that the process may stop."""
        adoption = self._adoption
        if adoption.active and adoption.flattening and adoption.searches.untried:
            return False
        return self._orphan_closer.settled and all(
            manager.settled for manager in self.managers.values()
        )

    @property
    def unsearched(self) -> list[str]:
        """Where a position with our ids may be open that `flatten` did not reach."""
        return [
            name for name in self._adoption.unsearched if not self._orphan_closer.has_closed(name)
        ]

    def awaits_lists(self, symbol: str) -> bool:
        """Whether an entry is barred only until the venue's lists have caught up with the start."""
        return self._adoption.awaits_lists(symbol)

    def step(self, event: Event) -> StepResult:
        out, now = StepResult(), event.now
        self.account.roll_day(now)
        if self._now is None or now < self._now:
            self._rewind(now, out)
        self._now = now
        if self.account.halts:
            self._halts.expire(now, out)
        closed_trades = self.account.trades
        self._apply(event, out)
        if self._adoption.active and isinstance(
            event, Timer | VenueStateReceived | SearchCompleted
        ):
            self._adoption.searches.send_due(now, out)
        if self.account.trades > closed_trades:
            self._halts.check_breakers(self.positions, now, out)
        for request in out.requests:
            if isinstance(request, StateQuery):
                self.signal_handler.reservations.asked(request, self.positions)
        if out.records or out.notices:
            out.records.append(self._account_document)
        if out.requests:
            out.requests = [detached(request) for request in out.requests]
        return out

    def _rewind(self, now: Millis, out: StepResult) -> None:
        """Corrects stored times at the start of a run, and when the clock has gone back."""
        self.account.forget_future(now)
        self._halts.rewind(now, out)
        step = (self._now or now) - now
        self.signal_handler.approvals.rewind(step)
        self._adoption.rewind(now, step)

    def _apply(self, event: Event, out: StepResult) -> None:  # noqa: C901 - one arm for each event
        match event:
            case SignalReceived():
                self.account.candles += 1
                self.signal_handler.on_signal(event, out)
            case ExecutionUpdate():
                self._on_update(event, out)
            case VenueStateReceived():
                self._on_venue_state(event, out)
            case PollDue():
                self.managers[event.symbol].request_state(event.now, out)
            case PriceUpdate():
                self._on_price(event, out)
            case CandlesClosed():
                out.records += self.record.score(event.symbol, event.candles, event.now)
            case RoundEnded():
                self.signal_handler.end_round(event, out)
            case SymbolsChanged():
                self._on_symbols(event.symbols)
            case AuditionReceived():
                out.records += self.record.take_audition(event.audition, event.now)
            case SearchCompleted():
                self._orphan_closer.on_search_completed(event, out)
            case Timer():
                self._on_timer(event.now, out)
            case CycleFailed():
                self.account.candles += 1
                self.signal_handler.record(event.decision, out)
            case CommandReceived():
                self._command_handler.on_command(event, out)
            case EntriesBlocked():
                self._on_entries_blocked(event)
            case _:
                assert_never(event)

    def _on_symbols(self, symbols: Sequence[str]) -> None:
        self.config = replace(self.config, symbols=symbols)
        for symbol in symbols:
            self.managers.ensure(symbol)

    def _on_update(self, event: ExecutionUpdate, out: StepResult) -> None:
        if self._adoption.active:
            self._adoption.second_daemon.on_update(event.update, event.now, out)
            self._adoption.recovery.on_update(event.update)
            self._orphan_closer.on_update(event.update, event.now, out)
        if manager := self.managers.get(event.update.symbol):
            manager.on_update(event.update, event.answers_cancel, event.now, out)

    def _on_venue_state(self, event: VenueStateReceived, out: StepResult) -> None:
        request, venue_state, adoption = event.request, event.venue_state, self._adoption
        manager = self.managers[request.symbol]
        counts = venue_state is not None and manager.is_current(request)
        self.signal_handler.reservations.answered(request, counts)
        if venue_state and adoption.active:
            adoption.second_daemon.on_venue_state(request, venue_state, event.now, out)
        asked_about = manager.find_trade(request.trade_id)
        manager.on_venue_state(request, venue_state, event.now, out)
        if venue_state and adoption.active:
            adoption.on_venue_state(request.symbol, asked_about, venue_state)

    def _on_price(self, event: PriceUpdate, out: StepResult) -> None:
        manager = self.managers.get(event.symbol)
        if manager is None or (trade := manager.trade) is None:
            return
        closed = _NO_CANDLES if event.closed is None else event.closed.since(trade.reviewed_until)
        mark_position(manager, event.price, closed, event.now, out)
        adjustment = review(trade, event.price, closed, event.now, self.config.exits)
        if len(closed):
            trade.reviewed_until = closed.closed_at
            out.records.append(trade)
        if adjustment is not None:
            manager.adjust(adjustment, event.now, out)

    def _on_entries_blocked(self, event: EntriesBlocked) -> None:
        self._halts.block(event.rule, event.cause)
        if event.rule == "store":
            for manager in self.managers.values():
                manager.on_store_failure(event.now)

    def _on_timer(self, now: Millis, out: StepResult) -> None:
        self.signal_handler.lapse_overdue(now, out)
        self._orphan_closer.on_timer(now, out)
        for manager in self.managers.values():
            manager.on_timer(now, out)
