"""The invariants, checked against what is really so at the venue."""

from collections import Counter, defaultdict, deque

from tests.simulation.books import check_books
from tests.simulation.claims import Claims
from tests.simulation.deadlines import DISCOVERY, PROMPT, Deadlines
from tests.simulation.exchange import trade_of
from tests.simulation.routes import SECRET
from tribunal.daemon.engine.events import ExecutionUpdate, SearchCompleted, VenueStateReceived
from tribunal.domain.analysis.decision import Decision
from tribunal.domain.records import Document, Notice
from tribunal.domain.time import MINUTE, SECOND
from tribunal.domain.trading.order import OrderRole, Status
from tribunal.domain.trading.trade import Trade

BURST = 20
"""Orders and cancels on one symbol in any five seconds. More is a loop."""


def _update_in(event, out):
    if type(event) is ExecutionUpdate:
        return event.update
    if type(event) is VenueStateReceived and event.venue_state:
        return event.venue_state.update
    if type(event) is SearchCompleted and any(
        each.event == "trade.adopted" for each in out.notices
    ):
        return event.found.update
    return None


class Checks:
    def __init__(self, world):
        self._world, self._require, self._listings = world, world.require, world.exchange.listings
        self.deadlines = {each.symbol: Deadlines(world, each) for each in world.listings}
        self.claims = Claims(world, self.deadlines)
        self.flattened = self._paused = False
        self._journalled, self._sent, self._refused = set(), set(), set()
        self._candle_of, self._entered, self._closed = {}, set(), {}
        self._tightest, self._refused_at = {}, {}
        self.exits_sent = Counter()  # By trade.
        self._requests = defaultdict(lambda: deque(maxlen=BURST))

    def started(self):
        self.flattened = self._paused = False
        self._tightest, self._closed, self._refused_at = {}, {}, {}
        self._world.disk.failing_since = None
        self.claims.started()
        for each in self.deadlines.values():
            each.started()

    def commanded(self, command_result):
        verb, subject = command_result.command.verb, command_result.command.subject
        if command_result.accepted:
            self._paused = verb in ("pause", "flatten") or (self._paused and verb != "resume")
            self.flattened = verb == "flatten" and self._world.faults.over
        for symbol, each in self.deadlines.items():
            if verb == "flatten" or (
                verb == "close" and command_result.accepted and symbol == subject
            ):
                if each.sellable() and self._is_meant(symbol, verb):
                    each.closing_since = each.closing_since or self._world.now()
            elif verb == "resume" and not self._is_meant(symbol, verb):
                each.closing_since = None

    def written(self, body):
        self._require(9, SECRET.encode() not in body, "the key is in a record")

    def told(self, news):
        if type(news) is Notice:
            self._require(9, SECRET not in str(news.fields), f"the key is in {news.event}")
            alone = news.fields.get("rule") != "second_daemon"
            self._require(12, alone, "it reports a second daemon, and there is none")

    def journalled(self, records):
        for record in records:
            kept = record.value if type(record) is Document else record
            if type(kept) is Trade:
                self._journalled.update(order.id for order in kept.orders)

    def cancelling(self, listing):
        self._requesting(listing)
        self.deadlines[listing.symbol].cancel_sent_at = self._world.now()

    def _requesting(self, listing):
        now, latest = self._world.now(), self._requests[listing.symbol]
        latest.append(now)
        self._require(1, len(latest) < BURST or now - latest[0] > 5 * SECOND, "orders in a loop")

    def sending(self, listing, orders):
        self._requesting(listing)
        self.deadlines[listing.symbol].sent(orders[0])
        for order in orders:
            entry = order.role is OrderRole.ENTRY
            excused = not entry and self._world.disk.seems_failing
            self._require(1, order.id in self._journalled or excused, f"{order.id} not journalled")
            self._require(1, order.id not in self._sent, f"{order.id} was sent twice")
            self._sent.add(order.id)
            self.exits_sent[trade_of(order.id)] += order.role is OrderRole.EXIT
            if entry:
                self._check_entry(listing, trade_of(order.id))

    def refused(self, orders):
        self._refused.update(order.id for order in orders)

    def breaking_terms(self, listing, order, term):
        """One refusal is how the daemon learns of new terms, if the venue can be read."""
        now, faults = self._world.now(), self._world.faults
        if order.role is OrderRole.ENTRY or term not in ("LOT_SIZE", "PRICE_FILTER"):
            return
        first = self._refused_at.setdefault((trade_of(order.id), listing.terms), now)
        read_by = max(faults.blinded_at, faults.failed_at["terms"]) + DISCOVERY
        learning = now <= first + PROMPT or first <= read_by
        self._require(4, learning, f"{listing.symbol} {order.id} still breaks {term}")

    def arriving(self, listing, orders):
        order, exchange = orders[0], self._world.exchange
        # A restored backup or a failing store can hide an order that is still on its way.
        late = order.id in self._closed.get(trade_of(order.id), ())
        self._require(5, not late, f"{order.id} arrived after its position")
        if order.role is OrderRole.ENTRY:
            # Prices move between the reading and the order, so a tenth is let pass.
            affordable = order.quantity * listing.price <= exchange.free + 600
            self._require(6, affordable, f"{order.id} counts on margin that another entry has")

    def stop_cancelled(self, listing, stop, replacement):
        """The venue has just cancelled a stop at the daemon's request."""
        deadlines, sign = self.deadlines[listing.symbol], -stop.side.sign
        deadlines.withdrawn()
        if trade_of(stop.id) != listing.trade or listing.size < listing.terms.lot:
            return
        if replacement:
            wider = (
                replacement.role is OrderRole.STOP and sign * (replacement.price - stop.price) < 0
            )
            self._require(5, not wider, f"{replacement.id} moves the stop away")
        elif deadlines.covered() and {s.id for s in listing.stops()} - listing.asked_to_cancel:
            wider = all(sign * (other.price - stop.price) < 0 for other in listing.stops())
            self._require(
                5,
                not wider or self._lost_race(listing, stop),
                f"{stop.id} gave way to a wider stop",
            )
        elif not self._lost_race(listing, stop):
            # Beside the owner's coins, a stop and an exit that both filled would take theirs.
            shared = listing.shared and not self._world.faults.active("outage")
            self._require(11, shared, f"{stop.id} was cancelled with nothing in its place")

    def after_event(self, engine, event, out):
        if update := _update_in(event, out):
            for report in update.reports:
                self.deadlines[update.symbol].on_report(report)
                doubted = report.status is Status.UNKNOWN and report.id in self._refused
                self._require(2, not doubted, f"{report.id} was refused, but is taken as unknown")
        for record in {id(record): record for record in out.records}.values():
            if type(record) is Trade:
                self._check_trade(record)
            elif type(record) is Decision and record.verdict:
                self.claims.verdict_at = self._world.now()
                self._candle_of[record.id] = record.candle_close
                past = record.candle_close <= self._world.now()
                self._require(8, past, f"{record.id} is decided on a candle that has not closed")

    def each_second(self):
        trader = self._world.trader
        for each in self.deadlines.values():
            each.each_second(trader and trader.engine)
        if trader and self._world.now() // SECOND % 3 == 0:
            self.claims.check(trader)

    def at_rest(self, trader):
        if self._world.in_flight or trader.health.issues:
            return False
        stuck = [t for t in trader.engine.positions if self._is_stuck(self._listings[t.symbol])]
        settled = all(p.settled for p in trader.engine.managers.values() if p.trade not in stuck)
        return (
            stuck == trader.engine.positions
            and settled
            and (stuck or trader.engine.settled)
            and not trader.engine.unsearched
            and all(each.is_over() for each in self.deadlines.values())
        )

    def at_the_end(self):
        world = self._world
        self._require(10, self.at_rest(world.trader), "something is still open after flatten")
        for listing in world.listings:
            outlives = listing.resting and not self._is_stuck(listing)
            self._require(5, not outlives, f"an order still rests on {listing.symbol}")
        check_books(world)

    def _is_meant(self, symbol, verb):
        """A flatten means every position of ours. Other commands mean the one that is known."""
        held = self._world.trader.engine.managers[symbol].trade
        return verb == "flatten" or (held and held.id == self._listings[symbol].trade)

    def _is_stuck(self, listing):
        """Whether a spot position has its stop, and is too small for any other order."""
        return (
            listing.spot
            and listing.stops()
            and not self.deadlines[listing.symbol].sellable(listing.price * 97 / 100)
        )

    def _lost_race(self, listing, stop):
        """Whether the venue or the owner removed the replacement, unknown to the daemon."""
        heard, now = self.deadlines[listing.symbol].heard, self._world.now()
        return not listing.spot and any(
            placed.order.role is OrderRole.STOP
            and placed.order.id != stop.id
            and placed.report.status is Status.CANCELED
            and (placed.order.id, Status.OPEN) in heard
            and now - heard.get((placed.order.id, Status.CANCELED), now) <= 8 * SECOND
            and placed.order.sent_at > stop.sent_at
            for placed in listing.orders.values()
        )

    def _check_entry(self, listing, trade):
        world, require = self._world, self._require
        require(1, trade not in self._entered, f"{trade} was entered twice")
        self._entered.add(trade)
        account = world.trader.engine.account
        barred = self._paused or account.paused or account.halts
        require(6, not barred, f"{trade} entered while barred")
        age = world.now() - self._candle_of.get(trade, 0)
        require(6, age <= MINUTE + 3 * SECOND, f"{trade} entered on stale data")
        over = self.deadlines[listing.symbol].is_over() and not listing.resting
        require(6, over, f"{listing.symbol} {trade} entered on top of {listing.trade}")
        require(7, not listing.shared, f"{listing.symbol} {trade} entered on the owner's position")

    def _check_trade(self, trade):
        listing, require, now = self._listings[trade.symbol], self._require, self._world.now()
        name, real = f"{trade.symbol} {trade.id}", {f.id: f.quantity for f in listing.fills}
        once = all(fill.quantity <= real.pop(fill.id, 0) for fill in trade.fills)
        require(3, once, f"{name} has a fill booked twice")
        tightest = self._tightest.get(trade.id, trade.resting_stop)
        require(
            5, trade.side.sign * (trade.resting_stop - tightest) >= 0, f"{name} widens its stop"
        )
        self._tightest[trade.id] = trade.resting_stop
        for order in trade.orders:
            denied = order.status is Status.REJECTED and order.id in listing.orders
            require(
                2, not denied, f"{trade.symbol} {order.id} was placed, but is taken as rejected"
            )
        require(8, trade.reviewed_until <= now, f"{name} has seen a candle that has not closed")
        if trade.closed_at is not None and trade.id not in self._closed:
            self._closed[trade.id] = {order.id for order in trade.orders}
            outlives = any(trade_of(each.order.id) == trade.id for each in listing.resting)
            require(5, not outlives, f"an order outlives {name}")
            booked = sum(fill.coins for fill in trade.fills)
            held = listing.exposure.get(trade.id, 0)
            require(2, booked == held, f"{name} closed holding {held}, not {booked}")
            over = listing.trade != trade.id or self.deadlines[trade.symbol].is_over()
            require(4, over, f"{name} was abandoned")
