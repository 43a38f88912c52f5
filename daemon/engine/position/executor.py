"""Compares the orders that a trade has with those it should have, and sends the difference.

It needs no memory but the trade, so after a crash it carries on from the journal.
"""

from collections import Counter
from collections.abc import Callable, Iterable
from decimal import Decimal

from tribunal.daemon.engine.position.executions import working_orders
from tribunal.daemon.engine.position.retries import (
    ATTEMPTS,
    recent_failures,
    retry_due,
    unanswered,
    waited,
)
from tribunal.daemon.engine.position.sizes import (
    covers,
    exit_quantity,
    shared_with_owner,
    stop_price,
    target_price,
)
from tribunal.daemon.engine.step_result import Cancel, Place, StepResult
from tribunal.domain.money import to_step
from tribunal.domain.time import SECOND, Millis
from tribunal.domain.trading.order import LIST_LAG, Order, OrderRole, Status, client_id
from tribunal.domain.trading.trade import Trade

_LONGEST_BETWEEN_CANCELS = 15 * SECOND
_ENTRY_LIFETIME = 10 * SECOND
_WAIT_FOR_LOST_EXIT = 4 * SECOND
_QUICK_RETRY = 3 * SECOND


class Executor:
    """Sends the orders and cancels that one trade needs at one moment.

    `cancels` counts how often each order's cancel has been sent. `outage_at` is when the venue
    last could not be read. Unless the venue was `just_read`, a perpetual's exit may be kept back,
    and `exit_awaits_read` then says so.
    """

    def __init__(
        self,
        trade: Trade,
        now: Millis,
        random_hex: Callable[[], str],
        cancels: Counter[str],
        out: StepResult,
        outage_at: Millis = 0,
        just_read: bool = True,
    ) -> None:
        self.exit_awaits_read = False
        self._just_read = just_read
        self._cancels = cancels
        self._trade = trade
        self._now = now
        self._random_hex = random_hex
        self._out = out
        self._outage_at = outage_at

    def enter(self) -> None:
        plan = self._trade.plan
        self._place(self._new_order(OrderRole.ENTRY, plan.quantity, plan.limit))

    def converge(self, size: Decimal, read_failed: bool) -> None:
        """Brings the orders into line with a position of this size.

        `read_failed` says that some part of the last venue read failed.
        """
        trade = self._trade
        for entry in working_orders(trade, OrderRole.ENTRY):
            if waited(entry.sent_at, self._now, _ENTRY_LIFETIME):
                self._cancel([entry])
        if size and not trade.instrument.spot and not shared_with_owner(trade):
            self._converge_perpetual(size)
            return
        stops, targets = (
            working_orders(trade, OrderRole.STOP),
            working_orders(trade, OrderRole.TARGET),
        )
        if not size:
            self._cancel(stops + targets)
        elif trade.instrument.spot:
            self._converge_spot(size, stops, targets)
        else:
            self._converge_shared(size, stops, targets, read_failed)

    def _converge_perpetual(self, size: Decimal) -> None:
        """Keeps the stop until the position is closed. A spare reduce-only order is harmless."""
        if (quantity := self._exit_due(size)) and not self._awaits_exit():
            self._exit_perpetual(quantity)
        elif self._keep_resting(OrderRole.STOP, size) and self._wants_target(ATTEMPTS):
            self._keep_resting(OrderRole.TARGET, size)

    def _exit_perpetual(self, quantity: Decimal) -> None:
        """Exits on fresh news: after a stop that filled unseen, it would take the owner's part."""
        trade = self._trade
        quick_retry = any(
            order.role is OrderRole.EXIT and not waited(order.sent_at, self._now, _QUICK_RETRY)
            for order in trade.orders
        )
        if self._just_read or quick_retry or trade.stop_at_venue is None:
            self._place(self._new_order(OrderRole.EXIT, quantity, trade.mark))
        else:
            self.exit_awaits_read = True

    def _awaits_exit(self) -> bool:
        """Whether an exit is under way. One that closes all is not awaited long once it is lost."""
        return any(
            self._trade.target_size
            or order.status is not Status.UNKNOWN
            or not waited(order.sent_at, self._now, _WAIT_FOR_LOST_EXIT)
            for order in working_orders(self._trade, OrderRole.EXIT)
        )

    def _converge_shared(
        self, size: Decimal, stops: list[Order], targets: list[Order], read_failed: bool
    ) -> None:
        """Keeps one stop, unmoved, on a perpetual position that the owner has added to.

        If two orders filled, the second would close the owner's part. The stop is cancelled for an
        exit only while the venue is answering and taking our orders.
        """
        trade = self._trade
        self._cancel(targets)
        exits = working_orders(trade, OrderRole.EXIT)
        whole = [stop for stop in stops if stop.status is Status.OPEN and covers(stop, trade, size)]
        if not exits and (quantity := self._exit_due(size)):
            failing = (
                read_failed
                or recent_failures(trade, OrderRole.EXIT)
                or recent_failures(trade, OrderRole.STOP)
            )
            if not failing and any(map(self._may_cancel_soon, stops + targets)):
                self._cancel(stops)
            else:
                self._exit_perpetual(quantity)
        elif whole:
            self._cancel([stop for stop in stops if stop is not whole[-1]])
        elif all(order.status is Status.UNKNOWN for order in exits):
            self._keep_resting(OrderRole.STOP, size)

    def _may_cancel_soon(self, order: Order) -> bool:
        """Whether an exit should wait for this order's cancel: for a second, and not if lost."""
        asked = order.cancel_sent_at
        return order.status is Status.SENT or (
            order.status is Status.OPEN and (asked is None or not waited(asked, self._now, SECOND))
        )

    def _converge_spot(self, size: Decimal, stops: list[Order], targets: list[Order]) -> None:
        """Keeps one spot stop, which goes only by being replaced, since it locks the coins.

        Nothing is sent while an order is unanswered: a second could sell the owner's coins.
        """
        trade = self._trade
        # A target goes in its stop's request and is cancelled with it, so that answer serves both.
        if working_orders(trade, OrderRole.EXIT) or any(map(unanswered, stops or targets)):
            return
        if len(stops) > 1:
            # A list that lags shows a replaced stop beside its successor, in either order.
            if all(waited(stop.sent_at, self._now, LIST_LAG) for stop in stops):
                self._cancel(stops[:-1])
        elif targets and not stops:
            self._cancel(targets)
        elif quantity := self._exit_due(size):
            self._place(self._new_order(OrderRole.EXIT, quantity, trade.mark, *stops))
        elif not stops:
            self._restore_spot_stop(size)
        elif not self._is_current(stops[0], size):
            price = stop_price(trade, trade.resting_stop)
            moves = (o for o in trade.orders if o.role is OrderRole.STOP and o.replaces)
            allowed = trade.instrument.accepts(to_step(size, trade.instrument.lot), price)
            if allowed and self._retry_due(moves, urgent=False):
                self._place(self._new_order(OrderRole.STOP, size, price, *stops))

    def _restore_spot_stop(self, size: Decimal) -> None:
        """Places a missing spot stop. After a failed move, it uses the level that last rested."""
        trade, level = self._trade, self._trade.resting_stop
        stops = [order for order in trade.orders if order.role is OrderRole.STOP]
        if stops and stops[-1].status is Status.REJECTED:
            level = next((o.price for o in stops if o.id == stops[-1].replaces), level)
        if self._retry_due((stop for stop in stops if not stop.replaces), urgent=True):
            orders = [self._new_order(OrderRole.STOP, size, stop_price(trade, level))]
            # If the pair was refused, the stop goes alone and the target is watched from here.
            if self._wants_target(1):
                orders.append(self._new_order(OrderRole.TARGET, size, target_price(trade)))
            self._place(*orders)

    def _keep_resting(self, role: OrderRole, size: Decimal) -> bool:
        """Places a stop or target before cancelling the old. Returns whether the new one rests."""
        trade = self._trade
        orders = working_orders(trade, role)
        for order in reversed(orders):
            if order.status is Status.OPEN and self._is_current(order, size):
                self._cancel([other for other in orders if other is not order])
                return True
        earlier = (order for order in trade.orders if order.role is role)
        if role is OrderRole.STOP:
            if self._retry_due(earlier, urgent=trade.stop_at_venue is None):
                self._place(self._new_order(role, size, stop_price(trade, trade.resting_stop)))
        elif not any(map(unanswered, orders)) and self._retry_due(earlier, urgent=False):
            self._place(self._new_order(role, size, target_price(trade)))
        return False

    def _is_current(self, order: Order, size: Decimal) -> bool:
        """Whether a resting order can stay. A changed tick or lot is no reason to replace it."""
        trade = self._trade
        if order.cancel_sent_at is not None or not covers(order, trade, size):
            return False
        if order.role is OrderRole.STOP:
            return trade.side.sign * (order.price - trade.resting_stop) >= 0
        return order.price == trade.plan.target or order.price == target_price(trade)

    def _exit_due(self, size: Decimal) -> Decimal | None:
        """Returns the quantity to exit now, or None if there is none or a retry must wait."""
        if not (quantity := exit_quantity(self._trade, size)):
            return None
        exits = (order for order in self._trade.orders if order.role is OrderRole.EXIT)
        return quantity if self._retry_due(exits, urgent=False) else None

    def _retry_due(self, earlier: Iterable[Order], urgent: bool) -> bool:
        return retry_due(earlier, self._now, self._outage_at, urgent)

    def _wants_target(self, attempts: int) -> bool:
        trade = self._trade
        return (
            trade.plan.exit_mode == "hard"
            and len(recent_failures(trade, OrderRole.TARGET)) < attempts
        )

    def _new_order(
        self, role: OrderRole, quantity: Decimal, price: Decimal, replaced: Order | None = None
    ) -> Order:
        trade = self._trade
        side = trade.side.entry_side if role is OrderRole.ENTRY else trade.side.exit_side
        order_id = client_id(trade.id, role, self._random_hex())
        order = Order(order_id, trade.symbol, role, side, quantity, price, self._now)
        order.replaces = replaced.id if replaced else ""
        return order

    def _place(self, *orders: Order) -> None:
        self._trade.orders.extend(orders)
        self._out.requests.append(Place(orders))
        for order in orders:
            self._out.notify(
                "order.sent",
                "info",
                decision=self._trade.id,
                symbol=order.symbol,
                order=order.id,
                purpose=order.role,
                side=order.side.direction,
                quantity=order.quantity,
                price=order.price,
            )

    def _cancel(self, orders: list[Order]) -> None:
        """Cancels open orders, repeating ever more slowly: Binance bans clients that keep on."""
        for order in orders:
            asked = order.cancel_sent_at
            # A restart forgets the count, but the journal shows that there was a cancel before.
            times = self._cancels[order.id] or (0 if asked is None else 2)
            pause = min(SECOND << times, _LONGEST_BETWEEN_CANCELS)
            due = asked is None or waited(asked, self._now, pause) or self._has_exited_since(asked)
            if order.status is Status.OPEN and due:
                order.cancel_sent_at = self._now
                self._cancels[order.id] = min(times + 1, 4)
                self._out.requests.append(Cancel(order))

    def _has_exited_since(self, time: Millis) -> bool:
        """Whether a later exit has filled: the venue is answering, and the stop is now too big."""
        return any(o.filled and time < o.sent_at <= self._now for o in self._trade.orders)
