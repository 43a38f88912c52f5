"""An engine with no runtime around it: a test sends events and reads the results."""

from decimal import Decimal

from tests.support.gate import PERPETUAL
from tests.support.records import ANALYST, NOON, SYMBOL
from tribunal.daemon.engine.core import Engine, EngineConfig, EngineState
from tribunal.daemon.engine.events import (
    CommandReceived,
    ExecutionUpdate,
    PollDue,
    PriceUpdate,
    SignalReceived,
    Timer,
    VenueStateReceived,
)
from tribunal.daemon.engine.ids import SeededIds
from tribunal.daemon.engine.step_result import Cancel, Place, StateQuery
from tribunal.domain.analysis.decision import Decision
from tribunal.domain.analysis.signal import Signal
from tribunal.domain.analysis.style import STYLES, Regime
from tribunal.domain.analysis.verdict import Action, MarketFeatures, Verdict
from tribunal.domain.market.book import Book
from tribunal.domain.market.instrument import Side
from tribunal.domain.money import ZERO
from tribunal.domain.records import Command
from tribunal.domain.time import SECOND
from tribunal.domain.trading.account import Account
from tribunal.domain.trading.order import ExecutionReport, Fill, OrderReport, Status, VenueState
from tribunal.risk.gate import Gate
from tribunal.risk.settings import CostSettings, ExitSettings, RiskSettings

CAPITAL = Decimal(10_000)
LONG = Verdict(Side.LONG, Action.ENTER, 0.7, 2.5, 4.0)
"""At a price of 100 and an ATR of 2, its stop is 95 and its target 108."""


class Driver:
    """Each method sends one event, and returns the `StepResult`."""

    def __init__(self, state=None, seed=0, approval_timeout=None):
        risk, exits = RiskSettings(trust="claimed"), ExitSettings()
        gate = Gate(risk, exits, CostSettings(), "quarter")
        config = EngineConfig((SYMBOL,), STYLES["day"], gate, risk, exits, 0, approval_timeout)
        self.engine = Engine(config, state or EngineState(Account(CAPITAL)), SeededIds(seed))
        self.now = NOON + 2 * SECOND

    def signal(self, id="a" * 12, verdict=LONG, analyst=ANALYST):
        features, signal = MarketFeatures(100, 2.0, Regime.NORMAL), Signal(SYMBOL, verdict)
        stamps = (self.now, id, analyst, PERPETUAL, NOON, features)
        return self.engine.step(SignalReceived(*stamps, signal, self._quote(100)))

    def timer(self, after=SECOND):
        self.now += after
        return self.engine.step(Timer(self.now))

    def price(self, price):
        return self.engine.step(PriceUpdate(self.now, SYMBOL, Decimal(price)))

    def command(self, verb, subject="", price=100):
        command = Command(verb, "cli", subject)
        return self.engine.step(CommandReceived(self.now, command, self._quote(price)))

    def report(self, order, status):
        update = ExecutionReport(SYMBOL, (OrderReport(order.id, status, venue_id=order.id),))
        return self.engine.step(ExecutionUpdate(self.now, update))

    def fill(self, order, price):
        report = OrderReport(order.id, Status.FILLED, order.quantity, order.id)
        fill = Fill(order.id, order.id, self.now, order.side, order.quantity, Decimal(price), ZERO)
        update = ExecutionReport(SYMBOL, (report,), (fill,))
        return self.engine.step(ExecutionUpdate(self.now, update))

    def poll(self):
        [query] = self.engine.step(PollDue(self.now, SYMBOL)).requests
        assert isinstance(query, StateQuery)
        return query

    def answer(self, query, position=ZERO, resting=()):
        """With a `position` of None, the read has failed."""
        reports = tuple(OrderReport(order.id, Status.OPEN) for order in resting)
        state = VenueState(ExecutionReport(SYMBOL, reports), position, 0, CAPITAL)
        return self.engine.step(
            VenueStateReceived(self.now, query, None if position is None else state)
        )

    def _quote(self, price):
        return Book.around(self.now, price, 0.0)


def placed(out):
    return [order for each in out.requests if isinstance(each, Place) for order in each.orders]


def cancelled(out):
    return [each.order.id for each in out.requests if isinstance(each, Cancel)]


def decision_of(out):
    [decision] = [record for record in out.records if isinstance(record, Decision)]
    return decision
