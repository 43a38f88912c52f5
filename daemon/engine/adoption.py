"""Takes over lost trades: those whose orders bear our ids, but that the database lacks.

A lost trade entered before this run began is ours. One entered since is a second daemon's.
"""

from tribunal.daemon.engine.events import SearchCompleted
from tribunal.daemon.engine.halts import Halts
from tribunal.daemon.engine.managers import PositionManagers
from tribunal.daemon.engine.rebuild import rebuild, reports_by_trade
from tribunal.daemon.engine.recovery import Recovery
from tribunal.daemon.engine.search_scheduler import SearchScheduler
from tribunal.daemon.engine.second_daemon import SecondDaemonDetector
from tribunal.daemon.engine.step_result import StepResult
from tribunal.domain.analysis.style import Style
from tribunal.domain.money import ZERO, exact
from tribunal.domain.time import MINUTE, Millis
from tribunal.domain.trading.account import Account
from tribunal.domain.trading.order import (
    LIST_LAG,
    Status,
    VenueState,
)
from tribunal.domain.trading.order_history import OrderHistory
from tribunal.domain.trading.trade import Adjustment, Trade

_ACCOUNT_SEARCH_INTERVAL = 15 * MINUTE
_FAILURES_BEFORE_ALERT = 3


class Adoption:
    """Finds our trades that the database lacks, and hands them to `recovery`.

    It is inactive with no `order_visibility_timeout`, since a paper venue's books are saved with
    ours. `loss_share` is the share of the balance that a lost trade with no stop may risk.
    """

    def __init__(
        self,
        account: Account,
        halts: Halts,
        managers: PositionManagers,
        style: Style,
        loss_share: float,
        order_visibility_timeout: Millis,
    ) -> None:
        self.active = order_visibility_timeout > 0
        self.flattening = False
        self.searches = SearchScheduler()
        self.second_daemon = SecondDaemonDetector(
            account, halts, managers, order_visibility_timeout
        )
        self.known = self.second_daemon.known
        self.recovery = Recovery(account, self.known)
        self._account, self._managers = account, managers
        self._style, self._loss_share = style, exact(loss_share)
        self._foreign_orders: dict[str, int] = {}
        self._searched: set[str] = set()
        """The symbols on which the last run is known to have left nothing."""
        self._unlisted: dict[str, Millis] = {}
        """By when the venue must list an entry of ours that bought the symbol's spot coins."""
        self._in_use: set[str] = set()
        self._occupied: set[str] = set()
        """The symbols where a lost trade waits for the one that the database shows to close."""

    @property
    def unsearched(self) -> list[str]:
        """Where a position with our ids may be open that is not on our books."""
        if not self.active:
            return []
        names = sorted(symbol or "the account" for symbol in self.searches.unanswered)
        return [*names, "the second daemon's trades"] if self.second_daemon.noticed else names

    def blocks_entry(self, symbol: str) -> bool:
        return symbol in self.searches.unanswered or self.awaits_lists(symbol)

    def awaits_lists(self, symbol: str) -> bool:
        """Whether spot coins may be from an entry of the last run that is not listed yet."""
        return symbol in self._unlisted

    def rewind(self, now: Millis, step: Millis) -> None:
        """Corrects its times at the start of a run, and when the clock has gone back by `step`."""
        self.second_daemon.rewind(now)
        self.searches.rewind(step)

    def flatten(self) -> None:
        """Closes at once whatever is adopted from now until the next resume."""
        self.flattening = True
        self.searches.want(None)

    def resume(self, now: Millis) -> None:
        """Takes the owner's resume to mean that a second daemon has stopped, and searches again."""
        self.flattening = False
        if self.second_daemon.noticed:
            self.second_daemon.watch_from(now)
            self.recovery.stop_booking_closed()
            self._searched.clear()
            self._in_use.clear()
            self.searches.want(None)

    def on_venue_state(
        self, symbol: str, asked_about: Trade | None, venue_state: VenueState
    ) -> None:
        """Asks for a search if the venue shows a position or orders that our books lack."""
        if symbol in self._occupied and self._managers[symbol].trade is None:
            self._occupied.remove(symbol)
            self.searches.hurry(symbol)
        held = venue_state.position and self._managers[symbol].trade is None
        if terms := venue_state.instrument:
            held = held and abs(venue_state.position or ZERO) >= max(terms.lot, terms.min_quantity)
        suspect = held or (asked_about and asked_about.foreign_fills)
        more_orders = venue_state.foreign_orders > self._foreign_orders.get(symbol, 0)
        if more_orders or (suspect and symbol not in self._searched):
            self.searches.want(symbol)
        if venue_state.trouble is None:
            self._foreign_orders[symbol] = venue_state.foreign_orders

    def on_search_completed(self, event: SearchCompleted, out: StepResult) -> None:
        symbol, found, now = event.request.symbol, event.found, event.now
        if isinstance(found, tuple):
            held = {name for name, manager in self._managers.items() if manager.trade}
            for name in sorted(set(found) - self._in_use - held):
                self.searches.want(name)
            self._in_use = set(found)
            self.searches.succeeded(None, now + _ACCOUNT_SEARCH_INTERVAL)
        elif symbol and found and self._resolve(found, now, out):
            self.searches.succeeded(symbol, self._next_search(found, event.request.asked_at))
        else:
            lasting = self.searches.failed(symbol, now) == _FAILURES_BEFORE_ALERT
            if lasting and found and _trades_with_open_orders(found) - self.known:
                out.notify("trade.untraced", "critical", symbol=symbol)

    def _next_search(self, order_history: OrderHistory, asked_at: Millis) -> Millis | None:
        """Returns when to repeat a search made before the last run's orders had to be listed."""
        terms, alone_from = order_history.instrument, self.second_daemon.alone_from
        first = terms.symbol not in self._searched
        self._searched.add(terms.symbol)
        listed_by = self._unlisted.pop(terms.symbol, 0)
        if asked_at > alone_from:
            return None
        if first and terms.spot and order_history.position:
            listed_by = asked_at + LIST_LAG
        if asked_at < listed_by and self._managers.ensure(terms.symbol).trade is None:
            self._unlisted[terms.symbol] = listed_by = min(listed_by, alone_from + 1)
            return listed_by
        return alone_from + 1

    def _resolve(self, order_history: OrderHistory, now: Millis, out: StepResult) -> bool:
        """Adopts or books lost trades. Returns whether every order of ours is accounted for."""
        symbol = order_history.instrument.symbol
        if self.second_daemon.noticed or not order_history.complete:
            return self.second_daemon.noticed
        resting = _trades_with_open_orders(order_history)
        trades = rebuild(order_history, self._style, self._account.balance * self._loss_share, now)
        lost = self.recovery.lost_among(trades, resting)
        orphans = resting - self.known - {trade.id for trade in trades}
        if not lost:
            return not orphans
        manager = self._managers.ensure(symbol)
        alongside = (ours := manager.trade) and any(
            {ours.id, trade.id} <= resting and not _closed_before(ours, trade, order_history)
            for trade in lost
        )
        if alongside or any(trade.opened_at > self.second_daemon.alone_from for trade in lost):
            self.second_daemon.halt(symbol, now, out)
            return True
        if manager.trade and _never_entered(manager.trade, lost[-1], order_history):
            manager.write_off(now, out)
        if manager.trade is not None:
            self._occupied.add(symbol)
            return False
        settled = self.recovery.recover(manager, lost, trades[-1], order_history, now, out)
        if self.flattening:
            manager.adjust(Adjustment("flatten", ZERO), now, out)
        return settled and not orphans


def _never_entered(trade: Trade, later: Trade, order_history: OrderHistory) -> bool:
    """Returns whether a later trade shows that this one's entry never reached the venue."""
    unfilled = not any(order.filled for order in trade.orders)
    return (
        unfilled
        and trade.id not in reports_by_trade(order_history)
        and trade.opened_at < later.opened_at
    )


def _closed_before(trade: Trade, later: Trade, order_history: OrderHistory) -> bool:
    """Returns whether the fills show this trade closed, though a backup has it open."""
    sold = sum(
        fill.quantity
        for fill in order_history.update.fills
        if fill.side is trade.side.exit_side and trade.opened_at <= fill.time <= later.opened_at
    )
    bought = sum(abs(fill.coins) for fill in trade.fills if fill.side is trade.side.entry_side)
    return sold > 0 and bought - sold < trade.instrument.lot


def _trades_with_open_orders(order_history: OrderHistory) -> set[str]:
    """Returns the ids of the trades that have an open order."""
    grouped = reports_by_trade(order_history).items()
    return {key for key, reports in grouped if any(r.status is Status.OPEN for r in reports)}
