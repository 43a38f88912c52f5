"""Compares the orders that a trade has with those it should have, and sends the difference.

It needs no memory but the trade, so after a crash it carries on from the journal.
"""

from collections import Counter
from collections.abc import Callable
from decimal import Decimal
from itertools import takewhile

from daemon.engine.outbox import Cancel, Outbox, Place
from daemon.engine.position.ledger import ALTERED, DROPPED, held
from domain.money import ZERO, to_step
from domain.time import MINUTE, SECOND, Millis
from domain.trading.order import Order, Purpose, Status, client_id
from domain.trading.trade import Trade

ATTEMPTS = 3
_LONGEST_BETWEEN_CANCELS = 15 * SECOND
_ENTRY_LIFETIME = 10 * SECOND
_LONGEST_PAUSE = {Purpose.STOP: 8 * SECOND, Purpose.TARGET: MINUTE, Purpose.EXIT: MINUTE}


def working(trade: Trade, purpose: Purpose) -> list[Order]:
    return [order for order in trade.orders if order.purpose is purpose and order.working]


def tradable(trade: Trade) -> Decimal:
    """What is held, in whole lots. Dust that the venue would take no order for counts as none."""
    instrument = trade.instrument
    size = max(to_step(held(trade), instrument.lot), ZERO)
    if instrument.spot and not instrument.accepts(size, trade.mark):
        return size if any(o.quantity == size for o in working(trade, Purpose.STOP)) else ZERO
    return size


def surplus(trade: Trade, size: Decimal) -> Decimal:
    """What an exit should sell. On spot the rest of a partial profit may be too little to."""
    if trade.keep is None:
        return ZERO
    instrument = trade.instrument
    extra = max(size - to_step(trade.keep, instrument.lot), ZERO)
    sliver = trade.keep and instrument.spot and not instrument.accepts(extra, trade.mark)
    return ZERO if sliver else extra


def failures(trade: Trade, purpose: Purpose) -> list[Order]:
    """The latest run of such orders that came to nothing, newest first."""
    orders = (order for order in reversed(trade.orders) if order.purpose is purpose)
    return list(takewhile(_failed, orders))


def _failed(order: Order) -> bool:
    unfilled_exit = order.purpose is Purpose.EXIT and not order.working and not order.filled
    return unfilled_exit or order.status is Status.REJECTED or order.reason in (ALTERED, DROPPED)


def _shared(trade: Trade) -> bool:
    """Whether the owner has added to the position, so that reduce-only no longer bounds us."""
    return any(f.side is trade.side and f.time >= trade.opened_at for f in trade.foreign_fills)


class Executor:
    """One pass over one trade. `cancels` counts how often each order's cancel has been sent."""

    def __init__(
        self,
        trade: Trade,
        now: Millis,
        random_hex: Callable[[], str],
        cancels: Counter[str],
        out: Outbox,
    ) -> None:
        self._cancels = cancels
        self._trade = trade
        self._now = now
        self._random_hex = random_hex
        self._out = out

    def enter(self) -> None:
        plan = self._trade.plan
        self._place(self._order(Purpose.ENTRY, plan.quantity, plan.limit))

    def converge(self, size: Decimal, blind: bool) -> None:
        """`blind`: the venue could not be read at the last attempt."""
        trade = self._trade
        for entry in working(trade, Purpose.ENTRY):
            if self._now - entry.sent_at >= _ENTRY_LIFETIME:
                self._cancel([entry])
        resting = working(trade, Purpose.STOP) + working(trade, Purpose.TARGET)
        extra = surplus(trade, size)
        exiting = bool(working(trade, Purpose.EXIT))
        exit_due = extra > 0 and not exiting and self._rested(Purpose.EXIT)
        if not size:
            self._cancel(resting)
        elif trade.instrument.spot or (trade.foreign_fills and _shared(trade)):
            if not exiting:
                self._converge_singly(size, resting, extra if exit_due else ZERO)
        elif exit_due and (doubtful := [o for o in resting if self._may_have_filled(o, blind)]):
            # The exit would then take whatever the owner has added, perhaps unseen.
            self._cancel(doubtful)
        elif exit_due:
            # Otherwise the stop stays until the exit has filled. Both only reduce.
            self._place(self._order(Purpose.EXIT, extra, trade.mark))
        elif self._replace(Purpose.STOP, size, trade.resting_stop) and self._wants_target(ATTEMPTS):
            self._replace(Purpose.TARGET, size, trade.plan.target)

    def _converge_singly(self, size: Decimal, resting: list[Order], extra: Decimal) -> None:
        """Resting orders must be gone before any other is sent.

        On spot they lock the coins. On a shared position, a second to fill would take the owner's.
        """
        trade, spot = self._trade, self._trade.instrument.spot
        wanted = (Purpose.STOP, size, trade.resting_stop)
        stop = next((o for o in resting if (o.purpose, o.quantity, o.price) == wanted), None)
        if stop is not None and stop.cancel_sent_at is None and not extra:
            if not spot and stop.status is Status.OPEN:
                self._cancel([order for order in resting if order is not stop])
        elif resting:
            self._cancel(resting)
        elif extra:
            self._place(self._order(Purpose.EXIT, extra, trade.mark))
        elif self._rested(Purpose.STOP):
            orders = [self._order(*wanted)]
            # If the pair was refused, the stop goes alone and the target is watched from here.
            if spot and self._wants_target(1):
                orders.append(self._order(Purpose.TARGET, size, trade.plan.target))
            self._place(*orders)

    def _replace(self, purpose: Purpose, size: Decimal, price: Decimal) -> bool:
        """The new order rests before the old one goes. Returns whether the right one rests."""
        orders = working(self._trade, purpose)
        if any(order.status is not Status.OPEN for order in orders):
            return False
        for order in reversed(orders):
            if (order.quantity, order.price, order.cancel_sent_at) == (size, price, None):
                self._cancel([other for other in orders if other is not order])
                return True
        if self._rested(purpose):
            self._place(self._order(purpose, size, price))
        return False

    def _may_have_filled(self, order: Order, blind: bool) -> bool:
        """An order that the price has reached, and that will not cancel, is not waited on long."""
        reached = order.reached_by(self._trade.mark)
        patient = self._cancels[order.id] < ATTEMPTS
        return order.status is Status.OPEN and (blind or (reached and patient))

    def _wants_target(self, attempts: int) -> bool:
        trade = self._trade
        return trade.plan.exit_mode == "hard" and len(failures(trade, Purpose.TARGET)) < attempts

    def _rested(self, purpose: Purpose) -> bool:
        """Whether the pause after a failure is over. It doubles with each."""
        failed = failures(self._trade, purpose)
        if not failed:
            return True
        pause: Millis = min(SECOND * 2 ** (len(failed) - 1), _LONGEST_PAUSE[purpose])
        return self._now - failed[0].sent_at >= pause

    def _order(self, purpose: Purpose, quantity: Decimal, price: Decimal) -> Order:
        trade = self._trade
        side = trade.side if purpose is Purpose.ENTRY else trade.side.opposite
        order_id = client_id(trade.id, purpose, self._random_hex())
        return Order(order_id, trade.symbol, purpose, side, quantity, price, self._now)

    def _place(self, *orders: Order) -> None:
        self._trade.orders.extend(orders)
        self._out.requests.append(Place(orders))
        for order in orders:
            self._out.tell(
                "order.sent",
                "info",
                decision=self._trade.id,
                symbol=order.symbol,
                order=order.id,
                purpose=order.purpose,
                side=order.side,
                quantity=order.quantity,
                price=order.price,
            )

    def _cancel(self, orders: list[Order]) -> None:
        """Ever more slowly: Binance bans those who keep on after a rate limit."""
        for order in orders:
            asked, times = order.cancel_sent_at, self._cancels[order.id]
            pause = min(SECOND << times, _LONGEST_BETWEEN_CANCELS)
            if order.status is Status.OPEN and (asked is None or self._now - asked >= pause):
                order.cancel_sent_at = self._now
                self._cancels[order.id] = min(times + 1, 4)
                self._out.requests.append(Cancel(order))
