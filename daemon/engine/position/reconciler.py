"""Compares a trade with the position and fills that the venue shows, as far as they were read."""

from decimal import Decimal

from tribunal.daemon.engine.halts import Halts
from tribunal.daemon.engine.position.attribution import (
    Custody,
    attribute_fills,
    booked_position,
    claim_owners_sale,
    missing_coins,
    sales_since,
)
from tribunal.daemon.engine.position.executions import held_size
from tribunal.daemon.engine.position.mismatch import Mismatch
from tribunal.daemon.engine.position.sizes import shared_with_owner
from tribunal.daemon.engine.step_result import StepResult
from tribunal.domain.money import ZERO
from tribunal.domain.time import Millis
from tribunal.domain.trading.account import Account
from tribunal.domain.trading.order import ACCEPTED, StatePart, VenueState
from tribunal.domain.trading.trade import Trade


class PositionReconciler:
    """Works out how much of the venue's position is ours, from whichever parts could be read.

    `missing` is how much of ours the venue lacks, while the fills or the position are unread.
    """

    def __init__(
        self, symbol: str, account: Account, halts: Halts, order_visibility_timeout: Millis
    ) -> None:
        self._account = account
        self.mismatch = Mismatch(symbol, halts)
        self.missing = ZERO
        self._order_visibility_timeout = order_visibility_timeout
        self._custody = Custody(0)

    def begin(self, now: Millis) -> None:
        """Starts on a new trade."""
        self._custody, self.missing = Custody(now), ZERO

    def resume(self, trade: Trade) -> None:
        """Starts on a trade of an earlier run."""
        accepted = (order.sent_at for order in trade.orders if order.status in ACCEPTED)
        known = self._account.owners_sales_until.get(trade.symbol, 0)
        since = max(trade.opened_at, known, *accepted)
        self._custody, self.missing = Custody(since, resumed=True), ZERO

    def doubts_a_sale(self, trade: Trade) -> bool:
        """Whether a spot sale of the owner's would count as ours if our stop were now removed."""
        return _has_spot_sale(trade, since=self._custody.stop_seen_at)

    def compare(
        self, trade: Trade, venue_state: VenueState, asked_at: Millis, now: Millis, out: StepResult
    ) -> bool:
        """Reconciles by the fills, the position or both. Returns whether the books are sure."""
        position, has_fills = venue_state.position, StatePart.FILLS not in venue_state.unread
        if trade.stop_at_venue is not None and venue_state.lists_orders:
            self._note_stop_seen(trade, asked_at, out)
        if position is not None and not _awaits_past_orders(trade, venue_state):
            if has_fills:
                self._reconcile(trade, position, now, out)
                return not self._may_have_later_sales(trade, venue_state)
            if not trade.instrument.spot:  # The streamed fills may explain it all.
                held = held_size(trade)
                attribute_fills(trade, position, self._custody)
                self.missing = max(self.missing - (held - held_size(trade)), ZERO)
        elif position is None and has_fills and not trade.instrument.spot:
            self.missing = self._closed_by_fills(trade)
        if not trade.has_working_order:
            if position is not None:
                self.missing = missing_coins(trade, position, self._custody, self.missing)
            elif has_fills and trade.instrument.spot:
                claim_owners_sale(trade, self._custody)
                self.missing = ZERO
        return False

    def claim_sales(self, trade: Trade) -> bool:
        """Books known sales of our spot coins, with no balance. Returns whether there were any."""
        booked = len(trade.fills)
        if trade.instrument.spot and not trade.has_working_order:
            claim_owners_sale(trade, self._custody)
        return len(trade.fills) > booked

    def _closed_by_fills(self, trade: Trade) -> Decimal:
        """Returns how much of a perpetual others' fills have closed. A position must confirm it."""
        if self.mismatch.since is not None:
            return ZERO  # The fills are known not to tell the whole story.
        attribute_fills(supposed := trade.copy(), booked_position(trade), self._custody)
        return held_size(trade) - held_size(supposed)

    def _may_have_later_sales(self, trade: Trade, venue_state: VenueState) -> bool:
        """Whether a restored spot trade has claimed sales that past orders may give to another."""
        own = {order.venue_id for order in trade.orders}
        return (
            trade.instrument.spot
            and self._custody.resumed
            and StatePart.PAST_ORDERS in venue_state.unread
            and any(fill.side is trade.side.entry_side for fill in trade.foreign_fills)
            and any(fill.venue_order_id not in own for fill in trade.fills)
        )

    def _note_stop_seen(self, trade: Trade, asked_at: Millis, out: StepResult) -> None:
        # The list of orders may have been this far behind.
        self._custody = Custody(asked_at - self._order_visibility_timeout)
        known_until = self._account.owners_sales_until
        if _has_spot_sale(trade, since=known_until.get(trade.symbol, 0)):
            known_until[trade.symbol] = self._custody.stop_seen_at
            out.records.append(trade)

    def _reconcile(self, trade: Trade, position: Decimal, now: Millis, out: StepResult) -> None:
        unexplained = attribute_fills(trade, position, self._custody)
        self.mismatch.update(trade, position, unexplained, now, out)
        self.missing = ZERO
        if trade.instrument.spot and trade.stop_at_venue is not None:
            trade.owners_share = max(position - held_size(trade), ZERO)


def _has_spot_sale(trade: Trade, since: Millis) -> bool:
    return trade.instrument.spot and bool(sales_since(trade, since))


def _awaits_past_orders(trade: Trade, venue_state: VenueState) -> bool:
    """Whether a shared perpetual has closed, and only the past orders can tell whose each fill was.

    A restored backup may lack some of ours. Nothing is left to protect, so the books can wait.
    """
    flat = not (trade.instrument.spot or venue_state.position or trade.has_working_order)
    unlisted = StatePart.PAST_ORDERS in venue_state.unread
    return flat and unlisted and shared_with_owner(trade) and held_size(trade) > 0
