"""Passes the venue's stream to the engine, and polls in its place while it is down."""

import asyncio
from collections.abc import Callable, Container

from tribunal.daemon.engine.events import Event, ExecutionUpdate, PriceUpdate
from tribunal.daemon.runtime.dispatcher import Dispatcher
from tribunal.domain.money import exact
from tribunal.domain.ports import Stream
from tribunal.domain.time import SECOND, Millis

_POLL_WITHOUT_STREAM = 10 * SECOND


class StreamFollower:
    """Sends the stream's events by `dispatch`, and notes each price's time in `priced_at`."""

    def __init__(
        self,
        dispatcher: Dispatcher,
        dispatch: Callable[[Event], None],
        start_poll: Callable[[str], asyncio.Task[None]],
        priced_at: dict[str, Millis],
    ) -> None:
        self._engine, self._health, self._clock = (
            dispatcher.engine,
            dispatcher.health,
            dispatcher.clock,
        )
        self._dispatch, self._start_poll, self._priced_at = dispatch, start_poll, priced_at
        self._polls: dict[str, asyncio.Task[None]] = {}
        self._polled_at = self._clock()

    async def run(self, stream: Stream) -> None:
        await stream.run(
            lambda update: self._dispatch(ExecutionUpdate(self._clock(), update)),
            self.on_price,
            self.on_health,
        )

    def on_price(self, symbol: str, price: float) -> None:
        """A price matters only to a position, so others are kept out of the engine's journal."""
        if (manager := self._engine.managers.get(symbol)) and manager.trade:
            self._priced_at[symbol] = self._clock()
            self._dispatch(PriceUpdate(self._clock(), symbol, exact(price)))

    def on_health(self, trouble: str | None) -> None:
        self._health.report("stream", trouble)
        self._poll_positions()  # What happened in the gap is not sent again.

    def on_timer(self, now: Millis) -> None:
        if "stream" in self._health.issues and now - self._polled_at >= _POLL_WITHOUT_STREAM:
            # Symbols are read in turn, so a queue of reads would delay the one that matters.
            self._poll_positions({s for s, poll in self._polls.items() if not poll.done()})

    def _poll_positions(self, busy: Container[str] = ()) -> None:
        self._polled_at = self._clock()
        for trade in self._engine.positions:
            if trade.symbol not in busy:
                self._polls[trade.symbol] = self._start_poll(trade.symbol)
