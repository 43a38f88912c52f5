"""A position's figures are kept between verdicts, and must follow every change in its trade."""

from decimal import Decimal

import pytest
from msgspec.structs import asdict, replace

from tests.support.records import NOON, an_open_trade
from tribunal.domain.market.instrument import OrderSide, Side
from tribunal.domain.trading.order import Fill, FundingPayment
from tribunal.risk.entry.holdings import Holding, Holdings

OPEN = Holding(Side.LONG, 2, 100, 96, 101, Decimal("1.9"))
SALE = Fill("f2", "v2", NOON, OrderSide.SELL, Decimal(1), Decimal(104), Decimal(0))
FUNDING = FundingPayment("p1", NOON + 1, Decimal(1))


@pytest.mark.parametrize(
    ("change", "figures"),
    [
        (lambda t: setattr(t, "mark", Decimal(99)), {"mark": 99, "net_pnl": Decimal("-2.1")}),
        (lambda t: t.tighten(None, Decimal(98)), {"stop": 98}),
        (lambda t: t.fills.append(SALE), {"coins": 1, "net_pnl": Decimal("4.9")}),
        (lambda t: t.payments.append(FUNDING), {"net_pnl": Decimal("0.9")}),
        (lambda t: setattr(t.orders[0], "filled", Decimal(3)), {"coins": 3}),
    ],
    ids=["price", "stop", "fill", "funding", "report ahead of its fill"],
)
def test_a_holding_follows_its_trade(change, figures):
    holdings, trade = Holdings(), an_open_trade()
    assert holdings.of(trade) == OPEN
    change(trade)
    assert holdings.of(trade) == replace(OPEN, **figures)


def test_a_copy_of_a_trade_shares_nothing_that_can_change():
    trade = an_open_trade(payments=[FUNDING], foreign_fills=[SALE])
    copy = trade.copy()
    assert copy == trade
    for name, value in asdict(trade).items():
        copied = getattr(copy, name)
        pairs = [(value, copied)]
        if isinstance(value, list):
            pairs += zip(value, copied, strict=True)
        assert all(one is not other or one.__hash__ for one, other in pairs), name
