"""What a plug-in is given, and what it returns. Users import these from `tribunal`."""

from collections.abc import Mapping
from datetime import datetime
from typing import Annotated, Literal

from msgspec import Meta, Struct

from tribunal.domain.market.book import Book
from tribunal.domain.market.candles import Candles
from tribunal.domain.market.instrument import Funding

_Positive = Annotated[float, Meta(gt=0, lt=1e300)]


class Market(Struct, frozen=True):
    """One symbol at `time`, the close of its last candle. Nothing in it can be changed.

    `facts` are the computed values that a model is shown. `position` is the side of this analyst's
    own open position. History has no `book`, and a spot market has no `funding`.
    """

    symbol: str
    time: datetime
    candles: Candles
    facts: Mapping[str, float | str]
    book: Book | None = None
    funding: Funding | None = None
    position: str | None = None


class Verdict(Struct, frozen=True):
    """A plug-in's call. Only `side` is needed.

    `probability` is the score expected: 1 at the target, 0 at the stop, in proportion between.
    The stop and the target are distances in ATR.
    `invalidation` is the price that proves the idea wrong. `new_stop` goes with "tighten".
    """

    side: Literal["long", "short"]
    action: Literal["enter", "hold", "keep", "tighten", "close"] = "enter"
    probability: Annotated[float, Meta(ge=0, le=1)] | None = None
    stop_atr: _Positive | None = None
    target_atr: _Positive | None = None
    invalidation: _Positive | None = None
    new_stop: _Positive | None = None
    reasoning: Annotated[str, Meta(max_length=4000)] = ""
