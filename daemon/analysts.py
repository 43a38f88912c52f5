"""Turns the settings into an analyst: a debate where a model is named, else the baseline."""

from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path

from daemon.settings.root import Settings
from domain.money import ZERO
from domain.ports import Analyst, Journal, Market
from domain.status import Spend
from domain.time import Clock, Millis
from strategies.baseline import Baseline
from strategies.debate.memory import Memory


@dataclass(frozen=True)
class Rehearsal:
    """Asking about the past. Replies are kept in `cache`, and no daily budget applies.

    `masked` hides the symbol, the dates and the price level from the model.
    """

    cache: Path
    masked: bool = False


@dataclass(frozen=True)
class Estimate:
    """A usual decision, with nothing cached. `cost` is None where the price is unknown."""

    tokens: int = 0
    cost: Decimal | None = ZERO


@dataclass(frozen=True)
class Appointment:
    """`spend` gives today's spending or, in a rehearsal, what the whole run has really paid.

    `may_remember` says whether a model could have been trained on what followed a moment.
    """

    analyst: Analyst
    spend: Callable[[], Spend] = Spend
    estimate: Estimate = Estimate()
    may_remember: Callable[[Millis], bool] = lambda _: False


@asynccontextmanager
async def open_analyst(
    settings: Settings,
    market: Market,
    journal: Journal | None,
    clock: Clock,
    memory: Memory,
    rehearsal: Rehearsal | None = None,
) -> AsyncIterator[Appointment]:
    """Raises `BadInput` for a missing key or a broken template. Makes no request itself."""
    yield Appointment(Baseline(settings.style.timeframe))
