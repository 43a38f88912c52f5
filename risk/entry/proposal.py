"""What the gate is asked to judge."""

from decimal import Decimal

from msgspec import Struct

from tribunal.domain.analysis.style import Style
from tribunal.domain.analysis.verdict import AnalystId, MarketFeatures, Verdict
from tribunal.domain.market.book import Book
from tribunal.domain.market.instrument import Funding, Instrument
from tribunal.domain.time import Millis


class Proposal(Struct, frozen=True, gc=False):
    """What the gate judges: a verdict, with its market's features and a fresh quote.

    When it is judged a second time, `first_mid` is the price that its forecast started at: the
    trade then keeps that forecast's prices, and only the odds are worked out anew.
    `floor` is the least reward-to-risk that the analyst was told, if it was told any.
    `history` counts the market's closed candles, where that is known.
    `net_share` is the share of its size that is left once calls for the other side are netted.
    `shown` is the quantity that the owner was asked to approve, and so the most to enter.
    """

    id: str
    instrument: Instrument
    candle_close: Millis
    now: Millis
    analyst: AnalystId
    verdict: Verdict
    features: MarketFeatures
    style: Style
    book: Book
    funding: Funding | None = None
    first_mid: float | None = None
    floor: float | None = None
    history: int | None = None
    net_share: float = 1.0
    shown: Decimal | None = None
