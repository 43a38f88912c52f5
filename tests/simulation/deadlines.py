"""How soon a position must have its stop, or be closed on command: invariants 4, 7 and 10.

A failing read route, store, clock or model extends none of these times.
"""

from tests.simulation.exchange import trade_of
from tests.simulation.life import POLL
from tests.simulation.routes import TIMEOUT, FakeExchangeAdapter
from tribunal.domain.money import to_step
from tribunal.domain.time import MINUTE, SECOND
from tribunal.domain.trading.order import OrderRole, Status

PROMPT = 3 * SECOND
"""For an order, once the daemon has the news that calls for it."""
DISCOVERY = POLL + 3 * TIMEOUT * SECOND
"""For news that no reply or stream brought: the next poll, which may have to outwait a route."""
DOUBT = FakeExchangeAdapter.order_visibility_timeout + DISCOVERY
"""Where a second order could sell the owner's coins: after one that got no answer, on spot or
beside the owner's perpetual, and after a spot stop that the daemon did not cancel.
"""
_QUICK_TRIES = 3
_PAUSES = {OrderRole.STOP: 10 * SECOND, OrderRole.EXIT: MINUTE + PROMPT}
"""After that many failures in a row, since a venue bans those who keep on."""
_CANCEL_PAUSE = 15 * SECOND + PROMPT
"""Beside the owner's coins an exit waits for the stop's cancel, which is repeated this often."""
_HELD = 5 * SECOND
"""A stop that has rested this long ends a run of failures."""
_HISTORY = ("open_orders", "past_orders", "fills", "holdings")
_LOST_EXIT = 5 * SECOND + PROMPT


class Deadlines:
    """One symbol's."""

    def __init__(self, world, listing):
        self._world, self._listing, self._now = world, listing, world.now
        self.heard = {}
        """When this life first had each order's each status."""
        self.naked_since = self.closing_since = self.lost_at = None
        self._trade = self._cause = self._last_stop = None
        self._unprotectable = False
        self._started_at = self.cancel_sent_at = 0
        self._unanswered, self._doubted_at = {}, None
        self._tries = {OrderRole.STOP: [], OrderRole.EXIT: []}

    def started(self):
        for role in self._unanswered.values():
            self._tries[role].append((self._now(), True))
        self.heard, self._unanswered, self.closing_since = {}, {}, None
        self._started_at = self._now()
        self.lost_at = self.naked_since and self._started_at  # It may not know who cancelled it.
        for tries in self._tries.values():
            if len(tries) >= _QUICK_TRIES:  # The pause may run from one that never left.
                tries.append((self._started_at, True))
        self._doubted_at = self._started_at if self._listing.unbounded else None

    def sellable(self, price=None):
        """What the venue's terms allow an order for."""
        listing, terms = self._listing, self._listing.terms
        if not listing.spot:
            return listing.size
        size = to_step(listing.size, terms.lot)
        return size if size * (price or listing.price) >= terms.min_notional else 0

    def is_over(self):
        """Whether the last trade is closed, but for what could not be sold."""
        return self._unprotectable or not self.sellable(self._listing.price * 97 / 100)

    def sees_again(self):
        """Whether the daemon has had time to learn what happened while it was last blind."""
        return self._now() > self._discovered(0)

    def covered(self):
        whole = to_step(self._listing.size, self._listing.terms.lot)
        return any(stop.quantity >= whole for stop in self._listing.stops())

    def changed(self, reports):
        """Notes which news, if any, has left the position with no stop."""
        listing = self._listing
        if listing.trade != self._trade:
            self._trade, self._unprotectable = listing.trade, False
            self.naked_since = self.closing_since = self._doubted_at = None
            self._tries = {OrderRole.STOP: [], OrderRole.EXIT: []}
        if not self.sellable() or self.covered():
            self.naked_since = None
        elif reports and self.naked_since is None:
            self.naked_since, self._cause = self._now(), (reports[0].id, reports[0].status)
            if listing.orders[reports[0].id].order.role is not OrderRole.ENTRY:
                self.lost_at = self._now()

    def withdrawn(self):
        """The stop that has just gone was cancelled by the daemon itself."""
        self.lost_at = None

    def sent(self, order):
        if order.role in self._tries:
            self._unanswered[order.id] = order.role
        if not order.replaces:
            self.lost_at = None
        if order.role is OrderRole.STOP:
            self._last_stop = order

    def on_report(self, report):
        now = self._now()
        self.heard.setdefault((report.id, report.status), now)
        if role := self._unanswered.pop(report.id, None):
            unknown = report.status is Status.UNKNOWN
            earlier = [] if report.filled else self._tries[role]
            self._tries[role] = [*earlier, (now, unknown)]
            if self._listing.unbounded:
                self._doubted_at = now if unknown else None

    def knows_it_is_naked(self):
        """Since when the daemon has known that there is no stop, or None."""
        if self.naked_since is None or self._unprotectable or self._cause not in self.heard:
            return None
        if self._last_stop_seems_to_rest():
            return None
        return max(self.naked_since, self.heard[self._cause])

    def _last_stop_seems_to_rest(self):
        """Whether the venue took the last stop and dropped it, and only the first news has come."""
        order, listing = self._last_stop, self._listing
        return (
            order is not None
            and (placed := listing.orders.get(order.id)) is not None
            and order.id not in listing.asked_to_cancel
            and placed.report.status is Status.CANCELED
            and (order.id, Status.OPEN) in self.heard
            and (order.id, Status.CANCELED) not in self.heard
        )

    def each_second(self, engine):
        listing, now, require = self._listing, self._now(), self._world.require
        if not self._trade or not listing.size:
            return
        # The price moves while an order is on its way, so the minimum is given a margin.
        if not self.sellable(listing.price * 97 / 100):
            self._unprotectable |= not listing.stops()
            self.closing_since = None
            return
        if engine is None or self._unprotectable:
            return
        held = engine.managers[listing.symbol].trade
        managed = held is not None and held.id == self._trade
        name = f"{listing.symbol} {self._trade}"
        if not managed:
            # With no record of a trade, its size is known only from the venue's history.
            due = self._discovered(max(map(self._world.faults.failed_at.__getitem__, _HISTORY)))
            require(7, now <= due, f"{name} bears our ids, and is not managed")
            self.closing_since = self.closing_since and now
            self.lost_at = self.naked_since and now
            return
        stops = self._tries[OrderRole.STOP]
        if stops and now > stops[-1][0] + _HELD and self._last_stop in listing.stops():
            stops.clear()
        if self._unanswered:
            return
        if self.naked_since is not None:
            invariant = 10 if self._world.faults.ailing else 4
            require(invariant, now <= self._stop_due(), f"{name} has {listing.size} and no stop")
        if self.closing_since is not None:
            if not self._entry_known(held):
                self.closing_since = now
            require(10, now <= self._exit_due(held), f"{name} was to be closed, and is not")

    def _entry_known(self, trade):
        entries = (each for each in trade.orders if each.role is OrderRole.ENTRY)
        return all(each.filled for each in entries if trade_of(each.id) == self._trade)

    def _discovered(self, since, allowed=DISCOVERY):
        return max(since, self._started_at, self._world.faults.blinded_at) + allowed

    def _stop_due(self):
        known = self.knows_it_is_naked()
        due = self._discovered(self.naked_since) if known is None else known + PROMPT
        exits = self._tries[OrderRole.EXIT]
        return max(due, self._retry_due(OrderRole.STOP), exits[-1][0] + PROMPT if exits else 0)

    def _exit_due(self, trade):
        due = max(self.closing_since + PROMPT, self._retry_due(OrderRole.EXIT))
        doubted = (each for each in trade.orders if each.status is Status.UNKNOWN)
        if self._listing.shared and any(each.role is OrderRole.EXIT for each in doubted):
            due = max(due, self._started_at + DOUBT)  # It was journalled just before the crash.
        if (exits := self._tries[OrderRole.EXIT]) and exits[-1][1]:
            due = max(due, exits[-1][0] + _LOST_EXIT)
            if self._listing.shared:  # An answer to a later stop says nothing of that exit.
                due = max(due, self._discovered(exits[-1][0], DOUBT))
        if (stops := self._tries[OrderRole.STOP]) and self._listing.spot:
            due = max(due, stops[-1][0] + PROMPT)
        if self._listing.shared:
            due = max(due, self.cancel_sent_at + _CANCEL_PAUSE)
        return due

    def _retry_due(self, role):
        tries = self._tries[role]
        due = (
            tries[-1][0] + (PROMPT if len(tries) < _QUICK_TRIES else _PAUSES[role]) if tries else 0
        )
        for doubt in filter(None, (self._doubted_at, self._listing.spot and self.lost_at)):
            due = max(due, self._discovered(doubt, DOUBT))
        return due
