"""What the gate is asked to judge."""

from msgspec import Struct

from domain.analysis.style import Style
from domain.analysis.verdict import AnalystId, Reading, Verdict
from domain.market.book import Book
from domain.market.instrument import Funding, Instrument
from domain.time import Millis


class Proposal(Struct, frozen=True):
    """A verdict on the candle that closed at `candle_close`, and the first quote after it."""

    id: str
    instrument: Instrument
    candle_close: Millis
    now: Millis
    analyst: AnalystId
    verdict: Verdict
    reading: Reading
    style: Style
    book: Book
    funding: Funding | None = None
