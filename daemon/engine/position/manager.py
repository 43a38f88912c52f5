"""Manages one symbol's trade, from its entry order to its last fill."""

from collections import Counter
from collections.abc import Callable

from tribunal.daemon.engine.halts import Halts
from tribunal.daemon.engine.position.attribution import (
    assume_closed,
    may_have_been_sold,
    release_other_trades_sales,
)
from tribunal.daemon.engine.position.bookkeeping import book_close, book_late_funding, notify_opened
from tribunal.daemon.engine.position.executions import apply_report, late_orders, working_orders
from tribunal.daemon.engine.position.executor import Executor
from tribunal.daemon.engine.position.holdings import Holdings
from tribunal.daemon.engine.position.missing_orders import MissingOrders
from tribunal.daemon.engine.position.order_hold import OrderHold
from tribunal.daemon.engine.position.progress import is_at_rest, is_finished
from tribunal.daemon.engine.position.protection import Protection, exit_at_crossed_level
from tribunal.daemon.engine.position.reconcile_timer import ReconcileTimer
from tribunal.daemon.engine.position.reconciler import PositionReconciler
from tribunal.daemon.engine.position.sizes import tradable
from tribunal.daemon.engine.position.swaps import book_swap
from tribunal.daemon.engine.step_result import Cancel, Place, StateQuery, StepResult
from tribunal.domain.money import ZERO
from tribunal.domain.time import HOUR, Millis
from tribunal.domain.trading.account import Account
from tribunal.domain.trading.order import (
    ExecutionReport,
    OrderRole,
    StatePart,
    Status,
    VenueState,
)
from tribunal.domain.trading.trade import Adjustment, Trade

_LATE_FUNDING_WINDOW = HOUR


class PositionManager:
    """Applies events to one symbol's trade, sends the orders it needs, and books its close.

    `reconciled` says that every part of the last venue read succeeded. Only entries need that.
    """

    def __init__(
        self,
        symbol: str,
        account: Account,
        halts: Halts,
        order_visibility_timeout: Millis,
        random_hex: Callable[[], str],
    ) -> None:
        self.symbol = symbol
        self.trade: Trade | None = None
        self.last_trade: Trade | None = None
        self.reconciled = False
        self.holdings = Holdings()
        self._account = account
        self._random_hex = random_hex
        self._order_visibility_timeout = order_visibility_timeout
        self._missing_orders = MissingOrders(order_visibility_timeout)
        self._protection = Protection(halts)
        self._reconciler = PositionReconciler(symbol, account, halts, order_visibility_timeout)
        self._mismatch = self._reconciler.mismatch
        self._reconcile_timer = ReconcileTimer()
        self._cancels: Counter[str] = Counter()
        self._order_hold = OrderHold()
        self._just_recovered = False
        self._unfunded: Trade | None = None
        """The trade before the last, if an adopted one followed it while its funding was due."""

    @property
    def settled(self) -> bool:
        """Whether no order work is left: the venue has confirmed all, and only stops rest."""
        trade = self.trade
        return trade is None or (
            self._reconcile_timer.confirmed_revision == self._reconcile_timer.revision
            and self._mismatch.since is None
            and is_at_rest(trade)
        )

    @property
    def certain(self) -> bool:
        """Whether the position is reconciled, and no order's outcome is unknown."""
        return self.trade is None or (
            self.reconciled and all(o.status is not Status.UNKNOWN for o in self.trade.orders)
        )

    @property
    def flat(self) -> bool:
        """Whether no position or working order is left, though the close may not be booked yet."""
        trade = self.trade
        # On spot, `missing` is a cautious guess that may hide a remainder.
        return trade is None or is_finished(
            trade, ZERO if trade.instrument.spot else self._reconciler.missing
        )

    @property
    def funding_due(self) -> bool:
        """Whether the last trade closed while its funding could not be read, and still lacks it."""
        return self.last_trade is not None and self.last_trade.funding_due

    def is_current(self, request: StateQuery) -> bool:
        """Whether nothing has changed since a read was asked for. Only then do its funds count."""
        return self._reconcile_timer.is_current(request)

    def find_trade(self, trade_id: str | None) -> Trade | None:
        """Returns the open trade or a lately closed one, whichever has this id."""
        for trade in (self.trade, self.last_trade, self._unfunded):
            if trade and trade.id == trade_id:
                return trade
        return None

    def note_recovered(self, trade: Trade) -> None:
        """Takes a closed trade that the database had lost as the last trade, if it is later.

        It may have sold the earlier trade's dust, which must not be sold again.
        """
        if self.last_trade is None or self.last_trade.opened_at < trade.opened_at:
            self.last_trade = trade if trade.closed_at else None

    def recover(self, trade: Trade) -> None:
        """Resumes a trade of an earlier run. Orders that were in flight become unknown."""
        self.trade = trade
        self._reconciler.resume(trade)
        self._just_recovered = True
        if trade.closing and not trade.instrument.spot:
            self._order_hold.begin_for_exit(None)
        else:
            self._order_hold.begin(None)
        self._reconcile_timer.on_change()
        for order in trade.orders:
            if order.status is Status.SENT:
                order.status = Status.UNKNOWN

    def adopt(self, trade: Trade, news: ExecutionReport, now: Millis, out: StepResult) -> None:
        """Resumes a trade that a search has just found, with the reports that came meanwhile."""
        self.recover(trade)
        if not (trade.instrument.spot or trade.foreign_fills):
            self._order_hold.end(now)
        self.on_update(news, False, now, out)
        self.request_state(now, out)

    def on_store_failure(self, now: Millis) -> None:
        """Holds spot orders back if the store fails from the start of the run.

        The last run may then have sent orders that neither the store nor the venue lists yet.
        """
        if self._just_recovered and self.trade is not None and self.trade.instrument.spot:
            self._order_hold.begin(now, self._order_visibility_timeout)
        self._just_recovered = False

    def open(self, trade: Trade, now: Millis, out: StepResult) -> None:
        """Starts managing a new trade, and sends its entry order."""
        self.trade = trade
        self._reconciler.begin(now)
        if trade.instrument.spot:
            self.holdings.divide_coins(trade, self.last_trade)
        self._account.day_entries += 1  # Now, since another symbol may not wait for its fills.
        Executor(trade, now, self._random_hex, self._cancels, out).enter()
        self._record_change(trade, out)

    def request_state(self, now: Millis, out: StepResult) -> None:
        """Asks for a venue read of the open trade, or of the last if funding may still come."""
        last = self._unfunded if self._unfunded and self._unfunded.funding_due else self.last_trade
        awaited = last and (last.funding_due or now - (last.closed_at or 0) < _LATE_FUNDING_WINDOW)
        trade = self.trade or (last if awaited else None)
        self._reconcile_timer.due = None
        trade_id, revision = trade.id if trade else None, self._reconcile_timer.revision
        for for_exit in self._order_hold.kinds_of_read():
            out.requests.append(StateQuery(self.symbol, trade_id, now, revision, for_exit))

    def on_timer(self, now: Millis, out: StepResult) -> None:
        self._advance(now, out)  # Even when settled: a move that was refused is tried again.
        if self._reconcile_timer.is_due(now):
            self.request_state(now, out)

    def adjust(self, adjustment: Adjustment, now: Millis, out: StepResult) -> None:
        """Tightens the stop or reduces the position, as an exit rule or a command asks."""
        trade = self.trade
        if trade is None or trade.target_size == 0:
            return
        if adjustment.target_size is not None:
            trade.target_size, trade.exit_reason = adjustment.target_size, adjustment.reason
        if trade.tighten(adjustment.stop, adjustment.resting_stop):
            out.notify(
                "stop.tightened",
                "info",
                decision=trade.id,
                symbol=self.symbol,
                stop=trade.stop,
                reason=adjustment.reason,
            )
        out.records.append(trade)
        if trade.closing and not trade.instrument.spot and working_orders(trade, OrderRole.STOP):
            self._read_before_exit(now, out)
        self._advance(now, out)

    def on_update(
        self, update: ExecutionReport, answers_cancel: bool, now: Millis, out: StepResult
    ) -> None:
        """Applies an execution report from an order's reply or from the stream."""
        trade = self.trade
        if trade is None:
            self._note_fills_while_flat(update)
            return
        trade.instrument = update.instrument or trade.instrument
        changed = self._apply_report(trade, update, now, out)
        self._note_own_removal(trade, update, answers_cancel, now, out)
        if crossed := [report.id for report in update.reports if report.crossed]:
            exit_at_crossed_level(trade, crossed, out)
        self._advance(now, out)
        # After a refusal the terms are read again, in time for the next attempt.
        refused = changed and any(report.status is Status.REJECTED for report in update.reports)
        if self._reconcile_timer.due is not None and (refused or is_finished(trade)):
            self.request_state(now, out)

    def on_venue_state(
        self, request: StateQuery, venue_state: VenueState | None, now: Millis, out: StepResult
    ) -> None:
        """Applies a venue read (None if it failed), and schedules the next if one is needed."""
        self.reconciled = venue_state is not None and not venue_state.unread
        if venue_state is None or not venue_state.lists_orders:
            self._protection.note_outage(now)
        outdated = not self.is_current(request)
        if venue_state is not None:
            self._apply_venue_state(request, venue_state, now, out)
        if self.trade and self._order_hold.trusts_read(self.trade, venue_state, outdated):
            self._order_hold.on_read(request.asked_at, now)
        self._advance(now, out)
        in_doubt = self.trade is not None and self._reconciler.doubts_a_sale(self.trade)
        self._reconcile_timer.on_answer(self.reconciled and self.settled and not in_doubt, now)
        if self._reconcile_timer.due is not None and (sooner := self._order_hold.next_read(now)):
            self._reconcile_timer.due = min(self._reconcile_timer.due, sooner)
        if outdated and self.trade is not None and self._order_hold.holds(self.trade, now):
            self.request_state(now, out)  # A stop is waiting for a read that is up to date.

    def accept_venue(self, now: Millis, out: StepResult) -> None:
        """Resolves a mismatch in the venue's favour, when the owner resumes after its halt."""
        if self.trade is not None and self._mismatch.rule in self._account.halts:
            self._mismatch.accept(self.trade, now)
            self._record_change(self.trade, out)
            self.request_state(now, out)

    def write_off(self, now: Millis, out: StepResult) -> None:
        """Closes the trade on the books alone, for a position that the venue no longer reports."""
        if self.trade is not None:
            assume_closed(self.trade, now)
            self._mismatch.since = None
            self._close(self.trade, now, out)

    def _apply_venue_state(
        self, request: StateQuery, venue_state: VenueState, now: Millis, out: StepResult
    ) -> None:
        trade, current = self.trade, self.is_current(request)
        if current:
            self.holdings.update(venue_state)
        asked_about = self.find_trade(request.trade_id)
        if trade is None or asked_about is not trade:
            if current:
                self.holdings.note_owner(venue_state)
            if asked_about is not None:
                book_late_funding(asked_about, venue_state, self._account, out)
                out.requests += map(Cancel, late_orders(asked_about, venue_state.update, now))
            return
        self._apply_listed(trade, venue_state, request.asked_at, now, out)
        if current and all(order.status is not Status.SENT for order in trade.orders):
            self._compare(trade, venue_state, request.asked_at, now, out)
        elif self._reconciler.claim_sales(trade):
            # An outdated read can end the last working order, and so let the next one go.
            self._record_change(trade, out)

    def _apply_listed(
        self, trade: Trade, venue_state: VenueState, asked_at: Millis, now: Millis, out: StepResult
    ) -> None:
        """Applies a read's terms, orders and fills, which hold however old it is."""
        if venue_state.instrument is not None and venue_state.instrument != trade.instrument:
            trade.instrument = venue_state.instrument
            out.records.append(trade)
        self._apply_report(trade, venue_state.update, now, out)
        self._note_own_removal(trade, venue_state.update, False, now, out)
        if venue_state.lists_orders:
            gone = self._missing_orders.expire(trade, venue_state, asked_at, now)
            if gone.reports:
                self._apply_report(trade, gone, now, out)

    def _compare(
        self, trade: Trade, venue_state: VenueState, asked_at: Millis, now: Millis, out: StepResult
    ) -> None:
        """Reconciles the trade with an up-to-date read, and books its close if it is finished."""
        booked, unread = len(trade.fills), venue_state.unread
        if venue_state.lists_orders and venue_state.shows_size:
            if trade.instrument.spot:
                if self._just_recovered and may_have_been_sold(trade, venue_state.position):
                    self._order_hold.wait_for_lists(now)
                self._order_hold.on_read(asked_at, now)
            self._just_recovered = False
        confirmed = self._reconciler.compare(trade, venue_state, asked_at, now, out)
        if len(trade.fills) > booked:
            self._record_change(trade, out)
        # With neither list, an order that a crash kept out of the journal would be left behind.
        if confirmed and not (StatePart.OPEN_ORDERS in unread and StatePart.PAST_ORDERS in unread):
            self._reconcile_timer.confirmed_revision = self._reconcile_timer.revision
            if self._mismatch.since is None and is_finished(trade):
                self.holdings.note_owner(venue_state)
                trade.funding_due = StatePart.PAYMENTS in unread
                book_swap(trade, self.holdings.position, now)
                release_other_trades_sales(trade, venue_state.other_trades_orders)
                self._close(trade, now, out)

    def _note_own_removal(
        self,
        trade: Trade,
        update: ExecutionReport,
        answers_cancel: bool,
        now: Millis,
        out: StepResult,
    ) -> None:
        """Ends the doubt about a spot stop if we removed it: no unknown order can have, then."""
        if self._order_hold.end_if_we_removed_stop(trade, update, answers_cancel, now):
            self._just_recovered = False
            out.records.append(trade)

    def _note_fills_while_flat(self, update: ExecutionReport) -> None:
        """Takes a new fill for the owner's, until a read that begins after it says otherwise."""
        if self._without_last_trade(update).fills:
            self.holdings.owner_is_trading = True
            self._reconcile_timer.on_change()

    def _without_last_trade(self, update: ExecutionReport) -> ExecutionReport:
        """Drops the fills that the last trade has booked, since reports can repeat."""
        if self.last_trade is None or not update.fills:
            return update
        old = {fill.id for fill in self.last_trade.fills}
        fills = tuple(fill for fill in update.fills if fill.id not in old)
        return ExecutionReport(update.symbol, update.reports, fills, update.payments)

    def _apply_report(
        self, trade: Trade, update: ExecutionReport, now: Millis, out: StepResult
    ) -> bool:
        """Applies a report to the open trade. Returns whether anything changed."""
        had_position = bool(trade.fills)
        stops = working_orders(trade, OrderRole.STOP) if trade.instrument.spot else ()
        if not apply_report(trade, self._without_last_trade(update), now, out):
            return False
        self._record_change(trade, out)
        for stop in stops:
            if stop.status is Status.CANCELED:
                self._order_hold.on_stop_removed(stop, now)
        if trade.fills and not had_position:
            notify_opened(trade, out)
        return True

    def _advance(self, now: Millis, out: StepResult) -> None:
        """Sends whatever orders and cancels the trade needs now, unless orders are on hold."""
        trade = self.trade
        if trade is None:
            return
        size, sent = tradable(trade, self._reconciler.missing), len(out.requests)
        before = (trade.target_size, trade.unprotected_since)
        if not self._order_hold.holds(trade, now) or not size:
            self._protection.enforce(trade, size, now, out)
            outage_at, just_read = self._protection.outage_at, self._order_hold.ended_at == now
            executor = Executor(
                trade, now, self._random_hex, self._cancels, out, outage_at, just_read
            )
            executor.converge(size, read_failed=not self.reconciled)
            if executor.exit_awaits_read:
                self._read_before_exit(now, out)
        self._protection.track_unprotected_time(trade, size, now, out)
        requests = out.requests[sent:]
        if Place in map(type, requests):
            self._record_change(trade, out)
        elif requests or before != (trade.target_size, trade.unprotected_since):
            out.records.append(trade)
            if requests:
                self._reconcile_timer.on_cancel_sent(now)

    def _read_before_exit(self, now: Millis, out: StepResult) -> None:
        self._order_hold.begin_for_exit(now)
        self.request_state(now, out)

    def _record_change(self, trade: Trade, out: StepResult) -> None:
        """Stores the changed trade, and schedules a venue read to confirm it."""
        self._reconcile_timer.on_change()
        out.records.append(trade)

    def _close(self, trade: Trade, now: Millis, out: StepResult) -> None:
        self._protection.track_unprotected_time(trade, ZERO, now, out)
        self._mismatch.halt_on_excess(trade, now, out)
        book_close(trade, self._account, now, out)
        if trade.fills:
            if self.funding_due:
                self._unfunded = self.last_trade
            self.last_trade = trade
        self.trade = None
        self._order_hold.end(now)
        self._cancels.clear()
        self._reconcile_timer.revision += 1
