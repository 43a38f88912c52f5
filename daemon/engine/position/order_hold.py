"""Holds back new orders until a read of the venue has shown that the position is still ours."""

from tribunal.daemon.engine.position.attribution import booked_position
from tribunal.daemon.engine.position.retries import waited
from tribunal.daemon.engine.position.sizes import shared_with_owner
from tribunal.domain.money import ZERO
from tribunal.domain.time import SECOND, Millis
from tribunal.domain.trading.order import (
    ACCEPTED,
    LIST_LAG,
    ExecutionReport,
    Order,
    StatePart,
    Status,
    VenueState,
)
from tribunal.domain.trading.trade import Trade

_LONGEST_ON_PERPETUAL = 2 * SECOND
_LONGEST_BESIDE_OWNER = 30 * SECOND


class OrderHold:
    """A pause on new orders, for when the position may have changed without our knowing.

    On a perpetual it ends with a read that leaves no doubt, or after 2 s: our orders only reduce.
    After a restart beside the owner's part, which they could reduce too, it waits longer.

    On spot it lasts until a good read, but only while no stop rests. An order that replaces a stop
    needs no read, since the venue rejects it if that stop has gone.
    """

    def __init__(self) -> None:
        self._active = self._restarted = False
        self._since: Millis | None = None
        self._min_wait: Millis = 0
        self._removed_stop: Order | None = None
        self._for_exit = False
        self.ended_at: Millis | None = None

    def begin(self, now: Millis | None, min_wait: Millis = 0) -> None:
        """Starts the hold. Only a read made `min_wait` later can end it.

        At a restart `now` is None, and the hold counts from the next event.
        """
        self._active, self._since, self._min_wait = True, now, min_wait
        self._restarted = now is None

    def begin_for_exit(self, now: Millis | None) -> None:
        """Starts the hold on a perpetual whose stop may have filled unseen."""
        self.begin(now)
        self._for_exit = True

    def end(self, now: Millis) -> None:
        self._active, self._removed_stop, self._for_exit, self.ended_at = False, None, False, now

    def holds(self, trade: Trade, now: Millis) -> bool:
        """Whether orders must wait now."""
        if not self._active:
            return False
        if trade.instrument.spot:
            return trade.stop_at_venue is None
        if self._since is None:
            self._since = now
        patient = self._is_patient(trade)
        if waited(self._since, now, _LONGEST_BESIDE_OWNER if patient else _LONGEST_ON_PERPETUAL):
            self.end(now)
        return self._active

    def next_read(self, now: Millis) -> Millis | None:
        """Returns when a read could first end the hold, if that is still to come."""
        if not self._active or self._since is None or waited(self._since, now, self._min_wait):
            return None
        return self._since + self._min_wait

    def kinds_of_read(self) -> tuple[bool, ...]:
        """Returns `for_exit` of each read to make. A start's requests are slow, so one waits."""
        return (True, False) if self._for_exit and self._restarted else (self._for_exit,)

    def trusts_read(self, trade: Trade, venue_state: VenueState | None, outdated: bool) -> bool:
        """Whether a read of a perpetual leaves no doubt that another could settle."""
        if trade.instrument.spot or (outdated and trade.foreign_fills):
            return False
        if venue_state is None or not venue_state.shows_size:
            return not self._is_patient(trade)
        # Only the fills can explain a position of another size than the books.
        as_booked = venue_state.position in (None, ZERO, booked_position(trade))
        return as_booked or StatePart.FILLS not in venue_state.unread

    def _is_patient(self, trade: Trade) -> bool:
        return self._restarted and shared_with_owner(trade)

    def on_read(self, asked_at: Millis, now: Millis) -> None:
        """Ends the hold if the read was asked for late enough."""
        if self._since is not None and now < self._since:  # The clock was set back.
            self._since = now
        if self._since is None or asked_at >= self._since + self._min_wait:
            self.end(now)

    def on_stop_removed(self, stop: Order, now: Millis) -> None:
        """Starts a hold when a spot stop is cancelled, since the owner may be selling our coins."""
        stop.cancel_sent_at = None
        self._removed_stop = stop
        self.begin(now, LIST_LAG)

    def wait_for_lists(self, now: Millis) -> None:
        """Holds until a sale made by now must be listed, unless it already waits for as long."""
        if not (self._active and self._min_wait):
            self.begin(now, LIST_LAG)

    def end_if_we_removed_stop(
        self, trade: Trade, update: ExecutionReport, answers_cancel: bool, now: Millis
    ) -> bool:
        """Ends the hold, and returns True, if the report shows that we removed the spot stop."""
        stop = self._removed_stop
        if stop is None:
            return False
        statuses = {report.id: report.status for report in update.reports}
        cancelled = statuses.get(stop.id) is Status.CANCELED
        if (answers_cancel and cancelled) or any(
            order.status in ACCEPTED or (cancelled and order.id in statuses)
            for order in trade.orders
            if order.replaces == stop.id
        ):
            stop.cancel_sent_at = now
            self.end(now)
        return self._removed_stop is None
